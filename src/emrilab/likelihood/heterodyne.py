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
from emrilab.likelihood.layout import Layout, to_legendre
from emrilab.likelihood.template import View
from emrilab.waveforms.lines import Lines

_CHUNK = 1_000_000  # complex samples held at once


def nodes_needed(swing: Array, accuracy: Array) -> Array:
    """Gauss nodes that interpolate exp(i × swing × x) on [−1, 1] to a relative accuracy, for each row."""
    n = np.arange(2, int(1.3 * swing.max()) + 30)[:, None]
    error = 2 * np.sqrt(2 * n + 1) * np.abs(spherical_jn(n, swing))
    return n[np.argmax((n > swing + 2) & (error < accuracy), axis=0), 0]


def weights(
    layout: Layout, product: InnerProduct, lines: Lines, view: View, nodes: Array, shift: Array, white: Array
) -> Array:
    """Weights by (data set, node, panel), row after row, for whitened data sets of shape (sets, channels, bins).

    A row's frequency moves by up to `shift` Hz by panel.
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
    legendre = legvander(x, nodes.max() - 1)
    phases = lines.phases(
        t + product.detector.constellation.lead(lines.source.theta_S, lines.source.phi_S, t)
    )
    phases %= 2 * np.pi

    times, overlaps = panels.times(), layout.overlaps(view)

    def fast_part(row: int) -> Array:
        if row >= count:
            return np.tile(-window * CubicSpline(times, overlaps[:, 0, row - count])(t), (len(white), 1))
        bins = np.arange(
            max(int(low[row]) + 1, product.bins.start), min(int(high[row]) + 1, product.bins.stop)
        )
        spectra, own = np.zeros((*white.shape[:2], samples), complex), bins - product.bins.start
        spectra[..., bins % samples] = white[..., own].conj() * (product.scale[:, own] / 2)
        baseband = fft.fft(spectra)[..., cuts[0] : cuts[-1]]
        return (baseband * CubicSpline(times, view.amplitude[:, :, row])(t).T).sum(axis=1)

    result, chunks = [], 1 + len(white) * len(index) * len(t) // _CHUNK
    for rows in np.array_split(np.arange(len(index)), min(len(index), chunks)):
        g = np.array([fast_part(row) for row in rows])
        g *= (np.exp(1j * (index[rows] @ phases.T)) * (window * step))[:, None]
        g, spans = g.reshape(-1, len(t)), map(slice, cuts[:-1] - cuts[0], cuts[1:] - cuts[0])
        moments = np.stack([g[:, span] @ legendre[span] for span in spans], axis=-1)
        by_row = zip(nodes[rows], np.split(moments, len(rows)), strict=True)
        result += [to_legendre(n).T @ moment[:, :n] for n, moment in by_row]
    return np.concatenate(result, axis=1)
