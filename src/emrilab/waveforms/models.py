"""The waveform models by name."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from emrilab.constants import Array
from emrilab.orbits.geodesics import require_stable, stability
from emrilab.orbits.keplerian import schwarzschild_clearance
from emrilab.source import Source
from emrilab.validation import InputError, choice, number, whole_number
from emrilab.waveforms.analytic import aak, aak_whole, ak, tak
from emrilab.waveforms.lines import Lines
from emrilab.waveforms.numerical import nk
from emrilab.waveforms.synthesis import synthesize

MODELS: dict[str, Callable[[Source, float, float, int | None], Lines]] = {
    "aak": aak,
    "aak-whole": aak_whole,
    "ak": ak,
    "nk": nk,
    "tak": tak,
}
MLDC_MODELS = {"ak": ak, "tak": tak}  # those that can follow the rules of the Mock LISA Data Challenges
RULES = ("kerr", "mldc")
MAX_HARMONICS = 2000
MAX_TIME = 1e9  # seconds either side of t = 0: 32 years


def lines(
    model: str,
    source: Source,
    start: float,
    stop: float,
    harmonics: int | None = None,
    rules: str | None = None,
) -> Lines:
    """A model's lines, good from `start` to `stop` seconds. The other arguments are those of `polarizations`."""
    choice("model", model, MODELS)
    rules = _default_rules(model, source) if rules is None else choice("rules", rules, RULES)
    if harmonics is not None:
        harmonics = whole_number("harmonics", harmonics, 1, MAX_HARMONICS)
    for time in (start, stop):
        number("t", time, -MAX_TIME, MAX_TIME)
    # A span is never shorter than a minute, so that splines over it are well conditioned.
    start, stop = min(start, -60.0) if start < 0 else 0.0, max(stop, 60.0)
    if rules == "mldc":
        choice("model for the MLDC's rules", model, MLDC_MODELS)
        return MLDC_MODELS[model](source, start, stop, harmonics, mldc=True)
    require_stable(source)
    return MODELS[model](source, start, stop, harmonics)


def _default_rules(model: str, s: Source) -> str:
    if model != "ak":
        return "mldc" if model == "tak" else "kerr"
    with np.errstate(invalid="ignore"):
        no_kerr_orbit = not stability(s.a, s.p0, s.e0, np.cos(s.iota0)) > 0
    return "mldc" if no_kerr_orbit and schwarzschild_clearance(s.p0, s.e0) > 0 else "kerr"


def polarizations(
    model: str, source: Source, t: ArrayLike, harmonics: int | None = None, rules: str | None = None
) -> tuple[Array, Array]:
    """h₊ and h× at the Sun at times t (seconds), in the ecliptic basis with axes θ̂ and −φ̂.

    harmonics: the highest n
    rules: "kerr" fades out at the Kerr separatrix. "mldc", for `ak` and `tak`, stops dead at the
        Schwarzschild one, and lets the number of harmonics follow the eccentricity. The default is
        "mldc" for `tak`, and for an `ak` orbit that starts between the two and so exists only there.
    """
    times = np.asarray(t, dtype=float)
    flat = np.ascontiguousarray(times).ravel()
    if not np.isfinite(flat).all():
        raise InputError("t holds NaN or infinite times")
    order = np.argsort(flat, kind="stable") if np.any(flat[1:] < flat[:-1]) else slice(None)
    h = np.empty((2, len(flat)))
    signal = lines(model, source, flat.min(initial=0), flat.max(initial=0), harmonics, rules)
    h[0, order], h[1, order] = synthesize(signal, flat[order].copy())
    return h[0].reshape(times.shape), h[1].reshape(times.shape)
