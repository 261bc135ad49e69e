"""Build the table for a region, to a stated accuracy."""

from functools import partial

import numpy as np
from numpy.polynomial.legendre import leggauss

from emrilab.constants import Array
from emrilab.data.inner_product import InnerProduct
from emrilab.likelihood import heterodyne
from emrilab.likelihood.layout import Layout, arrival, plan
from emrilab.likelihood.polynomials import MAX_NUMBERS, MAX_TERMS, Fit, converge
from emrilab.likelihood.region import Region, TooWide
from emrilab.likelihood.table import Arrays, Table
from emrilab.likelihood.template import Template, Viewer
from emrilab.validation import InputError
from emrilab.waveforms.lines import Lines

PANEL_SECONDS = 2.5e5  # the longest panel over the prior; near a peak it is twice this
_PROBES = 16


def tabulate(
    template: Template, product: InnerProduct, region: Region, panels: int, tolerance: float
) -> Table:
    """A table whose ln L has errors of about `tolerance`, or `TooWide` if there is none."""
    corners = region.points(_PROBES, corners=True)
    probe_points = np.r_[
        [region.centre], corners, region.points(max(2, min(2 ** len(region.centre), _PROBES) - len(corners)))
    ]
    probes = [template.lines(x) for x in probe_points]
    reference = _reference(probes, product)
    layout = plan([reference, *probes], product, panels, tolerance)
    departures = _Departures(layout, product, reference)
    powers, norm, phase, ratio = _fit(template, region, departures, probes, probe_points, tolerance)

    index, count = layout.row_index, len(layout.panels)
    # No Chebyshev polynomial exceeds 1, so this bounds how fast a row can turn anywhere in the region.
    by_term = (phase.coefficients @ phase.basis).reshape(len(powers), 3, 3, count)
    swing = np.zeros((len(index), count))
    for term in 2 * np.pi * by_term:
        swing += np.abs(index @ term[1]) + 3 * np.abs(index @ term[2])
    sizes = departures.sizes.sum(axis=0)
    effect = np.r_[np.sqrt(sizes[: len(layout.index)]), sizes[len(layout.index) :]]
    nodes = heterodyne.nodes_needed(
        swing.max(axis=1), tolerance / (4 * np.sqrt(len(index)) * effect + 1e-300)
    )
    if nodes.sum() * count > MAX_NUMBERS:
        raise TooWide(layout.panels.edges[0])
    shift = swing / (np.pi * layout.panels.length)
    fold = partial(heterodyne.weights, layout, product, departures.lines, departures.reference, nodes, shift)
    weights = fold(product.data[None])[0]

    legendre_to_powers = np.array([[1, 0, -0.5], [0, 1, 0], [0, 0, 1.5]])
    arrays = Arrays(
        np.r_[[region.priors.low, region.priors.high, region.reciprocal, region.origin], region.matrix],
        powers,
        np.ascontiguousarray(np.c_[norm, phase.coefficients, ratio.coefficients]),
        (legendre_to_powers @ phase.basis.reshape(-1, 3, 3 * count)).reshape(-1, 9 * count),
        ratio.basis.astype(np.float32),
        np.ascontiguousarray(np.c_[index, np.cumsum(nodes) - nodes, np.cumsum(nodes)]),
        np.concatenate([leggauss(n)[0] for n in nodes]).astype(np.float32),
        np.ascontiguousarray(np.stack([weights.real, weights.imag], axis=1), dtype=np.float32),
    )
    return Table(region, arrays, layout.panels.norms(departures.reference).T, fold)


def tabulate_near(
    template: Template, product: InnerProduct, x: Array, fisher: Array, sigmas: float, tolerance: float
) -> Table:
    """A table that reaches so many standard deviations from x, or as many as one can."""
    panels = panel_count(product, 32, 2 * PANEL_SECONDS)
    for shrink in (1, 2, 8, 64):
        try:
            region = Region.about(template.priors, x, fisher, sigmas / shrink)
            return tabulate(template, product, region, panels, tolerance)
        except TooWide:
            continue
    raise InputError(
        f"the template is not a smooth function of {', '.join(template.priors.names)} at x = {x}"
    )


def panel_count(product: InnerProduct, unit: int, longest: float) -> int:
    """The least multiple of `unit` that makes no panel longer than so many seconds."""
    start, stop = product.window.span
    return unit * int(np.ceil((stop - start) / (longest * unit)))


def _reference(probes: list[Lines], product: InnerProduct) -> Lines:
    """The centre; or the last to plunge, since a template cannot be a multiple of one that has ended."""
    times = np.array([arrival(lines, product) for lines in probes])
    if times.min() > product.window.span[1]:
        return probes[0]
    # Nor is it a polynomial in the parameters at a time that only some of them survive to.
    if not np.ptp(times) < probes[times.argmin()].taper:
        raise TooWide(times.min())
    return probes[times.argmax()]


class _Departures:
    """How a template departs from the reference, as the numbers to fit, and what errors in them cost."""

    def __init__(self, layout: Layout, product: InnerProduct, lines: Lines) -> None:
        self.layout, self.viewer = layout, Viewer(product, layout.panels.times())
        self.lines = lines
        self.reference = self.viewer(lines.select(layout.index), layout.sign)
        self.overlaps = layout.overlaps(self.reference)
        panels = layout.panels
        overlap_sizes = np.abs(panels.integrate(np.abs(self.overlaps[:, 0])))
        overlap_sizes *= np.minimum(1, layout.reach / (panels.edges[-1] - panels.edges[0]))
        # The most that each row adds to ln L, by panel.
        self.sizes = np.c_[panels.norms(self.reference), overlap_sizes]
        by_angle = (layout.norms @ layout.index**2).T
        self.phase_scale = 2 * np.pi * np.sqrt(by_angle / np.array([1, 3, 5])[:, None, None]).ravel()
        self.ratio_scale = np.repeat(self.sizes.T[:, None], 2, axis=1).ravel()

    def phases(self, lines: Lines) -> Array:
        """The Legendre coefficients of the gain in each phase, in turns."""
        return self.layout.panels.legendre(self.viewer.turns(lines) - self.reference.turns)[:3].ravel()

    def amplitudes(self, lines: Lines) -> Array:
        """The norm, then ρ − 1."""
        layout, panels = self.layout, self.layout.panels
        view = self.viewer(lines.select(layout.index), layout.sign)
        of_lines = panels.ratio(view.amplitude, self.reference.amplitude)
        rho = np.c_[of_lines, panels.ratio(layout.overlaps(view), self.overlaps)].T - 1
        return np.r_[panels.norms(view).sum(), np.stack([rho.real, rho.imag], 1).ravel()]

    def phase_error(self, misfit: Array) -> Array:
        """By point and panel: the norm of the template's error up to the end of that panel."""
        squares = ((misfit * self.phase_scale) ** 2).reshape(len(misfit), -1, len(self.layout.panels))
        return np.sqrt(squares.sum(axis=1).cumsum(axis=1))

    def ratio_error(self, misfit: Array) -> Array:
        """Likewise the error in ln L, from signal (where it adds up) and from noise."""
        shape = len(misfit), -1, len(self.layout.panels)
        signal = np.abs(misfit) * self.ratio_scale
        noise = (signal * np.abs(misfit)).reshape(shape).sum(axis=1).cumsum(axis=1)
        return signal.reshape(shape).sum(axis=1).cumsum(axis=1) / 2 + np.sqrt(noise)


def _fit(
    template: Template,
    region: Region,
    departures: _Departures,
    probes: list[Lines],
    points: Array,
    tolerance: float,
) -> tuple[Array, Array, Fit, Fit]:
    """The polynomials' terms, and the fits of the norm, the phases and ρ."""
    points, d = np.r_[points, region.points(2 * MAX_TERMS + 40)[_PROBES:]], departures
    harmonics, xi = max(1, int(np.abs(d.layout.index[:, 0]).max())), region.coordinates(points)
    phases: dict[int, Array] = {}

    def lines_at(i: int) -> Lines:
        lines = probes[i] if i < len(probes) else template.lines(points[i], harmonics)
        phases[i] = d.phases(lines)
        return lines

    def phases_at(i: int) -> Array:
        if i not in phases:
            lines_at(i)
        return phases[i]

    def amplitude_error(misfit: Array) -> Array:
        error = d.ratio_error(misfit[:, 1:]) / 2
        error[:, -1] = np.maximum(error[:, -1], np.abs(misfit[:, 0]) / 4)
        return error

    # Phases need the higher degree, but cost little, as they need no detector response.
    job = xi, len(probes), tolerance, d.layout.panels.edges
    few, by_few, amplitudes = converge(lambda i: d.amplitudes(lines_at(i)), amplitude_error, *job)
    # A template from elsewhere in the sky stays in step with the signal, so its phase errors add up.
    cost = 20 if {"theta_S", "phi_S"} & set(region.priors.names) else 2
    many, by_many, turns = converge(phases_at, lambda misfit: cost * d.phase_error(misfit), *job)
    ratio = by_few.compress(
        amplitudes[:, 1:], np.sqrt(d.ratio_scale), lambda r: d.ratio_error(r).max() < tolerance
    )
    phase = by_many.compress(turns, d.phase_scale, lambda r: 5 * cost * d.phase_error(r).max() < tolerance)

    powers, place = np.unique(np.r_[few, many], axis=0, return_inverse=True)
    from_few, from_many = np.hsplit(np.eye(len(powers))[:, place], [len(few)])
    return (
        powers,
        from_few @ by_few.inverse @ amplitudes[:, :1],
        Fit(from_many @ phase.coefficients, phase.basis),
        Fit(from_few @ ratio.coefficients, ratio.basis),
    )
