"""Coordinates in which the posterior of a long source is smooth, though the plunge makes its ln L jagged.

The step at the plunge matches the noise, or the signal's own step, at some samples far better than at
their neighbours. A chain that moves the plunge at random sticks at those spikes, or never meets them. So
each sample that the plunge may reach the detector at is tried in advance, and gets a stretch of one
coordinate in proportion to its weight. That changes only the speed: the map's Jacobian is kept.
"""

import numpy as np
from scipy.special import softmax

from emrilab.constants import Array
from emrilab.likelihood import chart
from emrilab.likelihood.long_chart import CLEARANCE, FINE, ORBITAL, sky
from emrilab.likelihood.long_fourier import LongLikelihood

SMOOTH = chart.COORDINATES - chart.DISCRETE
_REACH = 7.0  # standard deviations of the plunge time that are scanned, either way
_FEWEST, _MOST = 200, 40_000  # cells of the scan
_SPARE = 0.1  # the share of the coordinate that follows a broad Cauchy law, whatever the scan says
_NUDGE = 1e-4


class PlungeMap:
    """Between points u of the long chart and points v of a cube, given samples of u and their ln posterior.

    In v, CLEARANCE runs through the times of the plunge for one quarter of TWIST and then for the other.
    Each other coordinate is centred, and loses its linear trend with that time.
    """

    def __init__(self, like: LongLikelihood, model: str, u: Array, ln_p: Array, faded: bool) -> None:
        self.like, self.best = like, u[ln_p.argmax()]
        t = self._arrival(u)
        self.middle, self.spread = t.mean(), t.std() + 1e-3
        self.trend = (t - self.middle) @ self._offsets(u) / (len(t) * self.spread**2)
        # To first order, the clearance that goes with the other orbital coordinates and a time.
        self.scale = np.where(
            np.arange(ORBITAL) == CLEARANCE, self.spread, u[:, :ORBITAL].std(axis=0) + 1e-300
        )
        self.guess = np.linalg.lstsq(self._regressors(u, t), u[:, CLEARANCE])[0]
        self.edges = self._edges(faded)
        self.share = self._scan(model, faded)
        self.before = np.cumsum(self.share) - self.share

    def __call__(self, v: Array) -> tuple[Array, Array]:
        """The points u, and ln |∂u/∂v|."""
        index = np.searchsorted(self.before, v[:, CLEARANCE], "right") - 1
        quarter, cell = np.divmod(index, len(self.edges) - 1)
        stretch = (self.edges[cell + 1] - self.edges[cell]) / self.share[index]
        t = self.edges[cell] + (v[:, CLEARANCE] - self.before[index]) * stretch
        u, slope = self._points(v - 0.5, t, quarter)
        return u, np.log(stretch / (2 * slope))

    def inverse(self, u: Array) -> Array:
        """The points v."""
        t = np.clip(self._arrival(u), self.edges[0], self.edges[-2])
        v = (self._offsets(u) - self.trend * (t[:, None] - self.middle) + 0.5) % 1
        cell = np.searchsorted(self.edges, t, "right") - 1
        index = cell + (len(self.edges) - 1) * (np.rint(2 * (u - self.best)[:, chart.TWIST]).astype(int) % 2)
        ahead = (t - self.edges[cell]) / (self.edges[cell + 1] - self.edges[cell])
        v[:, CLEARANCE] = self.before[index] + ahead * self.share[index]
        return v

    def _edges(self, faded: bool) -> Array:
        """Of the cells of time: one a sample if the plunge may be a step in the data, and ever wider in the tails."""
        dt, reach = self.like.product.dt, _REACH * self.spread
        smooth = faded or self.middle - reach > self.like.chart.duration
        width = np.clip(np.inf if smooth else dt, 2 * reach / _MOST, 2 * reach / _FEWEST)
        width = dt * 2 ** np.round(np.log2(width / dt))  # so that cells begin and end on samples
        core = width * np.arange((self.middle - reach) // width, (self.middle + reach) // width + 2)
        tail = reach * 2.0 ** np.arange(-3, 12)
        return np.r_[core[0] - tail[::-1], core, core[-1] + tail]

    def _scan(self, model: str, faded: bool) -> Array:
        """The weight of each quarter and cell, from the likelihood along the trend through the best point."""
        t, best = np.repeat((self.edges[1:] + self.edges[:-1]) / 2, 2), self.best[None]
        residual = -self.trend * (self._arrival(best) - self.middle)
        points = self._points(residual, t, np.arange(len(t)) % 2)[0]
        ln_l = self.like.fit(points, model, stiffness=0, faded=faded)["ln_l"].reshape(-1, 2).T
        scanned = softmax(np.fmax(ln_l, -1e300) + np.log(np.diff(self.edges)))
        broad = np.diff(np.arctan((self.edges - self.middle) / (2 * self.spread)))
        return ((1 - _SPARE) * scanned + _SPARE * broad / (2 * broad.sum())).ravel()

    def _offsets(self, u: Array) -> Array:
        """From the best point, the short way round; that of TWIST is from the nearer quarter, in quarters."""
        offsets = (u - self.best)[:, :SMOOTH]
        offsets[:, chart.TWIST] *= 2
        return offsets - np.rint(offsets)

    def _points(self, residuals: Array, t: Array, quarter: Array) -> tuple[Array, Array]:
        """The points that plunge at these times, and the rate at which the time grows with their clearance."""
        offsets = residuals + self.trend * (t[:, None] - self.middle)
        offsets[:, chart.TWIST] = ((offsets[:, chart.TWIST] + 0.5) % 1 - 0.5 + quarter) / 2
        u = np.tile(self.best, (len(t), 1))
        u[:, :SMOOTH] = (u[:, :SMOOTH] + offsets) % 1
        u[:, CLEARANCE] = self._regressors(u, t) @ self.guess
        nudge, first = _NUDGE * self.best[CLEARANCE], self._arrival(u)
        slope = (self._arrival(u + nudge * (np.arange(chart.COORDINATES) == CLEARANCE)) - first) / nudge
        with np.errstate(invalid="ignore", divide="ignore"):  # NaN marks a point that has no orbit
            u[:, CLEARANCE] += (t - first) / slope
            u[:, CLEARANCE] += (t - self._arrival(u)) / slope
        return u, np.abs(slope)

    def _regressors(self, u: Array, t: Array) -> Array:
        x = (u - self.best)[:, :ORBITAL]
        x[:, CLEARANCE] = t - self.middle
        return np.c_[x / self.scale, np.ones(len(x))]

    def _arrival(self, u: Array) -> Array:
        """When the plunge reaches the detector, in seconds."""
        t = self.like.chart.plunge(u, FINE, self.like.threads)
        return t - self.like.product.detector.constellation.lead(*sky(u), t)  # type: ignore[arg-type]
