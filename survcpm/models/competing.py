"""Competing risks."""


def cumulative_incidence(*args, **kwargs):
    raise NotImplementedError


def gray_test(*args, **kwargs):
    raise NotImplementedError
