"""Measure how far the fast likelihood, the search and the evidence can be trusted.

python benchmarks/validation.py accuracy|recovery|scatter|weak|control|full
"""

import sys

from common import BUMPY, DURATION, KERR, SOURCE, TAIJI, el  # isort: skip
import numpy as np
from scipy.special import logsumexp

from emrilab.data.inner_product import InnerProduct
from emrilab.likelihood.factored import Factored
from emrilab.likelihood.template import Template
from emrilab.priors import Priors


def accuracy():
    """Fast minus exact ln L at SNR 50, with noise, over the prior and over each mode."""
    data = el.simulate("aak", SOURCE.replace(eps2=0.01), TAIJI, DURATION, snr=50, noise_seed=1)
    for name, priors in ("bumpy", BUMPY), ("kerr", KERR):
        like = el.Likelihood(data, "aak", data.source.replace(eps2=0), priors)
        draws = like.priors.from_unit(np.random.default_rng(1).random((200, len(priors))))
        gaps = like(draws) - [like.exact(x) for x in draws]
        print(f"{name}, 200 prior draws: sd {gaps.std():.3f}, largest {np.abs(gaps).max():.3f}")
        rng = np.random.default_rng(2)
        for mode in el.search(like, seed=1)[:3]:
            u = rng.multivariate_normal(like.priors.to_unit(mode.x), np.linalg.inv(mode.precision), 30)
            points = like.priors.from_unit(u[((u > 0) & (u < 1)).all(axis=1)])
            exact = [like.exact(x) for x in points]
            near, whole = like.near(mode.x)(points) - exact, like(points) - exact
            print(
                f"  mode at ln L {mode.ln_l:.1f}: near {near.mean():+.3f}, sd {near.std(ddof=1):.4f}; "
                f"whole prior {whole.mean():+.3f}, sd {whole.std(ddof=1):.4f}"
            )


def recovery(count=50):
    """Blind analyses at SNR 20, with truths from the whole bumpy prior and fresh noise."""
    reached = converged = wrongly = retried = 0
    for i in range(count):
        truth = Priors(BUMPY).from_unit(np.random.default_rng([20, i]).random(4))
        source = SOURCE.replace(**dict(zip(BUMPY, truth, strict=True)))
        data = el.simulate("aak", source, TAIJI, DURATION, snr=20, noise_seed=1000 + i)
        like = el.Likelihood(data, "aak", data.source, BUMPY)
        result = el.analyse(like, seed=i)
        found = result.ln_l_max > like.exact(truth) - 0.05  # the global peak is no lower than the truth
        reached, converged = reached + found, converged + result.converged
        wrongly, retried = wrongly + (result.converged and not found), retried + bool(result.retried)
        print(i, result, f"{result.ln_l_max - like.exact(truth):+.2f}", result.retried, flush=True)
    print(
        f"of {count}: {reached} reached the peak, {converged} converged, {wrongly} of them wrongly; {retried} retried"
    )


def scatter(count=20):
    """ln Z over sampler seeds, against its quoted error."""
    data = el.simulate("aak", SOURCE, TAIJI, DURATION, snr=20, noise_seed=1)
    like = el.Likelihood(data, "aak", data.source, BUMPY)
    results = [el.analyse(like, seed=seed) for seed in range(count)]
    ln_z, error = np.array([(result.ln_z, result.ln_z_error) for result in results]).T
    offset = ln_z.mean() - np.mean([result.ln_z_importance for result in results])
    print(
        f"sd {ln_z.std(ddof=1):.4f}, quoted {error.mean():.4f}, ratio {ln_z.std(ddof=1) / error.mean():.2f}"
    )
    print(f"mean dynesty minus mean importance sampling {offset:+.4f}")


def weak(draws=1_000_000):
    """Signals too weak to localise, against the plain mean of L over prior draws."""
    for snr in 1, 3, 4:
        data = el.simulate("aak", SOURCE, TAIJI, DURATION, snr=snr, noise_seed=1)
        like = el.Likelihood(data, "aak", data.source, KERR)
        result = el.analyse(like, seed=1)
        ln_l = like(like.priors.from_unit(np.random.default_rng(3).random((draws, 3))))
        error = np.sqrt(np.exp(logsumexp(2 * ln_l) - 2 * logsumexp(ln_l)) - 1 / draws)
        brute = logsumexp(ln_l) - np.log(draws)
        print(
            f"SNR {snr}: {result} in {result.seconds:.0f} s; plain mean {brute:.2f} ± {error:.2f}", flush=True
        )


def control():
    """The NK recovered with the NK at zero noise: the bias of the posterior mean."""
    for priors, eps2 in (KERR, 0), (BUMPY, 0.01):
        data = el.simulate("nk", SOURCE.replace(eps2=eps2), TAIJI, DURATION, snr=50)
        result = el.analyse(el.Likelihood(data, "nk", data.source, priors), seed=1)
        bias = (
            result.samples.mean() - [getattr(data.source, name) for name in priors]
        ) / result.samples.std()
        print(result, "bias in σ:", bias.round(3).to_dict(), f"{result.seconds:.0f} s")


def full():
    """All 15 parameters, for a source unlike the paper's: fast minus exact ln L over 40 posterior samples."""
    source = el.Source(1.5e6, 20, 0.85, 8, 0.4, 1.1, 0.9, 2.0, 4.0, 1.9, 3.5, 1.2, 2.4, 1.0, 0.002)
    data = el.simulate("aak", source, el.detector("lisa"), DURATION, channels="AE", snr=40, noise_seed=5)
    priors = {"M": (1.49e6, 1.52e6), "mu": (19.5, 20.3), "a": (0.84, 0.87), "eps2": (-0.05, 0.05)}
    searched = list(priors)
    priors |= {"p0": (7.8, 8.2), "e0": (0.38, 0.42), "iota0": (0.95, 1.25), "distance": "log-uniform(0.3, 3)"}
    priors |= {"theta_S": (1.6, 2.1), "phi_S": (3.3, 3.8), "theta_K": (0.8, 1.8), "phi_K": (1.7, 2.9)}
    priors |= dict.fromkeys(("Phi0", "gamma0", "alpha0"), "isotropic")
    result = el.analyse_full(data, "aak", el.locate(data, "aak", priors, searched), priors, seed=1)
    print(result, f"importance sampling {result.ln_z_importance:.2f}, {result.seconds:.0f} s", result.retried)
    truth, samples = [getattr(data.source, name) for name in priors], result.samples.to_numpy()
    print("share of samples below the truth:", (samples < truth).mean(axis=0).round(2))
    template = Template("aak", source, Priors(priors), DURATION, None)
    like = Factored(template, InnerProduct.of(data), samples[0], 0.015)
    gaps = like.batch(samples[1:41]) - [like.exact(x) for x in samples[1:41]]
    print(
        f"fast minus exact: sd {gaps.std():.3f}, largest {np.abs(gaps).max():.3f}; {result.checks['exact_scatter']}"
    )


if __name__ == "__main__":
    for name in sys.argv[1:]:
        {task.__name__: task for task in (accuracy, recovery, scatter, weak, control, full)}[name]()
