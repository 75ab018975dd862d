import pytest

import survcpm as sc


@pytest.fixture
def colon():
    return sc.datasets.colon()


@pytest.fixture
def report_of():
    def make(data, **options):
        return sc.trial_report(data, **({"arm": "TRTP", "reference": "Obs"} | options))

    return make


@pytest.fixture
def pick():
    """Values from a report's results, in order: by default the estimates and their limits."""

    def values(report, analysis, statistic=("estimate", "lower", "upper"), **keys):
        rows = report.results
        rows = rows[
            rows["statistic"].isin([statistic] if isinstance(statistic, str) else statistic)
        ]
        for name, wanted in ({"analysis": analysis} | keys).items():
            rows = rows[rows[name] == wanted]
        assert len(rows)
        return rows["value"].tolist()

    return values


@pytest.fixture
def odd_arms():
    return ["<script>document.title='x'</script>", "$5 & $x^2$ \\frac", "=1+1", "_b\x07{{ 1 }}"]


@pytest.fixture
def odd_report(colon, report_of, odd_arms):
    data = colon.assign(TRTP=(odd_arms * 200)[: len(colon)])
    data["SEX"] = data["SEX"].map({"F": "</text></svg><img src=x>", "M": "@a $b$"})
    return report_of(data, reference="=1+1", subgroups="SEX", title="</title><i>Odd")
