"""Fold the data and the reference template into weights at a few nodes of each panel.

A row of a table stands for an integral ∫ g(t) s(t) dt, where g holds all that is fast (the
weighted data, the window, the reference line) and s is the slow departure from the reference. If s
is a polynomial within each panel, the integral is a weighted sum of s at that panel's Gauss nodes.
"""

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy import fft
from scipy.interpolate import CubicSpline
from scipy.special import spherical_jn

from emrilab.constants import Array
from emrilab.data.inner_product import InnerProduct
from emrilab.kernels import DOUBLE, cos_sin, vector_kernel
from emrilab.likelihood.layout import Layout, to_legendre
from emrilab.likelihood.template import View
from emrilab.waveforms.lines import Lines

_SHARED = 1.3  # how much wider than a line's own band a shared one may be, as its neighbours then leak in


def nodes_needed(swing: Array, accuracy: Array) -> Array:
    """Gauss nodes that interpolate exp(i × swing × x) on [−1, 1] to a relative accuracy, for each row."""
    n = np.arange(2, int(1.3 * swing.max()) + 30)[:, None]
    error = 2 * np.sqrt(2 * n + 1) * np.abs(spherical_jn(n, swing))
    return n[np.argmax((n > swing + 2) & (error < accuracy), axis=0), 0]


def weights(
    layout: Layout, product: InnerProduct, lines: Lines, view: View, nodes: Array, shift: Array, white: Array
) -> Array:
    """Weights by (data set, node, panel), row after row, for whitened data sets of shape (sets, channels, bins).

    A row's frequency moves by up to `shift` Hz by panel. Data in single precision are transformed in it.
    """
    panels, index, count = layout.panels, layout.row_index, len(layout.index)
    # The window and the fade after a plunge widen a line by a few times their own rates.
    margin = 4 / product.window.sharpest + (4 / lines.taper if lines.plunge < np.inf else 0)
    tau = panels.edges + product.detector.constellation.lead(
        lines.source.theta_S, lines.source.phi_S, panels.edges
    )
    f = (lines.phases(tau, 1) @ index.T / (2 * np.pi)).T
    spread = shift + margin + 1e-4 * np.abs(f[:, 1:])  # the last is the yearly Doppler shift
    low = (np.minimum(f[:, 1:], f[:, :-1]) - spread).min(axis=1) / product.df
    high = (np.maximum(f[:, 1:], f[:, :-1]) + spread).max(axis=1) / product.df

    # A sum on this grid is the integral itself, as no product of frequencies can alias to zero.
    width = np.r_[(high - low)[:count], np.maximum(high, -low)[count:]].max()
    samples = fft.next_fast_len(int(max(width, 4 * len(panels))) + 2)
    step = 1 / (samples * product.df)
    cuts = np.ceil((panels.edges - product.start) / step).astype(int)
    t = product.start + step * np.arange(cuts[0], cuts[-1])
    sizes, window = np.diff(cuts), product.window(t)
    x = 2 * (t - np.repeat(panels.edges[:-1], sizes)) / np.repeat(panels.length, sizes) - 1
    legendre = np.ascontiguousarray(legvander(x, nodes.max() - 1).T * (window * step))
    phases = lines.phases(
        t + product.detector.constellation.lead(lines.source.theta_S, lines.source.phi_S, t)
    )
    turns = np.ascontiguousarray(phases.T / (2 * np.pi) % 1)
    times, overlaps = panels.times(), layout.overlaps(view)

    def fold(row: int, series: Array, amplitude: Array) -> Array:
        amplitude, n = np.ascontiguousarray(CubicSpline(times, amplitude)(t)), nodes[row]
        moments = _moments(series, amplitude, index[row] @ turns, legendre[:n], cuts)
        return np.broadcast_to(to_legendre(n).T @ moments, (len(white), n, len(panels)))

    constant = np.full((1, 1, cuts[-1]), -1, white.dtype)
    constant[..., cuts[0] :] *= window
    result = {row: fold(row, constant, overlaps[:, :1, row - count]) for row in range(count, len(index))}
    waiting = np.argsort(low[:count])
    while len(waiting):  # lines that sweep through nearly the same band share its transform
        reach = min(_SHARED * (high - low)[waiting[0]], samples - 1)
        fits = (high[waiting] - low[waiting[0]] < reach) & (_SHARED**2 * (high - low)[waiting] > reach)
        rows, waiting = waiting[fits], waiting[~fits]
        series = _baseband(product, white, int(low[rows[0]]) + 1, int(high[rows].max()) + 1, samples)
        result |= {row: fold(row, series, view.amplitude[:, :, row]) for row in rows.tolist()}
    return np.concatenate([result[row] for row in range(len(index))], axis=1)


def _baseband(product: InnerProduct, white: Array, first: int, last: int, samples: int) -> Array:
    """The conjugate of the weighted data between these bins, at so many times."""
    first = max(first, product.bins.start)
    own = slice(first - product.bins.start, max(min(last, product.bins.stop), first) - product.bins.start)
    spectra = np.zeros((*white.shape[:2], samples), white.dtype)
    spectra[..., : own.stop - own.start] = white[..., own].conj() * (product.scale[:, own] / 2)
    return fft.fft(np.roll(spectra, first, axis=-1), overwrite_x=True)


@vector_kernel
def _moments(series: Array, amplitude: Array, turns: Array, legendre: Array, cuts: Array) -> Array:
    """Σ series × amplitude × phasor × Legendre polynomial, by data set, degree and panel."""
    result = np.zeros((len(series), len(legendre), len(cuts) - 1), np.complex128)
    real, imaginary, carrier = np.empty(len(turns)), np.empty(len(turns)), np.empty(len(turns), np.complex128)
    for panel in range(len(cuts) - 1):
        start, size = np.uint64(cuts[panel] - cuts[0]), np.uint64(cuts[panel + 1] - cuts[panel])
        for channel in range(series.shape[1]):
            for i in range(size):
                cos, sin = cos_sin(turns[start + i], DOUBLE)
                carrier[i] = amplitude[start + i, channel] * complex(cos, sin)
            for data in range(len(series)):
                own = series[data, channel, cuts[panel] :]
                for i in range(size):
                    z = own[i] * carrier[i]
                    real[i], imaginary[i] = z.real, z.imag
                for degree in range(len(legendre)):
                    a = b = 0.0
                    for i in range(size):
                        a, b = (
                            a + real[i] * legendre[degree, start + i],
                            b + imaginary[i] * legendre[degree, start + i],
                        )
                    result[data, degree, panel] += complex(a, b)
    return result
