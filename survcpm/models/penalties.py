"""Penalties."""


def apply_penalty(*args, **kwargs):
    raise NotImplementedError


class Ridge:
    def __init__(self, *args, **kwargs):
        raise NotImplementedError


class ElasticNet:
    def __init__(self, *args, **kwargs):
        raise NotImplementedError


class Firth:
    def __init__(self, *args, **kwargs):
        raise NotImplementedError
