"""Parametric."""


class Parametric:
    def __init__(self, *args, **kwargs):
        raise NotImplementedError
