"""Physical constants in SI units, and the array type that the package passes around."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

SPEED_OF_LIGHT = 299_792_458.0
ASTRONOMICAL_UNIT = 149_597_870_700.0
GM_SUN = 1.3271244e20
PARSEC = 3.0856775814913673e16

SOLAR_MASS_SECONDS = GM_SUN / SPEED_OF_LIGHT**3
GIGAPARSEC_SECONDS = 1e9 * PARSEC / SPEED_OF_LIGHT
ORBITAL_RATE = (GM_SUN / ASTRONOMICAL_UNIT**3) ** 0.5  # of a constellation about the Sun, rad/s
YEAR = 365.25 * 86400.0  # seconds
