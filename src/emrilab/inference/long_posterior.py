"""The posterior of a long candidate: each of its rival peaks is sampled, and weighed by its evidence."""

import time

import numpy as np
from scipy.special import softmax

from emrilab.inference.candidate import Candidate
from emrilab.inference.peak_chains import PeakChains, ln_evidence
from emrilab.inference.rivals import WORTH_SAMPLING, rival_peaks
from emrilab.inference.runs import Run, Settings
from emrilab.likelihood import chart
from emrilab.likelihood.long_chart import FINE, sky
from emrilab.likelihood.long_fourier import LongLikelihood

LONG = Settings(burn_in=300, steps=200, walkers=64, temperatures=2)


def sample_long(like: LongLikelihood, candidate: Candidate, rng: np.random.Generator, plan: Settings) -> Run:
    """One run. Its chain has the time of the `plunge` too, and its facts list the `peaks`."""
    began, model = time.process_time(), candidate.model
    peaks = rival_peaks(like, candidate, rng)
    ln_z, error = np.array([peak.height - peaks[0].height for peak in peaks]), np.full(len(peaks), np.nan)
    sampled = peaks[: int(np.sum(ln_z > -WORTH_SAMPLING))]
    each = [PeakChains(like, model, peak, sampled, rng, plan) for peak in sampled]
    chains = np.array([one.run(plan) for one in each])
    if len(each) > 1:
        weighed = np.array([ln_evidence(one.sampler) for one in each])
        ln_z[: len(each)], error[: len(each)] = weighed[:, 0] - weighed[0, 0], weighed[:, 1]
    chosen = rng.choice(len(each), chains.shape[1:3], p=softmax(ln_z[: len(each)]))
    u = np.take_along_axis(chains, chosen[None, ..., None], axis=0)[0]
    points = u.reshape(-1, chart.COORDINATES)
    states = np.empty(len(points), chart.STATE)
    for i, one in enumerate(each):
        states[chosen.ravel() == i] = one.like.fit(points[chosen.ravel() == i], model)
    run = Run.of(u, states, each[0].sampler, plan, rng, began, by_quarters=False)
    rows = []
    for i, peak in enumerate(peaks):
        (n, m), (theta, phi) = chart.LINES[peak.label], sky(peak.walkers.u[0])
        rows.append({
            "n": n, "m": m, "theta_S": theta, "phi_S": phi, "peak_ln_l": peak.height, "sampled": i < len(each),
            "ln_z": ln_z[i], "ln_z_error": error[i], "weight": softmax(ln_z)[i],
        })  # fmt: skip
    plunge = like.chart.plunge(points, FINE).reshape(u.shape[:2])
    return Run(run.chain | {"plunge": plunge}, run.facts | {"peaks": rows, "model": model})
