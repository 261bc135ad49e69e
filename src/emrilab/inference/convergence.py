"""Whether independent runs of an ensemble sampler agree, and how many independent samples they hold.

Both work on rank-normalized values (Vehtari et al. 2021), of shape (runs, steps, walkers). Walkers
exchange places and proposals, so a whole ensemble counts as one chain.
"""

import numpy as np
from scipy import fft
from scipy.special import ndtri

from emrilab.constants import Array


def _normal_scores(x: Array) -> Array:
    # Repeated points must tie, though their last digits can differ from one compilation to the next.
    rounded = np.round((x - x.mean()) / (x.std() + 1e-300), 5)
    _, where, counts = np.unique(rounded, return_inverse=True, return_counts=True)
    return ndtri((np.cumsum(counts) - counts / 2) / x.size)[where].reshape(x.shape)


def r_hat(x: Array) -> float:
    """Split R-hat: the larger of that of the values and of their distances from the median."""
    half = x.shape[1] // 2
    halves = x[:, : 2 * half].reshape(2 * len(x), -1)
    scores = [_normal_scores(y) for y in (halves, np.abs(halves - np.median(halves)))]
    return float(
        max(np.sqrt(1 + z.mean(axis=1).var(ddof=1) / (z.var(axis=1).mean() + 1e-300)) for z in scores)
    )


def effective_samples(x: Array) -> float:
    """How many independent draws would fix the mean as well. Runs that disagree give few."""
    means, steps = _normal_scores(x).mean(axis=2), x.shape[1]  # about zero, the mean of all the runs
    covariance = fft.irfft(np.abs(fft.rfft(means, 2 * steps)) ** 2).mean(axis=0)[: steps // 2 * 2] / steps
    # Geyer's initial monotone sequence: pairs of lags, for as long as they stay positive.
    pairs = np.maximum(np.minimum.accumulate(covariance[::2] + covariance[1::2]), 0)
    return float(len(x) * steps / max(2 * pairs.sum() - covariance[0], 1 / x.shape[2]))
