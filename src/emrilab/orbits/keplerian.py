"""The post-Newtonian inspiral of the analytic kludge, after Barack and Cutler (2004)."""

import numpy as np

from emrilab.kernels import kernel
from emrilab.orbits.inspiral import Inspiral, evolve
from emrilab.source import Source


@kernel
def _rates(a: float, p: float, e: float, Y: float) -> tuple[float, ...]:
    e2, sigma = e * e, 1 - e * e
    v2 = sigma / p  # x^(2/3), by Kepler's law
    x = v2 * np.sqrt(v2)  # 2πMν
    x_dot = (96 / 5 * x * v2**4) * (
        sigma**-3.5 * (96 + 292 * e2 + 37 * e2**2) / 96
        + sigma**-4.5 * v2 * (20368 - 61464 * e2 - 163170 * e2**2 - 13147 * e2**3) / 5376
        - sigma**-5 * a * Y * x * (1168 + 9688 * e2 + 6286 * e2**2 + 195 * e2**3) / 192
    )
    e_dot = (e * v2**4) * (
        -(sigma**-2.5) * (304 + 121 * e2) / 15
        - sigma**-3.5 * v2 * (70648 - 231960 * e2 - 56101 * e2**2) / 840
        + sigma**-4 * a * Y * x * (8184 + 10064 * e2 + 789 * e2**2) / 30
    )
    alpha_dot = 2 * a * x * x * sigma**-1.5
    gamma_dot = 3 * x / p * (1 + (26 - 15 * e2) / (4 * p)) - 3 * Y * alpha_dot
    return -p * (2 * e * e_dot / sigma + 2 / 3 * x_dot / x), e_dot, 0.0, x, gamma_dot, alpha_dot


def keplerian_inspiral(source: Source, start: float, stop: float) -> Inspiral:
    """A precessing Kepler ellipse that shrinks, over a span in seconds that holds t = 0."""
    return evolve(source, _rates, start, stop)
