"""Survival analysis and ordinal regression from one model."""
