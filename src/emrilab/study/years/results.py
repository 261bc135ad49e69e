"""The tables of long searches and posteriors, with the truth beside what was found."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import emrilab as el
from emrilab.data import files
from emrilab.data.inner_product import overlap
from emrilab.inference.candidate import template
from emrilab.inference.runs import PARAMETERS
from emrilab.likelihood.long_fourier import long_product
from emrilab.likelihood.population import YEAR
from emrilab.orbits.keplerian import keplerian_inspiral
from emrilab.study import tables
from emrilab.study.jobs import Paths, Settings
from emrilab.study.mldc import scoring
from emrilab.study.mldc.results import interval, load_posteriors
from emrilab.study.years import stages

_COMPARED = ("M", "mu", "a", "e0", "iota0", "theta_S", "phi_S", "distance")
_RELATED = 0.3  # the overlap with a true source below which a candidate is a false one


def _described(source: "el.Source", prefix: str) -> dict[str, float]:
    plunge = keplerian_inspiral(source, 0, 10 * YEAR, mldc=True).plunge
    return {prefix + name: getattr(source, name) for name in _COMPARED} | {
        f"{prefix}plunge_years": plunge / YEAR
    }


def searches(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    rows = []
    for row, path in zip(settings["rows"], inputs, strict=True):
        (found, cost), signal = stages.load_candidates(path), scoring.inject(row, row["duration"])
        h = stages.series(signal)
        product = long_product(stages.with_noise(h, signal.duration, row["noise_seed"], signal.detector))
        label = {"source": row["id"], "mass_class": row["mass_class"], "galaxy": row["galaxy"]}
        rows.append(label | stages.score(found[0] if found else None, product, product.whiten(h)) | cost)
    tables.write(outputs[0], rows)


def challenges(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    """A row for each true source and the candidate that overlaps it, and one for each candidate left over."""
    rows: list[dict[str, Any]] = []
    for name, data, key, entry in zip(
        settings["names"], inputs.data, inputs.answers, inputs.entries, strict=True
    ):
        product, (found, cost) = long_product(files.load_data(data)), stages.load_candidates(entry)
        truths, duration = files.read(key, "challenge key")[0]["rows"], product.samples * product.dt
        signals = [product.whiten(stages.series(scoring.inject(row, duration))) for row in truths]
        waves = (template(product, one.source, one.model) for one in found)
        overlaps = np.array([[overlap(g, h) for h in signals] for g in waves]).reshape(
            len(found), len(signals)
        )
        pairs = zip(*linear_sum_assignment(overlaps, maximize=True), strict=True)
        matched = {int(j): int(i) for i, j in pairs if overlaps[i, j] > _RELATED}
        for j, (truth, h) in enumerate(zip(truths, signals, strict=True)):
            best = found[matched[j]] if j in matched else None
            row = {
                "challenge": name,
                "true_class": truth["mass_class"],
                "found_class": best and best.mass_class,
            }
            row |= stages.score(best, product, h, sum(signals) - h) | cost
            rows.append(
                row
                | _described(el.Source(**truth["source"]), "true_")
                | (_described(best.source, "") if best else {})
            )
        for one in (one for i, one in enumerate(found) if i not in matched.values()):
            row = {"challenge": name, "true_class": "none", "found_class": one.mass_class, "ln_l": one.ln_l}
            rows.append(row | {"recovered": False, "found": False} | cost | _described(one.source, ""))
    tables.write(outputs[0], pd.DataFrame(rows, columns=None if rows else ["challenge"]))


def posteriors(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    """Each parameter's interval; how each posterior went; and the weights of its rival peaks."""
    rows, runs, peaks = [], [], []
    for (name, _), posterior in load_posteriors(inputs).items():
        true = el.Source(**settings["sources"][name]["source"])
        rows += [{"source": name} | interval(parameter, true, posterior) for parameter in PARAMETERS]
        if posterior:
            errors = np.concatenate([run.facts["fast_less_exact"] for run in posterior.runs])
            runs.append({
                "source": name, "runs": len(posterior.runs), "converged": posterior.converged,
                "largest_r_hat": posterior.diagnostics.r_hat.max(),
                "fewest_effective": posterior.diagnostics.effective.min(),
                "exact_checks": len(errors), "fast_less_exact_mean": errors.mean(),
                "fast_less_exact_sd": errors.std(ddof=1), "fast_less_exact_range": np.ptp(errors),
                "cpu_seconds": round(sum(run.facts["cpu_seconds"] for run in posterior.runs)),
            })  # fmt: skip
            peaks += [{"source": name} | row for row in posterior.peaks.to_dict("records")]
    tables.write(outputs.posteriors, rows)
    for path, table in (outputs.runs, runs), (outputs.peaks, peaks):
        tables.write(path, pd.DataFrame(table, columns=None if table else ["source"]))
