"""The benchmarks reach every public name. This reads their source, and times nothing."""

import ast
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from survcpm.selfcheck.surface import public_names
from validation.benchmarks import jobs
from validation.benchmarks.__main__ import find_jobs

UNTIMED = {
    "An exception, a warning, a container or the bundled data.": (
        "*Error *Warning Prior *.StatisticalResult *.StepFunction datasets"
    ),
    "It reads or formats what a timed call has found.": (
        "Fit.aic Fit.dropped Fit.formula Fit.link Fit.llnull Fit.method Fit.n_events Fit.nobs "
        "Fit.intercepts Fit.thresholds Fit.random_effects "
        "Distributions.dropped Distributions.groups Distributions.nobs ClassicalTest.* "
        "Bootstrap.failures Bootstrap.n_failed Bootstrap.summary *.seed Calibration.* "
        "PenaltyPath.table PenaltyChoice.*"
    ),
    "Matplotlib takes the time.": "*.plot *.plot_*",
    "The `survcpm report` job calls it.": "trial_report TrialReport.*",
    "One line beside a timed function.": "*.qth_survival_time *.sample_size_necessary_under_cph",
    "No peer does this.": (
        "with_overrides Fit.random_intercept Bootstrap.standardize Posterior.[!p]* Posterior.pr*"
    ),
    "Not offered: it raises an error.": (
        "lifelines.AalenAdditiveFitter lifelines.BreslowFlemingHarringtonFitter "
        "lifelines.*SplineFitter lifelines.GeneralizedGamma* lifelines.MixtureCureFitter "
        "lifelines.PiecewiseExponential* lifelines.utils.find_best_parametric_model"
    ),
}
PATTERNS = " ".join(UNTIMED.values()).split()
# A member counts only in a module that also makes its owner.
MAKERS = {"Bootstrap": "bootstrap", "PenaltyPath": "penalty_path", "Posterior": "sample"}


@cache
def names_used(module):
    nodes = list(ast.walk(ast.parse(module.read_text(encoding="utf-8"))))
    names = {getattr(node, "attr", None) or getattr(node, "id", None) for node in nodes}
    # The drop-in's jobs look one name up in two packages.
    texts = (node.value for node in nodes if isinstance(node, ast.Constant))
    return names, {text for text in texts if isinstance(text, str)}


def is_timed(public):
    owner, _, name = public.rpartition(".")
    for module in Path(jobs.__path__[0]).glob("*.py"):
        names, texts = names_used(module)
        if owner.startswith("lifelines"):
            names = names | {
                text.rpartition(".")[2] + end for text in texts for end in ("", "Fitter")
            }
        if {name, MAKERS.get(owner, name)} <= names:
            return True
    return False


def test_every_public_name_has_a_job_or_a_reason():
    excused = {name for name in public_names() if any(fnmatchcase(name, p) for p in PATTERNS)}
    assert [name for name in public_names() if name not in excused and not is_timed(name)] == []


def test_a_name_that_no_job_uses_is_noticed():
    assert is_timed("Fit.calibrate")
    assert not is_timed("Fit.plot_intercepts")
    assert not is_timed("Posterior.standardize")


def test_no_two_jobs_share_a_name():
    modules = [path.stem for path in Path(jobs.__path__[0]).glob("[!_]*.py")]
    assert len(find_jobs([])) == sum(len(find_jobs([module])) for module in modules)
