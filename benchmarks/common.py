"""The set-up of Shen, Cui and Han, on one core. Import this before numpy."""

import os

for _name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[_name] = "1"

import emrilab as el  # noqa: E402

SOURCE = el.Source(
    M=1e6, mu=10, a=0.6, p0=10, e0=0.25, iota0=0.78, gamma0=0, Phi0=0, alpha0=0,
    theta_S=0.78, phi_S=0.6, theta_K=0.39, phi_K=0, distance=1.0,
)  # fmt: skip
KERR = {"M": (0.99e6, 1.01e6), "mu": (9.8, 10.2), "a": (0.58, 0.62)}
BUMPY = KERR | {"eps2": (-0.05, 0.05)}
DURATION = 15_768_000
TAIJI = el.detector("taiji")
