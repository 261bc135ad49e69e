"""The sources of Ali et al., and what the MLDC's own programs made of them."""

from pathlib import Path

import numpy as np

import emrilab as el

DATA = Path(__file__).parent / "data"
MLDC = el.detector("mldc")
FORTNIGHT = 1_209_600
MASS_CLASSES = {"1B.3.2": "medium", "1C.3.1": "high", "EMRI-1-2": "high"}
_NAMES = "nu0 mu M e0 gamma0 Phi0 theta_S phi_S iota0 alpha0 a theta_K phi_K distance"
_MASS = 4.92549095e-6 / el.constants.SOLAR_MASS_SECONDS  # the MLDC's solar mass, in ours


def reference(name):
    """The source, its number of harmonics, and the reference arrays."""
    arrays = np.load(DATA / f"mldc_{name}.npz")
    values = dict(zip(_NAMES.split(), arrays["params"], strict=True))
    values |= {"M": values["M"] * _MASS, "mu": values["mu"] * _MASS, "distance": values["distance"] / 1e9}
    return el.Source.from_frequency(**values), int(arrays["fix_harmonics"]) or None, arrays


def long_data(name, units="frequency", detector=MLDC, noise_seed=None):
    """Two weeks of A and E from Synthetic LISA, or in strain from the LISA Simulator."""
    series = (
        reference(name)[2]["ae_strain_long" if units == "strain" else "ae_freq_long"].astype(float) / 1e22
    )
    if noise_seed is not None:
        series += detector.noise("AE", series.shape[1], 120, noise_seed)
    return el.Data(dict(zip("AE", series, strict=True)), 120, detector, units=units)
