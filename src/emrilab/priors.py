"""Uniform priors on the sampled parameters."""

from collections.abc import Mapping, Sequence

import numpy as np

from emrilab.constants import Array
from emrilab.source import parameter
from emrilab.validation import InputError


class Priors:
    """Independent uniform priors. Samplers work in the unit cube, where the prior density is 1."""

    def __init__(self, bounds: Mapping[str, Sequence[float]]) -> None:
        if not bounds:
            raise InputError("priors is empty: name at least one parameter to sample")
        self.bounds = {name: _interval(name, pair) for name, pair in bounds.items()}
        self.names = tuple(self.bounds)
        self.low, self.high = np.array(list(self.bounds.values())).T.copy()
        self.width = self.high - self.low

    def __len__(self) -> int:
        return len(self.names)

    def from_unit(self, u: Array) -> Array:
        # Rounding must not take a face of the cube outside the prior.
        return np.minimum(self.low + u * self.width, self.high)

    def to_unit(self, x: Array) -> Array:
        return (x - self.low) / self.width

    def check(self, x: Array) -> None:
        """Refuse points, of shape (..., parameters), that lie outside the prior."""
        if x.shape[-1:] != (len(self),):
            raise InputError(
                f"x must hold one value for each of {', '.join(self.names)}; its shape is {x.shape}"
            )
        for name, values in zip(self.names, x.reshape(-1, len(self)).T, strict=True):
            low, high = self.bounds[name]
            for value in values[~((values >= low) & (values <= high))]:
                raise InputError(f"{name} = {value:.10g} is outside its prior [{low:.10g}, {high:.10g}]")


def _interval(name: str, pair: Sequence[float]) -> tuple[float, float]:
    try:
        if np.shape(pair) != (2,):
            raise InputError(f"give (low, high), not {pair!r}")
        low, high = (parameter(name, value) for value in pair)
        if low >= high:
            raise InputError(f"the bounds are reversed or equal: {low:g} is not below {high:g}")
    except InputError as error:
        raise InputError(f"prior of {name}: {error}") from None
    return low, high
