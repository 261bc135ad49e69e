"""Which lines a table needs, and how finely it must cut time, judged at the edges of its region."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial.legendre import leggauss, legvander

from emrilab.constants import Array
from emrilab.data.inner_product import InnerProduct, Window
from emrilab.likelihood.region import TooWide
from emrilab.likelihood.template import View, Viewer
from emrilab.waveforms.lines import Lines

POINTS = 4  # Gauss points a panel at which templates are sampled
MAX_SWING = 90.0  # radians that a line may gain on the reference in half a panel
MAX_PANELS = 4096
_NODES, _WEIGHTS = leggauss(POINTS)


def to_legendre(nodes: int) -> Array:
    """The matrix that takes values at Gauss nodes to Legendre coefficients."""
    x, w = leggauss(nodes)
    return (np.arange(nodes) + 0.5)[:, None] * legvander(x, nodes - 1).T * w


_TO_LEGENDRE = to_legendre(POINTS)


@dataclass(frozen=True)
class Panels:
    """Stretches of time, with edges in seconds, in each of which a template differs simply from another."""

    edges: Array
    window: Window

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def length(self) -> Array:
        return np.diff(self.edges)

    def times(self, nodes: Array = _NODES) -> Array:
        return (self.edges[:-1, None] + self.length[:, None] * (nodes + 1) / 2).ravel()

    def group(self, values: Array) -> Array:
        """Split the leading axis of times into (panel, point)."""
        return values.reshape(len(self), POINTS, *values.shape[1:])

    @cached_property
    def quadrature(self) -> Array:
        """Weights at `times` for ∫ window² × (a slow function) dt."""
        x, w = leggauss(96)
        squared = self.window(self.times(x)).reshape(len(self), -1) ** 2
        return ((squared * w) @ legvander(x, POINTS - 1) @ _TO_LEGENDRE * self.length[:, None] / 2).ravel()

    def integrate(self, values: Array) -> Array:
        """∫ window² × values dt over each panel, for values at `times` on the leading axis."""
        return np.einsum("pj,pj...->p...", self.group(self.quadrature), self.group(values))

    def norms(self, view: View) -> Array:
        """Each line's part of ⟨h, h⟩, by panel."""
        return np.abs(self.integrate((view.white.real**2 + view.white.imag**2).sum(axis=1)))

    def legendre(self, turns: Array) -> Array:
        """Legendre coefficients, as (order, angle, panel)."""
        return np.einsum("oj,pja->oap", _TO_LEGENDRE, self.group(turns))

    def ratio(self, values: Array, reference: Array) -> Array:
        """The factor by panel and line that takes `reference` nearest to `values`; both (times, parts, lines)."""
        weighted = self.group(reference.conj()) * _WEIGHTS[:, None, None]
        size = (weighted * self.group(reference)).real.sum(axis=(1, 2))
        floor = 1e-9 * size.max(axis=0) + 1e-300
        return ((weighted * self.group(values)).sum(axis=(1, 2)) + floor) / (size + floor)

    def halved(self, which: Array) -> "Panels":
        return Panels(np.sort(np.r_[self.edges, self.times(np.zeros(1))[which]]), self.window)


@dataclass(frozen=True)
class Layout:
    """The lines and the pairs of lines that a table sums, and its panels.

    index, sign: the model's lines, brightest first, and the sign that makes each frequency positive
    norms: (panels, lines), the most that each line adds to ⟨h, h⟩ anywhere in the region
    pairs, pair_row: lines (k, l) that overlap in ⟨h, h⟩; pairs with one difference of index share a row
    reach: for each such row, the seconds over which it adds up before it oscillates away
    """

    panels: Panels
    index: Array
    sign: Array
    norms: Array
    pairs: Array
    pair_row: Array
    reach: Array

    @property
    def row_index(self) -> Array:
        """The integers (n, l, m) of each row: first the lines, then the differences."""
        lines = self.index * self.sign[:, None]
        differences = np.zeros((len(self.reach), 3), int)
        differences[self.pair_row] = lines[self.pairs[:, 0]] - lines[self.pairs[:, 1]]
        return np.r_[lines, differences]

    def overlaps(self, view: View) -> Array:
        """The slow factor of each row of pairs, as (times, 1, rows)."""
        products = (view.white[..., self.pairs[:, 0]] * view.white[..., self.pairs[:, 1]].conj()).sum(axis=1)
        starts = np.searchsorted(self.pair_row, np.arange(len(self.reach)))
        return (np.add.reduceat(products, starts, axis=1) if len(starts) else products)[:, None]


def plan(probes: list[Lines], product: InnerProduct, count: int, tolerance: float) -> Layout:
    """A layout with at least `count` panels. The first probe is the reference.

    Each kind of error is kept near `tolerance`, as a noise-weighted norm of the template.
    """
    panels = _first_panels(probes, product, count)
    viewer = Viewer(product, panels.times())
    index = np.unique(np.concatenate([lines.index for lines in probes]), axis=0)
    views = [viewer(lines.select(index)) for lines in probes]
    index, sign = brightest(index, views, panels, tolerance)
    probes = [lines.select(index) for lines in probes]

    while True:
        reference, *views = (viewer(lines, sign) for lines in probes)
        norms = np.max([panels.norms(view) for view in (reference, *views)], axis=0)
        error, swing = np.max([_roughness(panels, index, reference, view) for view in views], axis=0)
        rough = (swing > MAX_SWING) | ((error.sum() > tolerance**2) & (error > tolerance**2 / len(panels)))
        if not rough.any():
            break
        if len(panels) + rough.sum() > MAX_PANELS or panels.length[rough].min() < 1:
            raise TooWide(panels.edges[np.argmax(rough)])
        panels = panels.halved(rough)
        viewer = Viewer(product, panels.times())
    pairs = overlapping_pairs(panels, index * sign[:, None], [reference, *views], probes[0], tolerance)
    return Layout(panels, index, sign, norms, *pairs)


def brightest(index: Array, views: list[View], panels: Panels, tolerance: float) -> tuple[Array, Array]:
    """The lines that leave out a norm of at most `tolerance` in any view, and the signs of their frequencies."""
    norms = np.max([panels.norms(view).sum(axis=0) for view in views], axis=0)
    order = np.argsort(-norms, kind="stable")
    kept = order[: max(1, np.sum(np.cumsum(norms[order][::-1]) > tolerance**2))]
    frequency = (views[0].frequency * np.abs(views[0].white[:, 0]) ** 2).sum(axis=0)
    return index[kept], np.where(frequency[kept] < 0, -1, 1)


def arrival(lines: Lines, product: InnerProduct) -> float:
    """When the plunge reaches the detector, in seconds."""
    if lines.plunge == np.inf:
        return np.inf
    lead = product.detector.constellation.lead(
        lines.source.theta_S, lines.source.phi_S, np.array(lines.plunge)
    )
    return lines.plunge - float(lead)


def _first_panels(probes: list[Lines], product: InnerProduct, count: int) -> Panels:
    """Equal panels, and ever shorter ones towards a plunge."""
    start, stop = product.window.span
    stop = max(min(stop, max(arrival(lines, product) + lines.taper + 100 for lines in probes)), start + 100)
    edges, plunge, taper = np.linspace(start, stop, count + 1), arrival(probes[0], product), probes[0].taper
    if plunge < np.inf:
        before = taper / 8 * 1.6 ** np.arange(40)
        extra = plunge + np.r_[-before[before < 3 * (stop - start) / count], taper * np.arange(9) / 8]
        extra = extra[(extra > start + 1) & (extra < stop - 1)]
        edges = np.unique(np.r_[edges[edges < extra.min(initial=np.inf) - 1], extra, stop])
    return Panels(edges, product.window)


def _roughness(panels: Panels, index: Array, reference: View, view: View) -> tuple[Array, Array]:
    """By panel: the squared error of a constant ratio and a quadratic phase, and the largest swing."""
    phase = 2 * np.pi * np.abs(index @ panels.legendre(view.turns - reference.turns))
    scaled = (
        reference.amplitude * np.repeat(panels.ratio(view.amplitude, reference.amplitude), POINTS, 0)[:, None]
    )
    weight = np.abs(view.white) / (np.abs(view.amplitude) + 1e-300)
    error = np.abs(panels.integrate((np.abs((view.amplitude - scaled) * weight) ** 2).sum(axis=(1, 2))))
    return error + (panels.norms(view) * phase[3].T ** 2 / 7).sum(axis=1), (phase[1] + 3 * phase[2]).max(
        axis=0
    )


def overlapping_pairs(
    panels: Panels, index: Array, views: list[View], reference: Lines, tolerance: float
) -> tuple[Array, Array, Array]:
    """Pairs of lines that cross, or that lie close where the signal starts or ends."""
    t, window = panels.times(), panels.window
    size = np.max([np.linalg.norm(view.white, axis=1) for view in views], axis=0)
    k, l = np.triu_indices(len(index), 1)
    swap = (index[k] - index[l]) @ [1, 1e4, 1e8] < 0
    k, l = np.where(swap, l, k), np.where(swap, k, l)
    _, first, row = np.unique(index[k] - index[l], axis=0, return_index=True, return_inverse=True)
    apart = np.array([view.frequency[:, k[first]] - view.frequency[:, l[first]] for view in views])
    nearest = np.maximum(0, np.maximum(apart.min(axis=0), -apart.max(axis=0)))

    # Where two lines cross, their product adds up for 1/√|ḟ|. At an edge it does for a part of a cycle.
    crossing = (nearest == 0) | (np.diff(np.sign(apart[0]), axis=0, prepend=np.sign(apart[0, :1])) != 0)
    drift = np.abs(np.gradient(apart, t, axis=1)).min(axis=0)
    reach = np.where(crossing, 1 / np.sqrt(drift + 1e-30), 0) * window(t)[:, None] ** 2
    edges = [(0, window.sharpest), (len(t) - 1, window.sharpest)]
    if reference.plunge < np.inf:
        edges.append((max(0, int(np.searchsorted(t, reference.plunge - 500)) - 1), reference.taper))
    for i, slope in edges:
        f = nearest[i] + 1e-30
        reach[i] += 1 / (2 * np.pi * f * (1 + (f * slope) ** 3))
    reach = np.minimum(reach, t[-1] - t[0])

    where = np.flatnonzero(reach.any(axis=1))
    effect = np.max([size[i, k] * size[i, l] * reach[i, row] for i in where], axis=0, initial=0)
    wanted = np.bincount(row, effect, len(first)) > tolerance / 8
    chosen = np.flatnonzero(wanted[row])
    chosen = chosen[np.argsort(row[chosen], kind="stable")]
    return np.c_[k, l][chosen], (np.cumsum(wanted) - 1)[row[chosen]], reach.max(axis=0)[wanted]
