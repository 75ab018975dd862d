"""The reference values that ship with the package. `make references` renews them."""

import json
from dataclasses import dataclass
from importlib.resources import files

import numpy as np

from survcpm.selfcheck.declaration import Case, Check
from survcpm.selfcheck.evaluation import Values, data_text

FILE = "references.json"


def key(case: Case, check: Check) -> str:
    return case.fingerprint(check, data_text(case.data))


@dataclass(frozen=True)
class References:
    """Versions by package, and values by `key`, as text that reads back to the same double."""

    versions: dict[str, str]
    numbers: dict[str, str]

    @classmethod
    def load(cls) -> "References":
        return cls(**json.loads((files("survcpm.selfcheck") / FILE).read_text("utf-8")))

    def values(self, case: Case, check: Check) -> Values:
        text = self.numbers.get(key(case, check))
        if text is None:
            raise LookupError("No value is stored for this reference call on these data.")
        return np.array(text.split(), dtype=np.float64)

    def credit(self, case: Case) -> str:
        package = case.source.packages[0]
        name = f"{package} {self.versions.get(package, '')}"
        return f"R, {name}" if case.source.language == "R" else name
