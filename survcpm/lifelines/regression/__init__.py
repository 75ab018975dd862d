"""The Cox and accelerated failure time fitters."""
