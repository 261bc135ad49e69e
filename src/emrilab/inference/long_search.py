"""The blind search of months or years of MLDC data, for any number of sources of any mass class.

The loudest source of any class is subtracted and the search repeats, until each class has nothing
significant left. Each source is then refined with all the others taken out.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from emrilab.constants import Array
from emrilab.data.inner_product import dot
from emrilab.data.series import Data
from emrilab.inference.candidate import Candidate, require_known_noise, template
from emrilab.inference.long_climb import Climb
from emrilab.likelihood import chart
from emrilab.likelihood.long_fourier import LongLikelihood, long_product
from emrilab.likelihood.population import YEAR, Bounds, Plunging
from emrilab.source import Source
from emrilab.validation import InputError

MOST = 20  # sources in one search
# A ln L that under 1% of searches of all classes reach in two years of noise, by `snakemake mldc_efficiency`.
THRESHOLD = 55.0
# Random orbits that a search of two years starts from. A faster chirp has more distinct tracks.
ORBITS = {"high": 60_000, "medium": 200_000, "low": 250_000}
_TRUNCATED = (
    3.0  # ln L by which the truncated model must win, so that noise does not choose between two alike
)
_SWEEPS = 3  # of the joint refinement, at most


class Found(NamedTuple):
    candidate: Candidate
    wave: Array  # its whitened spectra


def likelihoods(
    data: Data,
    classes: Sequence[str],
    priors: Mapping[str, Bounds] | None = None,
    response: str = "lfa",
    threads: int = 1,
) -> dict[str, LongLikelihood]:
    """By mass class. Unless `priors` say otherwise, a source may plunge up to a year after the data end."""
    if response != "lfa":
        raise InputError(
            f"response {response!r} is for up to a month of data; longer templates have the full response"
        )
    bounds = {"plunge": (0.0, max(data.duration, 2 * YEAR) + YEAR)} | dict(priors or {})
    populations = {name: Plunging.of(name, **bounds) for name in classes}
    product = long_product(data)
    likes = {name: LongLikelihood(product, population, threads) for name, population in populations.items()}
    for like in likes.values():
        require_known_noise(product.data[:, : int(like.top / product.df)])
    return likes


def search(
    likes: Mapping[str, LongLikelihood], rng: np.random.Generator, most: int, least: float
) -> list[Candidate]:
    """Up to `most` sources with a ln L of at least `least`, each in the data less the others."""
    found: list[Found] = []
    waiting: dict[str, Found | None] = {}  # each class's best, while no subtraction has touched it
    classes = list(likes)
    while classes and len(found) < most:
        for name in classes:
            if name not in waiting:
                waiting[name] = loudest(_less(likes[name], found), name, rng)
        passed = {name: best for name in classes if (best := waiting[name]) and best.candidate.ln_l >= least}
        if classes := list(passed):
            found.append(max(passed.values(), key=lambda best: best.candidate.ln_l))
            waiting = {name: best for name, best in passed.items() if abs(dot(best.wave, found[-1].wave)) < 5}
            waiting.pop(found[-1].candidate.mass_class, None)
    if len(found) > 1:
        found = _refined_jointly(likes, found, rng, least)
    return [one.candidate for one in found]


def loudest(like: LongLikelihood, mass_class: str, rng: np.random.Generator) -> Found | None:
    """The best fit, significant or not; None if nothing in the data can be a source of this prior."""
    years = like.chart.duration / YEAR
    walkers = Climb(like, rng)(int(ORBITS[mass_class] * max(years / 2, 0.5) ** 2))
    return _polished(like, mass_class, walkers.u, rng) if walkers else None


def _polished(like: LongLikelihood, mass_class: str, u: Array, rng: np.random.Generator) -> Found | None:
    ak, tak = (like.peak(u[:16], name, stiffness=0).max() for name in ("ak", "tak"))
    model = "tak" if tak > ak + _TRUNCATED else "ak"
    points, value = Climb(like, rng).polish(u, model)
    if not np.isfinite(value[0]):
        return None
    values = chart.parameters(like.fit(points[:1], model, peak=True, stiffness=0), rng, by_quarters=False)
    source = Source(**{name: x[0] for name, x in values.items()})
    wave = template(like.product, source, model)
    return Found(
        Candidate(source, _ln_l(like, wave), dot(wave, wave) ** 0.5, model, "full", points, mass_class), wave
    )


def _ln_l(like: LongLikelihood, wave: Array) -> float:
    return dot(like.white, wave) - dot(wave, wave) / 2


def _less(like: LongLikelihood, found: Sequence[Found]) -> LongLikelihood:
    """A copy, so that its tables go when it does."""
    return like.without(sum((one.wave for one in found), np.zeros(1)))


def _refined_jointly(
    likes: Mapping[str, LongLikelihood], found: list[Found], rng: np.random.Generator, least: float
) -> list[Found]:
    """Climb in each source in turn, which maximizes the likelihood of their sum, and drop any that fades."""
    for _ in range(_SWEEPS):
        done: list[Found] = []
        gain = 0.0
        for index, (candidate, wave) in enumerate(found):
            like = _less(likes[candidate.mass_class], done + found[index + 1 :])
            old = Found(replace(candidate, ln_l=_ln_l(like, wave)), wave)
            new = _polished(like, candidate.mass_class, candidate.points, rng) or old
            best = max(old, new, key=lambda one: one.candidate.ln_l)
            gain = max(gain, best.candidate.ln_l - old.candidate.ln_l)
            done += [best] if best.candidate.ln_l >= least else []
        settled, found = gain < 1 and len(done) == len(found), done
        if settled:
            break
    return found
