"""``python -m validation.fuzz [SECONDS [FIRST_SEED [TARGET ...]]]``

Each target gets that much processor time. A fault is printed with its seed and its input. Keep it
as a test once it is fixed.
"""

import faulthandler
import sys
import time
from collections import Counter
from itertools import count

from validation.fuzz import TARGETS, try_seeds

BATCH = 200


def main(seconds=30, first=0, *targets):
    faulthandler.enable()
    seen = set()
    for target in targets or TARGETS:
        total, stop = Counter(), time.process_time() + float(seconds)
        for start in count(int(first), BATCH):
            endings, faults = try_seeds(target, range(start, start + BATCH))
            total += endings
            for kind in sorted(faults.keys() - seen):
                print(f"{target}: {kind}, {faults[kind]}", flush=True)
            seen.update(faults)
            if time.process_time() > stop:
                break
        print(f"{target}:", ", ".join(f"{n:,} {end}" for end, n in total.most_common()), flush=True)
    return int(bool(seen))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
