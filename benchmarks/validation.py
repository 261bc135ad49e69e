"""Measure how far the fast likelihood, the search and the evidence can be trusted.

python benchmarks/validation.py accuracy|recovery|scatter|weak|control
"""

import sys

from common import BUMPY, DURATION, KERR, SOURCE, TAIJI, el  # isort: skip
import numpy as np
from scipy.special import logsumexp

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


if __name__ == "__main__":
    for name in sys.argv[1:]:
        {task.__name__: task for task in (accuracy, recovery, scatter, weak, control)}[name]()
