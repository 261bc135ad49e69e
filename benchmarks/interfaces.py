"""CPU seconds of every public function and command of the systematics study, on inputs far from the paper's.

python benchmarks/interfaces.py [small] [heavy] [light]

The first column is a fresh process with no compiled kernels; the others have them cached.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from common import SOURCE, TAIJI, el  # isort: skip
import numpy as np
import pandas as pd

YEAR = el.constants.YEAR
MODEL = "aak-whole"  # over years, the aak of a light hole extrapolates its own rounding too far
CASES = {  # the duration, and how the source differs from the paper's
    "small": (1_209_600, {"M": 1e7, "mu": 100, "p0": 7, "e0": 0.05}),
    "heavy": (4 * YEAR, {"M": 1e7, "mu": 30, "p0": 9, "e0": 0.7}),
    "light": (4 * YEAR, {"M": 1e5, "mu": 1, "p0": 22, "e0": 0.3}),
}


def cpu():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure(case):
    (duration, changes), times = CASES[case], {}
    source, t = SOURCE.replace(**changes), np.arange(0, duration, 15.0)
    # A thousandth, as a longer signal is found more precisely; and off centre.
    kerr = {name: getattr(source, name) * np.array([0.9992, 1.0012]) for name in ("M", "mu", "a")}
    bumpy = kerr | {"eps2": (-0.004, 0.006)}

    def timed(name, call, count=1):
        start = cpu()
        result = call()
        times[name] = (cpu() - start) / count
        print(
            case, name, f"{times[name]:.3g}", result if name == "analyse" else "", file=sys.stderr, flush=True
        )
        return result

    for model in "aak", "aak-whole", "ak", "nk":
        timed(f"polarizations, {model}", lambda model=model: el.polarizations(model, source, t))
    timed("detector.xyz", lambda: TAIJI.xyz(lambda t: el.polarizations("aak", source, t), 0.78, 0.6, t))
    signal = el.simulate(MODEL, source, TAIJI, duration)
    data = timed("simulate", lambda: el.simulate(MODEL, source, TAIJI, duration, snr=30, noise_seed=1))
    like = timed("Likelihood", lambda: el.Likelihood(data, MODEL, data.source, bumpy))
    draws = like.priors.from_unit(np.random.default_rng(0).random((200, 4)))
    timed("like(x), first call", lambda: like(draws[0]))
    timed("like(x)", lambda: [like(x) for x in draws], len(draws))
    timed("like.exact(x)", lambda: like.exact(draws[0]))
    modes = timed("search", lambda: el.search(like, 1))
    timed("like.near(x)", lambda: like.near(modes[0].x))
    result = timed("analyse", lambda: el.analyse(like, 1, modes))
    timed("fisher", lambda: el.fisher(data, MODEL, list(bumpy)))
    timed("ensemble, 20 draws", lambda: el.ensemble(signal, MODEL, bumpy, [50], 20, 0))

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.h5")
        timed("result.save, load", lambda: (result.save(path), el.load(path)))
        given = ["--source", *(f"{name}={value}" for name, value in changes.items())]
        made = [MODEL, *given, "--duration", str(duration)]
        priors = [
            str(path),
            "--template",
            MODEL,
            "--prior",
            *(f"{name}={low},{high}" for name, (low, high) in bumpy.items()),
            *given,
        ]
        for words in (
            ["snr", *made],
            ["waveform", *made, "--tdi", "--snr", "30", "--noise-seed", "1", "-o", str(path)],
            ["search", *priors],
            ["analyse", *priors],
        ):
            command = [sys.executable, "-m", "emrilab.cli", *words]
            timed(
                f"emrilab {words[0]}",
                lambda c=command: subprocess.run(c, check=True, stdout=subprocess.DEVNULL),
            )
        timed("read_data", lambda: el.read_data(path, TAIJI))
    return times | {"peak memory, GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024**2}


if __name__ == "__main__":
    cases = sys.argv[1:] or list(CASES)
    with (
        tempfile.TemporaryDirectory() as cache,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        os.environ["NUMBA_CACHE_DIR"] = cache
        columns = list(pool.map(measure, ["small", *cases]))
    table = pd.DataFrame(columns, ["small, cold", *cases]).T
    print("| |", " | ".join(table), "|\n|" + "---|" * (1 + table.shape[1]))
    for name, row in table.iterrows():
        print(
            f"| {name} |", " | ".join(f"{value:.2g}" if value < 10 else f"{value:.0f}" for value in row), "|"
        )
