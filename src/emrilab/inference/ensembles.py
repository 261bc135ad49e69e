"""Bayes factors of one signal in many draws of noise, at many SNRs.

With s and h scaled to an SNR of one, ln L = ρ²(⟨s, h⟩ − ⟨h, h⟩/2) + ρ⟨n, h⟩. So one set of templates
about the peaks serves every draw and SNR, by importance sampling, and the noise needs one matrix
product. The peaks come from a blind search of the noise-free data. Where noise could raise others, the
full analysis takes over.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax
from scipy.stats import qmc

from emrilab.constants import Array
from emrilab.data.inner_product import InnerProduct, dot
from emrilab.data.series import Data
from emrilab.inference.analysis import analyse
from emrilab.inference.climb import climb
from emrilab.inference.comparison import compare
from emrilab.inference.hypotheses import HYPOTHESES, hypotheses
from emrilab.inference.mixture import Mixture
from emrilab.inference.modes import Mode, search
from emrilab.inference.surface import PRIOR_PRECISION, Surface
from emrilab.likelihood.fast import NEAR_SIGMAS, NEAR_TOLERANCE, Likelihood
from emrilab.likelihood.table import Table
from emrilab.likelihood.tabulation import tabulate_near
from emrilab.likelihood.template import Template
from emrilab.priors import Priors, Specification
from emrilab.progress import progress
from emrilab.validation import InputError, number, whole_number

SEARCH_SNR = 20.0  # low enough for walkers to visit the secondary peaks
_POINTS = 4096  # templates about each peak, at each SNR
_SAFE = 4.0  # standard deviations by which noise must fall short of making another peak matter
_MATTERS = 3.0  # a peak does if its ln Z is within this of the highest
_NOISE_FLOOR = 3.0  # ln Z that peaks of pure noise seldom reach
_MOST_PEAKS = 6
_SHARED = 4.0  # SNRs within this factor share a table
_HELD = 2e7  # numbers of noise, or of templates, in memory at once
_LARGEST_ERROR = 0.3  # of one draw's ln B, for it to count as converged


class Peak(NamedTuple):
    """At an SNR of one: ln L, the Fisher matrix in the prior's cube, and the template's distance from the best."""

    x: Array
    ln_l: float
    fisher: Array
    distance: float

    def at(self, snr: float) -> Mode:
        return Mode(self.x, snr**2 * self.ln_l, snr**2 * self.fisher + PRIOR_PRECISION * np.eye(len(self.x)))


def contenders(peaks: Sequence[Peak], snr: float) -> list[int] | None:
    """The peaks that noise may make matter; None if they are too many, or if noise alone may rival them."""
    best = peaks[0].at(snr).ln_z
    lead = [(best - peak.at(snr).ln_z - _MATTERS) / (snr * peak.distance + 1e-300) for peak in peaks]
    near = np.flatnonzero(np.less(lead, _SAFE)).tolist()
    loud = best - _NOISE_FLOOR > _SAFE * snr  # no template's norm is much above the signal's
    return near if loud and len(near) <= _MOST_PEAKS else None


def usable(peaks: Mapping[str, Sequence[Peak]], snrs: Sequence[float]) -> list[float]:
    """The SNRs at which the shortcut serves both hypotheses."""
    return sorted(snr for snr in set(snrs) if all(contenders(own, snr) for own in peaks.values()))


@dataclass(frozen=True)
class Ensemble:
    """`signal` is noise-free. Draw i is the noise with seed `seed` + i, the same at every SNR."""

    signal: Data
    model: str
    priors: Mapping[str, Specification]
    tested: str | None = None
    seed: int = 1000

    @cached_property
    def snr(self) -> float:
        if self.signal.source is None or self.signal.noise_seed is not None:
            raise InputError("signal must come from simulate, with no noise_seed")
        spectra = InnerProduct.of(self.signal).data
        return dot(spectra, spectra) ** 0.5

    def data(self, snr: float, draw: int | None = None) -> Data:
        """The signal at this SNR. Its source is what templates hold fixed: the distance, and no deviation."""
        s, gain = self.signal, number("snr", snr, 0, 1e4, "(]") / self.snr
        assert s.source is not None
        series = gain * np.array(list(s.channels.values())) + (0 if draw is None else self._noise(draw))
        fixed = s.source.without_deviations().replace(distance=s.source.distance / gain)
        return Data(dict(zip(s.channels, series, strict=True)), s.dt, s.detector, fixed)

    def _noise(self, draw: int) -> Array:
        s = self.signal
        return s.detector.noise(list(s.channels), s.samples, s.dt, self.seed + draw)

    @cached_property
    def _priors(self) -> dict[str, dict[str, Specification]]:
        if "distance" in self.priors:
            raise InputError(
                "prior of distance: an ensemble scales the distance to each SNR, so it cannot be sampled"
            )
        return hypotheses(self.priors, self.tested)

    def _likelihood(self, data: Data, hypothesis: str) -> Likelihood:
        assert data.source is not None
        return Likelihood(data, self.model, data.source, self._priors[hypothesis])

    def peaks(self, hypothesis: str) -> list[Peak]:
        """The highest peaks that a search of the whole prior finds in the noise-free data."""
        like = self._likelihood(self.data(SEARCH_SNR), hypothesis)
        modes = search(like, self.seed)[: 2 * _MOST_PEAKS]
        # The best must be placed to a small part of its width at the highest SNR.
        surface = Surface(like.near(modes[0].x, NEAR_TOLERANCE / 10))
        u, ln_l, precision = climb(surface, like.priors.to_unit(modes[0].x), 1e-5)
        modes = [Mode(like.priors.from_unit(u), ln_l, precision), *modes[1:]]
        best, peaks = like.whitened(modes[0].x), []
        for mode in modes:
            gap, fisher = like.whitened(mode.x) - best, mode.precision - PRIOR_PRECISION * np.eye(len(u))
            peaks.append(
                Peak(
                    mode.x,
                    mode.ln_l / SEARCH_SNR**2,
                    fisher / SEARCH_SNR**2,
                    dot(gap, gap) ** 0.5 / SEARCH_SNR,
                )
            )
        return peaks

    def analysed(self, snr: float, draw: int, **options: Any) -> dict[str, Any]:
        """One row from the full blind analysis, which takes the `options` of `analyse`."""
        data = self.data(snr, draw)
        results = [analyse(self._likelihood(data, name), self.seed + draw, **options) for name in HYPOTHESES]
        c = compare(results[0], results[1])
        return _row(snr, draw, "blind", c.kerr.ln_z, c.bumpy.ln_z, c.ln_b_error, c.converged)

    def shortcut(
        self, peaks: Mapping[str, Sequence[Peak]], snrs: Sequence[float], draws: Sequence[int]
    ) -> pd.DataFrame:
        """Rows for these draws at those of the SNRs that are not too weak, given each hypothesis's `peaks`."""
        if not (loud := usable(peaks, snrs)):
            return pd.DataFrame()
        product = InnerProduct.of(self.data(1.0))
        parts = [part for name in HYPOTHESES for part in self._parts(name, peaks[name], loud)]
        folded: list[list[Array]] = [[] for _ in parts]
        batches = np.array_split(draws, np.ceil(len(draws) * product.data.size / _HELD))
        for batch in progress("noise", [batch for batch in batches if len(batch)]):
            white = np.empty((len(batch), *product.data.shape), np.complex64)
            for i, draw in enumerate(batch):
                noise = dict(zip(self.signal.channels, self._noise(draw), strict=True))
                white[i] = product.whiten(
                    np.array(list(Data(noise, product.dt, product.detector).independent().values()))
                )
            for part, weights in zip(parts, folded, strict=True):
                weights.append(part.table.fold(white).astype(np.complex64))

        sums: dict[tuple[str, float], list[Array]] = {}
        for part, weights in zip(parts, folded, strict=True):
            for snr in part.snrs:
                sums.setdefault((part.hypothesis, snr), []).append(
                    part.evidence(snr, np.concatenate(weights), self.seed)
                )
        rows = []
        for snr in loud:
            ln_z, variance = [], np.zeros(len(draws))
            for name in HYPOTHESES:
                each, errors = np.swapaxes(sums[name, snr], 0, 1)
                ln_z.append(logsumexp(each, axis=0))
                variance += ((softmax(each, axis=0) * errors) ** 2).sum(axis=0)
            for draw, kerr, bumpy, error in zip(draws, *ln_z, np.sqrt(variance), strict=True):
                rows.append(_row(snr, draw, "shortcut", kerr, bumpy, error, error < _LARGEST_ERROR))
        return pd.DataFrame(rows)

    def _parts(self, hypothesis: str, peaks: Sequence[Peak], snrs: list[float]) -> Iterator["_Part"]:
        """A table for each contending peak and each range of SNRs."""
        for k, peak in enumerate(peaks):
            left = [snr for snr in snrs if k in (contenders(peaks, snr) or ())]
            while left:
                shared = [snr for snr in left if snr <= _SHARED * left[0]]
                loudest, left = shared[-1], left[len(shared) :]
                data = self.data(loudest)
                assert data.source is not None
                template = Template(
                    self.model, data.source, Priors(self._priors[hypothesis]), data.duration, None
                )
                product, reach = InnerProduct.of(data), NEAR_SIGMAS * loudest / shared[0]
                table = tabulate_near(
                    template, product, peak.x, loudest**2 * peak.fisher, reach, NEAR_TOLERANCE
                )
                offset = template.ln_l(peak.x, product) - table(peak.x[None])[0]
                yield _Part(hypothesis, peaks, k, shared, table, offset)


class _Part(NamedTuple):
    """Peak k at some SNRs. Its table is made for the highest, where exact minus fast ln L is `offset`."""

    hypothesis: str
    peaks: Sequence[Peak]
    k: int
    snrs: list[float]
    table: Table
    offset: float

    def evidence(self, snr: float, weights: Array, seed: int) -> Array:
        """This peak's ln Z and its error, by draw."""
        priors, gain = self.table.region.priors, snr / self.snrs[-1]
        modes = [self.peaks[k].at(snr) for k in contenders(self.peaks, snr) or ()]
        centres = priors.to_unit(np.array([mode.x for mode in modes]))
        own = self.peaks[self.k].at(snr)
        # Its logistic tails hold the posterior wherever noise moves it.
        mixture = Mixture.of(priors.to_unit(own.x)[None], own.precision[None], np.zeros(1), 0)
        u = mixture.transform(qmc.Sobol(len(priors), seed=seed).random(_POINTS))
        x = priors.from_unit(u)
        quiet = gain**2 * (self.table(x) + self.offset) - mixture.ln_density(u)
        # A point counts for the nearest peak alone.
        offsets = u[:, None] - centres
        nearest = np.einsum(
            "nki,kij,nkj->nk", offsets, np.array([mode.precision for mode in modes]), offsets
        ).argmin(axis=1)
        kept = np.flatnonzero(
            np.isfinite(quiet) & (nearest == (contenders(self.peaks, snr) or []).index(self.k))
        )
        chunks = np.array_split(x[kept], 1 + len(kept) * weights[0].size // int(_HELD / 8))
        ln_weight = quiet[kept, None] + gain * np.concatenate(
            [self.table.matches(chunk, weights) for chunk in chunks]
        )
        error = np.sqrt(np.maximum((softmax(ln_weight, axis=0) ** 2).sum(axis=0) - 1 / _POINTS, 0))
        return np.array([logsumexp(ln_weight, axis=0) - np.log(_POINTS), error])


def _row(
    snr: float, draw: int, method: str, kerr: float, bumpy: float, error: float, converged: bool
) -> dict[str, Any]:
    values = {"ln_z_kerr": kerr, "ln_z_bumpy": bumpy, "ln_b": bumpy - kerr, "ln_b_error": error}
    return {"snr": snr, "draw": draw, "method": method} | values | {"converged": bool(converged)}


def ensemble(
    signal: Data,
    model: str,
    priors: Mapping[str, Specification],
    snrs: Sequence[float],
    draws: int = 1000,
    blind_draws: int = 10,
    tested: str | None = None,
    seed: int = 1000,
) -> pd.DataFrame:
    """ln B for a noise-free `signal` from `simulate`, scaled to each SNR, in many draws of noise.

    priors: those of the bumpy hypothesis; the Kerr one lacks the `tested` deviation
    blind_draws: how many draws the full analysis makes at each SNR that is too weak for the shortcut
    seed: draw i has the noise of simulate(noise_seed=seed + i)
    """
    study = Ensemble(signal, model, priors, tested, whole_number("seed", seed))
    snrs = [number("snr", snr, 0, 1e4, "(]") for snr in snrs]
    draws, blind_draws = (
        whole_number("draws", draws, 1, 1e6),
        whole_number("blind_draws", blind_draws, 0, 1e6),
    )
    peaks = {name: study.peaks(name) for name in HYPOTHESES}
    batches = np.array_split(np.arange(draws), np.ceil(draws / 1000))
    quick = pd.concat([study.shortcut(peaks, snrs, batch.tolist()) for batch in batches])
    weak = [
        (snr, draw)
        for snr in snrs
        if snr not in set(quick.get("snr", ()))
        for draw in range(min(draws, blind_draws))
    ]
    slow = pd.DataFrame([study.analysed(*cell) for cell in progress("blind", weak)])
    return pd.concat([quick, slow], ignore_index=True)
