"""Partial."""


class Partial:
    def __init__(self, *args, **kwargs):
        raise NotImplementedError
