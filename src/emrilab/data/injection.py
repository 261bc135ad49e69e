"""Signals through the time domain: polarizations, delayed links, TDI."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from emrilab.constants import Array
from emrilab.data.inner_product import PASSBAND, InnerProduct, dot, ramp
from emrilab.data.series import Data, check_sampling, sampling_step
from emrilab.detectors import low_frequency
from emrilab.detectors.instrument import Detector, channel_names
from emrilab.detectors.response import filtered
from emrilab.source import Source
from emrilab.validation import InputError, choice, number, whole_number
from emrilab.waveforms.lines import Lines
from emrilab.waveforms.models import MLDC_MODELS, lines
from emrilab.waveforms.synthesis import synthesize

_REACH = 2400.0  # seconds of strain either side of the data: light travel, TDI and the filter's taps
RESPONSES = ("full", *low_frequency.FORMS)


def lines_for(
    model: str, source: Source, duration: float, harmonics: int | None = None, rules: str = "kerr"
) -> Lines:
    """A model's lines over all the times that data of this duration depend on."""
    return lines(model, source, -_REACH, duration + _REACH, harmonics, rules)


def observe(
    signal: Lines,
    detector: Detector,
    channels: Sequence[str],
    start: float,
    dt: float,
    samples: int,
    response: str = "full",
) -> Array:
    """The channels at start + i dt. As in an instrument, lines near Nyquist are filtered, not aliased."""
    f = np.abs(signal.frequencies(signal.knots))
    passed = ramp((1 - 2 * dt * f) / (1 - PASSBAND))
    heard = passed.any(axis=0)
    signal = replace(signal, index=signal.index[heard], values=(signal.values * passed)[:, heard])
    highest = min(f[:, heard].max(initial=0), 1 / (2 * dt))
    if signal.plunge < start + samples * dt and not signal.taper:  # a dead stop holds every frequency
        highest = max(highest, 0.2 / dt)
    sky = signal.source.theta_S, signal.source.phi_S
    if response != "full":
        t = start + dt * np.arange(samples)
        return low_frequency.respond(response, detector, channels, partial(synthesize, signal), sky, t)
    beams = detector.combination(channels)
    return filtered(
        detector.constellation, beams, partial(synthesize, signal), sky, start, dt, samples, highest
    )


def whitened(signal: Lines, product: InnerProduct, response: str = "full") -> Array:
    """A signal's whitened spectra, ready for `dot`."""
    p = product
    return p.whiten(observe(signal, p.detector, p.channels, p.start, p.dt, p.samples, response))


def simulate(
    model: str,
    source: Source,
    detector: Detector,
    duration: float,
    dt: float = 15.0,
    channels: Sequence[str] = "A",
    snr: float | None = None,
    noise_seed: int | None = None,
    harmonics: int | None = None,
    rules: str | None = None,
    response: str = "full",
) -> Data:
    """A signal in `duration` seconds of data, with noise if a seed is given.

    With `snr`, the distance is scaled until the default inner product gives that SNR, and the
    returned `data.source` has that distance. `harmonics` and `rules` are those of `polarizations`; in
    the mldc detector, `ak` and `tak` follow the MLDC's rules by default. There, `response` may also be
    the low-frequency approximation, "lfa", or the forms of Ali et al., "lfa-bare" and "lfa-third".
    """
    dt, names = sampling_step(dt), channel_names(channels)
    samples = int(number("duration", duration, 0) / dt + 1e-6)
    check_sampling(samples, dt)
    if snr is not None:
        number("snr", snr, 0, 1e5, "(]")
    if noise_seed is not None:
        noise_seed = whole_number("noise_seed", noise_seed)
    mock = detector.name == "mldc"
    choice("response", response, RESPONSES if mock else RESPONSES[:1])
    if rules is None:
        rules = "mldc" if model == "tak" or (mock and model in MLDC_MODELS) else "kerr"
    signal = lines_for(model, source, samples * dt, harmonics, rules)
    series = observe(signal, detector, names, 0.0, dt, samples, response)
    if snr is not None:
        spectra = InnerProduct.of(Data(dict(zip(names, series, strict=True)), dt, detector)).data
        gain = np.sqrt(dot(spectra, spectra)) / snr
        if gain == 0:
            raise InputError(f"snr cannot be {snr:g}: no line of this source is in the band at dt = {dt:g} s")
        source = source.replace(distance=source.distance * gain)
        series /= gain
    if noise_seed is not None:
        series += detector.noise(names, samples, dt, noise_seed)
    return Data(dict(zip(names, series, strict=True)), dt, detector, source, noise_seed)
