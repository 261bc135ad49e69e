"""Blind posteriors of random sources in two years of data: how long they take, and whether they hold the truth.

python benchmarks/years.py [high] [medium] [low] [--sources N]      CPU time on one core, searches included

The SNR is log-uniform, as the prior on the distance makes it.
"""

import argparse
import time

from common import el  # isort: skip
import numpy as np
import pandas as pd

from emrilab.data.inner_product import dot
from emrilab.inference.candidate import template
from emrilab.inference.runs import PARAMETERS
from emrilab.likelihood.long_fourier import long_product
from emrilab.likelihood.population import YEAR, challenge_source
from emrilab.study.tables import uniformity
from emrilab.study.years.stages import DETECTOR, ROUND_4_ECCENTRICITIES

SNRS = {"high": (25, 60), "medium": (25, 60), "low": (50, 80)}
EXACT_CHECKS = 10


def trial(mass_class, seed):
    rng = np.random.default_rng([seed, *mass_class.encode()])
    source = challenge_source(mass_class, rng, ROUND_4_ECCENTRICITIES)
    snr = np.exp(rng.uniform(*np.log(SNRS[mass_class])))
    data = el.simulate("ak", source, DETECTOR, 2 * YEAR, 15, "AE", snr, int(rng.integers(2**32)))
    start = time.process_time()
    posterior = el.blind_posterior(el.Data(data.channels, data.dt, DETECTOR), mass_class, seed)
    seconds, samples, facts = time.process_time() - start, posterior.samples, posterior.runs[0].facts

    product, errors = long_product(data), []
    for index in rng.integers(len(samples) // len(posterior.runs), size=EXACT_CHECKS):
        h = template(product, posterior.source(index), facts["model"])
        errors.append(samples.ln_l[index] - dot(product.data, h) + dot(h, h) / 2)
    return {
        "class": mass_class, "seed": seed, "snr": snr, "seconds": seconds, "steps": facts["steps"],
        "converged": posterior.converged, "r_hat": posterior.diagnostics.r_hat.max(),
        "effective": posterior.diagnostics.effective.min(),
        "fast_less_exact_sd": np.std(errors, ddof=1), "fast_less_exact_range": np.ptp(errors),
    } | {name: np.mean(samples[name] < getattr(data.source, name)) for name in PARAMETERS}  # fmt: skip


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("classes", nargs="*", default=["high", "medium"])
    parser.add_argument("--sources", type=int, default=12, help="of each class")
    options, rows = parser.parse_args(), []
    for seed in range(options.sources):
        for name in options.classes:
            rows.append(trial(name, seed))
            print(
                pd.DataFrame(rows[-1:]).to_csv(index=False, header=len(rows) == 1, float_format="%.4g"),
                end="",
                flush=True,
            )
    table = pd.DataFrame(rows)
    print(table.groupby("class").seconds.agg(["median", "max"]), uniformity(table, PARAMETERS), sep="\n")
