"""Tidy frames to Matplotlib axes. Import these late: Matplotlib is slow to load."""

from survcpm.deferred import load

load("matplotlib.figure")
