"""Compare."""


def compare(*args, **kwargs):
    raise NotImplementedError


def compare_links(*args, **kwargs):
    raise NotImplementedError
