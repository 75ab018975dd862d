"""lifelines' calibration plot is not offered."""

from survcpm.lifelines.unavailable import refusing_function

survival_probability_calibration = refusing_function(
    "calibration.survival_probability_calibration",
    "Draw survcpm.kaplan_meier by risk group, or use calibrate() of a fit from survcpm.cox.",
)
