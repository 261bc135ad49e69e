"""CPU seconds of every public function and command, on inputs far from the papers'.

python benchmarks/interfaces.py systematics|full|blind [CASE ...]

The first column is a fresh process with no compiled kernels; the others have them cached.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from common import SOURCE, TAIJI, el  # isort: skip
import numpy as np
import pandas as pd

from emrilab.data.files import save_data
from emrilab.likelihood.population import advance, challenge_source

YEAR = el.constants.YEAR
MODEL = "aak-whole"  # over years, the aak of a light hole extrapolates its own rounding too far
CASES = {  # the duration, and how the source differs from the paper's
    "small": (1_209_600, {"M": 1e7, "mu": 100, "p0": 7, "e0": 0.05}),
    "heavy": (4 * YEAR, {"M": 1e7, "mu": 30, "p0": 9, "e0": 0.7}),
    "light": (4 * YEAR, {"M": 1e5, "mu": 1, "p0": 22, "e0": 0.3}),
}
BLIND = {
    "weeks": (1_209_600, "medium", 0),
    "years": (4 * YEAR, "high", -2 * YEAR),
}  # and a shift of the start


def cpu():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


class Timer(dict):
    def __call__(self, name, call, count=1):
        start = cpu()
        result = call()
        self[name] = (cpu() - start) / count
        converged = np.all(result.converged) if hasattr(result, "converged") else ""
        print(name, f"{self[name]:.3g}", converged, file=sys.stderr, flush=True)
        return result

    def command(self, *words):
        command = [sys.executable, "-m", "emrilab.cli", *map(str, words)]
        self(f"emrilab {words[0]}", lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))


def kerr_priors(source):
    """A thousandth, as a longer signal is found more precisely; and off centre."""
    return {name: getattr(source, name) * np.array([0.9992, 1.0012]) for name in ("M", "mu", "a")}


def systematics(case, timed, folder):
    duration, changes = CASES[case]
    source, t = SOURCE.replace(**changes), np.arange(0, duration, 15.0)
    bumpy = kerr_priors(source) | {"eps2": (-0.004, 0.006)}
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
    kerr = el.analyse(el.Likelihood(data, MODEL, data.source, kerr_priors(source)), 1)
    timed("compare", lambda: el.compare(kerr, result))

    path = folder / "data.h5"
    timed("result.save, load", lambda: (result.save(path), el.load(path)))
    given = ["--source", *(f"{name}={value}" for name, value in changes.items())]
    made = [MODEL, *given, "--duration", duration]
    priors = [
        "--template",
        MODEL,
        "--prior",
        *(f"{name}={low},{high}" for name, (low, high) in bumpy.items()),
    ]
    timed.command("snr", *made)
    timed.command("waveform", *made, "--tdi", "--snr", 30, "--noise-seed", 1, "-o", path)
    timed.command("search", path, *priors, *given)
    timed.command("analyse", path, *priors, *given)
    timed.command("init", folder / "study")
    timed("read_data", lambda: el.read_data(path, TAIJI))
    f = np.geomspace(1e-5, 0.1, int(duration / 1000))
    np.savetxt(folder / "psd.csv", np.c_[f, TAIJI.psd("A", f)], delimiter=",", header="f,psd", comments="")
    timed("with_spectrum", lambda: el.with_spectrum(TAIJI, folder / "psd.csv"))
    days = np.arange(0, duration + 9 * 86400, 86400.0)
    for i in range(3):
        np.savetxt(folder / f"SCP{i + 1}.dat", TAIJI.constellation.position(i, days) / 499.0)
    timed("with_orbits", lambda: el.with_orbits(TAIJI, folder))


def full(case, timed, _):
    duration, changes = CASES[case]
    data = el.simulate(MODEL, SOURCE.replace(**changes), TAIJI, duration, channels="AE", snr=40, noise_seed=1)
    source = data.source
    priors = kerr_priors(source) | {"distance": (source.distance / 2, 2 * source.distance)}
    priors |= {name: getattr(source, name) * np.array([0.999, 1.001]) for name in ("p0", "e0", "iota0")}
    priors |= {
        name: getattr(source, name) + np.array([-0.1, 0.1]) for name in ("theta_S", "phi_S", "theta_K")
    }
    priors |= {"phi_K": (0, 0.2)} | dict.fromkeys(("Phi0", "gamma0", "alpha0"), "isotropic")
    found = timed("locate", lambda: el.locate(data, MODEL, priors, ["M", "mu", "a"]))
    timed("analyse_full", lambda: el.analyse_full(data, MODEL, found, priors, seed=1))


def blind(case, timed, folder):
    duration, mass_class, shift = BLIND[case]
    source, mock = challenge_source(mass_class, np.random.default_rng(99)), el.detector("mldc", galaxy=True)
    source = advance(source, shift)
    data = timed("simulate", lambda: el.simulate("ak", source, mock, duration, 15, "AE", 30, 1))
    data = el.Data(data.channels, data.dt, mock)
    assert timed("blind_search", lambda: el.blind_search(data, mass_class))
    timed("blind_posterior", lambda: el.blind_posterior(data, mass_class))
    save_data(folder / "data.h5", data)
    timed.command("search", folder / "data.h5", "--mass-class", mass_class, "--galaxy")


def measure(part, case):
    timed = Timer()
    with tempfile.TemporaryDirectory() as folder:
        part(case, timed, Path(folder))
    return timed | {"peak memory, GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024**2}


if __name__ == "__main__":
    part = {"systematics": systematics, "full": full, "blind": blind}[sys.argv[1]]
    cases = sys.argv[2:] or list(BLIND if part is blind else CASES)
    with (
        tempfile.TemporaryDirectory() as cache,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        os.environ["NUMBA_CACHE_DIR"] = cache
        columns = list(pool.map(partial(measure, part), [cases[0], *cases]))
    table = pd.DataFrame(columns, [f"{cases[0]}, cold", *cases]).T
    print("| |", " | ".join(table), "|\n|" + "---|" * (1 + table.shape[1]))
    for name, row in table.iterrows():
        print(
            f"| {name} |", " | ".join(f"{value:.2g}" if value < 10 else f"{value:.0f}" for value in row), "|"
        )
