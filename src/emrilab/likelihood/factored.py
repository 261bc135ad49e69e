"""The fast likelihood when all the parameters are free, for signals with the frequencies of one reference.

A line is a product of what the orbit gives it, what the detector gives a wave from that direction, and
the projection, initial phases and distance. Only the first two need polynomials, in few variables. With
δh the change from the reference h₀, ln L = ln L₀ + ⟨d − h₀, δh⟩ − ⟨δh, δh⟩/2, and ln L₀ is exact.
"""

import numpy as np

from emrilab.constants import Array
from emrilab.data.injection import whitened
from emrilab.data.inner_product import InnerProduct, dot
from emrilab.detectors.tdi import transfer
from emrilab.kernels import SINGLE, cos_sin, formula, vector_kernel
from emrilab.likelihood import heterodyne
from emrilab.likelihood.exact import Exact
from emrilab.likelihood.layout import POINTS, Layout, Panels, arrival, brightest, overlapping_pairs
from emrilab.likelihood.polynomials import Polynomial, cosine_points, design
from emrilab.likelihood.ridge import EXTRINSIC, PHASES, SKY, Ridge, Straightened, Tangent, to_box
from emrilab.likelihood.tabulation import panel_count
from emrilab.likelihood.template import Template, View, Viewer
from emrilab.validation import InputError
from emrilab.waveforms.lines import Lines, projections, spherical_axes

_PANEL_SECONDS = 2e6  # a cubic follows the detector's turning over this long
_REACH = 30.0  # standard deviations from the ridge, at fixed sky, that the polynomials are fitted over
_CHUNK = 32  # points whose lines fit in the processor's cache
f4 = np.float32


def panels_for(product: InnerProduct) -> Panels:
    return Panels(
        np.linspace(*product.window.span, 1 + panel_count(product, 8, _PANEL_SECONDS)), product.window
    )


class Factored(Exact):
    """About one or more points, with an error in the template of about `tolerance`. Its cube is `Straightened`.

    The last of them is the reference.
    """

    def __init__(self, template: Template, product: InnerProduct, points: Array, tolerance: float) -> None:
        self.template, self.product, priors = template, product, template.priors
        points = np.atleast_2d(points)
        x = points[-1]
        panels, reference = panels_for(product), template.lines(x)
        if arrival(reference, product) < product.window.stop:
            raise InputError(
                "the source plunges within the data, which an analysis of all parameters does not allow"
            )
        self.ridge = Ridge.through(Tangent.at(template, product, panels, x, reference), x)
        self.priors = Straightened(self.ridge, points)
        self._sky = np.flatnonzero(np.isin(priors.names, SKY))
        self._names = {name: priors.names.index(name) for name in EXTRINSIC if name in priors.names}

        viewer, turned = Viewer(product, panels.times()), np.isin(priors.names, EXTRINSIC)
        others = np.where(turned, priors.from_unit((cosine_points(len(x))[:6] + 1) / 2), x)
        views = [viewer(template.lines(point)) for point in (x, *others)]
        self.index, sign = brightest(reference.index, views, panels, 2 * tolerance)
        lines = reference.select(self.index)
        view = viewer(lines)
        self._fit_factors(x, lines, viewer, view, np.abs(panels.quadrature), tolerance)

        h = whitened(reference, product)
        self.reference_ln_l = dot(product.data, h) - dot(h, h) / 2
        # Over weeks, close lines overlap at the data's ends. Across a posterior ⟨δh, δh⟩ is about two a parameter.
        share = min(1, 2 * len(x) / panels.norms(view).sum())
        close = overlapping_pairs(
            panels, self.index * sign[:, None], [viewer(lines, sign)], lines, 8 * tolerance / share
        )
        layout = Layout(panels, self.index, sign, panels.norms(view), *close)
        weights, overlaps = _fold(product.data - h, product, layout, lines, view)
        heard = self._noise / self._noise.max()
        weights = weights.conj() / self._noise.max()
        overlaps = overlaps * heard[:, layout.pairs[:, 0]] * heard[:, layout.pairs[:, 1]]
        self._pairs = (
            np.ascontiguousarray(layout.pairs),
            sign.astype(f4),
            _by_line(np.stack([overlaps.real, overlaps.imag], axis=1), 2),
        )
        self._weights = _by_line(np.stack([weights.real, weights.imag], axis=1), 2)
        self._quadrature = _by_line(panels.quadrature * heard**2, 1)
        self._reference = np.zeros_like(self._weights)
        self._gains(x[None], record=True)

    def batch(self, points: Array) -> Array:
        """ln L; −∞ at the points that `priors.from_unit` marks as beyond the prior."""
        values, inside = np.full(len(points), -np.inf), np.flatnonzero(points[:, 0] == points[:, 0])
        for start in range(0, len(inside), _CHUNK):
            rows = inside[start : start + _CHUNK]
            values[rows] = self.reference_ln_l + self._gains(points[rows])
        return values

    def _gains(self, x: Array, record: bool = False) -> Array:
        """ln L less the reference's. With `record`, the last point becomes the reference."""
        own = {name: np.full(len(x), getattr(self.template.centre, name)) for name in EXTRINSIC}
        own |= {name: x[:, column] for name, column in self._names.items()}
        coordinates = self.ridge.coordinates(x)
        coordinates[:, len(self.ridge.soft) :] /= _REACH
        lead = (spherical_axes(own["theta_S"], own["phi_S"])[0].T - self._direction) @ self._place
        gain = self._phases(coordinates).reshape(len(x), 3, -1) + lead[:, None] * self._rates
        gain += (np.array([own[name] for name in PHASES]).T - self._initial)[:, :, None]
        turns = gain / (2 * np.pi)
        angles = (own[name] for name in (*SKY, "theta_K", "phi_K"))
        changes = np.empty(
            (len(self.index) if len(self._pairs[0]) else 0, len(x), *self._weights.shape[1:]), f4
        )
        singly = _sum_lines(
            self.index, (turns - np.rint(turns)).astype(f4),
            (projections(*angles) / own["distance"]).astype(np.complex64),
            design(coordinates, self._amplitudes.powers).astype(f4), self._amplitudes.coefficients,
            design(to_box(x, self.priors, self._sky), self._response.powers).astype(f4), self._response.coefficients,
            self._weights, self._quadrature, self._reference, record, changes,
        )  # fmt: skip
        return singly + _sum_pairs(changes, *self._pairs)

    def _fit_factors(
        self, x: Array, lines: Lines, viewer: Viewer, view: View, span: Array, tolerance: float
    ) -> None:
        template, product, source, t = self.template, self.product, lines.source, viewer.t
        geometry, constellation = (
            product.detector.geometry(product.channels, t),
            product.detector.constellation,
        )
        tau = t + constellation.lead(source.theta_S, source.phi_S, t)
        self._direction = spherical_axes(source.theta_S, source.phi_S)[0]
        self._place = np.array(
            [
                constellation.lead(theta, phi, t)
                for theta, phi in ((np.pi / 2, 0), (np.pi / 2, np.pi / 2), (0, 0))
            ]
        )
        self._rates, self._initial = (
            lines.phases(tau, 1).T,
            np.array([getattr(source, name) for name in PHASES]),
        )
        # Amplitudes are in units of the reference's largest and responses make up for it, to suit single precision.
        unit = np.abs(lines.values).max()
        self._noise = (np.abs(view.white) / (np.abs(view.amplitude) + 1e-300)).transpose(1, 2, 0)

        def orbit(xi: Array) -> Lines:
            reach = np.where(np.arange(len(xi)) < len(self.ridge.soft), 1, _REACH)
            return template.lines(self.ridge.point(xi * reach, x)).select(self.index)

        def response(xi: Array) -> Array:
            point, sky = x.copy(), self._sky
            point[sky] = (
                template.priors.low[sky] + (template.priors.high - template.priors.low)[sky] * (xi + 1) / 2
            )
            moved = template.source(point)
            terms = geometry.terms(moved.theta_S, moved.phi_S)
            both = [
                transfer(terms, view.frequency, np.tile(p, (len(self.index), 1)))
                for p in np.eye(2, dtype=complex)
            ]
            scaled = np.array(both).transpose(0, 2, 3, 1) * (self._noise.max() * unit * source.distance)
            return np.ascontiguousarray(scaled).view(float).ravel()

        size = np.sqrt((np.abs(view.white) ** 2).sum(axis=1).T * span)
        amplitude = lines.amplitudes(tau).T / unit
        gain = np.abs(response(to_box(x, template.priors, self._sky)).view(complex)).reshape(
            2, *self._noise.shape
        )
        heard = self._noise / self._noise.max()
        phase_cost = np.sqrt(self.index.T**2 @ size**2).ravel()
        amplitude_cost = (np.sqrt(((gain * heard) ** 2).sum(axis=(0, 1)) * span) / source.distance).ravel()
        response_cost = np.broadcast_to(
            (heard * amplitude * np.sqrt(span) / source.distance)[..., None], (*gain.shape, 2)
        ).ravel()
        xi = cosine_points(len(self.ridge.soft) + len(self.ridge.stiff))
        # Their worst error, ten times the usual one, is at the far corners of the reach, where no posterior lies.
        self._phases = Polynomial.fit(
            lambda xi: (orbit(xi).phases(tau) - lines.phases(tau)).T.ravel(),
            lambda r: r * phase_cost / 10,
            xi,
            tolerance,
        )
        powers, terms = Polynomial.fit(
            lambda xi: orbit(xi).amplitudes(tau).T.ravel() / unit, lambda r: r * amplitude_cost, xi, tolerance
        )
        self._amplitudes = Polynomial(powers, _by_line(terms.reshape(-1, *amplitude.shape), 1))
        powers, terms = Polynomial.fit(
            response, lambda r: r * response_cost, cosine_points(len(self._sky)), tolerance
        )
        terms = _by_line(terms.reshape(-1, *gain.shape, 2).swapaxes(-1, -2), 3)
        self._response = Polynomial(powers, terms.reshape(*terms.shape[:2], -1))


def _by_line(values: Array, axis: int) -> Array:
    return np.ascontiguousarray(np.moveaxis(values, axis, 0), f4)


@formula
def _line(orbit: Array, r: Array, plus: complex, cross: complex, i: int, c: int, t: int) -> complex:
    heard = plus * complex(r[i, 0, c, 0, t], r[i, 0, c, 1, t])
    heard += cross * complex(r[i, 1, c, 0, t], r[i, 1, c, 1, t])
    return complex(orbit[0, t], orbit[1, t]) * heard


@vector_kernel
def _sum_lines(
    index: Array, turns: Array, projection: Array, orbit_terms: Array, amplitudes: Array, sky_terms: Array,
    responses: Array, weights: Array, quadrature: Array, reference: Array, record: bool, changes: Array,
) -> Array:  # fmt: skip
    """⟨d − h₀, δh⟩ − ⟨δh, δh⟩/2 at each point, a line at a time so that its polynomials stay in the cache.

    The polynomials of the orbit's `amplitudes` and of the `responses` come by line, and their terms by point.
    Lines are over the reference's carriers, and held by line, channel, real or imaginary part, and time.
    δh is left in `changes`, by line and point, unless that is empty.
    """
    points, (_, channels, _, times) = len(turns), weights.shape
    total, size, orbit = np.zeros(points), np.empty((points, times), f4), np.empty((2, times), f4)
    flat = np.empty((points, responses.shape[2]), f4)
    r = flat.reshape(points, 2, channels, 2, times)  # by polarization too
    for line in range(len(index)):
        np.dot(orbit_terms, amplitudes[line], size)
        np.dot(sky_terms, responses[line], flat)
        a, b, m = f4(index[line, 0]), f4(index[line, 1]), index[line, 2]
        for i in range(points):
            for t in range(times):
                cos, sin = cos_sin(a * turns[i, 0, t] + b * turns[i, 1, t] + f4(m) * turns[i, 2, t], SINGLE)
                orbit[0, t], orbit[1, t] = size[i, t] * cos, size[i, t] * sin
            plus, cross = projection[m, 0, i], projection[m, 1, i]
            for c in range(channels):
                for t in range(times if record else 0):
                    h = _line(orbit, r, plus, cross, i, c, t)
                    reference[line, c, 0, t], reference[line, c, 1, t] = h.real, h.imag
                gain = f4(0)
                for t in range(times):
                    h = _line(orbit, r, plus, cross, i, c, t)
                    x, y = h.real - reference[line, c, 0, t], h.imag - reference[line, c, 1, t]
                    gain += x * weights[line, c, 0, t] + y * weights[line, c, 1, t]
                    gain -= f4(0.5) * quadrature[line, c, t] * (x * x + y * y)
                total[i] += gain
                for t in range(times if len(changes) else 0):
                    h = _line(orbit, r, plus, cross, i, c, t)
                    changes[line, i, c, 0, t] = h.real - reference[line, c, 0, t]
                    changes[line, i, c, 1, t] = h.imag - reference[line, c, 1, t]
    return total


@vector_kernel
def _sum_pairs(changes: Array, pairs: Array, sign: Array, overlaps: Array) -> Array:
    """The part of −⟨δh, δh⟩/2 that comes from pairs of different lines, at each point."""
    _, points, channels, _, times = changes.shape
    total = np.zeros(points)
    for pair in range(len(pairs)):
        k, l = pairs[pair, 0], pairs[pair, 1]
        for i in range(points):
            gain = f4(0)
            for c in range(channels):
                for t in range(times):
                    first = complex(changes[k, i, c, 0, t], sign[k] * changes[k, i, c, 1, t])
                    both = first * complex(changes[l, i, c, 0, t], -sign[l] * changes[l, i, c, 1, t])
                    gain += both.real * overlaps[pair, c, 0, t] - both.imag * overlaps[pair, c, 1, t]
            total[i] += gain
    return total


def _fold(
    white: Array, product: InnerProduct, layout: Layout, lines: Lines, view: View
) -> tuple[Array, Array]:
    """Weights by channel, line or pair, and time.

    Summed with any slow amplitudes, the lines' give the inner product with `white`, and the pairs' minus their overlap.
    """
    count, channels, rows = len(lines.index), len(white), len(layout.row_index)
    flat = view._replace(amplitude=np.ones_like(view.amplitude), white=np.ones_like(view.white))
    by_channel = np.eye(channels)[:, :, None] * white
    # The polynomials' steps between panels are negligible, so little lies beyond a few cycles a panel.
    shift = np.tile(4 / layout.panels.length, (rows, 1))
    weights = heterodyne.weights(layout, product, lines, flat, np.full(rows, POINTS), shift, by_channel)
    weights = weights.reshape(channels, rows, POINTS, -1).swapaxes(2, 3).reshape(channels, rows, -1)
    singles, shared = weights[:, :count], weights[:, count:] / layout.overlaps(flat)[0, 0, :, None]
    return np.where(layout.sign[:, None] < 0, singles.conj(), singles), shared[:, layout.pair_row]
