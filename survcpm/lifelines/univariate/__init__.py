"""The fitters without covariates."""
