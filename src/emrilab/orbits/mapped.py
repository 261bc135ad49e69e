"""The inspiral of the augmented analytic kludge, after Chua, Moore and Gair (2017).

The Kerr inspiral is followed for one radiation-reaction time and mapped onto the post-Newtonian
orbit (Sago and Fujita 2015; pn_series.csv) that has the same frequencies. Quadratics fitted in that
window then correct a post-Newtonian baseline at all times. Times here are in units of M²/μ, and the
mapped state is (v, e, M̃/M, q).
"""

import numpy as np
from scipy.interpolate import CubicSpline, PPoly
from scipy.optimize import brentq

from emrilab.constants import Array
from emrilab.kernels import formula, kernel
from emrilab.orbits.deviations import corrections
from emrilab.orbits.fluxes import read_series
from emrilab.orbits.geodesics import frequencies, geodesic, sense
from emrilab.orbits.inspiral import Inspiral, kerr_inspiral, kerr_stability
from emrilab.source import Source
from emrilab.validation import InputError

_POWERS, _COEFFICIENTS = read_series("pn_series.csv", ("T", "R", "Theta", "Phi", "V", "W"))
_T, _R, _THETA, _PHI, _V, _W = range(6)
_WINDOW_STEPS = 99
_MAX_STEPS = 20_000_000


@formula
def _collect(q: float, Y: float) -> Array:
    """The series at fixed q and Y, by powers of v and of e². Row 7 multiplies v⁶ ln v."""
    table = np.zeros((6, 8, 4))
    for i in range(len(_COEFFICIENTS)):
        term = _COEFFICIENTS[i] * q ** _POWERS[i, 3] * Y ** _POWERS[i, 4]
        table[_POWERS[i, 0], _POWERS[i, 1] + _POWERS[i, 5], _POWERS[i, 2] // 2] += term
    return table


@formula
def _series(table: Array, which: int, v: float, e: float) -> float:
    total, e2 = 0.0, e * e
    for k in range(7, -1, -1):
        term = table[which, k, 0] + e2 * (
            table[which, k, 1] + e2 * (table[which, k, 2] + e2 * table[which, k, 3])
        )
        total = term * np.log(v) / v if k == 7 else total * v + term
    return total


@formula
def pn_frequencies(v: float, e: float, q: float, Y: float) -> tuple[float, float, float]:
    """ω_r, ω_θ and ω_φ − ω_θ, in radians per M̃."""
    table = _collect(q, Y)
    scale = v**3 / _series(table, _T, v, e)
    for k in range(8):  # term by term, so that their large common part cancels exactly
        for j in range(4):
            table[_PHI, k, j] -= table[_THETA, k, j]
    return (
        scale * _series(table, _R, v, e),
        scale * _series(table, _THETA, v, e),
        scale * _series(table, _PHI, v, e),
    )


@formula
def _pn_rates(table: Array, v: float, e: float) -> tuple[float, float]:
    scale = (1 - e * e) * np.sqrt(1 - e * e) * v**8
    return 32 / 5 * scale * v * _series(table, _V, v, e), -304 / 15 * scale * e * _series(table, _W, v, e)


@formula
def _misfit(v: float, e: float, q: float, Y: float, kerr: tuple[float, ...]) -> tuple[float, float]:
    radial, polar, nodal = pn_frequencies(v, e, q, Y)
    return radial / polar - kerr[0] / kerr[1], nodal / polar - kerr[2] / kerr[1]


@kernel
def map_orbits(a: float, Y0: float, elements: Array) -> Array:
    """The mapped state for each row (p, e, Y); NaN where no post-Newtonian orbit has its frequencies."""
    states = np.full((len(elements), 4), np.nan)
    v, q, step = 1 / np.sqrt(elements[0, 0]), a, 1e-7
    for j in range(len(elements)):
        e = elements[j, 1]
        kerr = frequencies(geodesic(a, elements[j, 0], e, elements[j, 2]))
        for _ in range(50):
            f, g = _misfit(v, e, q, Y0, kerr)
            f_v, g_v = _misfit(v + step, e, q, Y0, kerr)
            f_q, g_q = _misfit(v, e, q + step, Y0, kerr)
            scale = step / ((f_v - f) * (g_q - g) - (f_q - f) * (g_v - g))
            dv, dq = scale * (f * (g_q - g) - g * (f_q - f)), scale * (g * (f_v - f) - f * (g_v - g))
            damping = max(1.0, abs(dv) / 0.01, abs(dq) / 0.1)
            v, q = v - dv / damping, q - dq / damping
            if abs(dv) + abs(dq) * v**3 < 1e-11:
                states[j, 0], states[j, 1], states[j, 3] = v, e, q
                states[j, 2] = pn_frequencies(v, e, q, Y0)[1] / kerr[1]
                break
    return states


@kernel
def _extrapolate(first: Array, fit: Array, Y: float, h: float, steps: int, dense: bool) -> Array:
    """Rows (t, mapped state) of baseline plus fit, until the state stops making sense.

    The baseline's two-step Adams–Bashforth scheme and its step h are part of the model. Unless
    `dense`, rows are kept only as often as a spline through them needs.
    """
    table = _collect(first[3], Y)
    rows = np.empty((8192, 5))
    v, e, step = first[0], first[1], h / first[2] ** 2
    old_v, old_e = _pn_rates(table, v, e)
    count, due, kept_v = 0, 0, v
    for j in range(steps + 1):
        t = j * h
        # Before t = 0 the fit levels off over one window.
        back = max(t, -abs(h) * _WINDOW_STEPS)
        x = t if h > 0 else back * (1 + back / (2 * abs(h) * _WINDOW_STEPS))
        row = rows[count]
        row[0], row[1], row[2], row[3], row[4] = t, v, e, first[2], first[3]
        for k in range(4):
            row[k + 1] += x * (fit[0, k] + x * fit[1, k])
        if not (0.01 < row[1] < 0.95 and abs(row[2]) < 0.9999 and row[3] > 0.05) or count == len(rows) - 1:
            break
        if dense or j >= due or j == steps or abs(row[1] - kept_v) > 5e-4 * kept_v:
            count, due, kept_v = count + 1, j + 1 + j // 16, row[1]
        new_v, new_e = _pn_rates(table, v, e)
        v, e = v + step * (3 * new_v - old_v) / 2, e + step * (3 * new_e - old_e) / 2
        old_v, old_e = new_v, new_e
    return rows[:count].copy()


@kernel
def _phase_rates(states: Array, Y: float) -> Array:
    """dΦ/dt, dγ/dt and dα/dt per M, for each mapped state."""
    rates = np.empty((len(states), 3))
    for j in range(len(states)):
        radial, polar, nodal = pn_frequencies(states[j, 0], states[j, 1], states[j, 3], Y)
        mass = states[j, 2]
        rates[j, 0], rates[j, 1], rates[j, 2] = radial / mass, (polar - radial) / mass, nodal / mass
    return rates


def _too_deep(source: Source) -> InputError:
    return InputError(
        f"p0 = {source.p0:g} is too deep in the strong field for the aak at a = {source.a:g}: no shrinking "
        "post-Newtonian orbit has its frequencies; use aak-whole or nk"
    )


def _fit_window(source: Source) -> tuple[float, Array, Array, float]:
    """The baseline's step, the first mapped state, the fits' coefficients, and how long Kerr was followed."""
    unit, Y = source.radiation_time, np.cos(source.iota0)
    kerr = kerr_inspiral(source, 0, unit)
    window = followed = min(unit, kerr.plunge)
    # Leave out the rise of e before a plunge, but keep a tenth of the window so that this is continuous.
    e_rate = kerr.elements.derivative()  # type: ignore[attr-defined]
    if e_rate(window)[1] > 0:
        earliest = window / 10
        window = earliest if e_rate(earliest)[1] >= 0 else brentq(lambda t: e_rate(t)[1], earliest, window)
    t = np.linspace(0, window / unit, _WINDOW_STEPS + 1)
    mapped = map_orbits(source.a, Y, kerr.elements(t * unit))
    baseline = _extrapolate(mapped[0], np.zeros((2, 4)), Y, t[1], _WINDOW_STEPS, True)
    if len(baseline) < len(t) or not np.all(np.abs(mapped[:, 3]) < 10):
        raise _too_deep(source)
    x = t / t[-1]
    fit = np.linalg.lstsq(np.c_[x, x * x], mapped - baseline[:, 1:])[0]
    return t[1], mapped[0], fit / [[t[-1]], [t[-1] ** 2]], followed


def mapped_inspiral(source: Source, start: float, stop: float) -> Inspiral:
    """The extrapolated orbit, over a span in seconds that holds t = 0. Its p is v⁻²."""
    unit, Y = source.radiation_time, np.cos(source.iota0)
    h, first, fit, followed = _fit_window(source)
    # Spare steps keep the ends of the splines away from the times asked for.
    rows = _extrapolate(first, fit, Y, h, min(int(stop / unit / h) + 20, _MAX_STEPS), False)
    if rows[-1, 0] >= _MAX_STEPS * h:
        raise InputError(
            f"the aak reaches {_MAX_STEPS * h * unit:.3g} s for M = {source.M:g} and mu = {source.mu:g}, "
            f"not {stop:.3g} s; use aak-whole or nk"
        )
    state = CubicSpline(rows[:, 0] * unit, rows[:, 1:])
    plunge = _plunge(source, state, followed, stop)
    phases = _phases(source, state)
    if start < 0:
        # The two directions have their own splines, since the baseline has a kink at t = 0.
        rows = _extrapolate(first, fit, Y, -h, min(int(-start / unit / h) + 20, _MAX_STEPS), False)[::-1]
        past = CubicSpline(rows[:, 0] * unit, rows[:, 1:])
        state, phases = _join(past, state), _join(_phases(source, past), phases)

    def elements(t: Array) -> Array:
        v, e = state(t).T[:2]
        return np.c_[v**-2, e, np.full_like(v, Y)]

    stop = min(stop, plunge)
    inner = state.x[(state.x > start) & (state.x < stop)][2:-2:4]
    knots = np.r_[start, inner, stop] if len(inner) > 3 else np.linspace(start, stop, 6)
    return Inspiral(elements, phases, knots, plunge)


def _phases(source: Source, state: PPoly) -> PPoly:
    states, Y = state(state.x), np.cos(source.iota0)
    rates = _phase_rates(states, Y)
    for column, extra in zip(
        rates.T, corrections(source, states[:, 0] ** -2, states[:, 1], Y)[3:], strict=True
    ):
        column += extra
    phases = CubicSpline(state.x, rates / (source.radiation_time * source.mass_ratio)).antiderivative()
    phases.c[-1] -= phases(0.0)
    return phases


def _join(past: PPoly, future: PPoly) -> PPoly:
    return PPoly(np.concatenate([past.c, future.c], axis=1), np.r_[past.x[:-1], future.x])


def _plunge(source: Source, state: PPoly, followed: float, stop: float) -> float:
    """When the orbit first looks unstable, stops shrinking or loses its eccentricity.

    The estimate of p runs low at high eccentricity, so it is not heeded for the first `followed`
    seconds, in which the Kerr inspiral is known to be stable.
    """
    Y = np.cos(source.iota0)

    def health(t: Array) -> Array:
        states = state(t)
        rates, e = _phase_rates(states, Y), states[:, 1]
        azimuthal = np.abs(sense(Y) * (rates[:, 0] + rates[:, 1]) + rates[:, 2])
        p = (1 - e * e) * azimuthal ** (-2 / 3)
        stable = [kerr_stability(source.a, *orbit, Y) for orbit in zip(p, e, strict=True)]
        growth = state(t, 1)[:, 0] / state(0.0, 1)[0]
        return np.min(
            [np.maximum(stable, 1 - t / followed), growth, rates[:, 0], e if source.e0 > 1e-9 else growth],
            axis=0,
        )

    t = state.x
    failed = np.flatnonzero(~(health(t) > 0))
    if not len(failed):
        end = t[-1]
    elif failed[0] == 0:
        raise _too_deep(source)
    else:
        end = brentq(lambda x: health(np.array([x]))[0], t[failed[0] - 1], t[failed[0]], xtol=1e-9)
    return end if end < stop else np.inf
