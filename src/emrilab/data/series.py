"""Evenly sampled TDI channels."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import erfc, sici

from emrilab.constants import Array
from emrilab.detectors.instrument import Detector, channel_names
from emrilab.source import Source
from emrilab.validation import InputError, choice, number

MAX_SAMPLES = 2**26  # ten years at 5 s
MIN_DURATION = 20_000.0  # seconds; room for the blanked edges and the taper
UNITS = ("frequency", "strain")
_HALF_FILTER = 64  # samples either side, in the filters that convert between the units


def check_sampling(samples: float, dt: float) -> None:
    """Refuse a series too short to taper or too long to hold."""
    if samples > MAX_SAMPLES:
        raise InputError(f"duration / dt = {samples:.4g} samples is above the limit of {MAX_SAMPLES}")
    number("duration", samples * dt, MIN_DURATION, 9e8)


def sampling_step(dt: float) -> float:
    return number("dt", dt, 0.1, 1000)


class Data:
    """Channels of fractional frequency, sampled every dt seconds from t = 0.

    `source` and `noise_seed` describe a simulated signal. No analysis reads them.
    With units="strain" the input is the MLDC's "equivalent strain", and is converted: fractional
    frequency is 2L times its time derivative.
    """

    def __init__(
        self,
        channels: Mapping[str, ArrayLike],
        dt: float,
        detector: Detector,
        source: Source | None = None,
        noise_seed: int | None = None,
        units: str = "frequency",
    ) -> None:
        names = channel_names(list(channels))
        self.channels = {name: _series(name, x) for name, x in zip(names, channels.values(), strict=True)}
        self.dt, self.detector, self.source, self.noise_seed = sampling_step(dt), detector, source, noise_seed
        lengths = {name: len(x) for name, x in self.channels.items()}
        if len(set(lengths.values())) > 1:
            raise InputError(f"channels must have one length, not {lengths}")
        self.samples = lengths[names[0]]
        check_sampling(self.samples, self.dt)
        if choice("units", units, UNITS) == "strain":
            lag = np.arange(-_HALF_FILTER, _HALF_FILTER + 1)
            slope = (-1.0) ** lag * lag / np.maximum(lag * lag, 1) * 2 * detector.constellation.arm / self.dt
            self.channels = {name: _filter(x, slope) for name, x in self.channels.items()}

    def strain(self) -> dict[str, Array]:
        """The channels as equivalent strain, each with its mean removed."""
        lag = np.arange(-_HALF_FILTER, _HALF_FILTER + 1)
        step = (sici(np.pi * lag)[0] - sici(np.pi * (lag - 1))[0]) / np.pi  # ∫ from one sample to the next
        step *= self.dt / (2 * self.detector.constellation.arm)
        integrals = {name: np.cumsum(_filter(x, step)) for name, x in self.channels.items()}
        return {name: x - x.mean() for name, x in integrals.items()}

    def stretch(self, start: float, duration: float) -> "Data":
        """A part of the data, in seconds, with t = 0 at its start. Parameters found in it hold there."""
        first = round(number("start", start, 0, self.duration) / self.dt)
        count = int(number("duration", duration, 0, self.duration - first * self.dt) / self.dt + 1e-6)
        part = {name: x[first : first + count] for name, x in self.channels.items()}
        return Data(part, self.dt, self.detector.later(first * self.dt))

    @property
    def duration(self) -> float:
        return self.samples * self.dt

    @property
    def t(self) -> Array:
        return np.arange(self.samples) * self.dt

    def independent(self) -> dict[str, Array]:
        """The data as channels with independent noise: X, Y and Z together become A, E and T."""
        if set(self.channels) == set("XYZ"):
            xyz = np.array([self.channels[name] for name in "XYZ"])
            names = "AE" if self.detector.name == "mldc" else "AET"  # its noise model does not cover T
            return dict(zip(names, self.detector.weights(names) @ xyz, strict=True))
        require_independent(tuple(self.channels))
        return self.channels


def require_independent(names: tuple[str, ...]) -> None:
    if len(names) > 1 and not set(names) <= set("AET") and set(names) != set("XYZ"):
        raise InputError(
            f"channels {', '.join(names)} have correlated noise: give any of A, E and T, or X, Y and Z together"
        )


def _filter(x: Array, ideal: Array) -> Array:
    """Apply an ideal filter, windowed so that it is good to 1e-4 below 0.8 of the Nyquist frequency."""
    padded = np.pad(x, _HALF_FILTER, "reflect", reflect_type="odd")
    window = erfc((np.abs(np.arange(len(ideal)) - _HALF_FILTER) - _HALF_FILTER / 2) / 10) / 2
    return np.convolve(padded, ideal * window, "valid")


def _series(name: str, values: ArrayLike) -> Array:
    x = np.asarray(values)
    if x.ndim != 1 or x.dtype.kind not in "fiu":
        raise InputError(f"channel {name} must be one row of real numbers, not {x.dtype} of shape {x.shape}")
    bad = np.flatnonzero(~np.isfinite(x) | np.ma.getmaskarray(values))  # type: ignore[arg-type]
    if len(bad):
        raise InputError(
            f"channel {name} has {len(bad)} NaN, infinite or masked samples, first at index {bad[0]}"
        )
    return x.astype(float, copy=False)
