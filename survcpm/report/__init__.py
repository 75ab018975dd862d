"""A clinical trial's time-to-event report: a page, a Word file and the numbers behind them."""

from survcpm.report.assemble import TrialReport, trial_report

__all__ = ["TrialReport", "trial_report"]
