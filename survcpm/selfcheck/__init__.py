"""Evidence that this installation is right: its results beside those of R, lifelines and SciPy."""
