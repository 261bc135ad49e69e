"""The response to any wave in the time domain: term by term, or for long series as a filter."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import gammaln

from emrilab.constants import Array
from emrilab.detectors.constellation import Constellation
from emrilab.detectors.tdi import Combination, Geometry
from emrilab.kernels import vector_kernel

Wave = Callable[[Array], tuple[Array, Array]]  # increasing times at the Sun -> h₊, h×
Sky = tuple[float, float]  # colatitude, longitude

_CHUNK = 20_000  # times whose terms are held at once
_TAP_SPACING = 40_000.0  # seconds; a cubic follows the yearly change of the taps to 1e-7
_BLOCK_SECONDS = 1000.0  # and a straight line does over this long


def direct(constellation: Constellation, combination: Combination, wave: Wave, sky: Sky, t: Array) -> Array:
    """The channels at any times, from the wave at every retarded time that they involve."""
    result = np.empty((len(combination.mixing), len(t)))
    for start in range(0, len(t), _CHUNK):
        span = slice(start, start + _CHUNK)
        terms = Geometry(constellation, combination, t[span]).terms(*sky)
        times, where = np.unique(terms.tau[:, None] + terms.delay, return_inverse=True)
        result[:, span] = np.einsum("tvcp,ptv->ct", terms.weight, np.asarray(wave(times))[:, where])
    return result


def filtered(
    constellation: Constellation, combination: Combination, wave: Wave, sky: Sky,
    start: float, dt: float, samples: int, highest: float,
) -> Array:  # fmt: skip
    """The channels at start + i dt, for a wave with no frequency above `highest`, in Hz.

    The wave is sampled once, as it passes the constellation's centre. Lagrange interpolation then
    turns the remaining delays into one short filter for each channel, whose taps change over months.
    """
    longest = min(0.25 / max(highest, 1e-3), 60.0)  # four samples a cycle
    dense = int(np.ceil(dt / longest))  # wave samples for each sample of output
    fine = dt / dense
    stride = int(longest / fine) if dense == 1 else 1  # wave samples between taps
    total, block = (samples - 1) * dense + 1, int(np.clip(_BLOCK_SECONDS / fine, 8, 512))

    edges = start + fine * block * np.arange(total // block + 2)
    knots = np.linspace(start, edges[-1], 4 + int((edges[-1] - start) / _TAP_SPACING))
    taps, first = _taps(Geometry(constellation, combination, knots), sky, fine * stride)
    t = start + fine * np.arange(first * stride, total + (first + taps.shape[-1]) * stride)
    h_plus, h_cross = (np.ascontiguousarray(h, dtype=float) for h in wave(t + constellation.lead(*sky, t)))
    spline = CubicSpline(knots, taps)
    result = np.zeros((len(combination.mixing), total))
    _filter(h_plus, h_cross, knots, np.ascontiguousarray(spline.c), edges, block, stride, result)
    return np.ascontiguousarray(result[:, ::dense])


def _taps(geometry: Geometry, sky: Sky, step: float) -> tuple[Array, int]:
    """Taps by time, channel, polarization and lag, and the first lag, in steps."""
    terms = geometry.terms(*sky)
    # The wave's clock runs at a Doppler-shifted rate on the sampling grid.
    lag = terms.delay / (geometry.constellation.doppler(*sky, geometry.t)[:, None] * step)
    # Each vertex keeps one stencil for all time, so that its taps are smooth.
    width = 32 + 4 * int(np.ptp(lag, axis=0).max())
    origins = np.rint(lag.mean(axis=0) - (width - 1) / 2).astype(int)
    j = np.arange(width)
    scale = (-1.0) ** (width - 1 - j) * np.exp(-gammaln(j + 1) - gammaln(width - j))
    taps = np.zeros((len(lag), *terms.weight.shape[2:], np.ptp(origins) + width))
    for v, origin in enumerate(origins):
        gaps = lag[:, v, None] - origin - j
        gaps[gaps == 0] = 1e-100
        lagrange = gaps.prod(axis=1, keepdims=True) / gaps * scale
        taps[..., origin - origins.min() + j] += terms.weight[:, v, :, :, None] * lagrange[:, None, None]
    return taps, origins.min()


@vector_kernel
def _filter(
    h_plus: Array,
    h_cross: Array,
    knots: Array,
    cubics: Array,
    edges: Array,
    block: int,
    stride: int,
    out: Array,
) -> None:
    _, _, channels, _, lags = cubics.shape
    taps, ramp = np.zeros((2, channels, 2, lags)), np.arange(block) / block
    knot = 0
    for b in range(len(edges)):
        while knot < len(knots) - 2 and edges[b] >= knots[knot + 1]:
            knot += 1
        x, new, old = edges[b] - knots[knot], b % 2, 1 - b % 2
        for c in range(channels):
            for p in range(2):
                for j in range(lags):
                    high = cubics[0, knot, c, p, j] * x + cubics[1, knot, c, p, j]
                    taps[new, c, p, j] = (high * x + cubics[2, knot, c, p, j]) * x + cubics[3, knot, c, p, j]
            if b == 0:
                continue
            begin = (b - 1) * block
            target = out[c, begin : begin + block]
            for j in range(lags):
                plus, cross = h_plus[begin + j * stride :], h_cross[begin + j * stride :]
                p0, c0 = taps[old, c, 0, j], taps[old, c, 1, j]
                p1, c1 = taps[new, c, 0, j] - p0, taps[new, c, 1, j] - c0
                for i in range(len(target)):
                    target[i] += (p0 + p1 * ramp[i]) * plus[i] + (c0 + c1 * ramp[i]) * cross[i]
