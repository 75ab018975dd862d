"""Rates."""


def event_rates(*args, **kwargs):
    raise NotImplementedError
