"""CPU time on one core for half a year of the paper's source, beside the public chain.

python benchmarks/speed.py [the Python of the public chain's environment]
"""

import subprocess
import sys
import time
from pathlib import Path

from common import BUMPY, DURATION, KERR, SOURCE, TAIJI, el  # isort: skip
import numpy as np


def seconds(call, repeat=3):
    """The best of several runs, after one that may compile."""
    call()
    times = []
    for _ in range(repeat):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def each(like, points):
    """Seconds for one call from Python."""
    return seconds(lambda: [like(x) for x in points]) / len(points)


def public_chain(*options):
    if len(sys.argv) < 2:
        return None
    command = [sys.argv[1], Path(__file__).with_name("public_chain.py"), *options]
    return float(subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).split()[-1])


def report(name, time, peer=None):
    shown = f"{time * 1e6:.0f} µs" if time < 1e-3 else f"{time:.3f} s"
    print(f"| {name} | {shown} | {f'{peer / time:,.0f}' if peer else ''} |", flush=True)


def main():
    full, coarse = public_chain(), public_chain("--dt", "50", "--fast-length")
    print("| | time | times faster than the public chain |\n|---|---|---|")
    if full:
        report("public chain, one likelihood at 15 s", full)
        report("public chain, one likelihood at 50 s", coarse)
    t, rng = np.arange(0, DURATION, 15.0), np.random.default_rng(0)
    for model in "aak", "aak-whole", "ak", "nk":
        report(f"`polarizations`, {model}", seconds(lambda model=model: el.polarizations(model, SOURCE, t)))
    source = SOURCE.replace(M=1.004e6, mu=9.9, a=0.61)

    def simulate():
        return el.simulate("aak", source, TAIJI, DURATION, snr=50, noise_seed=1)

    report("`simulate`, aak, scaled and with noise (against 15 s)", seconds(simulate), full)
    data = simulate()
    el.deviation(lambda a, p, e, Y: el.Rates(p=-(1 - e**2) / p**2, gamma=a * Y / p**3), "drag")
    for name, priors in (
        ("Kerr", KERR),
        ("bumpy", BUMPY),
        ("the documented plug-in", KERR | {"drag": (-0.05, 0.05)}),
    ):
        like = el.Likelihood(data, "aak", data.source, priors)
        result = el.analyse(like, seed=1)
        peak, draws = list(result.best.values()), like.priors.from_unit(rng.random((2000, len(priors))))
        timings = {
            "`like(x)` over the prior": (each(like, draws), coarse),
            "`like.near(peak)(x)`": (each(like.near(peak), result.samples.to_numpy()), coarse),
            "`like.exact(x)`": (each(like.exact, draws[:2]), coarse),
            "`Likelihood(...)`": (
                seconds(lambda p=priors: el.Likelihood(data, "aak", data.source, p), 1),
                None,
            ),
            "`analyse`, with its search and checks": (result.seconds, None),
        }
        for what, timing in timings.items():
            report(f"{what}, {name}", *timing)


if __name__ == "__main__":
    main()
