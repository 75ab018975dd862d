"""Renew survcpm/selfcheck/references.json by running the reference's side of each check.

Needs lifelines, and Rscript with the packages that the checks name. Nothing is written unless
every call succeeds. With --missing, values whose call and data are unchanged are kept.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from survcpm.inputs.saving import write_whole
from survcpm.selfcheck.cases import CASES
from survcpm.selfcheck.declaration import R_PRELUDE
from survcpm.selfcheck.evaluation import Session, data_text
from survcpm.selfcheck.stored import FILE, References, key

TARGET = Path(__file__).parents[1] / "survcpm" / "selfcheck" / FILE
R_DRIVER = r"""
local({
  flat <- function(x) {
    if (is.data.frame(x) || is.matrix(x)) as.double(t(as.matrix(x)))
    else if (is.list(x)) unlist(lapply(x, flat)) else as.double(x)
  }
  out <- list(versions = list(R = as.character(getRversion())), numbers = list(), errors = list())
  kept <- ls(globalenv())
  for (case in jsonlite::read_json("cases.json")) {
    attempt <- function(text) tryCatch(
      suppressWarnings(eval(parse(text = text), globalenv())),
      error = function(e) {
        out$errors <<- c(out$errors, paste0(case$title, ": ", conditionMessage(e), "\n  ", text))
        NULL
      })
    for (name in rev(case$packages)) {
      suppressMessages(library(name, character.only = TRUE))
      out$versions[[name]] <- packageDescription(name)$Version
    }
    rm(list = setdiff(ls(globalenv()), kept), envir = globalenv())
    assign("d", read.csv(text = case$data), globalenv())
    if (is.null(attempt(paste(case$setup, "\nTRUE")))) next
    for (key in names(case$calls)) {
      out$numbers[[key]] <- as.list(sprintf("%.17g", flat(attempt(case$calls[[key]]))))
    }
  }
  jsonlite::write_json(out, "answers.json", auto_unbox = TRUE)
})
"""


def as_text(values):
    return " ".join(repr(float("nan" if value == "NA" else value)) for value in values)


def from_r(cases):
    """The values by key, the versions, and what went wrong."""
    requests = [
        {
            "title": case.title,
            "packages": case.source.packages,
            "data": data_text(case.data),
            "setup": case.theirs,
            "calls": {key(case, check): check.theirs for check in case.checks},
        }
        for case in cases
    ]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "cases.json").write_text(json.dumps(requests), "utf-8")
        Path(folder, "run.R").write_text(R_PRELUDE + R_DRIVER, "utf-8")
        subprocess.run(["Rscript", "run.R"], cwd=folder, check=True)
        answers = json.loads(Path(folder, "answers.json").read_text("utf-8"))
    return dict(answers["numbers"]), answers["versions"], answers["errors"]


def from_python(cases):
    numbers, versions, errors = {}, {}, []
    for case in cases:
        versions |= {name: version(name) for name in case.source.packages}
        try:
            session = Session(case, case.theirs)
            for check in case.checks:
                numbers[key(case, check)] = session.values(check.theirs)
        except Exception as error:
            errors.append(f"{case.title}: {error!r}")
    return numbers, versions, errors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--missing", action="store_true", help="run only new and changed checks")
    old = References.load() if parser.parse_args().missing else References({}, {})
    due = [c for c in CASES if any(key(c, check) not in old.numbers for check in c.checks)]
    numbers, versions, errors = dict(old.numbers), dict(old.versions), []
    for language, run in (("R", from_r), ("Python", from_python)):
        found, used, failed = run([case for case in due if case.source.language == language])
        numbers |= {name: as_text(values) for name, values in found.items()}
        errors += failed
        for name, now in used.items():
            if versions.setdefault(name, now) != now:
                errors.append(f"{name} is now {now}, not {versions[name]}: renew every value.")
    if errors:
        sys.exit("\n".join(errors))
    keys = [key(case, check) for case in CASES for check in case.checks]
    new = References(dict(sorted(versions.items())), {name: numbers[name] for name in keys})
    write_whole({TARGET: (json.dumps(asdict(new), indent=0) + "\n").encode()})
    print(f"Ran {len(due)} of {len(CASES)} cases; {TARGET} holds {len(keys)} checks.")


if __name__ == "__main__":
    main()
