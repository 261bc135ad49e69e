"""The samplers and the checks, on targets whose answers are known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logsumexp

from emrilab.inference import checks
from emrilab.inference.mixture import Mixture, learn
from emrilab.inference.modes import Mode
from emrilab.inference.ptmcmc import PTMCMC


def sample(ln_l, dimensions, betas, steps, **options):
    rng = np.random.default_rng(1)
    sampler = PTMCMC(ln_l, rng.random((len(betas), 24, dimensions)), betas, rng, **options)
    for _ in range(10):
        sampler.run(30)
        sampler.adapt()
    return sampler.run(steps), sampler


@pytest.mark.parametrize(("dimensions", "periodic"), [(1, False), (6, False), (3, True)])
def test_ptmcmc_returns_the_prior_for_a_flat_likelihood(dimensions, periodic):
    chain, sampler = sample(lambda u: np.zeros(len(u)), dimensions, [1, 0.5], 3000, periodic=periodic)
    for column in chain[::60].reshape(-1, dimensions).T:
        assert stats.kstest(column, "uniform").pvalue > 1e-3
    assert sampler.swap_rate == pytest.approx(1)


def test_ptmcmc_weighs_two_modes():
    one, other = stats.multivariate_normal([0.2] * 3, 0.01**2), stats.multivariate_normal([0.8] * 3, 0.02**2)

    def ln_l(u):
        return np.logaddexp(np.log(0.25) + one.logpdf(u), np.log(0.75) + other.logpdf(u))

    chain, sampler = sample(ln_l, 3, np.geomspace(1, 0.002, 7), 2000)
    x = chain[..., 0].ravel()
    assert np.mean(x < 0.5) == pytest.approx(0.25, abs=0.03)
    assert (x[x < 0.5].std(), x[x > 0.5].std()) == pytest.approx((0.01, 0.02), rel=0.05)
    assert 0.1 < sampler.acceptance[0] < 0.7


def test_a_wrong_surrogate_leaves_the_posterior_right():
    _, sampler = sample(lambda u: stats.norm.logpdf(u, 0.5, 0.05).sum(axis=1), 2, [1], 1)
    sampler.surrogate = lambda u: stats.norm.logpdf(u, 0.53, 0.07).sum(axis=1)
    x = sampler.run(200)
    assert (x.mean(), x.std()) == pytest.approx((0.5, 0.05), abs=0.003)


@settings(max_examples=25)
@given(st.integers(0, 1000), st.integers(1, 4), st.sampled_from([0.0, 1.0, 0.97, 0.5]))
def test_mixture_density_is_that_of_its_draws_even_on_an_edge(seed, dimensions, first):
    rng = np.random.default_rng(seed)
    mean, root = rng.random((2, dimensions)), 8 * rng.standard_normal((2, dimensions, dimensions))
    mean[0, -1] = first
    mixture = Mixture.of(mean, root @ root.swapaxes(1, 2) + 12 * np.eye(dimensions), np.log([1, 3]), 0.3)
    u = mixture.draw(20_000, rng)
    assert ((u >= 0) & (u <= 1)).all()
    for function, integral in (1, 1), (u[:, -1] ** 2, 1 / 3):
        values = function * np.exp(-mixture.ln_density(u))
        assert values.mean() == pytest.approx(integral, abs=4.5 * values.std() / np.sqrt(len(u)))


def test_searches_check_fails_on_a_mode_that_few_reached():
    sure, lonely = (Mode(np.zeros(1), 100.0, np.eye(1) * 2 * np.pi, found_by) for found_by in (3, 2))
    assert checks.searches_agree([sure], 100).passed
    assert not checks.searches_agree([lonely], 100).passed
    assert not checks.searches_agree([sure, lonely], 100.7).passed
    assert checks.searches_agree([lonely], 110).passed  # it holds none of the evidence


@pytest.mark.parametrize(
    ("check", "passing", "failing"),
    [
        (checks.evidences_agree, (0, 0.03, 0.19, 0.04), (0, 0.03, 0.21, 0.04)),
        (checks.evidences_are_precise, (0.1, 0.1), (0.1, 0.3)),
        (checks.likelihoods_agree, (100, 100.1), (100, 100.3)),
        (checks.likelihoods_agree, (100, 100), (np.nan, 100)),
        (checks.likelihoods_run_parallel, (0.04,), (0.06,)),
        (checks.matches_savage_dickey, (-5, 0.1, -5.3, 0.1), (372, 0.27, -5.2, 0.1)),
        (checks.respects_occam_bound, (400, 0.1, -6, 0.1), (-7, 0.1, -6, 0.1)),
    ],
)
def test_checks_pass_and_fail(check, passing, failing):
    assert check(*passing).passed
    assert not check(*failing).passed


@pytest.mark.parametrize(("shift", "width", "passed"), [(0, 1, True), (0.3, 1, False), (0, 1.4, False)])
def test_posterior_check_sees_a_shift_or_a_wrong_width(shift, width, passed):
    rng = np.random.default_rng(0)
    chain = shift + width * rng.standard_normal((100, 32, 4))
    assert checks.posteriors_agree(rng.standard_normal((800, 4)), 800, chain).passed == passed


@pytest.mark.parametrize("offset", [0, 1.5, 6])
def test_savage_dickey_and_occam_on_a_gaussian(offset):
    samples = np.random.default_rng(0).normal(0.5 + offset * 1e-3, 1e-3, 20_000)
    bound, ratio = np.log(np.sqrt(2 * np.pi) * 1e-3), checks.savage_dickey(samples, 20_000, 0.5)
    assert checks.occam_bound(samples, 20_000)[0] == pytest.approx(bound, abs=0.06)
    assert (
        ratio is None if offset == 6 else ratio[0] == pytest.approx(bound + offset**2 / 2, abs=3 * ratio[1])
    )


@pytest.mark.parametrize("seed", range(2))
def test_a_learned_mixture_keeps_a_peak_that_few_samples_found(seed):
    """A third of the evidence lies in a narrow peak, far from the main one and from a worthless third."""
    rng, width = np.random.default_rng(seed), np.array([[0.02], [0.004], [0.004]])
    centres = np.full((3, 14), 0.5)
    centres[:, :3] = [[0.6, 0.7, 0.3], [0.2, 0.2, 0.9], [0.9, 0.3, 0.9]]

    def ln_l(u):
        return logsumexp(stats.norm.logpdf(u[:, None], centres, width).sum(axis=2), 1, [2 / 3, 1 / 3, 1e-4])

    peak = np.repeat([0, 1, 2], [3000, 100, 100])
    mixture = learn(ln_l, rng.normal(centres[peak], width[peak]), rng, 1)
    u = mixture.draw(5000, rng)
    weight = np.exp(ln_l(u) - mixture.ln_density(u))
    assert weight.mean() == pytest.approx(1, abs=0.05)
    assert weight[u[:, 0] < 0.3].sum() / weight.sum() == pytest.approx(1 / 3, abs=0.04)
