"""Log-rank."""


def logrank(*args, **kwargs):
    raise NotImplementedError
