"""Priors on the sampled parameters, as maps from the unit cube."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from emrilab.constants import Array
from emrilab.source import parameter, parameter_names
from emrilab.validation import InputError, choice, number

Specification = str | Sequence[float]

NORMAL_REACH = 5.0  # a normal prior with no bounds of its own is cut off at so many standard deviations
_POLAR = ("theta_S", "theta_K", "iota0")
_AZIMUTHAL = ("phi_S", "phi_K", "gamma0", "Phi0", "alpha0")
_FORMS = "[low, high], uniform(low, high), log-uniform(low, high), normal(mean, sd[, low, high]) or isotropic"


@dataclass(frozen=True)
class Prior:
    """A distribution between low and high under which `flatten(x)` is uniform."""

    kind: str
    low: float
    high: float
    mean: float = 0.0
    sd: float = 1.0

    def flatten(self, x: Array) -> Array:
        match self.kind:
            case "log-uniform":
                return np.log(x)
            case "isotropic":
                return -np.cos(x)
            case "normal":
                return ndtr((x - self.mean) / self.sd)
        return x

    def restore(self, y: Array) -> Array:
        match self.kind:
            case "log-uniform":
                return np.exp(y)
            case "isotropic":
                return np.arccos(np.clip(-y, -1, 1))
            case "normal":
                return self.mean + self.sd * ndtri(y)
        return y

    def density(self, x: Array) -> Array:
        """The derivative of `flatten`."""
        match self.kind:
            case "log-uniform":
                return 1 / x
            case "isotropic":
                return np.maximum(np.sin(x), 1e-3)  # it scales steps, which must stay finite at the poles
            case "normal":
                return np.exp(-(((x - self.mean) / self.sd) ** 2) / 2) / (self.sd * np.sqrt(2 * np.pi))
        return np.ones_like(x)

    @property
    def specification(self) -> str | list[float]:
        """What `Priors` takes to make this one."""
        if self.kind == "uniform":
            return [self.low, self.high]
        shape = f"{self.mean!r}, {self.sd!r}, " if self.kind == "normal" else ""
        return f"{self.kind}({shape}{self.low!r}, {self.high!r})"


class Priors:
    """Independent priors, by name. Samplers work in the unit cube, where the prior density is 1."""

    def __init__(self, specifications: Mapping[str, Specification]) -> None:
        if not specifications:
            raise InputError("priors is empty: name at least one parameter to sample")
        self.each = {}
        for name, specification in specifications.items():
            try:
                self.each[name] = _parse(choice("parameter", name, parameter_names()), specification)
            except InputError as error:
                raise InputError(f"prior of {name}: {error}") from None
        self.names = tuple(self.each)
        self.bounds = {name: (prior.low, prior.high) for name, prior in self.each.items()}
        self.low, self.high = np.array(list(self.bounds.values())).T.copy()
        self._curved = [(i, prior) for i, prior in enumerate(self.each.values()) if prior.kind != "uniform"]
        self._start = self._apply(Prior.flatten, self.low)
        self._span = self._apply(Prior.flatten, self.high) - self._start

    def __len__(self) -> int:
        return len(self.names)

    @property
    def specifications(self) -> dict[str, Specification]:
        """What makes these priors again."""
        return {name: prior.specification for name, prior in self.each.items()}

    def from_unit(self, u: Array) -> Array:
        # Rounding must not take a face of the cube outside the prior.
        return np.minimum(
            np.maximum(self._apply(Prior.restore, self._start + u * self._span), self.low), self.high
        )

    def to_unit(self, x: Array) -> Array:
        return np.clip((self._apply(Prior.flatten, x) - self._start) / self._span, 0, 1)

    def stretch(self, x: Array) -> Array:
        """dx/du: how far each parameter moves for a unit step in the cube."""
        densities = [prior.density(x[..., i]) for i, prior in enumerate(self.each.values())]
        return self._span / np.stack(densities, axis=-1)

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

    def _apply(self, method: Callable[[Prior, Array], Array], values: Array) -> Array:
        values = np.array(values, dtype=float)
        for i, prior in self._curved:
            values[..., i] = method(prior, values[..., i])
        return values


def _parse(name: str, specification: Specification) -> Prior:
    kind, numbers = _words(specification) if isinstance(specification, str) else ("uniform", specification)
    shape: tuple[float, ...] = ()
    if kind == "isotropic":
        choice("angle for an isotropic prior", name, _POLAR + _AZIMUTHAL)
        kind, numbers = (
            (kind, numbers or (0, np.pi)) if name in _POLAR else ("uniform", numbers or (0, 2 * np.pi))
        )
    elif kind == "normal" and len(numbers) in (2, 4):
        shape = mean, sd = numbers[0], number("sd", numbers[1], 0, np.inf, "()")
        numbers = numbers[2:] or (mean - NORMAL_REACH * sd, mean + NORMAL_REACH * sd)
        number("mean", mean, min(numbers) - NORMAL_REACH * sd, max(numbers) + NORMAL_REACH * sd)
    if kind not in ("uniform", "log-uniform", "isotropic", "normal") or np.shape(numbers) != (2,):
        raise InputError(f"give {_FORMS}, not {specification!r}")
    low, high = (parameter(name, value) for value in numbers)
    if low >= high:
        raise InputError(f"the bounds are reversed or equal: {low:g} is not below {high:g}")
    if kind == "log-uniform" and low <= 0:
        raise InputError(f"a log-uniform prior needs bounds above zero, not {low:g}")
    return Prior(kind, low, high, *shape)


def _words(text: str) -> tuple[str, Sequence[float]]:
    """("log-uniform", [1, 2]) from "LogUniform(1, 2)"; no kind at all if the text is not of that form."""
    found = re.fullmatch(r"\s*([a-z][a-z_ -]*?)\s*(?:\((.*)\))?\s*", text.lower())
    try:
        numbers = [float(part) for part in found[2].split(",")] if found and found[2] else []
    except ValueError:
        return "", ()
    return (re.sub(r"log[_ ]?u", "log-u", found[1]) if found else ""), numbers
