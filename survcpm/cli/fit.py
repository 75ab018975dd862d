"""``survcpm fit``: one model on one file."""

import json
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import pandas as pd

from survcpm.cli.console import BadInput, say
from survcpm.cli.files import encoding_option, read_rows, where_option
from survcpm.inputs.formula import formula_columns, parse_formula
from survcpm.likelihoods.links import LINKS
from survcpm.models.nonparametric import kaplan_meier
from survcpm.models.parametric_baseline import Spline
from survcpm.models.regression import aft, cox, cpm
from survcpm.models.turnbull import turnbull
from survcpm.results.distributions import Distributions
from survcpm.results.fit import Fit
from survcpm.results.fitted import PARTIAL_METHODS

# Each model's call, and the options that it takes.
_MODELS: dict[str, tuple[Callable[..., Fit | Distributions], set[str]]] = {
    "cox": (cox, {"method", "weights", "cluster"}),
    "aft": (aft, {"link", "baseline", "weights", "cluster"}),
    "cpm": (cpm, {"link", "baseline", "weights", "cluster"}),
    "km": (kaplan_meier, {"weights"}),
    "turnbull": (turnbull, {"weights"}),
}


def _read_baseline(text: str) -> str | Spline:
    if text.lower() in ("free", "linear", "log"):
        return text.lower()
    if spline := re.fullmatch(r"spline:(\d{1,3})", text.lower()):
        try:
            return Spline(int(spline[1]))
        except ValueError as error:
            raise click.BadParameter(str(error)) from None
    raise click.BadParameter(f"{text!r} is not free, linear, log or spline:DF, such as spline:3.")


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.argument("formula")
@click.option(
    "--model",
    type=click.Choice(list(_MODELS), case_sensitive=False),
    help="By default cox for Surv() and Interval(), and cpm for other outcomes.",
)
@click.option(
    "--link",
    type=click.Choice(list(LINKS), case_sensitive=False),
    help="For cpm (default logit) and aft (default probit).",
)
@click.option(
    "--method",
    type=click.Choice(["full", *PARTIAL_METHODS], case_sensitive=False),
    help="For cox. efron reproduces R and lifelines. By default full, but efron with strata().",
)
@click.option(
    "--baseline",
    type=_read_baseline,
    metavar="[free|linear|log|spline:DF]",
    help="For cpm and aft (default free).",
)
@click.option("--weights", metavar="COLUMN", help="Case weights.")
@click.option("--cluster", metavar="COLUMN", help="Sandwich errors, by this column's values.")
@where_option
@encoding_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the summary.")
def fit(
    file: Path,
    formula: str,
    model: str | None,
    where: tuple[str, ...],
    encoding: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Fit a model to a data file, and print its summary.

    \b
    survcpm fit trial.csv "Surv(time, dead) ~ arm + age" --model cox
    """
    timed = parse_formula(formula).left.kind in ("survival", "interval")
    model = model or ("cox" if timed else "cpm")
    call, accepted = _MODELS[model]
    given = {name: value for name, value in options.items() if value is not None}
    for name in given:
        if name not in accepted:
            takers = [other for other, (_, taken) in _MODELS.items() if name in taken]
            raise BadInput(
                f"--{name} does not apply to --model {model}. Leave it out, or use --model "
                f"{' or '.join(takers)}."
            )
    named = [given[name] for name in ("weights", "cluster") if name in given]
    table = read_rows(file, [*formula_columns(formula), *named], where, encoding)
    result = call(formula, table, **given)
    if as_json:
        record = {"model": model, "formula": formula, **_record(result)}
        say(json.dumps(_strict(record), indent=2, allow_nan=False))
    else:
        say(result.summary() if isinstance(result, Fit) else result)


def _record(result: Fit | Distributions) -> dict[str, Any]:
    shared = {"llf": result.llf, "nobs": result.nobs, "dropped_lines": result.dropped.tolist()}
    if isinstance(result, Distributions):
        curves = {"median": result.median().drop(columns="at"), "table": result.table()}
        return {"params": {}, "bse": {}, **shared, **curves}
    effects = result.effects()
    return {
        "method": result.method,
        "link": result.link,
        "params": result.params.to_dict(),
        "bse": result.bse.to_dict(),
        "pvalues": result.pvalues.to_dict(),
        "effect": effects.columns.name,
        "effects": effects.to_dict("index"),
        "aic": result.aic,
        "n_events": result.n_events,
        **shared,
    }


def _strict(value: Any) -> Any:
    """JSON has no NaN or infinity: they become null, "Infinity" and "-Infinity"."""
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else json.dumps(value)
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    return [_strict(item) for item in value] if isinstance(value, list) else value
