"""Climb to the nearest maximum of the likelihood, which may lie on the prior's edge."""

import numpy as np
from scipy.optimize import lsq_linear

from emrilab.constants import Array
from emrilab.inference.surface import Surface, square_root_of_inverse

_PROBE = 0.1  # standard deviations; far above the fast likelihood's rounding noise
_STRIDES = np.array([1.0, 0.4, 2.0, 0.1])[:, None]


def climb(surface: Surface, u: Array, enough: float = 0.003) -> tuple[Array, float, Array]:
    """Fisher scoring from u. Gives the peak, its ln L, and the precision of the posterior about it."""
    value = surface(u[None])[0]
    for _ in range(40):
        precision = surface.precision(u)
        root = square_root_of_inverse(precision)
        whiten = np.linalg.inv(root)
        slope = _slope(surface, u, root)
        step = root @ slope
        if not ((u + step >= 0) & (u + step <= 1)).all():
            step = lsq_linear(whiten, slope, (-u, 1 - u), "bvls").x
        trials = np.clip(u + _STRIDES * step, 0, 1)
        values = surface(trials)
        gain = values.max() - value
        if gain > 0:
            u, value = trials[values.argmax()], values.max()
        if gain < enough:
            break
    # Against an edge the posterior falls off as fast as the likelihood climbs towards it.
    pressure = np.where((u < 1e-12) | (u > 1 - 1e-12), whiten.T @ slope, 0)
    return u, float(value), precision + np.diag(pressure**2)


def _slope(surface: Surface, u: Array, root: Array) -> Array:
    """The gradient along the columns of `root`, from inside the prior."""
    # Near an edge the stencil moves inwards, along the direction in which that costs least.
    reach = _PROBE * np.abs(root).max(axis=1) * 1.001
    centre = u
    if (u < reach).any() or (u > 1 - reach).any():
        whiten = np.linalg.inv(root)
        centre = u + lsq_linear(whiten, np.zeros(len(u)), (reach - u, 1 - reach - u), "bvls").x
    ahead, behind = surface(np.clip(centre + _PROBE * np.array([root.T, -root.T]), 0, 1))
    return (ahead - behind) / (2 * _PROBE) + np.linalg.solve(root, centre - u)
