"""``survcpm fit``: one model on one file."""

import json
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import survcpm as sc
from survcpm.cli.console import BadInput, say
from survcpm.cli.reading import encoding_option, sheet_option, where_option
from survcpm.kernels.links import NAMES as LINKS

if TYPE_CHECKING:
    import pandas as pd

# The name of each model's call, and the options that it takes.
_MODELS = {
    "cox": ("cox", {"method", "weights", "cluster"}),
    "aft": ("aft", {"link", "baseline", "weights", "cluster"}),
    "cpm": ("cpm", {"link", "baseline", "weights", "cluster"}),
    "km": ("kaplan_meier", {"weights"}),
    "turnbull": ("turnbull", {"weights"}),
}


def _read_baseline(text: str) -> "str | sc.Spline":
    if text.lower() in ("free", "linear", "log"):
        return text.lower()
    if spline := re.fullmatch(r"spline:(\d{1,3})", text.lower()):
        try:
            return sc.Spline(int(spline[1]))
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
    type=click.Choice(LINKS, case_sensitive=False),
    help="For cpm (default logit) and aft (default probit).",
)
@click.option(
    "--method",
    type=click.Choice(["full", "efron", "breslow"], case_sensitive=False),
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
@sheet_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the summary.")
def fit(
    file: Path,
    formula: str,
    model: str | None,
    where: tuple[str, ...],
    encoding: str | None,
    sheet: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Fit a model to a data file, and print its summary.

    \b
    survcpm fit trial.csv "Surv(time, dead) ~ arm + age" --model cox
    """
    from survcpm.inputs.formula import formula_columns, parse_formula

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
    table = _read_rows(file, [*formula_columns(formula), *named], where, encoding, sheet)
    result = getattr(sc, call)(formula, table, **given)
    if as_json:
        record = {"model": model, "formula": formula, **_record(result)}
        say(json.dumps(_strict(record), indent=2, allow_nan=False))
    else:
        say(result if isinstance(result, sc.Distributions) else result.summary())


def _read_rows(
    file: Path, columns: list[str], where: Sequence[str], encoding: str | None, sheet: str | None
) -> "pd.DataFrame":
    from survcpm.inputs.files import read_table
    from survcpm.inputs.filters import filter_columns, rows_where, with_quoting_hint

    filtered = [name for condition in where for name in filter_columns(condition)]
    try:
        table = read_table(file, [*columns, *filtered], encoding=encoding, sheet=sheet)
    except sc.FormulaError as error:
        raise with_quoting_hint(error, where) from None
    return rows_where(table, where)


def _record(result: "sc.Fit | sc.Distributions") -> dict[str, Any]:
    shared = {"llf": result.llf, "nobs": result.nobs, "dropped_lines": result.dropped.tolist()}
    if isinstance(result, sc.Distributions):
        curves = {"median": result.median().drop(columns="at"), "table": result.table()}
        records = {name: frame.to_dict("records") for name, frame in curves.items()}
        return {"params": {}, "bse": {}, **shared, **records}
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
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    return [_strict(item) for item in value] if isinstance(value, list) else value
