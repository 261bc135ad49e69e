"""The blind search on the MLDC simulators' own signals plus noise: how often it succeeds, and how fast.

python benchmarks/mldc.py [noise seeds]      CPU time on one core, with compiled kernels
"""

import sys
import time
from pathlib import Path

import common  # noqa: F401
import numpy as np

import emrilab as el
from emrilab.inference import blind
from emrilab.study.mldc.scoring import score

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from mldc_reference import MASS_CLASSES, long_data, reference


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def main(seeds):
    for name in ("1B.3.2", "1C.3.1"):
        mass_class, signal, true = MASS_CLASSES[name], long_data(name), reference(name)[0]
        like = blind.likelihood(long_data(name, noise_seed=0), mass_class)
        candidate, first = timed(blind.loudest, like, np.random.default_rng(0))
        points = np.tile(candidate.points, (200, 1))
        points[:, 11:14] = 0.5, 0.5, 0.61  # the best phases, at SNR 22
        call = min(timed(like, points)[1] for _ in range(3)) / len(points)
        print(f"{name}: likelihood {call * 1e6:.1f} µs; first search of this process {first:.1f} s")

        found, extra, seconds = 0, 0, []
        for seed in range(1, seeds + 1):
            data = long_data(name, noise_seed=seed)
            candidates, cpu = timed(el.blind_search, data, mass_class, seed)
            found += bool(candidates) and score(candidates[0], data, signal, true)["found"]
            extra += len(candidates) > 1
            seconds.append(cpu)
        print(f"  found in {found} of {seeds} seeds, {extra} with a false second source")
        print(f"  a search takes {np.median(seconds):.2f} s, at most {max(seconds):.2f} s")

        for seed in (1, 2):
            posterior, cpu = timed(el.blind_posterior, long_data(name, noise_seed=seed), mass_class, seed)
            table = posterior.diagnostics
            print(
                f"  two runs: {cpu:.1f} s, R-hat {table.r_hat.max():.4f}, {table.effective.min():.0f} effective"
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 50)
