"""Every check, in the order of the report."""

from survcpm.selfcheck.cases import (
    adapters,
    classical,
    competing,
    curves,
    free,
    parametric,
    partial,
    penalties,
    random_intercepts,
    resampling,
    trial,
)

TOPICS = {
    "Curves and rates by group": curves.CASES,
    "Classical tests": classical.CASES,
    "Cox's partial likelihood": partial.CASES,
    "Free baselines": free.CASES,
    "Parametric baselines": parametric.CASES,
    "Competing risks": competing.CASES,
    "Penalties": penalties.CASES,
    "Random intercepts": random_intercepts.CASES,
    "Resampling, the posterior and saved fits": resampling.CASES,
    "The trial report": trial.CASES,
    "The lifelines and scikit-learn interfaces": adapters.CASES,
}
CASES = [case for cases in TOPICS.values() for case in cases]
