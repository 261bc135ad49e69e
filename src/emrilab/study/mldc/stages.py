"""The jobs that make data, search them and sample posteriors. The data files hold no true parameters."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

import emrilab as el
from emrilab.data import files
from emrilab.inference import blind
from emrilab.inference.blind_posterior import sample, unknown_spectrum
from emrilab.inference.runs import Run
from emrilab.inference.runs import Settings as Plan
from emrilab.study.jobs import Paths, Settings
from emrilab.study.mldc import scoring


def inject(settings: Settings, _: Paths, outputs: Paths) -> None:
    """The data, and the stretch after them, from which an unknown spectrum is learned."""
    duration = settings["duration"]
    both = scoring.inject(settings, 2 * duration, settings["noise_seed"])
    files.save_data(outputs.data, both.stretch(0, duration))
    files.save_data(outputs.noise, both.stretch(duration, duration))


def search(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    best = scoring.loudest(files.load_data(inputs.data), settings["mass_class"], settings["seed"])
    files.write(outputs[0], "blind candidate", facts_of(best), {"points": best.points})
    print(best)


def facts_of(candidate: blind.Candidate) -> dict[str, Any]:
    return {name: value for name, value in asdict(candidate).items() if name != "points"}


def load_candidate(path: str) -> blind.Candidate:
    facts, arrays = files.read(path, "blind candidate")
    return candidate_of(facts, arrays["points"])


def candidate_of(facts: dict[str, Any], points: Any = None) -> blind.Candidate:
    own: dict[str, Any] = {"source": el.Source(**facts["source"]), "points": points}
    return blind.Candidate(**facts | own)


def chain(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    """One independent run: its own search, then its own chains. If nothing is detected, they are empty."""
    data, plan = files.load_data(inputs.data), Plan(**settings["sampler"])
    like, rng = blind.likelihood(data, settings["mass_class"]), np.random.default_rng(settings["seed"])
    candidate = blind.loudest(like, rng)
    checkpoint = Path(
        outputs[0] + ".checkpoint"
    )  # not an output, or Snakemake would delete it after a failure
    run = Run({}, asdict(plan))
    if candidate and candidate.ln_l >= blind.detection_threshold(data.duration):
        unknown = unknown_spectrum(
            like, None if plan.spectrum == "known" else files.load_data(inputs.noise), plan
        )
        run = sample(like, candidate, rng, plan, unknown, checkpoint)
    Run(run.chain, run.facts | {"id": settings["id"], "seed": settings["seed"]}).save(outputs[0])
    checkpoint.unlink(missing_ok=True)
    print(candidate, run.facts, sep="\n")


def mix(settings: Settings, _: Paths, outputs: Paths) -> None:
    """Several sources and one draw of noise."""
    first, *others = settings["rows"]
    data = scoring.inject(first, settings["duration"], settings["noise_seed"])
    for row in others:
        for name, series in scoring.inject(row, settings["duration"]).channels.items():
            data.channels[name] += series
    files.save_data(outputs[0], el.Data(data.channels, data.dt, data.detector))


def stretch(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    """Take the loudest source of any mass class out of one stretch until none is left; then map each on the sky."""
    whole = files.load_data(inputs.data).stretch(settings["start"], settings["duration"])
    rng, threshold = np.random.default_rng(settings["seed"]), blind.detection_threshold(whole.duration)
    found = blind.one_by_one(whole, blind.SEARCHABLE, rng, blind.MOST, threshold)

    rows = []
    samples: dict[str, Any] = {}
    for index, candidate in enumerate(found):
        alone = whole
        for other in found[:index] + found[index + 1 :]:
            alone = blind.subtract(alone, other)
        run = sample(
            blind.likelihood(alone, candidate.mass_class), candidate, rng, Plan(**settings["sampler"])
        )
        rows.append({"mass_class": candidate.mass_class, "candidate": facts_of(candidate)})
        samples |= {f"{index}.{name}": values[::10].ravel() for name, values in run.chain.items()}
    files.write(outputs[0], "mldc stretch", settings | {"found": rows}, samples)
    print(*found, sep="\n")
