"""The paper's own protocol, and its two polarization bases, to see what each does to a result."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import emrilab as el
from emrilab.constants import Array
from emrilab.data import files
from emrilab.data.injection import lines_for, whitened
from emrilab.data.inner_product import InnerProduct, overlap
from emrilab.inference.samplers import run_dynesty
from emrilab.study import published, tables
from emrilab.study.jobs import Paths, Settings
from emrilab.study.stages import CHECKPOINTS, likelihood, simulate
from emrilab.study.tables import Outcome

_MISSED = 10.0  # a run whose best ln L is this far below the peak has missed it


class _WholePrior(NamedTuple):
    like: "el.Likelihood"

    @property
    def dimensions(self) -> int:
        return len(self.like.names)

    def transform(self, cube: Array) -> Array:
        return self.like.priors.from_unit(cube)

    def ln_l(self, point: Array) -> Any:
        return self.like(point)


def whole_prior(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    """Dynamic dynesty over the whole prior, with no search before it."""
    like, rng = likelihood(settings, files.load_data(inputs.data)), np.random.default_rng(settings["seed"])
    estimate, sampler = run_dynesty(
        _WholePrior(like),
        rng,
        settings["live_points"],
        True,
        settings["max_calls"],
        CHECKPOINTS,
        sample="rwalk",
    )
    row = {key: settings[key] for key in ("injection", "hypothesis", "run")}
    row |= {"ln_z": estimate.ln_z, "ln_z_error": estimate.error, "ln_l_max": sampler.results.logl.max()}
    row |= {"calls": sampler.ncall, "capped": sampler.ncall >= settings["max_calls"]}
    row |= dict(zip(like.names, estimate.samples.mean(axis=0), strict=True))
    files.write(
        outputs[0], "whole-prior run", {"row": row, "settings": settings}, {"samples": estimate.samples}
    )
    print(row)


def gather(_: Settings, inputs: Paths, outputs: Paths) -> None:
    ours = {outcome.label["injection"]: outcome.comparison for outcome in tables.load(inputs.comparisons)}
    runs = pd.DataFrame(files.read(path, "whole-prior run")[0]["row"] for path in inputs.runs)
    checked = [
        ours[name].results[hypothesis]
        for name, hypothesis in zip(runs.injection, runs.hypothesis, strict=True)
    ]
    runs["ln_z_checked"] = [result.ln_z for result in checked]
    runs["missed"] = runs.ln_l_max < np.array([result.ln_l_max for result in checked]) - _MISSED
    tables.write(outputs.runs, runs)

    summary = []
    for name, own in runs.groupby("injection", sort=False):
        kerr, bumpy = (own[own.hypothesis == hypothesis].set_index("run") for hypothesis in ("kerr", "bumpy"))
        ln_b = bumpy.ln_z - kerr.ln_z
        summary.append(
            {
                "injection": name,
                "seeds": len(kerr),
                "missed_kerr": kerr.missed.sum(),
                "missed_bumpy": bumpy.missed.sum(),
            }
            | {
                "capped": own.capped.sum(),
                "ln_b_min": ln_b.min(),
                "ln_b_max": ln_b.max(),
                "ln_b_sd": ln_b.std(),
            }
            | {
                "quoted_error": np.hypot(kerr.ln_z_error, bumpy.ln_z_error).mean(),
                "ln_b_checked": ours[name].ln_b,
            }
        )
    tables.write(outputs.summary, pd.DataFrame(summary).round(2))

    printed = published.read(inputs.published)
    tables.write(
        outputs.bases, [row for outcome in tables.load(inputs.bases) for row in _bases(outcome, printed)]
    )


def _bases(outcome: Outcome, printed: list[dict[str, dict[str, str]]]) -> list[dict[str, Any]]:
    """An NK signal left in the spin basis: our fits, and how well the published ones match it in each basis."""
    theirs = next((rows for rows in printed if published.counterpart(rows["kerr"], [outcome])), {})
    signals = {
        name: InnerProduct.of(simulate(outcome.injection | {"basis": basis}, noise=False))
        for name, basis in (("suite_bases", "spin"), ("one_basis", "ecliptic"))
    }
    rows, c = [], outcome.comparison
    for hypothesis, result in c.results.items():
        row = outcome.label | {"hypothesis": hypothesis, "ln_b": round(c.ln_b, 2), "converged": c.converged}
        row |= {"snr_template_norm": round(result.snr["template_norm"], 2)}
        row |= {"overlap": round(outcome.injection["overlaps"][hypothesis], 3)}
        row |= {f"mean_{name}": mean for name, mean in result.samples.mean().items()}
        if theirs:
            fit = {name: float(theirs[hypothesis][name]) for name in result.best}
            lines = lines_for(
                "aak", el.Source(**result.settings["fixed"] | fit), outcome.injection["duration"]
            )
            row |= {f"{name}_published": theirs[hypothesis][name] for name in (*fit, "snr")}
            row |= {"ln_b_published": theirs["bumpy"]["ln_b"]}
            for name, product in signals.items():
                row[f"overlap_of_published_{name}"] = round(
                    overlap(product.data, whitened(lines, product)), 3
                )
        rows.append(row)
    return rows
