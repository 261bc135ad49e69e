"""The waveform models by name."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from emrilab.constants import Array
from emrilab.orbits.geodesics import require_stable
from emrilab.source import Source
from emrilab.validation import InputError, choice, number, whole_number
from emrilab.waveforms.analytic import aak, aak_whole, ak
from emrilab.waveforms.lines import Lines
from emrilab.waveforms.numerical import nk
from emrilab.waveforms.synthesis import synthesize

MODELS: dict[str, Callable[[Source, float, float, int | None], Lines]] = {
    "aak": aak,
    "aak-whole": aak_whole,
    "ak": ak,
    "nk": nk,
}
MAX_HARMONICS = 2000
MAX_TIME = 1e9  # seconds either side of t = 0: 32 years


def lines(model: str, source: Source, start: float, stop: float, harmonics: int | None = None) -> Lines:
    """A model's lines, good from `start` to `stop` seconds. `harmonics` is the highest n."""
    choice("model", model, MODELS)
    if harmonics is not None:
        harmonics = whole_number("harmonics", harmonics, 1, MAX_HARMONICS)
    for time in (start, stop):
        number("t", time, -MAX_TIME, MAX_TIME)
    require_stable(source)
    # A span is never shorter than a minute, so that splines over it are well conditioned.
    start = min(start, -60.0) if start < 0 else 0.0
    return MODELS[model](source, start, max(stop, 60.0), harmonics)


def polarizations(
    model: str, source: Source, t: ArrayLike, harmonics: int | None = None
) -> tuple[Array, Array]:
    """h₊ and h× at the Sun at times t (seconds), in the ecliptic basis with axes θ̂ and −φ̂."""
    times = np.asarray(t, dtype=float)
    flat = np.ascontiguousarray(times).ravel()
    if not np.isfinite(flat).all():
        raise InputError("t holds NaN or infinite times")
    order = np.argsort(flat, kind="stable") if np.any(flat[1:] < flat[:-1]) else slice(None)
    h = np.empty((2, len(flat)))
    signal = lines(model, source, flat.min(initial=0), flat.max(initial=0), harmonics)
    h[0, order], h[1, order] = synthesize(signal, flat[order].copy())
    return h[0].reshape(times.shape), h[1].reshape(times.shape)
