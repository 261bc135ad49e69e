"""Build the table for a region, to a stated accuracy."""

import numpy as np
from numpy.polynomial.legendre import leggauss

from emrilab.constants import Array
from emrilab.data.inner_product import InnerProduct
from emrilab.likelihood import heterodyne
from emrilab.likelihood.layout import Layout, TooWide, arrival, plan
from emrilab.likelihood.region import Fit, LeastSquares, Region, design, grown, powers_up_to
from emrilab.likelihood.table import Arrays, Table
from emrilab.likelihood.template import Template, Viewer
from emrilab.waveforms.lines import Lines

_PROBES = 16
_MAX_DEGREE, _MAX_TERMS = 40, 1500
_ROUNDING = 0.3  # the most error in ln L that is put down to rounding
_EVEN_TERMS = 80  # up to this many terms, all parameters get the same degree
_MAX_NUMBERS = 25_000_000  # held in the fit, or in the weights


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
    if nodes.sum() * count > _MAX_NUMBERS:
        raise TooWide(layout.panels.edges[0])
    shift = swing / (np.pi * layout.panels.length)
    weights = np.concatenate(
        heterodyne.weights(layout, product, departures.lines, departures.reference, nodes, shift)
    )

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
    return Table(region, arrays, layout.panels.norms(departures.reference).T)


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

    def __call__(self, lines: Lines) -> tuple[Array, Array, Array]:
        """The norm, the phases' Legendre coefficients in turns, and ρ − 1."""
        layout, panels = self.layout, self.layout.panels
        view = self.viewer(lines.select(layout.index), layout.sign)
        ratios = (
            panels.ratio(view.amplitude, self.reference.amplitude),
            panels.ratio(layout.overlaps(view), self.overlaps),
        )
        rho = np.concatenate(ratios, axis=1).T - 1
        phases = panels.legendre(view.turns - self.reference.turns)[:3]
        return (
            panels.norms(view).sum(keepdims=True)[0],
            phases.ravel(),
            np.stack([rho.real, rho.imag], 1).ravel(),
        )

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
    """Add terms until each point is predicted well by the others."""
    samples, dimensions = [departures(lines) for lines in probes], points.shape[1]
    harmonics = max(1, int(np.abs(departures.layout.index[:, 0]).max()))
    most = min(_MAX_TERMS, _MAX_NUMBERS // (2 * sum(map(len, samples[0]))))
    powers, spare, first_bad = powers_up_to(2, dimensions), region.points(2 * _MAX_TERMS + 40)[_PROBES:], 0
    previous = np.inf

    def excess(norm: Array, phase: Array, ratio: Array) -> Array:
        """Errors over what is allowed, by point, up to the end of each panel."""
        worst = np.maximum(2 * departures.phase_error(phase), departures.ratio_error(ratio) / 2)
        worst[:, -1] = np.maximum(worst[:, -1], np.abs(norm[:, 0]) / 4)
        return worst / tolerance

    while (
        len(powers) <= most
        and 2 * len(powers) + 4 <= len(points) + len(spare)
        and powers.max() <= _MAX_DEGREE
    ):
        extra, spare = np.split(spare, [max(0, 2 * len(powers) + 4 - len(points))])
        samples += [departures(template.lines(x, harmonics)) for x in extra]
        points = np.r_[points, extra]
        norm, phase, ratio = values = [np.array(column) for column in zip(*samples, strict=True)]
        fits = LeastSquares(design(region.coordinates(points), powers))
        errors = excess(*map(fits.misfit, values)).max(axis=0)
        # A small error that more terms do not lower is the model's own rounding, which no fit can follow.
        if errors[-1] < 1 or 0.7 * previous < errors[-1] < _ROUNDING / tolerance:
            return (
                powers,
                fits.inverse @ norm,
                fits.compress(
                    phase, departures.phase_scale, lambda r: departures.phase_error(r).max() < tolerance / 10
                ),
                fits.compress(
                    ratio,
                    np.sqrt(departures.ratio_scale),
                    lambda r: departures.ratio_error(r).max() < tolerance,
                ),
            )
        first_bad, everything = (
            int(np.argmax(errors >= 1)),
            powers_up_to(int(powers.sum(axis=1).max()) + 1, dimensions, _EVEN_TERMS),
        )
        previous = errors[-1]
        if len(everything):
            powers = everything
        else:  # some parameters need a far higher degree than others
            powers = grown(powers, excess(*(fits.inverse @ column for column in values))[:, -1])
    raise TooWide(departures.layout.panels.edges[first_bad])
