"""What an analysis found, and how."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Self

import pandas as pd

from emrilab.constants import Array
from emrilab.data import files
from emrilab.inference.checks import Check, failures


@dataclass(frozen=True)
class Result:
    """ln Z is relative to noise alone, as ln L is ⟨d, h⟩ − ⟨h, h⟩/2.

    samples: the posterior, equally weighted, worth `effective_samples` independent draws
    modes: the peaks that matter, with `ln_l`, `found_by`, and their `share` of the posterior
    best, ln_l_max, snr: the highest peak, its exact ln L, and its SNRs by name
    ln_z_importance: the second evidence; correction: what the exact likelihood added to both
    checks: those of the last attempt; retried: the ones that failed in each earlier attempt
    settings: the model, priors, fixed parameters, band and sampler options
    """

    ln_z: float
    ln_z_error: float
    samples: pd.DataFrame
    effective_samples: float
    modes: pd.DataFrame
    best: dict[str, float]
    ln_l_max: float
    snr: dict[str, float]
    ln_z_importance: float
    ln_z_importance_error: float
    correction: float
    checks: dict[str, Check]
    retried: list[list[str]]
    settings: dict[str, Any]
    seed: int
    calls: int
    seconds: float

    @property
    def failed(self) -> list[str]:
        """The names of the checks that failed."""
        return failures(self.checks)

    @property
    def converged(self) -> bool:
        return not self.failed

    def __repr__(self) -> str:
        state = "converged" if self.converged else "failed " + ", ".join(self.failed)
        return (
            f"<Result: ln Z = {self.ln_z:.2f} ± {self.ln_z_error:.2f}, {len(self.samples)} samples, {state}>"
        )

    def pack(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Plain facts, and the two tables as record arrays."""
        facts: dict[str, Any] = vars(self) | {"checks": pack_checks(self.checks), "converged": self.converged}
        return facts, {name: facts.pop(name).to_records(index=False) for name in ("samples", "modes")}

    @classmethod
    def unpack(cls, facts: dict[str, Any], arrays: dict[str, Array]) -> Self:
        parts = facts | {name: pd.DataFrame(table) for name, table in arrays.items()}
        parts["checks"] = unpack_checks(facts["checks"])
        return cls(**{field.name: parts[field.name] for field in fields(cls)})

    def save(self, path: str | Path) -> None:
        files.write(path, "result", *self.pack())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls.unpack(*files.read(path, "result"))


def pack_checks(checks: dict[str, Check]) -> dict[str, Any]:
    return {name: asdict(check) | {"passed": check.passed} for name, check in checks.items()}


def unpack_checks(packed: dict[str, Any]) -> dict[str, Check]:
    return {name: Check(check["value"], check["limit"], check["meaning"]) for name, check in packed.items()}
