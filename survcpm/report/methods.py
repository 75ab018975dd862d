"""The report's words: its main result, and its methods."""

from survcpm.report.document import Section, Table, p_equals
from survcpm.report.trial import Trial
from survcpm.results.text import percent

_QUANTILE_RULES = {
    False: "A percentile is the first time at which the curve reaches its level. Where the curve "
    "is flat at exactly that level it is the middle of the flat, which may end at the last time "
    "observed. Its limits are where the pointwise limits reach the level.",
    True: "A percentile is the first time at which the curve falls below its level; where the "
    "curve is flat at exactly that level it is the middle of the flat, and if the curve never "
    "falls below it, it is not estimable. Its limits run from the first event time whose "
    "pointwise interval covers the level to the event time after the last such one "
    "(Brookmeyer and Crowley).",
}


def main_results(trial: Trial, comparison: Section) -> list[str]:
    """One sentence for each arm, from the cells of the primary analysis."""
    table, model = comparison.items[0], "stratified" if trial.options.strata else "unstratified"
    assert isinstance(table, Table)

    def text(analysis: str, statistic: str, arm: int) -> str:
        rows = [row for row in table.rows if row.keys.get("analysis") == f"{analysis}, {model}"]
        cell = next(row.cells[arm] for row in rows if statistic in row.cells[arm].numbers)
        return cell.text.replace("\u00a0", " ")

    hazard = "cause-specific hazard" if trial.options.competing else "hazard"
    return [
        f"{trial.in_words(arm)} versus {trial.in_words(0)}: {model} {hazard} ratio "
        f"({percent(trial.options.alpha)} CI) {text('hazard ratio', 'estimate', arm)}; "
        f"log-rank {p_equals(text('log-rank', 'p', arm))}."
        for arm in range(1, len(trial.arms))
    ]


def describe_methods(trial: Trial) -> dict[str, str]:
    options, rules = trial.options, trial.options.rules
    chosen = [*([f"PARAMCD == {options.param!r}"] if options.param else []), *options.where]
    data = f"The time is {options.time}{f', shown in {trial.unit}' if trial.unit else ''}. "
    data += f"A patient has the event where {options.event}"
    if options.competing:
        data += f", has a competing event where {options.competing},"
    data += f" and is otherwise censored. The arms are the values of {options.arm}."
    if chosen:
        data += f" The rows used are those where {' and '.join(f'({c})' for c in chosen)}."
    stratified = ""
    if options.strata:
        stratified = (
            f" Stratified analyses have one stratum, with its own baseline hazard, for each "
            f"{'combination' if len(options.strata) > 1 else 'value'} of "
            f"{', '.join(options.strata)}."
        )
    methods = {
        "Data": data,
        "Convention": f"The analyses follow the {rules.name} convention: {rules.ties.title()}'s "
        f"method for ties, {rules.scale} limits for the curves, and {rules.name}'s rule for "
        f"percentiles. Confidence intervals are two-sided, at {percent(options.alpha)}. P-values "
        "are two-sided, and not adjusted for multiplicity.",
        "Survival": "Curves are Kaplan–Meier estimates with Greenwood's variance, and limits "
        f"that are symmetric on the {rules.scale} scale. "
        f"{_QUANTILE_RULES[rules.lifetest_quantiles]} A curve is not estimated past an arm's last "
        "time if that is censored. The patients at risk at a time include those whose event or "
        "censoring is at that time. Median follow-up is the median of the Kaplan–Meier curve in "
        "which censoring is the event.",
        "Differences": "The restricted mean is the area under the curve from 0 to τ; its variance "
        "has no small-sample factor. Differences in rates and in restricted means are "
        "unstratified, with normal limits and tests from the sum of the two arms' variances.",
        "Comparisons": "Arms are compared by the log-rank test. Hazard ratios are from Cox's "
        f"partial likelihood, with Wald's limits.{stratified} Proportional hazards are checked by "
        "the score test of Grambsch and Therneau, with time transformed by the Kaplan–Meier "
        "curve, as in R's cox.zph.",
    }
    if options.subgroups:
        methods["Subgroups"] = (
            "Each hazard ratio is from an unstratified, unadjusted Cox model of the subgroup's "
            "patients. The interaction test compares Cox models of treatment and subgroup with "
            "and without their interaction, by likelihood ratio. It uses the levels that have "
            "both arms and an event."
        )
    if options.competing:
        methods["Competing risks"] = (
            "Cumulative incidence is the Aalen–Johansen estimate, with infinitesimal-jackknife "
            f"errors and {rules.scale} limits. Arms are compared by Gray's test, and by Fine and "
            "Gray's model with Breslow's method for ties and sandwich errors, as in R's cmprsk; "
            "a stratified model estimates censoring within each stratum. "
            "All other analyses censor competing events."
        )
    return methods
