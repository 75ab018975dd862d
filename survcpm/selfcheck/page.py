"""The outcomes as one page, which needs no other file."""

from collections import Counter
from inspect import getdoc
from itertools import groupby

from survcpm import __version__, datasets
from survcpm.report.document import printable
from survcpm.report.page import page_environment
from survcpm.selfcheck.cases import TOPICS
from survcpm.selfcheck.declaration import PYTHON_PRELUDE, R_PRELUDE
from survcpm.selfcheck.environment import describe_environment
from survcpm.selfcheck.replay import Outcome
from survcpm.selfcheck.stored import References
from survcpm.selfcheck.surface import public_names, reason_unchecked


def verdict(outcomes: list[Outcome]) -> list[str]:
    counts, total = Counter(outcome.status for outcome in outcomes), len(outcomes)
    if counts["fail"]:
        lines = [f"FAILED: {counts['fail']} of {total} checks."]
    else:
        lines = [f"Passed: {counts['pass']} of {total} checks."]
    if needs := sorted({outcome.case.needs for outcome in outcomes if outcome.status == "not run"}):
        lines.append(f"Not run: {counts['not run']}, for want of {' and '.join(needs)}.")
    live = sum(outcome.live is not None for outcome in outcomes)
    if raised := sum(bool(outcome.live_error) for outcome in outcomes):
        lines.append(f"The installed lifelines raised an error in {raised}; stored values stand.")
    if live:
        return [*lines, f"{live} were also compared with lifelines, run here."]
    return [*lines, "All reference values are stored ones."]


def _runs(numbers: list[int]) -> list[tuple[int, int]]:
    """1, 2, 3, 7 as (1, 3), (7, 7)."""
    runs = [list(run) for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    return [(run[0][1], run[-1][1]) for run in runs]


def _data_set(file: str) -> list[str]:
    """The first two paragraphs of its loader's docstring: what it is, and the credit."""
    return (getdoc(getattr(datasets, file.partition("_")[0])) or "").split("\n\n")[:2]


def render_page(outcomes: list[Outcome], references: References) -> str:
    topic_of = {case.title: topic for topic, cases in TOPICS.items() for case in cases}
    topics = groupby(outcomes, lambda outcome: topic_of[outcome.case.title])
    surface = []
    for name in public_names():
        own = [outcome for outcome in outcomes if name in outcome.uses]
        failed = any(outcome.status == "fail" for outcome in own)
        surface.append((name, _runs([o.number for o in own]), failed, reason_unchecked(name)))
    template = page_environment("survcpm.selfcheck").get_template("validation.html.j2")
    page = template.render(
        version=__version__,
        verdict=verdict(outcomes),
        failures=[outcome for outcome in outcomes if outcome.status == "fail"],
        topics={
            topic: [list(same) for _, same in groupby(own, lambda outcome: outcome.case.title)]
            for topic, own in topics
        },
        environment=describe_environment(),
        references=references,
        surface=surface,
        data={file: _data_set(file) for file in sorted({o.case.data for o in outcomes})},
        preludes={"Python": PYTHON_PRELUDE, "R": R_PRELUDE},
    )
    # Line by line, so that the code keeps its layout.
    return "\n".join(map(printable, page.split("\n")))
