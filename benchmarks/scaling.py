"""How CPU time and peak memory grow with the length of the data: one injection and one bumpy analysis.

python benchmarks/scaling.py
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

from common import BUMPY, DURATION, SOURCE, TAIJI, el  # isort: skip


def measure(duration):
    start = time.process_time()
    source = SOURCE.replace(M=1.003e6, p0=13, eps2=0.01)  # wide enough to outlast five years
    data = el.simulate("aak", source, TAIJI, duration, snr=30, noise_seed=1)
    result = el.analyse(el.Likelihood(data, "aak", data.source, BUMPY), seed=1)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, result


if __name__ == "__main__":
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        _, short, long = pool.map(measure, [1e6, DURATION, 10 * DURATION])  # the first compiles
    for name, (seconds, megabytes, result) in ("half a year", short), ("five years", long):
        print(f"{name}: {seconds:.1f} s, {megabytes:.0f} MB, {result}, retried {result.retried}")
    print(f"ratios: {long[0] / short[0]:.1f} in time, {long[1] / short[1]:.1f} in memory")
