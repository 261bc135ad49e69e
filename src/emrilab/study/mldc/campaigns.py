"""Many trials of the search and the sampler: false alarms, recoveries and the P–P test."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import emrilab as el
from emrilab.data.inner_product import InnerProduct
from emrilab.inference import blind
from emrilab.inference.blind_posterior import sample
from emrilab.inference.runs import PARAMETERS
from emrilab.inference.runs import Settings as Plan
from emrilab.likelihood.population import TWO_WEEKS, Population, challenge_source
from emrilab.study import tables
from emrilab.study.jobs import Paths, Settings
from emrilab.study.mldc import scoring
from emrilab.study.mldc.scoring import DT

FALSE_ALARMS = 0.01
DETECTOR = el.detector("mldc")


def _noise_trial(seed: int, _: Settings) -> dict[str, Any]:
    mass_class = blind.SEARCHABLE[seed % 2]
    noise = DETECTOR.noise("AE", int(TWO_WEEKS / DT), DT, seed)
    data = el.Data(dict(zip("AE", noise, strict=True)), DT, DETECTOR)
    return {"mass_class": mass_class, "ln_l": scoring.loudest(data, mass_class, seed).ln_l}


def _recovery_trial(seed: int, settings: Settings) -> dict[str, Any]:
    mass_class = blind.SEARCHABLE[seed % 2]
    source = challenge_source(mass_class, np.random.default_rng([seed, 10]))
    product = InnerProduct.of(el.simulate("ak", source, DETECTOR, TWO_WEEKS, DT, "AE"))
    source = source.replace(distance=source.distance * scoring.snr(product.data, product) / settings["snr"])
    signal, data = (el.simulate("ak", source, DETECTOR, TWO_WEEKS, DT, "AE", None, x) for x in (None, seed))
    return {"mass_class": mass_class} | scoring.score(
        scoring.loudest(data, mass_class, seed), data, signal, source
    )


def _pp_trial(seed: int, settings: Settings) -> dict[str, Any]:
    """The share of a blind posterior that lies below each true value, however faint the source."""
    rng, mass_class, priors = np.random.default_rng([seed, 10]), settings["mass_class"], settings["priors"]
    source = Population.of(mass_class, **priors).draw(rng, TWO_WEEKS)
    like = blind.likelihood(
        el.simulate("tak", source, DETECTOR, TWO_WEEKS, DT, "AE", None, seed), mass_class, priors
    )
    candidate = blind.loudest(like, rng)
    assert candidate is not None
    chain = sample(like, candidate, rng, Plan(**settings["sampler"])).chain
    return {"snr": candidate.snr} | {
        name: np.mean(chain[name] < getattr(source, name)) for name in PARAMETERS
    }


TRIALS: dict[str, Callable[[int, Settings], dict[str, Any]]] = {
    "calibration": _noise_trial,
    "fresh_noise": _noise_trial,
    "recovery": _recovery_trial,
    "pp": _pp_trial,
}


def batch(settings: Settings, _: Paths, outputs: Paths) -> None:
    kind, seeds = settings["kind"], range(*settings["seeds"])
    tables.write(outputs[0], [{"kind": kind, "seed": seed} | TRIALS[kind](seed, settings) for seed in seeds])


def _trials(paths: Paths) -> pd.DataFrame:
    return pd.concat([pd.read_csv(path) for path in paths], ignore_index=True)


def detection(_: Settings, inputs: Paths, outputs: Paths) -> None:
    """The threshold that the calibration gives, and what passes it and the one that the package uses."""
    trials = _trials(inputs)
    calibration, fresh, signals = (
        trials[trials.kind == kind] for kind in ("calibration", "fresh_noise", "recovery")
    )
    measured = np.quantile(calibration.ln_l, 1 - FALSE_ALARMS)
    right = (signals.frequency_error_bins < 1) & (signals.ln_l >= signals.true_ln_l - scoring.SHORTFALL)
    rows = [
        {"threshold_from": origin, "threshold": threshold}
        | {"calibration_sets": len(calibration), "calibration_passed": (calibration.ln_l >= threshold).sum()}
        | {"fresh_sets": len(fresh), "fresh_passed": (fresh.ln_l >= threshold).sum()}
        | {"sources": len(signals), "sources_found": (right & (signals.ln_l >= threshold)).sum()}
        for origin, threshold in (("this calibration", measured), ("the package", blind.THRESHOLD))
    ]
    tables.write(outputs.summary, rows)
    tables.write(outputs.trials, trials)


def pp(_: Settings, inputs: Paths, outputs: Paths) -> None:
    trials = _trials(inputs)
    tables.write(outputs.summary, tables.uniformity(trials, PARAMETERS))
    tables.write(outputs.trials, trials)
