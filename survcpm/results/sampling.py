"""`Fit.sample`: from a fit to its posterior."""

import secrets
from numbers import Integral, Real
from typing import TYPE_CHECKING

from survcpm.deferred import load
from survcpm.errors import DataError, warn
from survcpm.inputs.prior import Prior
from survcpm.inputs.rows import gram
from survcpm.results.fitted import Fitted

if TYPE_CHECKING:
    from survcpm.results.posterior import Posterior


class SamplingMethods:
    """The Bayesian member of `Fit`."""

    _fitted: Fitted

    def sample(
        self,
        draws: int = 1000,
        chains: int = 4,
        seed: int | None = None,
        prior: Prior | None = None,
        *,
        benefit: str | None = None,
        warmup: int = 400,
        target_accept: float | None = None,
        progress: bool = True,
    ) -> "Posterior":
        """Draw from the posterior of a free-baseline model. It needs the extra `bayes`.

        Parameters
        ----------
        draws, warmup
            The draws that each chain keeps, and those that it first spends on tuning.
        seed
            The same seed gives the same draws. One that was left open is kept in the result.
        prior
            By default `Prior()`, which is weak and scaled to the data.
        benefit : {"higher", "lower"}
            Which values of the outcome are better. For `Surv`, `cox` and `aft` the default is
            "higher", so longer times. Otherwise there is no `p_benefit` until this is given.
        target_accept
            Nearer 1, the sampler takes smaller steps and diverges less. By default it is 0.8,
            but 0.95 when the likelihood has no finite maximum, and chains that diverge too often
            are run again at 0.99.
        progress
            Whether to show a progress bar in a terminal or notebook.
        """
        load("scipy.special")  # The sampler's kernel links to it.
        from survcpm.inference.sampling import run_chains
        from survcpm.likelihoods.posterior import PosteriorDensity
        from survcpm.results.posterior import Posterior
        from survcpm.results.posterior_summary import mixing_fault

        fitted, prior = self._fitted, Prior() if prior is None else prior
        _refuse_other_models(fitted)
        if not isinstance(prior, Prior):
            raise TypeError("prior= takes an sc.Prior, such as sc.Prior({'age': (0, 0.05)}).")
        if benefit not in (None, "higher", "lower"):
            raise ValueError(f"benefit={benefit!r} is not 'higher' or 'lower'.")
        if target_accept is None:
            targets = [0.8 if fitted.estimate.solution.separation is None else 0.95, 0.99]
        elif isinstance(target_accept, Real) and 0 < target_accept < 1:
            targets = [float(target_accept)]
        else:
            raise ValueError(f"target_accept={target_accept!r} is not between 0 and 1.")
        counts = (
            _whole("draws", draws, 8),
            _whole("chains", chains, 1),
            _whole("warmup", warmup, 20),
        )
        seed = secrets.randbits(32) if seed is None else _whole("seed", seed, 0)
        if benefit is None and (
            fitted.description.kind == "survival" or fitted.model.call != "cpm"
        ):
            benefit = "higher"

        rows, link = fitted.estimate.solution.problem.rows, fitted.model.link
        moments = gram(rows.x, rows.weights) / rows.total_weight
        normal = prior.on_slopes(fitted.encoder, fitted.units, moments, link.spread)
        for target in targets:
            density = PosteriorDensity(rows, link, prior.concentration, *normal)
            drawn = run_chains(density, *counts, seed, target, progress)
            if not drawn.diverges:
                break
        if fault := mixing_fault(fitted, drawn):
            warn(fault, UserWarning)
        return Posterior(fitted, drawn, prior, benefit)


def _whole(name: str, value: object, least: int) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) < 2**64
    ):
        raise ValueError(f"{name}={value!r} is not a whole number from {least} up.")
    return int(value)


def _refuse_other_models(fitted: Fitted) -> None:
    model = fitted.model
    if model.random is not None:
        subject = "a random intercept"
        instead = "Its profile limits are in random_intercept() and conf_int(method='profile')."
    elif model.is_partial:
        subject, instead = "a partial likelihood", "Fit it with method='full'."
    elif model.baseline != "free":
        subject, instead = "a parametric baseline", "Fit it with baseline='free'."
    elif model.penalty is not None:
        subject = "a penalty"
        instead = "Fit it without, and shrink by a prior, such as prior=sc.Prior(scale=0.5)."
    elif fitted.estimate.robust:
        subject = "sandwich errors"
        instead = (
            "A posterior takes rows as independent and weights as counts. If they are, fit it with "
            "robust=False and no cluster=; if not, use bootstrap()."
        )
    else:
        return
    raise DataError(f"sample() is not offered for a fit with {subject}. {instead}")
