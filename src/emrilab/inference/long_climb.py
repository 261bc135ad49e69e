"""From the data alone to the highest peak of a long likelihood.

Random orbits are scored by the power along their tracks, and the best breed. Walkers then climb a
statistic whose phases hold for ever longer, and then the coherent likelihood. Other labels and spacings
for the lines that they have found get a fresh start, until none does better.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from emrilab.constants import Array
from emrilab.inference.ptmcmc import PTMCMC
from emrilab.inference.steering import SPACINGS, Steering
from emrilab.inference.tracks import Tracks, segment_length
from emrilab.likelihood import chart
from emrilab.likelihood.long_chart import INTRINSIC, ORBITAL
from emrilab.likelihood.long_fourier import SEARCHED, LongLikelihood
from emrilab.likelihood.long_sums import EXPECTED_SNR

_BATCH = 20_000
_BROODS = ((1500, 8), (600, 20), (256, 40))  # orbits kept, and the children of each
_WALKERS, _STEPS, _BETA = 128, 40, 1.0
_SOFT, _FIRM = 300.0, 1e5  # ln L lost by straying the whole width of a prior: at first, and at the end
_SHORTEST = 350_000.0  # seconds of coherence; with less, walkers lose a signal for the noise
_GROWTH = 2.5  # of the time over which phases hold, from one stage to the next
_PROMISING = 38.0  # a ln L that noise seldom reaches, which earns a source more effort
_LOUD = 200.0  # a ln L at which one fruitless round of variants settles the matter; a fainter source gets two
_VARIANTS, _ROUNDS, _GAIN = 3000, 8, 5.0  # a round of variants that gains less ln L is fruitless
_SLIDERS, _SLIDES = 8, 16
RIVALS = 48  # walkers for each rival label
_ANGLES = 200  # random directions of the spin and the orbit, for each walker


class Walkers(NamedTuple):
    """Points and their values, best first."""

    u: Array
    value: Array

    @classmethod
    def ranked(cls, u: Array, value: Array) -> Self:
        order = np.argsort(-np.nan_to_num(value, nan=-np.inf), kind="stable")
        return cls(u[order], value[order])

    def joined(self, other: "Walkers") -> Self:
        return self.ranked(np.r_[self.u, other.u], np.r_[self.value, other.value])


class Climb:
    """The stages of the search. Phases hold for each of the `spans` in turn, in seconds."""

    def __init__(self, like: LongLikelihood, rng: np.random.Generator) -> None:
        self.like, self.rng, shortest = like, rng, max(segment_length(like), _SHORTEST)
        stages = max(int(np.ceil(np.log(like.chart.duration / shortest) / np.log(_GROWTH))), 2)
        self.spans = np.geomspace(shortest, like.chart.duration, stages + 1)
        self.snr = EXPECTED_SNR  # raised for a louder source, or the statistic would favour the wrong labels

    @cached_property
    def tracks(self) -> Tracks:
        return Tracks(self.like)

    def __call__(self, orbits: int) -> Walkers | None:
        """The walkers at the end of a search that starts from this many orbits; None if no track holds power."""
        u = self.seeds(orbits)
        if not len(u):
            return None
        walkers = self._foothills(u)
        for _ in range(_ROUNDS):  # a wrong label cannot follow a fast chirp for long, so try others early
            before = walkers.value[0]
            if before < _PROMISING:
                break
            walkers = walkers.joined(self._stage(self.variants(walkers.u[0]), 1))
            walkers = walkers.joined(self._foothills(self.scattered(walkers.u[0])))
            if walkers.value[0] < before + _GAIN:
                break
        walkers, idle = self.ascend(self._doubled(walkers, _WALKERS), 2), 0
        for _ in range(_ROUNDS):
            before = walkers.value[0]
            if before < _PROMISING or idle >= (1 if before > _LOUD else 2):
                break
            walkers = walkers.joined(self.ascend(self.variants(walkers.u[0]), 1))
            for rival in () if idle else self.rivals(walkers.u[0]).values():
                walkers = walkers.joined(rival)
            idle = idle + 1 if walkers.value[0] < before + _GAIN else 0
        return walkers

    def seeds(self, orbits: int) -> Array:
        """Orbits whose tracks hold the most power, best first."""
        tracks, rng, found = self.tracks, self.rng, []
        for done in range(0, orbits, _BATCH):
            scanned = tracks.scan(self.like.chart.draw(min(_BATCH, orbits - done), rng, self.like.threads))
            found.append([x[scanned[0] > -np.inf] for x in scanned])
        score, u, shifts = (np.concatenate(x) for x in zip(*found, strict=True))
        return self._bred(score, u, shifts, _BROODS)

    def _bred(self, score: Array, u: Array, shifts: Array, broods: Sequence[tuple[int, int]]) -> Array:
        """After each brood, the best child of each of the best scanned orbits takes its place."""
        tracks, rng = self.tracks, self.rng
        for kept, children in broods:
            best = np.argsort(-score)[:kept]
            u = Steering(self.like, u[best]).shifted(shifts[best], tracks.span)
            kicks = (
                rng.standard_normal((len(u), children, INTRINSIC)) * np.linspace(0, 1.5, children)[:, None]
            )
            brood = np.repeat(u[:, None], children, axis=1)
            brood[..., :ORBITAL] += kicks @ Steering(self.like, u).shape(tracks.span, 2.0)[:, :ORBITAL].mT
            score, u, shifts = tracks.scan(brood.reshape(-1, chart.COORDINATES))
            best = score.reshape(-1, children).argmax(axis=1) + np.arange(0, len(u), children)
            score, u, shifts = (x[best[score[best] > -np.inf]] for x in (score, u, shifts))
        best = np.argsort(-score)
        return Steering(self.like, u[best]).shifted(shifts[best], tracks.span)

    def ascend(self, u: Array, first: int, count: int = _WALKERS) -> Walkers:
        """Climb from this stage to the coherent likelihood. After each, the better half of `count` is doubled."""
        for stage in range(first, len(self.spans)):
            u = self._doubled(self._stage(u, stage), count)
        for stiffness in (self._soft, self._soft, max(self._soft, _FIRM)):
            peak = partial(self.like.peak, model="smooth", stiffness=stiffness)
            walkers = self._walk(peak, self._oriented(peak, u), np.inf, chart.PHI)
            u = self._doubled(walkers, count)
        return walkers

    def polish(self, u: Array, model: str) -> Walkers:
        """Cool an ensemble on the exact likelihood until it stops gaining. The first walker is the best seen."""
        walkers = Walkers.ranked(u[: _WALKERS // 2], self.like.peak(u[: _WALKERS // 2], model, _FIRM))
        best, cold = Walkers(walkers.u[:1], walkers.value[:1]), 0.5
        for _ in range(20):
            cold *= 2
            peak = partial(self.like.near(walkers.u, model).peak, model=model, stiffness=_FIRM)
            walkers = self._walk(peak, self._doubled(walkers, _WALKERS // 2), np.inf, chart.PHI, cold, 0.5)
            settled = cold * self._tempering(best.value[0]) >= 4 and walkers.value[0] < best.value[0] + 0.3
            best = Walkers(*(x[:1] for x in walkers.joined(best)))
            if settled:
                break
        return walkers.joined(best)

    def rivals(self, point: Array) -> dict[int, Walkers]:
        """By label, the peak for each other label that the prior allows the anchor, each climbed on its own."""
        labels, own = np.arange(len(chart.LINES)), chart.label_of(point[None])[0]
        starts = self.relabelled(point, labels, np.ones((len(labels), 3)))
        steering = Steering(self.like, starts)
        miss = np.abs(steering.tracks[:, 0] - steering.tracks[own, 0]).max(axis=1) * self.spans[0]  # in bins
        allowed = (miss < 1) & (np.abs(steering.place - 0.5) < 0.6).all(axis=1) & (labels != own)
        return {
            label: self.ascend(np.tile(starts[label], (RIVALS, 1)), len(self.spans) // 2, RIVALS)
            for label in labels[allowed].tolist()
        }

    def variants(self, point: Array) -> Array:
        """The best of many orbits with the same anchor track, but another label for it, or another ν or nodal rate."""
        rng, count, (n, m) = self.rng, _VARIANTS, chart.LINES[chart.label_of(point[None])[0]]
        n = np.where(rng.random(count) < 0.25, rng.integers(SEARCHED[0], SEARCHED[1] + 1, count), n)
        m = np.where(rng.random(count) < 0.6, rng.integers(-2, 3, count), m)
        change = rng.uniform(-1, 1, (count, 3)) * (0, 0.06, 0.25) * (rng.random((count, 3)) < 0.45)
        labels = 5 * (n - 1) + m + 2
        u = np.r_[
            self.relabelled(point, labels[: count // 2], 1 + change[: count // 2]),
            self._redrawn(point, labels),
        ]
        return self._fairest(
            Walkers.ranked(u, self.like.statistic(u, self.spans[1], self.snr, self._soft)), _WALKERS
        )

    def scattered(self, point: Array) -> Array:
        """Nearby orbits, all over the sky: a fast chirp can mimic a wrong Doppler shift for months, and so keep it."""
        u, shape = (
            np.tile(point, (_WALKERS, 1)),
            Steering(self.like, point[None]).shape(self.spans[0], 5.0)[0],
        )
        u[:, :ORBITAL] += self.rng.standard_normal((_WALKERS, ORBITAL)) @ shape[:ORBITAL, :ORBITAL].T
        u[:, ORBITAL:INTRINSIC] = self.rng.random((_WALKERS, 2))
        return u

    def _redrawn(self, point: Array, labels: Array) -> Array:
        """Random orbits that share only the anchor's track with this point, moved to where other lines hold power."""
        u, span = np.tile(point, (len(labels), 1)), self.tracks.span
        steering, place = Steering(self.like, u), self.rng.random((len(u), ORBITAL))
        fresh, place[:, -1] = u.copy(), steering.place[:, -1]
        fresh[:, chart.LABEL] = (labels + 0.5) / len(chart.LINES)
        fresh = self.like.chart.at(place, fresh, threads=self.like.threads)
        return self._bred(
            *self.tracks.scan(steering.towards(fresh, steering.tracks, span, True)), _BROODS[-1:]
        )

    def relabelled(self, point: Array, labels: Array, factor: Array) -> Array:
        """Orbits whose lines with these labels follow the point's anchor, with its three tracks times `factor`."""
        u = np.tile(point, (len(labels), 1))
        steering, moved = Steering(self.like, u), u.copy()
        moved[:, chart.LABEL] = (labels + 0.5) / len(chart.LINES)
        moved[:, SPACINGS] *= factor
        return steering.towards(moved, steering.tracks * factor[..., None], self.spans[2])

    def _foothills(self, u: Array) -> Walkers:
        return self._stage(self._doubled(self._stage(u, 0), _WALKERS), 1)

    def _stage(self, u: Array, stage: int) -> Walkers:
        """Climb the statistic of one of the spans, for as long as sliding still gains."""
        statistic = partial(self.like.statistic, span=self.spans[stage], snr=self.snr, stiffness=self._soft)
        for _ in range(_ROUNDS):
            walkers = self._walk(statistic, u, self.spans[stage], INTRINSIC)
            before = walkers.value[0]
            for _ in range(2):
                walkers = walkers.joined(self._slide(statistic, walkers, self.spans[stage]))
            if walkers.value[0] < before + _GAIN / self._tempering(before):
                break
            u = self._doubled(walkers, min(len(u), _WALKERS))
        self.snr = np.sqrt(max(2 * walkers.value[0], self.snr**2))
        return walkers

    def _slide(self, target: Callable[[Array], Array], walkers: Walkers, span: float) -> Walkers:
        """Random steps are slow along the one long, curved ridge, so the best walkers also slide along it."""
        best = np.repeat(self._fairest(walkers, _SLIDERS), _SLIDES, axis=0)
        changes = self.rng.choice((-1, 1), len(best)) * 10 ** self.rng.uniform(-3, -1, len(best))
        slid = Steering(self.like, best).slid(changes, span)
        value = target(slid).reshape(-1, _SLIDES)
        return Walkers(slid[value.argmax(axis=1) + np.arange(0, len(slid), _SLIDES)], value.max(axis=1))

    @property
    def _soft(self) -> float:
        """It outgrows a loud signal, which would draw the spin to zero, where one line counts five times."""
        return _SOFT * (self.snr / EXPECTED_SNR) ** 3

    def _tempering(self, ln_l: float) -> float:
        """A louder signal is tempered down to the SNR that the stages are made for."""
        return EXPECTED_SNR**2 / max(2 * ln_l, EXPECTED_SNR**2)

    def _walk(
        self, target: Callable[[Array], Array], u: Array, span: float, free: int,
        cold: float = _BETA, evolution: float = 0.0,
    ) -> Walkers:  # fmt: skip
        """Move the first `free` coordinates, with steps that suit a peak whose phases hold for `span`."""
        height = max(target(u[:8]).max(), 40)
        beta = cold * self._tempering(height)
        held = np.minimum(10 ** self.rng.uniform((0, -2.5, -2.5), (0, 2, 2), (len(u), 3)), 1)
        shape = Steering(self.like, u).shape(span, 0.6 * np.sqrt(2 * height * beta), free, held)
        jump = _across_the_sky if free == INTRINSIC else None
        fixed = chart.COORDINATES - free
        sampler = PTMCMC(target, u[None], np.array([beta]), self.rng, chart.PERIODIC, evolution, jump, fixed)
        sampler.adapt(shape[None])
        sampler.run(_STEPS)
        return Walkers.ranked(sampler.u[0], sampler.ln_l[0])

    def _fairest(self, walkers: Walkers, count: int) -> Array:
        """The best walkers, with a handicap for each better one that has the same labels and spacings."""
        u, value = (x[: 5 * count] for x in walkers)
        bins = self.like.chart.frequencies(u)[:, [6, 8, 12]] * self.spans[0]  # three lines fix a comb
        crowd = np.tril((np.abs(bins[:, None] - bins) < 0.5).all(axis=-1)).sum(axis=1)
        return u[np.argsort(max(value[0], 50) / 30 * np.log(np.maximum(crowd, 1)) - value)[:count]]

    def _doubled(self, walkers: Walkers, count: int) -> Array:
        return np.resize(self._fairest(walkers, max(count // 2, 1)), (count, chart.COORDINATES))

    def _oriented(self, peak: Callable[[Array], Array], u: Array) -> Array:
        """Each point with the best of its own and many random directions of the spin and the orbit."""
        tried = np.repeat(u[:, None], _ANGLES, axis=1)
        tried[:, 1:, INTRINSIC : chart.PHI] = self.rng.random((len(u), _ANGLES - 1, chart.PHI - INTRINSIC))
        value = peak(tried.reshape(-1, chart.COORDINATES)).reshape(len(u), _ANGLES)
        return tried[np.arange(len(u)), value.argmax(axis=1)]


def _across_the_sky(u: Array, rng: np.random.Generator) -> Array:
    """Anywhere on the sky, or the mirror image in the ecliptic, which has the same Doppler shift."""
    new, anywhere = u.copy(), rng.random(len(u)) < 0.5
    new[:, chart.HEIGHT] = 1 - u[:, chart.HEIGHT]
    new[anywhere, chart.HEIGHT : INTRINSIC] = rng.random((anywhere.sum(), 2))
    return new
