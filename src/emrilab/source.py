"""The parameters of an extreme-mass-ratio inspiral."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from emrilab.constants import GIGAPARSEC_SECONDS, SOLAR_MASS_SECONDS
from emrilab.validation import InputError, choice, number

_RANGES: dict[str, tuple[float, float, str]] = {
    "M": (1e3, 1e10, "[]"),
    "mu": (1e-3, 1e9, "[]"),
    "a": (0, 1, "[)"),
    "p0": (1, 1000, "(]"),
    "e0": (0, 1, "[)"),
    "iota0": (0, math.pi, "[]"),
    "theta_S": (0, math.pi, "[]"),
    "theta_K": (0, math.pi, "[]"),
    "distance": (0, math.inf, "()"),
    "eps2": (-1, 1, "[]"),
}
MAX_MASS_RATIO = 0.01
DEVIATIONS: dict[str, Callable[..., Any]] = {}  # by the parameter that scales each; see orbits/deviations.py


@dataclass(frozen=True)
class Source:
    """An EMRI at t = 0. Masses are redshifted, in M☉; angles are in radians, in ecliptic axes.

    M, mu: masses of the central hole and of the small body
    a: dimensionless spin, never negative; retrograde orbits have iota0 > π/2
    p0, e0: semi-latus rectum in units of M, and eccentricity
    iota0: inclination, with cos ι = L_z/√(L_z² + Q)
    gamma0: angle from the descending node to the pericentre
    Phi0: mean anomaly
    alpha0: azimuth of the orbit's normal about the spin
    theta_S, phi_S: colatitude and longitude of the source
    theta_K, phi_K: colatitude and longitude of the spin
    distance: luminosity distance in Gpc
    eps2: size of the bump in the metric; zero is Kerr
    deviations: the sizes of any other deviations, as {name: size}; each is then an attribute too
    """

    M: float
    mu: float
    a: float
    p0: float
    e0: float
    iota0: float
    gamma0: float
    Phi0: float
    alpha0: float
    theta_S: float
    phi_S: float
    theta_K: float
    phi_K: float
    distance: float
    eps2: float = 0.0
    deviations: Any = ()

    def __post_init__(self) -> None:
        for name in PARAMETERS:
            object.__setattr__(self, name, parameter(name, getattr(self, name)))
        # Any name will do here, so that a stored result opens without the plug-in that made it.
        sizes = {name: number(name, size) for name, size in dict(self.deviations).items()}
        for name in sizes.keys() & set(PARAMETERS):
            raise InputError(f"deviations: give {name} as an argument of its own")
        object.__setattr__(self, "deviations", tuple(sorted(item for item in sizes.items() if item[1])))
        if self.mass_ratio > MAX_MASS_RATIO:
            raise InputError(
                f"mu = {self.mu:g} is more than {MAX_MASS_RATIO:g} of M = {self.M:g}: not an extreme mass ratio"
            )

    def __getattr__(self, name: str) -> float:
        sizes = dict.fromkeys(DEVIATIONS, 0.0) | dict(vars(self).get("deviations", ()))
        if name not in sizes:
            raise AttributeError(f"a Source has no parameter {name!r}")
        return sizes[name]

    @classmethod
    def of(cls, values: Mapping[str, float]) -> Self:
        """The source that has these `values`."""
        own = {name: value for name, value in values.items() if name in PARAMETERS}
        return cls(**own, deviations={name: value for name, value in values.items() if name not in own})

    @classmethod
    def from_frequency(cls, nu0: float, **others: float) -> Self:
        """A source whose radial frequency is nu0, in Hz, in place of p0: the MLDC's way to give an orbit."""
        M, e0 = (parameter(name, others.get(name)) for name in ("M", "e0"))
        x = 2 * math.pi * M * SOLAR_MASS_SECONDS * number("nu0", nu0, 0, math.inf, "()")
        return cls(p0=(1 - e0 * e0) / x ** (2 / 3), **others)

    def replace(self, **changes: float) -> Self:
        """A copy with some parameters changed."""
        return self.of(self.values | {name: parameter(name, value) for name, value in changes.items()})

    def without_deviations(self) -> Self:
        """The same source in vacuum general relativity."""
        return self.of({name: getattr(self, name) for name in PARAMETERS if name != "eps2"})

    @property
    def is_kerr(self) -> bool:
        """Whether it has no deviation."""
        return not (self.eps2 or self.deviations)

    @property
    def values(self) -> dict[str, float]:
        """The parameters by name, with those deviations that are not zero."""
        return {name: getattr(self, name) for name in PARAMETERS} | dict(self.deviations)

    @property
    def mass_ratio(self) -> float:
        return self.mu / self.M

    @property
    def nu0(self) -> float:
        """The radial frequency in Hz by Kepler's law, as the analytic kludge has it."""
        return kepler_frequency(self.M, self.p0, self.e0)

    @property
    def radiation_time(self) -> float:
        """M²/μ in seconds, the unit of time of the inspiral."""
        return self.M * SOLAR_MASS_SECONDS / self.mass_ratio

    @property
    def strain_scale(self) -> float:
        """μ/D, without a unit."""
        return self.mu * SOLAR_MASS_SECONDS / (self.distance * GIGAPARSEC_SECONDS)


PARAMETERS = tuple(field.name for field in fields(Source))[:-1]


def parameter_names() -> tuple[str, ...]:
    """The parameters of every source, then the deviations that are plugged in."""
    return tuple(dict.fromkeys([*PARAMETERS, *DEVIATIONS]))


def kepler_frequency(M: Any, p: Any, e: Any) -> Any:
    """The radial frequency in Hz of a Kepler ellipse about M solar masses, for numbers or arrays."""
    return ((1 - e * e) / p) ** 1.5 / (2 * math.pi * M * SOLAR_MASS_SECONDS)


def parameter(name: str, value: float | None) -> float:
    """`value` as a float, if `name` is a source parameter and may take that value."""
    return number(choice("parameter", name, parameter_names()), value, *_RANGES.get(name, ()))
