"""Run a lifelines script by changing its import to ``survcpm.lifelines``."""
