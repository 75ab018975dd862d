"""Tidy frames to Matplotlib axes. Import these late: Matplotlib is slow to load."""
