"""The posterior of a long candidate: each of its rival peaks is sampled, and weighed by its evidence.

The lines form a lattice, so the brightest fits nearly as well if it is given another (n, m′) and the
inclination makes up the difference. Over a few months the sky has eight images too. No sampler crosses
between such peaks.
"""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from emrilab.constants import Array
from emrilab.detectors.low_frequency import rigid_positions
from emrilab.inference.candidate import Candidate
from emrilab.inference.long_climb import RIVALS, Climb, Walkers
from emrilab.inference.mixture import fitted
from emrilab.inference.ptmcmc import PTMCMC
from emrilab.inference.runs import BLOCK, Run, Settings
from emrilab.inference.steering import Steering
from emrilab.likelihood import chart
from emrilab.likelihood.long_chart import EPOCH, FINE
from emrilab.likelihood.long_fourier import LongLikelihood
from emrilab.validation import InputError
from emrilab.waveforms.lines import spherical_axes

LONG = Settings(burn_in=400, steps=2400, walkers=64, temperatures=2)
SMOOTH = chart.COORDINATES - chart.DISCRETE
WORTH_SAMPLING = 15.0  # a peak further below the highest, in ln L, is weighed by its height alone
_SAME_SKY = 0.5  # radians
_COMPONENTS, _DRAWS = (1, 1, 1, 3), 10_000  # of the mixture that weighs a peak

Target = Callable[[Array], tuple[Array, Array]]


class Peak(NamedTuple):
    """The anchor's label, and the walkers at the top."""

    label: int
    walkers: Walkers

    @property
    def height(self) -> float:
        return float(self.walkers.value[0])

    @property
    def sight(self) -> Array:
        return _sight(self.walkers.u[:1])[0]


def sample_long(like: LongLikelihood, candidate: Candidate, rng: np.random.Generator, plan: Settings) -> Run:
    """One run. Its chain has the time of the `plunge` too, and its facts list the `peaks`."""
    began, model = time.process_time(), candidate.model
    peaks = rival_peaks(like, candidate, rng)
    ln_z, error = np.array([peak.height - peaks[0].height for peak in peaks]), np.full(len(peaks), np.nan)
    sampled = peaks[: int(np.sum(ln_z > -WORTH_SAMPLING))]
    samplers = [
        _sampler(like, model, peak, _confined(like, model, peak, sampled), rng, plan) for peak in sampled
    ]
    chains = np.array([sampler.run(plan.steps)[plan.stride - 1 :: plan.stride] for sampler in samplers])
    if len(chains) > 1:
        weighed = np.array([ln_evidence(one.target, u, rng) for one, u in zip(samplers, chains, strict=True)])
        ln_z[: len(chains)], error[: len(chains)] = weighed[:, 0] - weighed[0, 0], weighed[:, 1]
    chosen = rng.choice(len(chains), chains.shape[1:3], p=softmax(ln_z[: len(chains)]))
    u = np.take_along_axis(chains, chosen[None, ..., None], axis=0)[0]
    points = u.reshape(-1, chart.COORDINATES)
    states = like.fit(points, model)
    if not np.isfinite(states["ln_l"]).all():
        raise InputError("priors: the peak of the likelihood lies outside them")
    run = Run.of(u, states, samplers[0], plan, rng, began, by_quarters=False)
    rows = [
        dict(
            zip(
                ("n", "m", "theta_S", "phi_S"),
                (*chart.LINES[peak.label], *_sky(peak.walkers.u[0])),
                strict=True,
            )
        )
        | {"peak_ln_l": peak.height, "sampled": i < len(chains)}
        | {"ln_z": ln_z[i], "ln_z_error": error[i], "weight": softmax(ln_z)[i]}
        for i, peak in enumerate(peaks)
    ]
    plunge = like.chart.plunge(points, FINE).reshape(u.shape[:2])
    return Run(run.chain | {"plunge": plunge}, run.facts | {"peaks": rows, "model": model})


def rival_peaks(like: LongLikelihood, candidate: Candidate, rng: np.random.Generator) -> list[Peak]:
    """The candidate's own, its images on the sky, and one for each other label that the prior allows; highest first."""
    climb, labels = Climb(like, rng), chart.label_of(candidate.points)
    climb.snr = max(climb.snr, candidate.snr)
    own = Peak(int(labels[0]), climb.polish(candidate.points[labels == labels[0]], candidate.model))
    point, peaks = own.walkers.u[0], [own]
    images = [climb.ascend(np.tile(u, (RIVALS, 1)), len(climb.spans), RIVALS) for u in _images(like, point)]
    for label, rough in [*((own.label, image) for image in images), *climb.rivals(point).items()]:
        peak = Peak(label, Walkers.ranked(rough.u, like.peak(rough.u, candidate.model, stiffness=0)))
        if _is_new(peak, peaks) and peak.height > own.height - 4 * WORTH_SAMPLING:
            peak = Peak(label, climb.polish(peak.walkers.u, candidate.model))
        if _is_new(peak, peaks) and np.isfinite(peak.height):
            peaks.append(peak)
    return sorted(peaks, key=lambda peak: -peak.height)


def _is_new(peak: Peak, known: Sequence[Peak]) -> bool:
    return not any(peak.label == one.label and peak.sight @ one.sight > np.cos(_SAME_SKY) for one in known)


def _sky(u: Array) -> tuple[Array, Array]:
    return np.arccos(2 * u[..., chart.HEIGHT] - 1), 2 * np.pi * u[..., chart.AZIMUTH]


def _sight(u: Array) -> Array:
    return spherical_axes(*_sky(u))[0].T


def _images(like: LongLikelihood, point: Array) -> Array:
    """Quarter turns about the detector's normal and reflections in its plane, with the tracks as heard there."""
    constellation = like.product.detector.constellation
    corners = rigid_positions(constellation, point[[EPOCH]] * like.chart.duration)[0]
    normal, sight = np.cross(*(corners[1:] - corners[0])), _sight(point[None])[0]
    normal /= np.linalg.norm(normal)
    up, across = normal * (sight @ normal), np.cross(normal, sight)
    sights = np.array(
        [flat + side * up for side in (1, -1) for flat in (sight - up, across, up - sight, -across)]
    )[1:]
    u = np.tile(point, (len(sights), 1))
    steering = Steering(like, u.copy())
    u[:, chart.HEIGHT] = np.clip((1 + sights[:, 2]) / 2, 0, 1)
    u[:, chart.AZIMUTH] = np.arctan2(sights[:, 1], sights[:, 0]) / (2 * np.pi) % 1
    old, new = (constellation.doppler(*_sky(x[:, None]), steering.t) for x in (steering.u, u))  # type: ignore[arg-type]
    return steering.towards(u, steering.tracks * (old / new)[:, None], np.inf)


def _confined(like: LongLikelihood, model: str, peak: Peak, sampled: Sequence[Peak]) -> Target:
    """ln L and ln prior in the part of the sky that is nearer to this peak than to another with its label."""
    others = np.array([one.sight for one in sampled if one.label == peak.label and one is not peak]).reshape(
        -1, 3
    )

    def target(u: Array) -> tuple[Array, Array]:
        ln_l, ln_prior = like(u, model)
        return ln_l, np.where((_sight(u) @ (others - peak.sight).T > 0).any(axis=1), -np.inf, ln_prior)

    return target


def _sampler(
    like: LongLikelihood, model: str, peak: Peak, target: Target, rng: np.random.Generator, plan: Settings
) -> PTMCMC:
    """Chains about one peak, burnt in."""
    u = peak.walkers.u[peak.walkers.value > peak.height - 12]
    states = like.fit(u, model, peak=True, stiffness=0)
    u = chart.at_peak(u, states, like.chart.population.distance)
    inside = u[target(u)[1] > -np.inf]
    u = inside if len(inside) else u  # from just outside, a walker's first step is into the prior
    betas = 0.6 ** np.arange(plan.temperatures)
    start = u[rng.integers(len(u), size=(len(betas), plan.walkers))]
    chains = PTMCMC(target, start, betas, rng, chart.PERIODIC, 0.7, _quarter_turn, chart.DISCRETE)
    chains.adapt(Steering(like, u[:1]).shape(np.inf, max(states["snr"][0], 5), SMOOTH))
    for _ in range(plan.burn_in // BLOCK):
        chains.run(BLOCK)
        chains.adapt()
    chains.reset_rates()
    return chains


def _quarter_turn(u: Array, _: np.random.Generator) -> Array:
    """About the line of sight. Only the step at the plunge can tell."""
    turned = u.copy()
    turned[:, chart.TWIST] = (u[:, chart.TWIST] + 0.5) % 1
    return turned


def ln_evidence(target: Callable[..., Any], chain: Array, rng: np.random.Generator) -> tuple[float, float]:
    """ln Z of a peak and its error, up to a constant that all peaks share, by importance sampling about its chain.

    A mixture fitted to a short chain clings to its walkers, so one broad component learns from its own draws.
    """
    u, periodic = chain.reshape(-1, chart.COORDINATES), chart.PERIODIC[:SMOOTH]
    x, points = u[:, :SMOOTH].copy(), np.tile(u[0], (_DRAWS, 1))
    x[:, chart.TWIST] = 2 * x[:, chart.TWIST] % 1  # its two quarters, nearly alike, share one mixture
    shift = periodic * (0.5 - np.angle(np.exp(2j * np.pi * x).mean(axis=0)) / (2 * np.pi))
    x, ln_weight = (x + shift) % 1, np.zeros(len(x))
    for components in _COMPONENTS:
        mixture = fitted(x, np.minimum(ln_weight, np.sort(ln_weight)[-100]), components, rng)
        x = mixture.draw(_DRAWS, rng)
        points[:, :SMOOTH] = (x - shift) % 1
        points[:, chart.TWIST] = (points[:, chart.TWIST] + rng.integers(2, size=_DRAWS)) / 2
        ln_weight = np.add(*target(points)) - mixture.ln_density(x)
    total = logsumexp(ln_weight)
    variance = np.exp(logsumexp(2 * ln_weight) - 2 * total) - 1 / _DRAWS
    return float(total - np.log(_DRAWS)), float(np.sqrt(variance))
