"""What a blind search finds, and what it asks of the data."""

from dataclasses import dataclass, field

import numpy as np

from emrilab.constants import Array
from emrilab.data.injection import lines_for, simulate, whitened
from emrilab.data.inner_product import InnerProduct
from emrilab.data.series import Data
from emrilab.source import Source
from emrilab.validation import InputError


@dataclass(frozen=True)
class Candidate:
    """A source, with ⟨d, h⟩ − ⟨h, h⟩/2 and √⟨h, h⟩ of its waveform made in the time domain.

    `model` is whichever of "ak" and "tak" fits better, and `response` is "full" unless a bare LFA was asked for.
    `points` holds its peak and then its rivals, in the coordinates of the likelihood's chart.
    """

    source: Source
    ln_l: float
    snr: float
    model: str
    response: str
    points: Array = field(repr=False, compare=False)
    mass_class: str = ""


def template(product: InnerProduct, source: Source, model: str, response: str = "full") -> Array:
    """The whitened spectra of a source under the MLDC's rules, made in the time domain."""
    return whitened(lines_for(model, source, product.samples * product.dt, rules="mldc"), product, response)


def subtract(data: Data, candidate: Candidate) -> Data:
    """A and E without a candidate's signal."""
    c, channels = candidate, data.independent()
    signal = simulate(c.model, c.source, data.detector, data.duration, data.dt, "AE", response=c.response)
    return Data({name: channels[name] - x for name, x in signal.channels.items()}, data.dt, data.detector)


def require_known_noise(white: Array) -> None:
    """Refuse whitened spectra with noise above the detector's, which would pass for signals."""
    # A second difference applies a Hann window, so that loud lines do not leak into the median; its
    # expected value is 12 ln 2.
    power = np.abs(np.diff(white, 2)) ** 2 / (12 * np.log(2))
    level = max(np.median(part) for part in np.array_split(power, 3, axis=1))
    if level > 1.4:
        raise InputError(
            f"data: the noise is up to {level:.3g} times the detector's spectrum. If the data hold the Galaxy, "
            'use detector("mldc", galaxy=True); if they are equivalent strain, Data(..., units="strain")'
        )
