"""Posterior sampling. A time here is the processor time for 1,000 effective draws.

Those are the bulk effective draws of the worst coefficient. Both sides run four chains of 1,000
after 400 of warm-up, by nutpie. Ours includes the fit and the diagnostics; PyMC's leaves out
compilation.
"""

import importlib.util
import time
import warnings

import numpy as np
import pandas as pd

import survcpm as sc
from validation.benchmarks.data import continuous_data, covariates, right_side
from validation.benchmarks.harness import Job, MissingPeer, Peer, Timing

COLUMNS, LEVELS = 5, 20


def graded_data():
    data = continuous_data(1_000, COLUMNS)
    return data.assign(y=pd.qcut(data["y"], LEVELS, labels=False))


def effective_time(side, data, _):
    """`call` gives chains × draws × coefficients; the answer is their means and deviations."""
    for module in ("nutpie", getattr(side, "module", "survcpm")):
        if importlib.util.find_spec(module) is None:
            raise MissingPeer(module)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import arviz

        call, argument = getattr(side, "call", None) or side.ours, side.prepare(data)
        start = time.process_time()
        draws = call(argument)
        seconds = time.process_time() - start
    size = min(arviz.ess(draws[..., j]) for j in range(COLUMNS))
    return Timing(
        float(1000 * seconds / size), np.r_[draws.mean(axis=(0, 1)), draws.std(axis=(0, 1))]
    )


class SamplingJob(Job):
    measure = effective_time


class SamplingPeer(Peer):
    measure = effective_time


def ours(data):
    posterior = sc.cpm(f"y ~ {right_side(COLUMNS)}", data).sample(seed=1, progress=False)
    return posterior.params.to_numpy().reshape(4, -1, COLUMNS)


def after_imports(data):
    ours(data)
    return data


def compile_pymc(data):
    import nutpie
    import pymc as pm

    x = data[covariates(COLUMNS)].to_numpy()
    shares = np.arange(1, LEVELS) / LEVELS
    with pm.Model() as model:
        slopes = pm.Normal("slopes", 0, 4.25, shape=COLUMNS)
        cuts = pm.Normal(
            "cuts", 0, 5, shape=LEVELS - 1, transform=pm.distributions.transforms.ordered
        )
        pm.OrderedLogistic("y", x @ slopes, cuts, compute_p=False, observed=data["y"].to_numpy())
    return nutpie.compile_pymc_model(model, initial_points={"cuts": np.log(shares / (1 - shares))})


def with_pymc(compiled):
    import nutpie

    trace = nutpie.sample(compiled, draws=1000, tune=400, chains=4, seed=1, progress_bar=False)
    return trace.posterior["slopes"].to_numpy()


JOBS = [
    SamplingJob(
        "1,000 effective posterior draws, 20 levels, 1,000 × 5",
        graded_data,
        ours,
        [SamplingPeer("PyMC OrderedLogistic", "pymc", with_pymc, prepare=compile_pymc)],
        prepare=after_imports,
        least=5,
        # Monte Carlo error and the priors: 0.005 is under a tenth of a posterior deviation.
        tolerance=0.005,
        floor=1.0,
    )
]
