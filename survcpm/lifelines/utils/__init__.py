"""Everything that scripts import from ``lifelines.utils``."""

from typing import Any

from survcpm.lifelines.exceptions import (
    ApproximationWarning,
    ConvergenceError,
    ConvergenceWarning,
    StatError,
    StatisticalWarning,
)
from survcpm.lifelines.unavailable import BY_AIC, refusing_function
from survcpm.lifelines.utils.concordance import concordance_index
from survcpm.lifelines.utils.cross_validation import k_fold_cross_validation
from survcpm.lifelines.utils.dates import datetimes_to_durations
from survcpm.lifelines.utils.long_format import (
    add_covariate_to_timeline,
    covariates_from_event_matrix,
    to_episodic_format,
    to_long_format,
)
from survcpm.lifelines.utils.percentiles import (
    median_survival_times,
    qth_survival_time,
    qth_survival_times,
)
from survcpm.lifelines.utils.restricted_mean import restricted_mean_survival_time
from survcpm.lifelines.utils.tables import (
    group_survival_table_from_events,
    survival_events_from_table,
    survival_table_from_events,
)

__all__ = [
    "ApproximationWarning",
    "ConvergenceError",
    "ConvergenceWarning",
    "StatError",
    "StatisticalWarning",
    "add_covariate_to_timeline",
    "concordance_index",
    "covariates_from_event_matrix",
    "datetimes_to_durations",
    "find_best_parametric_model",
    "group_survival_table_from_events",
    "k_fold_cross_validation",
    "median_survival_times",
    "qth_survival_time",
    "qth_survival_times",
    "restricted_mean_survival_time",
    "survival_events_from_table",
    "survival_table_from_events",
    "to_episodic_format",
    "to_long_format",
]

find_best_parametric_model = refusing_function("utils.find_best_parametric_model", BY_AIC)

_ODDS_AND_ENDS = (
    "CensoringType",
    "CovariateParameterMappings",
    "DataframeSlicer",
    "StepSizer",
    "coalesce",
    "epanechnikov_kernel",
    "inv_normal_cdf",
    "normalize",
    "pearson_correlation",
    "quiet_log2",
    "ridge_regression",
    "safe_zip",
    "unnormalize",
)
_FAMILIES = ("check_", "format_", "interpolate_at_times", "pass_for_", "string_")


def __getattr__(name: str) -> Any:
    if name in _ODDS_AND_ENDS or name.startswith(_FAMILIES):
        return refusing_function(f"utils.{name}", "Use NumPy or pandas directly.")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
