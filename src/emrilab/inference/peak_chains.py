"""Tempered chains about one peak of a long likelihood, and that peak's evidence.

They take random steps, and also fresh draws from a mixture that imitates the posterior. Half of such
draws are accepted, where a random walk in 14 dimensions needs a hundred steps to forget its start.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.special import logsumexp

from emrilab.constants import Array
from emrilab.inference.mixture import fitted
from emrilab.inference.plunge_map import SMOOTH, PlungeMap
from emrilab.inference.ptmcmc import PTMCMC
from emrilab.inference.rivals import Peak, elsewhere
from emrilab.inference.runs import BLOCK, Settings
from emrilab.inference.steering import SPACINGS, Steering
from emrilab.likelihood import chart
from emrilab.likelihood.long_fourier import LongLikelihood
from emrilab.validation import InputError

_COOLER, _EVOLUTION = 0.6, 0.7  # the ratio of neighbouring temperatures, and the share of such steps
_STRAY = 12.0  # median deviations of a frequency
_COMPONENTS, _DRAWS = 4, 10_000  # of the mixture, and from it for the evidence


class PeakChains:
    """Burnt in when made: in the chart itself, then in the `PlungeMap` that this gives, and then in a second.

    The plunge is faded until the last, or walkers that start on a spike would never learn how far it can move.
    They keep to their own part of the sky, among all the `sampled` peaks.
    """

    def __init__(
        self, like: LongLikelihood, model: str, peak: Peak, sampled: Sequence[Peak], rng: np.random.Generator,
        plan: Settings,
    ) -> None:  # fmt: skip
        self.like, self.model, self.peak, self.sampled = (
            like.near(peak.walkers.u, model),
            model,
            peak,
            sampled,
        )
        self.sampler, blocks = self._start(rng, plan), max(plan.burn_in // (3 * BLOCK), 1)
        for _ in range(blocks):
            u = self.sampler.run(BLOCK)[::5].reshape(-1, chart.COORDINATES)
            self.sampler.adapt()
        if not np.isfinite(self.sampler.ln_l).all():
            raise InputError("priors: the peak of the likelihood lies outside them")
        u, walkers = self._burn_in_map(u, self.sampler.u, blocks, faded=True)
        self._burn_in_map(u, walkers, blocks, faded=False)
        self.sampler.reset_rates()

    def run(self, plan: Settings) -> Array:
        """Points of the chart by stored step and walker."""
        return np.array(
            [self.unfold(v)[0] for v in self.sampler.run(plan.steps)[plan.stride - 1 :: plan.stride]]
        )

    def _target(self, u: Array, faded: bool) -> tuple[Array, Array]:
        ln_l, ln_prior = self.like(u, self.model, faded)
        return ln_l, np.where(elsewhere(u, self.peak, self.sampled), -np.inf, ln_prior)

    def _mapped(self, v: Array, faded: bool) -> tuple[Array, Array]:
        """The Jacobian is tempered with the likelihood, whose spikes it cancels."""
        u, ln_volume = self.unfold(v)
        ln_l, ln_prior = self._target(u, faded)
        return np.where(np.isnan(ln_volume), -np.inf, ln_l + ln_volume), ln_prior

    def _start(self, rng: np.random.Generator, plan: Settings) -> PTMCMC:
        like, target = self.like, partial(self._target, faded=True)
        u = self.peak.walkers.u[self.peak.walkers.value > self.peak.height - 12]
        # At another epoch the same orbit has other coordinates.
        u = u[(u[:, SMOOTH:] == u[0, SMOOTH:]).all(axis=1)]
        states = like.fit(u, self.model, peak=True, stiffness=0)
        u = chart.at_peak(u, states, like.chart.population.distance)
        inside = u[target(u)[1] > -np.inf]
        u = inside if len(inside) else u  # from just outside, a walker's first step is into the prior
        betas = _COOLER ** np.arange(plan.temperatures)
        start = u[rng.integers(len(u), size=(len(betas), plan.walkers))]
        chains = PTMCMC(target, start, betas, rng, chart.PERIODIC, _EVOLUTION, discrete=chart.DISCRETE)
        chains.adapt(Steering(like, u[:1]).shape(np.inf, max(states["snr"][0], 5), SMOOTH))
        return chains

    def _burn_in_map(self, u: Array, walkers: Array, blocks: int, faded: bool) -> tuple[Array, Array]:
        """Carry on in a map made from the samples u. New samples, and the walkers, as points of the chart."""
        old, u = self.sampler, u[_central(u, u)]
        ln_p = np.add(*self._target(u, True))
        self.like = self.like.near(u[np.argsort(-ln_p)], self.model)
        self.unfold = PlungeMap(self.like, self.model, u, ln_p, faded)
        v, start = self.unfold.inverse(u), np.array([self.unfold.inverse(rung) for rung in walkers])
        self.sampler = PTMCMC(partial(self._mapped, faded=faded), start, old.betas, old.rng, True, _EVOLUTION)
        self.sampler.calls += old.calls
        imitate(self.sampler, v, 1)
        for _ in range(blocks):
            v = np.r_[v[len(v) // 2 :], self.sampler.run(BLOCK).reshape(-1, SMOOTH)]
            imitate(self.sampler, v, _COMPONENTS)
        return self.unfold(v[:: 1 + len(v) // 2000])[0], np.array([self.unfold(x)[0] for x in self.sampler.u])


def _central(u: Array, samples: Array) -> Array:
    """Which points have the frequencies of most samples. Where side lines are faint, others stray very far."""
    middle = np.median(samples[:, SPACINGS], axis=0)
    deviation = np.median(np.abs(samples[:, SPACINGS] - middle), axis=0)
    return (np.abs(u[:, SPACINGS] - middle) <= _STRAY * deviation).all(axis=1)


def imitate(chains: PTMCMC, v: Array, components: int) -> None:
    """Fit each temperature's steps and mixture to these samples of the coldest.

    Strays get components of their own, without which they could not be drawn back to the peak.
    """
    rng, points = chains.rng, np.r_[v, chains.u.reshape(-1, v.shape[1])]
    central, strays = v[_central(v, v)], points[~_central(points, v)]
    root, mixture = (
        np.linalg.cholesky(np.cov(central.T)),
        fitted(central, np.zeros(len(central)), components, rng),
    )
    if len(strays):
        blurred = np.resize(strays, v.shape) + rng.standard_normal(v.shape) @ root.T / 2
        share = np.clip(1 - len(central) / len(v), 0.1, 0.5)
        mixture = mixture.joined(fitted(blurred, np.zeros(len(v)), components, rng), share)
    widths = 1 / np.sqrt(chains.betas)
    chains.densities = [mixture._replace(scale=mixture.scale * width) for width in widths]
    chains.adapt(root * widths[:, None, None, None])


def ln_evidence(chains: PTMCMC) -> tuple[float, float]:
    """ln Z of a peak and its error, up to a constant that all peaks share, by importance sampling."""
    v = chains.densities[0].draw(_DRAWS, chains.rng)
    ln_weight = np.add(*chains.target(v)) - chains.densities[0].ln_density(v)
    total = logsumexp(ln_weight)
    variance = np.exp(logsumexp(2 * ln_weight) - 2 * total) - 1 / _DRAWS
    return float(total - np.log(_DRAWS)), float(np.sqrt(variance))
