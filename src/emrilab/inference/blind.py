"""The blind search of MLDC data: from the data to all 14 parameters. `long_search` takes over beyond a month.

In a few weeks, combs of lines give the frequencies. Many walkers then climb the coherent likelihood from
the best combs, and the worse ones are dropped as they go. A source found is subtracted, and the search repeats.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from emrilab.constants import Array
from emrilab.data.inner_product import dot
from emrilab.data.series import Data
from emrilab.inference import long_search
from emrilab.inference.candidate import Candidate, require_known_noise, subtract, template
from emrilab.inference.combs import BRIGHT_LABELS, combs
from emrilab.inference.ptmcmc import PTMCMC
from emrilab.likelihood import chart
from emrilab.likelihood.population import MASS_CLASSES, TWO_WEEKS, YEAR, Bounds, Population
from emrilab.likelihood.short_fourier import DAY, DURATIONS, ShortFourierLikelihood
from emrilab.source import Source
from emrilab.threads import thread_count
from emrilab.validation import choice, number, whole_number

SEARCHABLE = ("high", "medium")
MOST = 5  # sources in one search
# The ln L that 1% of searches reach in two weeks of noise: `snakemake mldc_detection` measures it.
THRESHOLD = 33.2
_COMBS, _DRAWS, _STARTS = 160, 250, 5  # combs tried; random angles for each; walkers kept of those
_STAGES = ((720, 40, 0.4), (320, 80, 0.5), (128, 120, 0.8))  # walkers, steps, inverse temperature
_SURE = 45.0  # a ln L far above noise, which earns a source more effort
_REFINEMENTS = 5
_LOUDEST = 20.0  # a louder signal is first tempered down to this SNR
_POLISHERS, _POLISHING_STEPS = 128, 20


def is_long(duration: float) -> bool:
    return duration > DURATIONS[1]


def detection_threshold(duration: float) -> float:
    """The ln L of a 1% false alarm. Longer data hold more templates, at most as the fourth power."""
    least, measured = (long_search.THRESHOLD, 2 * YEAR) if is_long(duration) else (THRESHOLD, TWO_WEEKS)
    return least + 4 * float(np.log(max(duration / measured, 1)))


def mass_classes(mass_class: str | None, duration: float) -> list[str]:
    """The one that is named, or else all that data of this length can be searched for."""
    options = list(MASS_CLASSES if is_long(duration) else SEARCHABLE)
    field = f"mass class for a blind search of {duration / DAY:.4g} days"
    return options if mass_class is None else [choice(field, mass_class, options)]


def blind_search(
    data: Data,
    mass_class: str | None = None,
    seed: int = 1,
    most: int | None = None,
    threshold: float | None = None,
    priors: Mapping[str, Bounds] | None = None,
    response: str = "lfa",
    threads: int | None = None,
) -> list[Candidate]:
    """The significant sources in five days to four years of A and E from the mldc detector, best first.

    mass_class: "high" (10⁷ M☉), "medium" (5 × 10⁶ M☉) or, beyond a month, "low" (10⁶ M☉); by default any
    most: stop after this many: by default 5, or 20 beyond a month. Up to a month, each later one's ln L is
        that in the data less those before it; beyond, in the data less all the others
    threshold: the least ln L; by default, noise alone passes it in 1% of searches
    priors: other bounds on M, mu, a or distance; and on e0 or nu0, or beyond a month on e_plunge or plunge
    response: up to a month, the templates' response: "lfa", or the paper's "lfa-bare" or "lfa-third"
    threads: beyond a month, how many to use: by default OMP_NUM_THREADS, or all cores. No result depends on it
    """
    rng, long = np.random.default_rng(whole_number("seed", seed)), is_long(data.duration)
    most = (long_search.MOST if long else MOST) if most is None else whole_number("most", most, 1)
    least = detection_threshold(data.duration) if threshold is None else number("threshold", threshold)
    classes, threads = mass_classes(mass_class, data.duration), thread_count(threads)
    if long:
        found = long_search.search(
            long_search.likelihoods(data, classes, priors, response, threads), rng, most, least
        )
    else:
        found = one_by_one(data, classes, rng, most, least, priors, response)
    return sorted(found, key=lambda candidate: -candidate.ln_l)


def one_by_one(
    data: Data, classes: Sequence[str], rng: np.random.Generator, most: int, least: float,
    priors: Mapping[str, Bounds] | None = None, response: str = "lfa",
) -> list[Candidate]:  # fmt: skip
    """Take the loudest source of any of these classes out of a few weeks of data, until none is left."""
    found: list[Candidate] = []
    while classes and len(found) < most:
        if found:
            data = subtract(data, found[-1])
        tried = {name: loudest(likelihood(data, name, priors, response), rng) for name in classes}
        passed = [
            replace(best, mass_class=name) for name, best in tried.items() if best and best.ln_l >= least
        ]
        if classes := [best.mass_class for best in passed]:
            found.append(max(passed, key=lambda best: best.ln_l))
    return found


def likelihood(
    data: Data, mass_class: str, priors: Mapping[str, Bounds] | None = None, response: str = "lfa"
) -> ShortFourierLikelihood:
    """The fast likelihood for a search of a few weeks, once the data are known to suit it."""
    population = Population.of(
        choice("mass class for a blind search", mass_class, SEARCHABLE), **(priors or {})
    )
    like = ShortFourierLikelihood(data, population, response)
    require_known_noise(like.white)
    return like


def loudest(like: ShortFourierLikelihood, rng: np.random.Generator) -> Candidate | None:
    """The best fit, significant or not; None if no peak of the data can be a line of this prior."""
    u = _starts(like, combs(like, _COMBS, rng), _STARTS, rng)
    if not len(u):
        return None
    rivals = _anneal(like, u, _STAGES, rng)
    if like.peak(rivals[:1])[0] > _SURE:  # give every other labelling of these lines a fresh start
        others = _starts(like, _relabelled(rivals[0]), 4 * _STARTS, rng)
        rivals = _anneal(like, np.r_[rivals[: len(rivals) // 2], others], _STAGES[1:], rng)
    points = np.r_[_polish(like, rivals, rng)[None], rivals]
    # Only the full response tells a direction from its opposite.
    sides = [side for side in (points, chart.antipode(points)) if like.peak(side[:1])[0] > -np.inf]
    return max((_refine(like, side, rng) for side in sides), key=lambda candidate: candidate.ln_l)


def _relabelled(point: Array) -> Array:
    """The same comb, with its anchor as each line of harmonics 2 to 4."""
    labels = np.repeat(BRIGHT_LABELS, 2)
    u = np.tile(point, (len(labels), 1))
    u[:, chart.LABEL] = (labels + 0.5) / len(chart.LINES)
    return u


def _refine(like: ShortFourierLikelihood, points: Array, rng: np.random.Generator) -> Candidate:
    """Move from the fast template's peak to that of the waveform and response that fit the data best.

    What the fast template lacks is taken out of the data, so that it no longer pulls the fit.
    """
    u, response = points[:1], "full" if like.response == "lfa" else like.response
    corrected, best = like, None
    for _ in range(_REFINEMENTS):
        source = Source(
            **{name: x[0] for name, x in chart.parameters(corrected.fit(u, peak=True), rng).items()}
        )
        data, signal = like.product.data, partial(template, like.product, source)
        waves = {model: signal(model, response) for model in ("ak", "tak")}
        ln_l, model = max((dot(data, h) - dot(h, h) / 2, model) for model, h in waves.items())
        gain = ln_l - best.ln_l if best else np.inf
        if gain > 0:
            best = Candidate(source, ln_l, dot(waves[model], waves[model]) ** 0.5, model, response, points)
        lacking = waves[model] - signal("tak", like.response)
        if gain < 0.5 or ln_l < _SURE or dot(lacking, lacking) < 2:
            break
        corrected = like.without(lacking)
        u = _polish(corrected, u, rng, hop=False)[None]
    assert best is not None
    return best


def steps(like: ShortFourierLikelihood, snr: float) -> Array:
    """A rough standard deviation of each continuous coordinate at this SNR."""
    scale = np.full(chart.COORDINATES - chart.DISCRETE, 0.7 / snr)
    scale[[chart.ANCHOR, chart.RADIAL, chart.NODAL]] *= np.array([0.5, 1, 0.5]) / (
        like.chart.half * like.chart.top
    )
    scale[[chart.E, chart.MU, chart.AZIMUTH, chart.TWIST]] *= 0.4, 5, 2, 2
    scale[[chart.PHI, chart.GAMMA, chart.LOUDNESS]] *= 0.5, 0.25, 0.05
    return scale


def _starts(like: ShortFourierLikelihood, found: Array, keep: int, rng: np.random.Generator) -> Array:
    """The best few of many random angles and eccentricities, for each comb that the prior allows."""
    u = rng.random((len(found), _DRAWS, chart.COORDINATES))
    known = [chart.ANCHOR, chart.RADIAL, chart.NODAL, chart.LABEL]
    low, high = like.chart.population.e0
    u[..., known], u[..., chart.E] = found[:, None, known], low + (high - low) * u[..., chart.E] ** 1.5
    ln_l = like.peak(u.reshape(-1, chart.COORDINATES)).reshape(u.shape[:2])
    best = np.arange(len(u))[:, None], np.argsort(-ln_l, axis=1)[:, :keep]
    return u[best][ln_l[best] > -np.inf]


def _chains(
    like: ShortFourierLikelihood, u: Array, beta: float, rng: np.random.Generator, evolution: float
) -> PTMCMC:
    return PTMCMC(
        like.peak, u[None], np.array([beta]), rng, chart.PERIODIC, evolution, chart.jump, chart.DISCRETE
    )


def _fairest(like: ShortFourierLikelihood, u: Array, score: Array) -> Array:
    """The walkers' indices, best first, with a handicap for each better walker on the same comb."""
    order = np.argsort(-score)
    bins = like.chart.frequencies(u[order])[:, [5, 9, 12]] * like.chart.half  # three lines fix a comb
    crowd = np.tril((np.abs(bins[:, None] - bins) < 0.7).all(axis=-1)).sum(axis=1)
    return order[np.argsort(2 * np.log(crowd) - score[order])]


def _anneal(
    like: ShortFourierLikelihood, u: Array, stages: Sequence[tuple[int, int, float]], rng: np.random.Generator
) -> Array:
    """Ever fewer, colder walkers that each climb on their own; those left at the end, best first."""
    ln_l = like.peak(u)
    for walkers, count, beta in stages:
        snr = np.sqrt(2 * max(ln_l.max(), 30))
        beta *= min(1, _LOUDEST / snr) ** 2
        sampler = _chains(like, u[np.resize(_fairest(like, u, ln_l * beta), walkers)], beta, rng, 0.0)
        sampler.adapt(np.diag(steps(like, snr * np.sqrt(beta))))
        sampler.run(count)
        u, ln_l = sampler.u[0], sampler.ln_l[0]
    return u[np.argsort(-ln_l)]


def _polish(like: ShortFourierLikelihood, u: Array, rng: np.random.Generator, hop: bool = True) -> Array:
    """Cool an ensemble, with the worse half replaced by the better at each stage, until it stops gaining."""
    best, value = u[0], like.peak(u[:1])[0]
    snr = np.sqrt(2 * max(value, 30))
    beta = min(1, _LOUDEST / snr) ** 2
    for _ in range(30):
        beta = min(2 * beta, 8)
        sampler = _chains(
            like, rng.permutation(np.resize(u[: _POLISHERS // 2], (_POLISHERS, u.shape[1]))), beta, rng, 0.5
        )
        sampler.adapt(np.diag(steps(like, snr * np.sqrt(beta))))
        sampler.jump = sampler.jump if hop else None
        sampler.run(_POLISHING_STEPS)
        u, gain = sampler.u[0, np.argsort(-sampler.ln_l[0])], sampler.ln_l.max() - value
        if gain > 0:
            best, value = u[0], value + gain
        if beta == 8 and gain < 0.2:
            break
    return best
