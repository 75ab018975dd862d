"""Variances, curves and tests, as functions of a problem and its solution."""
