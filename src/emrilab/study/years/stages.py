"""The jobs that make years of data, search them and sample posteriors. The data files hold no true parameters."""

import time
from dataclasses import asdict
from typing import Any

import numpy as np

import emrilab as el
from emrilab.constants import Array
from emrilab.data import files
from emrilab.data.inner_product import InnerProduct, dot, overlap
from emrilab.inference import blind, long_search
from emrilab.inference.candidate import Candidate, template
from emrilab.inference.long_posterior import sample_long
from emrilab.inference.runs import Posterior, Run
from emrilab.inference.runs import Settings as Plan
from emrilab.likelihood.long_fourier import long_product
from emrilab.likelihood.population import MASS_CLASSES, challenge_source
from emrilab.study import tables
from emrilab.study.jobs import Paths, Settings
from emrilab.study.mldc import scoring
from emrilab.study.mldc.scoring import DT, SHORTFALL
from emrilab.study.mldc.stages import candidate_of, facts_of
from emrilab.threads import thread_count

DETECTOR = el.detector("mldc", galaxy=True)
LEAST_OVERLAP = 0.97
ROUND_4_ECCENTRICITIES, ROUND_4_HARMONICS = (0.05, 0.25), 5


def series(data: "el.Data") -> Array:
    return np.array([data.channels[name] for name in "AE"])


def with_noise(signal: Array | float, duration: float, seed: int, detector: Any = DETECTOR) -> "el.Data":
    noise = detector.noise("AE", int(duration / DT + 1e-6), DT, seed)
    return el.Data(dict(zip("AE", signal + noise, strict=True)), DT, detector)


def score(
    best: Candidate | None, product: InnerProduct, h: Array, others: Array | float = 0.0
) -> dict[str, Any]:
    """A candidate against the whitened true signal h, both in the data less `others`.

    It is `recovered` if it is significant and fits about as well as the truth, and `found` if it also overlaps it.
    """
    data, least = product.data - others, blind.detection_threshold(product.samples * product.dt)
    row: dict[str, Any] = {"true_snr": dot(h, h) ** 0.5, "true_ln_l": dot(data, h) - dot(h, h) / 2}
    row |= {"ln_l": 0.0, "overlap": 0.0}
    if best:
        g = template(product, best.source, best.model)
        row |= {"ln_l": dot(data, g) - dot(g, g) / 2, "overlap": overlap(g, h)}
    recovered = row["ln_l"] >= max(least, row["true_ln_l"] - SHORTFALL)
    return row | {"recovered": recovered, "found": recovered and row["overlap"] > LEAST_OVERLAP}


def inject(settings: Settings, _: Paths, outputs: Paths) -> None:
    signal = scoring.inject(settings, settings["duration"])
    files.save_data(
        outputs[0], with_noise(series(signal), signal.duration, settings["noise_seed"], signal.detector)
    )


def pose(settings: Settings, _: Paths, outputs: Paths) -> None:
    """A challenge like round 4's, and its key. Without `counts`, each class has a Poisson number with mean 2."""
    rng, key = np.random.default_rng(settings["seed"]), []
    total: Array | float = 0.0
    for name in MASS_CLASSES:
        for _ in range(settings["counts"].get(name, 0) if "counts" in settings else rng.poisson(2)):
            source, snr = challenge_source(name, rng, ROUND_4_ECCENTRICITIES), rng.uniform(*settings["snr"])
            signal = el.simulate(
                "ak", source, DETECTOR, settings["duration"], DT, "AE", snr, None, ROUND_4_HARMONICS
            )
            assert signal.source is not None
            total = total + series(signal)
            row = {"waveform": "ak", "galaxy": True, "harmonics": ROUND_4_HARMONICS}
            key.append(row | {"mass_class": name, "source": asdict(signal.source)})
    files.save_data(outputs.data, with_noise(total, settings["duration"], int(rng.integers(2**32))))
    files.write(outputs.key, "challenge key", {"rows": key}, {})


def _timed_search(
    data: "el.Data", *arguments: Any, **options: Any
) -> tuple[list[Candidate], dict[str, float]]:
    cpu, wall = time.process_time(), time.perf_counter()
    found = el.blind_search(data, *arguments, **options)
    cost = {"cpu_seconds": time.process_time() - cpu, "wall_seconds": time.perf_counter() - wall}
    return found, {name: round(seconds, 1) for name, seconds in cost.items()} | {
        "threads": thread_count(None)
    }


def search(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    found, cost = _timed_search(
        files.load_data(inputs.data), settings["mass_class"], settings["seed"], settings["most"]
    )
    points = {str(index): candidate.points for index, candidate in enumerate(found)}
    files.write(outputs[0], "blind candidates", {"found": list(map(facts_of, found)), "cost": cost}, points)
    print(*found, cost, sep="\n")


def load_candidates(path: str) -> tuple[list[Candidate], dict[str, float]]:
    facts, points = files.read(path, "blind candidates")
    return [candidate_of(own, points[str(index)]) for index, own in enumerate(facts["found"])], facts["cost"]


def chain(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    """One independent run: its own search, its own chains, and some samples' fast ln L less their exact one."""
    data, plan, name = files.load_data(inputs.data), Plan(**settings["sampler"]), settings["mass_class"]
    rng, run, began = np.random.default_rng(settings["seed"]), Run({}, asdict(plan)), time.process_time()
    likes = long_search.likelihoods(data, [name], threads=thread_count(None))
    for best in long_search.search(likes, rng, 1, blind.detection_threshold(data.duration)):
        run, product = sample_long(likes[name], best, rng, plan), likes[name].product
        run.facts["cpu_seconds"], run.facts["fast_less_exact"] = time.process_time() - began, []
        posterior = Posterior([run])
        for index in rng.integers(len(posterior.samples), size=int(settings["exact_checks"])).tolist():
            h = template(product, posterior.source(index), best.model)
            run.facts["fast_less_exact"].append(
                posterior.samples.ln_l[index] - dot(product.data, h) + dot(h, h) / 2
            )
    Run(run.chain, run.facts | {"id": settings["id"], "seed": settings["seed"]}).save(outputs[0])
    print(run.facts)


def trials(settings: Settings, _: Paths, outputs: Paths) -> None:
    """The best candidate, however faint, in noise alone or with one random source of this SNR."""
    name, snr, duration, rows = settings["mass_class"], settings["snr"], settings["duration"], []
    for seed in settings["seeds"]:
        row = {"kind": settings["kind"], "mass_class": name, "snr": snr, "seed": seed}
        source = challenge_source(name, np.random.default_rng([seed, 10]), ROUND_4_ECCENTRICITIES)
        signal = series(el.simulate("ak", source, DETECTOR, duration, DT, "AE", snr)) if snr else 0.0
        data = with_noise(signal, duration, seed)
        found, cost = _timed_search(data, name, seed, most=1, threshold=0)
        if isinstance(signal, np.ndarray):
            product = long_product(data)
            row |= score(found[0] if found else None, product, product.whiten(signal))
        rows.append(row | {"ln_l": found[0].ln_l if found else 0.0} | cost)
        print(rows[-1])
    tables.write(outputs[0], rows)
