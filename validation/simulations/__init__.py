"""Seeded simulations of coverage and error rates."""
