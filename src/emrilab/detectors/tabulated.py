"""A detector whose orbits or noise spectrum come from a table instead of a formula."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import BSpline, make_interp_spline

from emrilab.constants import Array
from emrilab.detectors.constellation import Constellation
from emrilab.detectors.instrument import Detector
from emrilab.detectors.instrument import detector as make_detector
from emrilab.validation import InputError
from emrilab.waveforms.lines import spherical_axes

_OVERHANG = 5000.0  # seconds past either end of a table that the response may look


def _digest(*arrays: Array) -> str:
    return sha256(b"".join(np.ascontiguousarray(array).tobytes() for array in arrays)).hexdigest()[:12]


@dataclass(frozen=True)
class TabulatedConstellation(Constellation):
    """Positions, (times, spacecraft, xyz), at the table's own times. Our t = 0 is its time `epoch`."""

    epoch: float
    digest: str
    times: Array = field(compare=False, repr=False)
    positions: Array = field(compare=False, repr=False)

    @cached_property
    def _splines(self) -> list[BSpline]:
        """Of each spacecraft, then of their centre."""
        tracks = [*self.positions.swapaxes(0, 1), self.positions.mean(axis=1)]
        return [make_interp_spline(self.times - self.epoch, track, k=5) for track in tracks]

    @property
    def span(self) -> tuple[float, float]:
        return self.times[0] - self.epoch - _OVERHANG, self.times[-1] - self.epoch + _OVERHANG

    def position(self, spacecraft: Array, t: Array) -> Array:
        # Only the noise's average over a year asks beyond the table, as `lead` refuses to.
        spacecraft, t = np.broadcast_arrays(spacecraft, np.clip(t, *self.span))
        result = np.empty((*t.shape, 3))
        for number in range(3):
            result[spacecraft == number] = self._splines[number](t[spacecraft == number])
        return result

    def lead(self, theta: float, phi: float, t: Array) -> Array:
        if np.size(t) and not self.span[0] <= np.min(t) <= np.max(t) <= self.span[1]:
            raise InputError(
                f"orbit: the file covers its times {self.times[0]:.10g} to {self.times[-1]:.10g} s, but the data "
                f"need {self.epoch + np.min(t):.10g} to {self.epoch + np.max(t):.10g} s; check the duration and epoch"
            )
        return self._splines[3](t) @ spherical_axes(theta, phi)[0]

    def doppler(self, theta: float, phi: float, t: Array) -> Array:
        return 1 + self._splines[3](t, 1) @ spherical_axes(theta, phi)[0]


@dataclass(frozen=True)
class TabulatedDetector(Detector):
    """`spectra` holds "f" and a spectrum for some channels; frequencies that it lacks get no weight."""

    digest: str = ""
    spectra: dict[str, Array] = field(default_factory=dict, compare=False, repr=False)
    beyond: float | None = np.inf  # ln S outside the table; None holds its ends

    @property
    def settings(self) -> dict[str, Any]:
        c = self.constellation
        orbits = {"epoch": c.epoch, "orbits": c.digest} if isinstance(c, TabulatedConstellation) else {}
        return super().settings | orbits | ({"spectrum": self.digest} if self.spectra else {})

    @property
    def tables(self) -> dict[str, Array]:
        """The arrays that `tabulate` needs, beside the settings, to make this detector again."""
        c = self.constellation
        orbits = {"times": c.times, "positions": c.positions} if isinstance(c, TabulatedConstellation) else {}
        return orbits | self.spectra

    def later(self, seconds: float) -> Detector:
        if isinstance(c := self.constellation, TabulatedConstellation):
            return replace(self, constellation=replace(c, epoch=c.epoch + seconds))
        return super().later(seconds)

    def psd(self, channel: str, f: ArrayLike) -> Array:
        if not self.spectra:
            return super().psd(channel, f)
        if channel not in self.spectra:
            if self.beyond is None:
                return super().psd(channel, f)
            raise InputError(f"spectrum: the file has no column for channel {channel}")
        known = np.log(self.spectra["f"]), np.log(self.spectra[channel])
        return np.exp(np.interp(np.log(f), *known, self.beyond, self.beyond))

    def noise(self, channels: Sequence[str], samples: int, dt: float, seed: int) -> Array:
        if self.spectra and not set(channels) <= set("AET"):
            raise InputError("channels: noise with a spectrum from a file can be drawn for A, E and T only")
        return Detector.noise(replace(self, beyond=None), channels, samples, dt, seed)


def tabulate(detector: Detector, tables: dict[str, Array], epoch: float = 0.0) -> TabulatedDetector:
    """The detector with orbits from "times" and "positions", or spectra from "f" and channel names, or both."""
    own = {part.name: getattr(detector, part.name) for part in fields(detector)}
    spectra = dict(tables)
    if "times" in tables:
        times, positions = spectra.pop("times"), spectra.pop("positions")
        arm = float(np.linalg.norm(positions - np.roll(positions, 1, axis=1), axis=-1).mean())
        own["constellation"] = TabulatedConstellation(
            "file", arm, 0, 0, epoch, _digest(times, positions), times, positions
        )
    if spectra:
        own |= {"spectra": spectra, "digest": _digest(*spectra.values())}
    return TabulatedDetector(**own)


def restore(settings: dict[str, Any], tables: dict[str, Array]) -> Detector:
    """The detector that has these `settings` and `tables`."""
    plain = {key: value for key, value in settings.items() if key not in ("epoch", "orbits", "spectrum")}
    if "times" in tables:
        del plain["orbit"]
    base = make_detector(**plain)
    return tabulate(base, tables, settings.get("epoch", 0.0)) if tables else base
