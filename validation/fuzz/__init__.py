"""Random formulas and files. Each must be read rightly, or refused with one of our own errors.

A target is a pair of functions: one makes an input from a random generator, and one tries it.
"""

import traceback
import warnings
from collections import Counter
from random import Random

import survcpm as sc
from validation.fuzz import formulas, tables

TARGETS = formulas.TARGETS | tables.TARGETS


def try_seeds(target, seeds):
    """Count how the inputs ended, and give the shortest input for each kind of fault."""
    make, attempt = TARGETS[target]
    endings, faults = Counter(), {}
    for seed in seeds:
        value = make(Random(seed))
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            for category in (sc.DroppedRowsWarning, sc.InfiniteEstimateWarning):
                warnings.simplefilter("ignore", category)
            try:
                attempt(value)
                endings["read"] += 1
            except (sc.DataError, sc.FormulaError, sc.ConvergenceError):
                endings["refused"] += 1
            except Exception as error:
                endings["FAULT"] += 1
                frames = traceback.extract_tb(error.__traceback__)
                ours = [frame for frame in frames if "survcpm" in frame.filename] or frames
                kind = f"{type(error).__name__} in {ours[-1].name}:{ours[-1].lineno}"
                case = f"seed {seed}: {value!r:.400}"
                faults[kind] = min(faults.get(kind, case), case, key=len)
    return endings, faults
