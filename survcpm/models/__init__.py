"""The estimators, each a short pipeline."""
