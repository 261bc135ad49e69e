"""Fast, self-checking Bayesian inference on extreme-mass-ratio inspirals."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from emrilab import constants
from emrilab.orbits.deviations import Rates, deviation, power_law
from emrilab.provenance import VERSION as __version__
from emrilab.source import Source
from emrilab.validation import InputError

if TYPE_CHECKING:
    from emrilab.data.injection import simulate
    from emrilab.data.readers import read_data
    from emrilab.data.series import Data
    from emrilab.detectors.instrument import detector
    from emrilab.detectors.readers import with_orbits, with_spectrum
    from emrilab.inference.analysis import analyse
    from emrilab.inference.blind import blind_search
    from emrilab.inference.blind_posterior import blind_posterior
    from emrilab.inference.comparison import compare
    from emrilab.inference.ensembles import ensemble
    from emrilab.inference.fisher import fisher
    from emrilab.inference.full import analyse_full, locate
    from emrilab.inference.modes import search
    from emrilab.inference.result import Result
    from emrilab.likelihood.fast import Likelihood
    from emrilab.study.loading import load
    from emrilab.waveforms.models import polarizations

# Imported on first use, so that a job pays only for the libraries that it needs.
_HOMES = {
    "Data": "data.series",
    "Likelihood": "likelihood.fast",
    "Result": "inference.result",
    "analyse": "inference.analysis",
    "analyse_full": "inference.full",
    "blind_posterior": "inference.blind_posterior",
    "blind_search": "inference.blind",
    "compare": "inference.comparison",
    "detector": "detectors.instrument",
    "ensemble": "inference.ensembles",
    "fisher": "inference.fisher",
    "load": "study.loading",
    "locate": "inference.full",
    "polarizations": "waveforms.models",
    "read_data": "data.readers",
    "search": "inference.modes",
    "simulate": "data.injection",
    "with_orbits": "detectors.readers",
    "with_spectrum": "detectors.readers",
}
__all__ = [
    "Data",
    "InputError",
    "Likelihood",
    "Rates",
    "Result",
    "Source",
    "__version__",
    "analyse",
    "analyse_full",
    "blind_posterior",
    "blind_search",
    "compare",
    "constants",
    "detector",
    "deviation",
    "ensemble",
    "fisher",
    "load",
    "locate",
    "polarizations",
    "power_law",
    "read_data",
    "search",
    "simulate",
    "with_orbits",
    "with_spectrum",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'emrilab' has no attribute {name!r}")
    return getattr(import_module(f"emrilab.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
