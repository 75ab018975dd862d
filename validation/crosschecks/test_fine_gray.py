"""`fine_gray` against R's cmprsk::crr, on random tables with heavy ties."""

import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survcpm as sc

CRR = """
d <- read.csv(file("stdin"))
fits <- lapply(split(d, d$table), function(d) {
  x <- as.matrix(d[c("a", "b", "c")])
  f <- cmprsk::crr(d$time, d$cause, x, gtol = 1e-12, maxiter = 50)
  list(coef = unname(f$coef), var = f$var, llf = f$loglik, llnull = f$loglik.null,
       curves = unclass(predict(f, x[1:2, ])))
})
cat(jsonlite::toJSON(unname(fits), digits = NA))
"""


def random_table(seed):
    rng = np.random.default_rng(seed)
    n, grid = rng.integers(40, 300), rng.choice([1, 4, 20, 10**6])
    table = pd.DataFrame({"a": rng.integers(2, size=n), "b": rng.normal(size=n)})
    table["c"] = rng.normal(60, 10, n).round()
    table["time"] = np.ceil(grid * rng.exponential(2 * np.exp(0.5 * table["b"])))
    shares = [[0.3, 0.4, 0.2, 0.1], [0, 0.5, 0.5, 0], [0.5, 0.5, 0, 0], [0.4, 0.3, 0.3, 0]]
    return table.assign(cause=rng.choice(4, n, p=shares[seed % 4]), table=seed)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with cmprsk and jsonlite")
def test_estimates_errors_and_curves_are_those_of_crr():
    tables = [random_table(seed) for seed in range(80)]
    text = pd.concat(tables).to_csv(index=False)
    run = subprocess.run(
        ["Rscript", "-e", CRR], input=text, capture_output=True, text=True, check=True
    )
    for table, theirs in zip(tables, json.loads(run.stdout), strict=True):
        fit = sc.fine_gray("Surv(time, cause) ~ a + b + c", table, cause=1)
        assert_allclose(fit.params, theirs["coef"], rtol=1e-6, atol=1e-8)
        # A covariance near 0 has no relative error to speak of: measure it in standard errors.
        units = np.outer(fit.bse, fit.bse)
        assert_allclose(fit.cov_params() / units, theirs["var"] / units, rtol=0, atol=1e-6)
        assert_allclose([fit.llf, fit.llnull], theirs["llf"] + theirs["llnull"], rtol=1e-10)
        times, *curves = np.transpose(theirs["curves"])
        ours = fit.predict(table.head(2)).cdf(times, intervals=False)["estimate"]
        assert_allclose(ours, np.ravel(curves), rtol=1e-6)
