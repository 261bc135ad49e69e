"""The search: from random prior draws to the peaks of the likelihood.

Each line's phase is first marginalized in many short segments, which makes the surface broad and
smooth. The segments are doubled in length until the sum is coherent, with tempered chains following.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from emrilab.constants import Array
from emrilab.data import files
from emrilab.inference.climb import climb
from emrilab.inference.ptmcmc import PTMCMC
from emrilab.inference.surface import PRIOR_PRECISION, Surface, square_root_of_inverse
from emrilab.likelihood.exact import Exact
from emrilab.likelihood.fast import Likelihood
from emrilab.progress import progress
from emrilab.validation import whole_number

SEARCHES = 4
_BETAS = np.geomspace(1, 0.15, 4)
_WALKERS, _STEPS, _ADAPT_EVERY = 12, 60, 10
_DRAWS = 1024  # from the prior, for 64 panels
_CLIMBS = 8  # separate peaks climbed at the end of each search
_EASY_SNR = (
    20.0,
    30.0,
)  # the ladder is scaled to bring a signal into this range, where chains roam its ridge


@dataclass(frozen=True)
class Mode:
    """A peak at x, in the order of the priors; `precision` is the posterior's, in the unit cube."""

    x: Array
    ln_l: float
    precision: Array
    found_by: int = 1  # how many independent searches reached it

    @property
    def ln_z(self) -> float:
        """Its evidence by Laplace's method."""
        return self.ln_l + ln_volume(self.precision)


def ln_volume(precision: Array) -> Any:
    """ln of the prior volume of a Gaussian peak."""
    return -np.linalg.slogdet(precision / (2 * np.pi))[1] / 2


@dataclass(frozen=True)
class Modes(Sequence[Mode]):
    """Peaks in order of falling likelihood, and what finding them took."""

    found: tuple[Mode, ...]
    searches: int
    calls: int
    seconds: float
    seed: int

    def __len__(self) -> int:
        return len(self.found)

    def __getitem__(self, i: Any) -> Any:
        return self.found[i]

    def save(self, path: str | Path, **facts: Any) -> None:
        arrays = {name: np.array([vars(mode)[name] for mode in self]) for name in vars(self[0])}
        files.write(path, "modes", facts | {k: v for k, v in vars(self).items() if k != "found"}, arrays)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        facts, a = files.read(path, "modes")
        found = map(Mode, a["x"], a["ln_l"].tolist(), a["precision"], a["found_by"].tolist())
        return cls(tuple(found), facts["searches"], facts["calls"], facts["seconds"], facts["seed"])


def search(like: Likelihood, seed: int = 0, searches: int = SEARCHES, effort: int = 1) -> Modes:
    """The peaks that independent searches of the whole prior find. `effort` multiplies their length."""
    start, surface, found = time.process_time(), Surface(like), []
    seed, effort = whole_number("seed", seed), whole_number("effort", effort, 1, 1024)
    for stream in progress("search", range(whole_number("searches", searches, 1, 1000))):
        walkers = _follow(surface, np.random.default_rng([seed, effort, stream]), effort)
        found += _peaks(surface, walkers, _CLIMBS * effort)
    found = merge(like, found)
    if like.tail is not None:
        found = merge(like, [finish(like, mode) for mode in found[:4] if mode.ln_l > found[0].ln_l - 25])
    return Modes(tuple(found), searches, surface.calls, time.process_time() - start, seed)


def finish(like: Likelihood, mode: Mode) -> Mode:
    """Climb on from a peak with the likelihood made for its neighbourhood, which has all the data."""
    u, ln_l, precision = climb(Surface(like.near(mode.x)), like.priors.to_unit(mode.x))
    return Mode(like.priors.from_unit(u), ln_l, precision, mode.found_by)


def merge(like: Exact, modes: Sequence[Mode], sigmas: float = 1.0) -> list[Mode]:
    """Sort peaks, and join those within so many standard deviations of a higher one."""
    merged: list[Mode] = []
    for mode in sorted(modes, key=lambda mode: -mode.ln_l):
        for i, higher in enumerate(merged):
            offset = like.priors.to_unit(mode.x) - like.priors.to_unit(higher.x)
            if offset @ higher.precision @ offset < sigmas**2:
                merged[i] = replace(higher, found_by=higher.found_by + mode.found_by)
                break
        else:
            merged.append(mode)
    return merged


def _stages(panels: int) -> Iterator[tuple[int, int]]:
    """(segments, steps). Weak side lines first tell the true peak from its ridge in the middle stages."""
    segments = 2 ** int(np.log2(panels))
    while segments:
        yield segments, _STEPS // 3 if segments <= 2 else _STEPS * (3 if segments in (8, 16) else 2) // 2
        segments //= 4 if segments > 128 else 2
    yield 0, _STEPS


def _follow(surface: Surface, rng: np.random.Generator, effort: int) -> Array:
    """Where the walkers of one staged run end."""
    norms, dimensions = surface.like.table.norms, surface.dimensions
    snr = np.sqrt(norms.sum()) + 1e-150
    betas = _BETAS * min(np.clip(snr, *_EASY_SNR) / snr, 2.5) ** 2
    stages = list(_stages(norms.shape[1]))
    draws = rng.random((int(_DRAWS * (norms.shape[1] / 64) ** 0.5) * effort, dimensions))
    first = partial(surface.rough, segments=stages[0][0])
    walkers = _WALKERS * max(1, dimensions // 4)
    start = draws[np.argsort(-first(draws))[: len(betas) * walkers]].reshape(len(betas), walkers, dimensions)
    sampler = PTMCMC(first, start, betas, rng, evolution=0.3)
    for segments, steps in stages:
        sampler.retarget(partial(surface.rough, segments=segments))
        for _ in range(steps * effort // _ADAPT_EVERY):
            tempered = surface.precision(sampler.u, segments) * betas[:, None, None, None]
            sampler.adapt(square_root_of_inverse(tempered + PRIOR_PRECISION * np.eye(dimensions)))
            sampler.run(_ADAPT_EVERY)
    return sampler.u.reshape(-1, dimensions)


def _peaks(surface: Surface, walkers: Array, most: int) -> list[Mode]:
    """Climb from the best walkers that are not already on the slopes of a climbed peak."""
    head = Surface(surface.like.without_tail())
    values, peaks = head(walkers), []
    for _ in range(most):
        if not len(walkers):
            break
        u, ln_l, precision = climb(head, walkers[values.argmax()])
        peaks.append(Mode(head.like.priors.from_unit(u), ln_l, precision))
        # A walker belongs to this peak if it lies about as far below it as a Gaussian would put it.
        expected = np.einsum("wi,ij,wj->w", walkers - u, precision, walkers - u) / 2
        others = (expected > 2 * (ln_l - values) + 2) & (values < values.max())
        walkers, values = walkers[others], values[others]
    surface.calls += head.calls
    return [replace(mode, found_by=1) for mode in merge(head.like, peaks)]
