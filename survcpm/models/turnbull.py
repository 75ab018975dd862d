"""Turnbull."""


def turnbull(*args, **kwargs):
    raise NotImplementedError
