"""The paper's set-up, and the reference data."""

from pathlib import Path

import numpy as np

import emrilab as el

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
SOURCE = el.Source(
    M=1e6, mu=10, a=0.6, p0=10, e0=0.25, iota0=0.78, gamma0=0, Phi0=0, alpha0=0,
    theta_S=0.78, phi_S=0.6, theta_K=0.39, phi_K=0, distance=1.0,
)  # fmt: skip
KERR = {"M": (0.99e6, 1.01e6), "mu": (9.8, 10.2), "a": (0.58, 0.62)}
BUMPY = KERR | {"eps2": (-0.05, 0.05)}
HALF_YEAR, FORTNIGHT = 15_768_000, 1_209_600
TAIJI = el.detector("taiji")
SUITE_MASS = 4.925492321898863e-6 / el.constants.SOLAR_MASS_SECONDS  # the suite's solar mass, in ours


def suite(name):
    """A reference source of the Kludge Suite, and its arrays."""
    arrays = np.load(DATA / f"suite_{name}.npz")
    same = {key: float(arrays[key]) for key in SOURCE.values if key in arrays}
    masses = {key: same[key] * SUITE_MASS for key in ("M", "mu")}
    return el.Source(**same | masses, distance=float(arrays["D"])), arrays


def strain(model, source, t, **options):
    plus, cross = el.polarizations(model, source, t, **options)
    return plus + 1j * cross


def error(found, wanted, axis=None):
    return np.linalg.norm(found - wanted, axis=axis) / np.linalg.norm(wanted, axis=axis)


def truth(data, like):
    return np.array([getattr(data.source, name) for name in like.names])
