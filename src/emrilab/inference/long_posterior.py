"""The posterior of a long candidate: each labelling of its lines is sampled, and weighed by its evidence.

The lines form a lattice, so the brightest fits nearly as well if it is given another (n, m′) and the
inclination makes up the difference. No sampler crosses between such peaks.
"""

import time
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from emrilab.constants import Array
from emrilab.inference.candidate import Candidate
from emrilab.inference.long_climb import Climb, Walkers
from emrilab.inference.mixture import Mixture
from emrilab.inference.ptmcmc import PTMCMC
from emrilab.inference.runs import BLOCK, Run, Settings
from emrilab.inference.steering import Steering
from emrilab.likelihood import chart
from emrilab.likelihood.long_chart import FINE
from emrilab.likelihood.long_fourier import LongLikelihood
from emrilab.validation import InputError

LONG = Settings(burn_in=400, steps=2400, walkers=64, temperatures=2)
SMOOTH = chart.COORDINATES - chart.DISCRETE
WORTH_SAMPLING = 15.0  # a peak further below the highest, in ln L, is weighed by its height alone
_DRAWS = 20_000


class Labelling(NamedTuple):
    """The label that the anchor has, and the walkers at the peak."""

    n: int
    m: int
    walkers: Walkers


def sample_long(like: LongLikelihood, candidate: Candidate, rng: np.random.Generator, plan: Settings) -> Run:
    """One run. Its chain has the time of the `plunge` too, and its facts list the `labellings`."""
    began, model = time.process_time(), candidate.model
    peaks = labellings(like, candidate, rng)
    heights = np.array([peak.walkers.value[0] for peak in peaks])
    samplers = [
        _sampler(like, model, peak.walkers, rng, plan)
        for peak in peaks[: np.sum(heights > heights[0] - WORTH_SAMPLING)]
    ]
    chains = np.array([sampler.run(plan.steps)[plan.stride - 1 :: plan.stride] for sampler in samplers])
    ln_z, error = heights - heights[0], np.full(len(peaks), np.nan)
    if len(chains) > 1:
        weighed = np.array(
            [ln_evidence(like, model, chain.reshape(-1, chart.COORDINATES), rng) for chain in chains]
        )
        ln_z[: len(chains)], error[: len(chains)] = weighed[:, 0] - weighed[0, 0], weighed[:, 1]
    chosen = rng.choice(len(chains), chains.shape[1:3], p=softmax(ln_z[: len(chains)]))
    u = np.take_along_axis(chains, chosen[None, ..., None], axis=0)[0]
    points = u.reshape(-1, chart.COORDINATES)
    states = like.fit(points, model)
    if not np.isfinite(states["ln_l"]).all():
        raise InputError("priors: the peak of the likelihood lies outside them")
    run = Run.of(u, states, samplers[0], plan, rng, began)
    rows = [
        {"n": peak.n, "m": peak.m, "peak_ln_l": heights[i], "sampled": i < len(chains)}
        | {"ln_z": ln_z[i], "ln_z_error": error[i], "weight": softmax(ln_z)[i]}
        for i, peak in enumerate(peaks)
    ]
    plunge = like.chart.plunge(points, FINE).reshape(u.shape[:2])
    return Run(run.chain | {"plunge": plunge}, run.facts | {"labellings": rows, "model": model})


def labellings(like: LongLikelihood, candidate: Candidate, rng: np.random.Generator) -> list[Labelling]:
    """The candidate's own and every other that the prior allows, highest peak first."""
    climb, own = Climb(like, rng), int(chart.label_of(candidate.points)[0])
    climb.snr = max(climb.snr, candidate.snr)
    peaks = {own: climb.polish(candidate.points[chart.label_of(candidate.points) == own], candidate.model)}
    for label, rough in climb.rivals(candidate.points[0]).items():
        exact = Walkers.ranked(rough.u, like.peak(rough.u, candidate.model, stiffness=0))
        near = exact.value[0] > peaks[own].value[0] - 4 * WORTH_SAMPLING
        peaks[label] = climb.polish(exact.u, candidate.model) if near else exact
    found = [Labelling(label // 5 + 1, label % 5 - 2, walkers) for label, walkers in peaks.items()]
    return sorted(found, key=lambda one: -one.walkers.value[0])


def _sampler(
    like: LongLikelihood, model: str, peak: Walkers, rng: np.random.Generator, plan: Settings
) -> PTMCMC:
    """Chains about one peak, burnt in."""
    states = like.fit(peak.u, model, peak=True, stiffness=0)
    u = chart.at_peak(peak.u, states, like.chart.population.distance)[peak.value > peak.value[0] - 12]
    inside = u[like(u, model)[1] > -np.inf]
    u = inside if len(inside) else u  # from just outside, a walker's first step is into the prior
    betas = 0.6 ** np.arange(plan.temperatures)
    start = u[rng.integers(len(u), size=(len(betas), plan.walkers))]
    chains = PTMCMC(partial(like, model=model), start, betas, rng, chart.PERIODIC, 0.7, None, chart.DISCRETE)
    chains.adapt(Steering(like, u[:1]).shape(np.inf, max(states["snr"][0], 5), SMOOTH))
    for _ in range(plan.burn_in // BLOCK):
        chains.run(BLOCK)
        chains.adapt()
    chains.reset_rates()
    return chains


def ln_evidence(like: LongLikelihood, model: str, u: Array, rng: np.random.Generator) -> tuple[float, float]:
    """ln Z of a peak and its error, up to a constant that all labellings share, by importance sampling about u."""
    x, periodic = u[:, :SMOOTH], chart.PERIODIC[:SMOOTH]
    shift = periodic * (0.5 - np.angle(np.exp(2j * np.pi * x).mean(axis=0)) / (2 * np.pi))
    x = np.where(periodic, (x + shift) % 1, x)
    # Slices along the spin's angle to the line of sight follow the posterior where it curves.
    parts = [x, *np.array_split(x[np.argsort(x[:, chart.VIEW])], 4)]
    precision = [
        2.5 * np.linalg.inv(np.corrcoef(p.T)) / np.outer(p.std(axis=0), p.std(axis=0)) for p in parts
    ]
    mixture = Mixture.of(
        np.array([p.mean(axis=0) for p in parts]), np.array(precision), np.zeros(len(parts)), 0
    )
    drawn, points = mixture.draw(_DRAWS, rng), np.tile(u[0], (_DRAWS, 1))
    points[:, :SMOOTH] = np.where(periodic, (drawn - shift) % 1, drawn)
    ln_weight = np.add(*like(points, model)) - mixture.ln_density(drawn)
    total = logsumexp(ln_weight)
    return float(total - np.log(_DRAWS)), float(
        np.sqrt(np.exp(logsumexp(2 * ln_weight) - 2 * total) - 1 / _DRAWS)
    )
