"""Path."""


def penalty_path(*args, **kwargs):
    raise NotImplementedError


def choose_penalty(*args, **kwargs):
    raise NotImplementedError
