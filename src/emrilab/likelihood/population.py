"""The prior of Ali et al. on all 14 parameters, and the sources that the MLDC itself drew."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from emrilab.constants import Array
from emrilab.orbits.keplerian import keplerian_inspiral, schwarzschild_clearance
from emrilab.source import Source, kepler_frequency, parameter
from emrilab.validation import InputError, choice, number

MASS_CLASSES = {"high": 1e7, "medium": 5e6, "low": 1e6}  # M☉, each ± 5%
YEAR = 2**21 * 15.0  # the MLDC's, in seconds
TWO_WEEKS = 1_209_600.0
_PHASES = ("Phi0", "gamma0", "alpha0")
_RANGES = {"nu0": (1e-5, 1.0), "e_plunge": (0.01, 0.5), "plunge": (0.0, 10 * YEAR)}

Bounds = tuple[float, float]


@dataclass(frozen=True)
class MassClass:
    """Uniform in M, mu (M☉), a and ln distance (Gpc); every direction and phase is random."""

    M: Bounds
    mu: Bounds = (9.5, 10.5)
    a: Bounds = (0.5, 0.7)
    distance: Bounds = (1e-3, 20.0)

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self)):
            pair = getattr(self, name)
            if np.shape(pair) != (2,):
                raise InputError(f"prior of {name}: give (low, high), not {pair!r}")
            low, high = (
                number(name, x, *_RANGES[name]) if name in _RANGES else parameter(name, x) for x in pair
            )
            if low >= high:
                raise InputError(f"prior of {name}: {low:g} is not below {high:g}")
            object.__setattr__(self, name, (low, high))

    @classmethod
    def of(cls, mass_class: str, **bounds: Bounds) -> Self:
        """The prior for an MLDC mass class, with any bounds changed."""
        centre = MASS_CLASSES[choice("mass class", mass_class, MASS_CLASSES)]
        for name in bounds:
            choice("prior", name, [field.name for field in fields(cls)])
        return cls(**{"M": (0.95 * centre, 1.05 * centre)} | bounds)


@dataclass(frozen=True)
class Plunging(MassClass):
    """The MLDC's own prior: uniform also in the time of the plunge, in seconds, and the eccentricity there."""

    e_plunge: Bounds = (0.05, 0.25)
    plunge: Bounds = (0.0, 3 * YEAR)


@dataclass(frozen=True)
class Population(MassClass):
    """The paper's prior: uniform also in e0 and nu0 (Hz). An orbit that plunges within the data has no weight."""

    e0: Bounds = (0.1, 0.4)
    nu0: Bounds = (5e-5, 1e-2)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.nu0[0] >= self.fastest:
            raise InputError(f"prior of nu0: no orbit exists above {self.fastest:.4g} Hz at these masses")

    @property
    def fastest(self) -> float:
        """The highest radial frequency of any orbit, in Hz."""
        e = self.e0[0]
        return kepler_frequency(self.M[0], 6 + 2 * e, e)

    def draw(self, rng: np.random.Generator, duration: float) -> Source:
        """A source from this prior, for data of `duration` seconds."""
        for _ in range(10_000):
            values = {name: rng.uniform(*getattr(self, name)) for name in ("M", "mu", "a", "e0")}
            values |= _orientation(rng) | {"distance": np.exp(rng.uniform(*np.log(self.distance)))}
            source = Source.from_frequency(rng.uniform(self.nu0[0], min(self.nu0[1], self.fastest)), **values)
            exists = schwarzschild_clearance(source.p0, source.e0) > 0
            if exists and keplerian_inspiral(source, 0, duration, mldc=True).plunge == np.inf:
                return source
        raise InputError(f"prior of nu0: hardly any orbit outlasts {duration:g} s")


def _orientation(rng: np.random.Generator) -> dict[str, float]:
    polar = {name: np.arccos(rng.uniform(-1, 1)) for name in ("iota0", "theta_S", "theta_K")}
    return polar | {name: rng.uniform(0, 2 * np.pi) for name in (*_PHASES, "phi_S", "phi_K")}


def advance(source: Source, seconds: float) -> Source:
    """The same analytic-kludge source, with its parameters given that many seconds later (or earlier)."""
    orbit = keplerian_inspiral(source, min(seconds, 0), max(seconds, 60), mldc=True)
    if orbit.plunge <= seconds:
        raise InputError(f"the source plunges at {orbit.plunge:.6g} s, before t = {seconds:.6g} s")
    p, e, _ = orbit.elements(np.array(seconds))
    phases: Array = (orbit.phases(seconds) + [getattr(source, name) for name in _PHASES]) % (2 * np.pi)
    return source.replace(p0=p, e0=e, **dict(zip(_PHASES, phases, strict=True)))


def challenge_source(mass_class: str, rng: np.random.Generator, e_plunge: Bounds = (0.15, 0.25)) -> Source:
    """A source at 1 Gpc, drawn as the MLDC did: it plunges in the second year. Round 4 let e fall to 0.05."""
    prior, e = Population.of(mass_class), rng.uniform(*e_plunge)
    values = {name: rng.uniform(*getattr(prior, name)) for name in ("M", "mu", "a")} | _orientation(rng)
    return advance(Source(p0=6 + 2 * e + 1e-9, e0=e, distance=1.0, **values), -rng.uniform(1, 2) * YEAR)
