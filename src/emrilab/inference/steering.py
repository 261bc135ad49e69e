"""Moves that know how the tracks of the lines depend on the coordinates of a long chart.

A likelihood falls as the tracks leave those of the signal. So their derivatives give the shape of a
peak, and least squares give the orbit that keeps some tracks and changes others.
"""

from typing import Any

import numpy as np

from emrilab.constants import Array
from emrilab.likelihood import chart
from emrilab.likelihood.long_chart import EPOCH, INTRINSIC, ORBITAL, sky
from emrilab.likelihood.long_fourier import LongLikelihood

SPACINGS = [chart.ANCHOR, chart.RADIAL, chart.NODAL]
_TIMES = (np.arange(12) + 0.5) / 12  # of a source's life in the data, or of its SNR²
_NUDGE = 1e-6
_FIRMNESS = np.array([1, 0.3, 0.2])  # how well the tracks of the anchor, ν and the nodal rate are known
_SPREAD = np.r_[np.ones(chart.PHI), 0.3, 0.15, 0.03]  # of the angles and the loudness, times the SNR


class Steering:
    """For the points u. `tracks` holds their anchor, ν and nodal rate in Hz, by point, track and time."""

    def __init__(self, like: LongLikelihood, u: Array) -> None:
        self.like, self.u, c = like, u, like.chart
        self.life = np.clip(np.nan_to_num(c.plunge(u), nan=np.inf), u[:, EPOCH] * c.duration, c.duration)
        self.t = self.life[:, None] * _TIMES
        self.t = self.life[:, None] * self._quantiles(self._observe(u)[0])
        self.tracks, self.place = self._observe(u)

    def _quantiles(self, tracks: Array) -> Array:
        """The parts of each life that share the SNR² of the anchor and of the line above it equally."""
        anchor, nu, _ = np.moveaxis(np.nan_to_num(tracks), 1, 0)
        table = self.like.rough[0]
        places = np.clip(np.array([anchor, anchor + nu]) / table.spacing, 0, len(table.gain) - 1)
        power = table.gain[places.astype(int)] * np.abs(nu) ** (4 / 3) + 1e-30
        share = (power / power.sum(axis=2, keepdims=True)).mean(axis=0) + 1e-9
        before = share.cumsum(axis=1) - share
        return np.clip((_TIMES[:, None] - before[:, None]) / share[:, None], 0, 1).mean(axis=2)

    def _observe(self, u: Array) -> tuple[Array, Array]:
        speed, place = self.like.chart.tracks(u, self.t, self.like.threads)
        n, m = chart.LINES[chart.label_of(u)].T[:, :, None]
        radial, periastron, nodal = np.moveaxis(speed, 2, 0)
        return np.stack([n * radial + 2 * periastron + m * nodal, radial, nodal], axis=1), place

    def _linear(self, u: Array) -> tuple[Array, Array]:
        """The tracks and the place in the prior as one row for each point, and their derivatives by ln u."""
        rows = []
        for nudge in np.eye(ORBITAL + 1, chart.COORDINATES, -1):
            tracks, place = self._observe(u * (1 + _NUDGE * nudge))
            rows.append(np.c_[tracks.reshape(len(u), 3 * len(_TIMES)), place])
        return np.nan_to_num(rows[0]), np.nan_to_num(
            (np.stack(rows[1:], axis=2) - rows[0][..., None]) / _NUDGE
        )

    def _weights(self, span: float, snr: float, held: Array | float) -> Array:
        """The inverse standard deviation of each entry of a row, if phases hold for `span` seconds."""
        track = snr * 2 * np.pi * np.minimum(span, 1.2 * self.t.std(axis=1)) / np.sqrt(12 * len(_TIMES))
        place = np.full((len(track), ORBITAL), 3.0)
        place[:, -1] += np.ptp(self.like.chart.population.plunge) * snr**2 / (8 * self.life)
        return np.c_[np.repeat(track[:, None] * _FIRMNESS * held, len(_TIMES), axis=1), place]

    def towards(
        self, u: Array, tracks: Array, span: float, anchor_only: bool = False, delay: Array | float = 0.0
    ) -> Array:
        """From u, the orbits within the prior that come closest to these tracks.

        They plunge when the points did, plus a `delay` in units of its prior's width.
        """
        u, weights = u.copy(), self._weights(span, 8.0, np.eye(3)[0] if anchor_only else 1.0)
        for _ in range(5 if anchor_only else 3):
            row, slopes = self._linear(u)
            place, own = row[:, -ORBITAL:], weights.copy()
            wanted = np.c_[np.clip(place[:, :-1], 0.01, 0.99), self.place[:, -1] + delay]
            own[:, -ORBITAL:] += 20 * (wanted != place)
            error = np.nan_to_num(np.c_[tracks.reshape(len(u), 3 * len(_TIMES)), wanted] - row) * own
            design = slopes * own[..., None]
            normal = design.swapaxes(1, 2) @ design + 10 * np.eye(ORBITAL)
            step = np.linalg.solve(normal, design.swapaxes(1, 2) @ error[..., None])[..., 0]
            u[:, :ORBITAL] *= 1 + np.clip(step, -0.5, 0.5)
        return u

    def shifted(self, shifts: Array, span: float) -> Array:
        """The orbits whose three tracks lie higher by these many Hz."""
        u = self.u.copy()
        u[:, SPACINGS] += shifts / self.like.chart.top
        return self.towards(u, self.tracks + shifts[..., None], span)

    def seen_from(self, places: Array, span: float) -> Array:
        """The orbits that the detector hears with the same tracks from these HEIGHTs and AZIMUTHs."""
        u, doppler = self.u.copy(), self.like.product.detector.constellation.doppler
        u[:, ORBITAL:INTRINSIC] = places
        old, new = (doppler(*sky(x[:, None]), self.t) for x in (self.u, u))  # type: ignore[arg-type]
        return self.towards(u, self.tracks * (old / new)[:, None], span)

    def slid(self, changes: Array, span: float) -> Array:
        """The orbits whose ln e is greater by these amounts, along the curved ridge where the tracks move least."""
        root = self.shape(span, 8.0)[:, :ORBITAL, :ORBITAL] / self.u[:, :ORBITAL, None]
        way = (root @ root[:, chart.E, :, None])[..., 0]
        step, u = way * (changes / way[:, chart.E])[:, None], self.u.copy()
        row, slopes = self._linear(u)
        moved = (slopes @ step[..., None])[..., 0]
        u[:, :ORBITAL] *= 1 + step
        return self.towards(
            u, (row + moved)[:, :-ORBITAL].reshape(self.tracks.shape), span, False, moved[:, -1]
        )

    def shape(self, span: float, snr: float, free: int = INTRINSIC, held: Array | float = 1.0) -> Array:
        """A square root of the covariance of the first `free` coordinates, about each point.

        `held`, by point and track, is below 1 where the lines that would fix a track may be too faint to.
        """
        u = self.u
        doppler: Any = self.like.product.detector.constellation.doppler
        slopes = np.zeros((len(u), 3 * len(_TIMES) + ORBITAL, INTRINSIC))
        slopes[..., :ORBITAL] = self._linear(u)[1]
        theta, phi = np.arccos(1.96 * u[:, [chart.HEIGHT]] - 0.98), 2 * np.pi * u[:, [chart.AZIMUTH]]
        here, f = doppler(theta, phi, self.t), np.nan_to_num(self.tracks[:, 0])
        slopes[:, : len(_TIMES), chart.HEIGHT] = f * (1 - here) * 2 * np.cos(theta) / np.sin(theta) ** 2
        slopes[:, : len(_TIMES), chart.AZIMUTH] = (
            f * (doppler(theta, phi + _NUDGE, self.t) - here) * 2 * np.pi / _NUDGE
        )
        design = slopes * self._weights(span, snr, held)[..., None]
        floor = np.diag(np.r_[np.full(ORBITAL, 10.0), snr**2, 4 * snr**2])
        # Through R of a QR factorization, since the normal equations lose half the digits.
        root = np.linalg.qr(
            np.concatenate([design, np.broadcast_to(np.sqrt(floor), (len(u), *floor.shape))], 1), "r"
        )
        shape = np.tile(np.diag(_SPREAD[:free] / snr), (len(u), 1, 1))
        shape[:, :INTRINSIC, :INTRINSIC] = np.linalg.inv(root)
        shape[:, :ORBITAL] *= u[:, :ORBITAL, None]
        return shape
