"""What to ask a cluster for, from the benchmarks in logs/, with room to spare and more on each retry."""

from collections.abc import Callable
from typing import Any

_REFERENCE_SAMPLES = 1_051_200  # half a year of one channel, which the figures below were measured on
# By rule, the memory in MB and the minutes. Each is at least twice what that takes, compilation included.
_NEEDS = {
    "inject": (700, 1),
    "search": (800, 2),
    "evidence": (800, 5),
    "compare": (800, 2),
    "whole_prior": (1000, 10),
    "ensemble_shortcut": (2500, 10),
    "ensemble_blind": (1500, 30),
    "years_inject": (1500, 5),
    "years_search": (4000, 60),
    "years_chain": (4000, 60),
    "years_trials": (4000, 30),
    "pp_trials": (1200, 10),
    "forecast_map": (2500, 10),
    "full_evidence": (1500, 15),
}
_OTHER = (1000, 5)
_FIXED_MB = 400  # the interpreter and its libraries, whatever the size of the data


def needs(rule: str, samples: Callable[[Any], int]) -> dict[str, Callable[..., int]]:
    """A rule's resources, for data of samples(wildcards) numbers."""
    memory, minutes = _NEEDS.get(rule, _OTHER)

    def size(wildcards: Any) -> float:
        return max(1, samples(wildcards) / _REFERENCE_SAMPLES)

    return {
        "mem_mb": lambda wildcards, attempt: int(
            (_FIXED_MB + (memory - _FIXED_MB) * size(wildcards)) * attempt
        ),
        "runtime": lambda wildcards, attempt: int(minutes * size(wildcards) ** 0.7 * attempt + 0.5),
    }
