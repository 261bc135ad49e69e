"""The self-checks. Two estimates agree if they lie within four combined standard errors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emrilab.constants import Array
from emrilab.inference.modes import Mode

AGREEMENT = 4.0
CONFIRMATIONS = 3  # independent searches that must reach a mode
FAST_ERROR = 0.05  # the standard error allowed to the fast ln L, and the most it may vary over a mode
LARGEST_ERROR = 0.2  # of an evidence; beyond it, agreement would say little


@dataclass(frozen=True)
class Check:
    """Passed if `value`, which `meaning` describes, is no more than `limit`."""

    value: float
    limit: float
    meaning: str

    @property
    def passed(self) -> bool:
        return bool(self.value <= self.limit)


def _agreement(difference: float, errors: Sequence[float], what: str) -> Check:
    return Check(float(difference / np.linalg.norm(errors)), AGREEMENT, f"{what}, in standard errors")


def searches_agree(modes: Sequence[Mode], ln_z: float) -> Check:
    """Evidence in peaks that few searches reached suggests as much again in peaks that none did."""
    lonely = np.logaddexp.reduce([mode.ln_z for mode in modes if mode.found_by < CONFIRMATIONS] + [-np.inf])
    share = float(np.exp(min(lonely - ln_z, 0)))
    return Check(
        share, 0.1, f"share of the evidence in modes that fewer than {CONFIRMATIONS} searches reached"
    )


def evidences_agree(ln_z: float, error: float, other: float, other_error: float) -> Check:
    return _agreement(abs(ln_z - other), (error, other_error), "ln Z of dynesty against importance sampling")


def evidences_are_precise(error: float, other_error: float) -> Check:
    return Check(max(error, other_error), LARGEST_ERROR, "the larger standard error of the two evidences")


def posteriors_agree(samples: Array, effective: float, chain: Array) -> Check:
    """Whether an emcee chain, (steps, walkers, axes), lies below the samples' quantiles as often as they do."""
    levels = np.array([0.16, 0.5, 0.84])[:, None]
    below = (chain[:, :, None] <= np.quantile(samples, levels[:, 0], axis=0)).mean(axis=0)
    # The scatter between walkers gives the chain's error with no estimate of its autocorrelation.
    variance = below.var(axis=0, ddof=1) / len(below) + levels * (1 - levels) / effective
    worst = np.max(np.abs(below.mean(axis=0) - levels) / np.sqrt(variance))
    return _agreement(worst, (1.0,), "the worst quantile of emcee against dynesty")


def likelihoods_agree(fast: float, exact: float) -> Check:
    return _agreement(abs(fast - exact), (FAST_ERROR,), "fast against exact ln L at the peak")


def likelihoods_run_parallel(scatter: float) -> Check:
    return Check(scatter, FAST_ERROR, "standard deviation of fast minus exact ln L over a mode")


def savage_dickey(samples: Array, effective: float, null: float) -> tuple[float, float] | None:
    """ln(prior density / posterior density) at the null and its error; None if too few samples lie there.

    Samples and null are given on the unit interval, where the prior density is 1.
    """
    low, middle, high = np.quantile(samples, [0.16, 0.5, 0.84])
    nearest = np.sort(np.abs(samples - null))
    reach = min(0.25 * min(middle - low, high - middle), nearest[len(samples) // 10])
    share = np.mean(nearest <= reach)
    if reach == 0 or share * effective < 15:
        return None
    return _ln_sparsity(min(null + reach, 1) - max(null - reach, 0), share, effective)


def occam_bound(samples: Array, effective: float) -> tuple[float, float]:
    """ln(prior density / peak posterior density) and its error: the most that one more parameter can cost."""
    ordered, count = np.sort(samples), len(samples) // 5
    return _ln_sparsity(
        max((ordered[count:] - ordered[:-count]).min(), 1e-300), count / len(samples), effective
    )


def _ln_sparsity(width: float, share: float, effective: float) -> tuple[float, float]:
    """−ln of the density where this share of the samples lies within this width, and its error."""
    return float(np.log(width / share)), float(np.sqrt((1 - share) / (share * effective)))


def matches_savage_dickey(ln_b: float, error: float, ratio: float, ratio_error: float) -> Check:
    return _agreement(abs(ln_b - ratio), (error, ratio_error), "ln B against the Savage–Dickey ratio")


def respects_occam_bound(ln_b: float, error: float, bound: float, bound_error: float) -> Check:
    return _agreement(bound - ln_b, (error, bound_error), "how far ln B lies below the Occam bound")


def failures(checks: dict[str, Check]) -> list[str]:
    return [name for name, check in checks.items() if not check.passed]
