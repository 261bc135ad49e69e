"""The sampler's extensions, the chart's prior, the unknown spectrum and the diagnostics, as statistics."""

import numpy as np
import pytest
from mldc_reference import FORTNIGHT, MLDC, long_data
from scipy import integrate, signal, stats

import emrilab as el
from emrilab.inference import blind
from emrilab.inference.convergence import effective_samples, r_hat
from emrilab.inference.ptmcmc import PTMCMC
from emrilab.inference.runs import PARAMETERS
from emrilab.likelihood import chart, whittle
from emrilab.likelihood.population import Population
from emrilab.source import kepler_frequency


def test_a_flat_likelihood_returns_the_prior():
    """All 14 parameters, through the chart's Jacobian, its folding and its jumps, against direct draws."""
    rng, prior = np.random.default_rng(1), Population.of("medium", nu0=(2e-4, 1e-2), distance=(0.1, 2))
    like = blind.likelihood(long_data("1B.3.2"), "medium", {"nu0": prior.nu0, "distance": prior.distance})

    def flat(u):
        ln_prior = like(u)[1]
        return np.where(ln_prior > -np.inf, 0, -np.inf), ln_prior

    u = rng.random((800_000, chart.COORDINATES))
    u[:, [chart.ANCHOR, chart.RADIAL, chart.NODAL, chart.E]] *= 0.6, 0.125, 0.012, 0.45
    u[:, chart.LOUDNESS], u[:, chart.LABEL] = rng.uniform(0.45, 0.7, len(u)), 7.5 / 25
    start = rng.choice(u[flat(u)[0] == 0], (2, 160))
    sampler = PTMCMC(flat, start, np.array([1, 0.3]), rng, chart.PERIODIC, 0.7, chart.jump, chart.DISCRETE)
    for _ in range(12):
        sampler.run(50)
        sampler.adapt()
    found = chart.parameters(like.fit(sampler.run(1200)[::12].reshape(-1, chart.COORDINATES)), rng)
    found["nu0"] = kepler_frequency(found["M"], found["p0"], found["e0"])
    direct = [prior.draw(rng, FORTNIGHT) for _ in range(700)]
    for name in PARAMETERS:
        effective = effective_samples(found[name].reshape(1, -1, 160))
        distance = stats.ks_2samp(found[name], [getattr(s, name) for s in direct]).statistic
        assert effective > 150, name
        assert distance < 1.95 * np.sqrt(1 / effective + 1 / len(direct)), name  # a K–S test at p = 0.001


def two_modes(u):
    """Weights 0.2 and 0.8, of different widths; the second straddles the periodic edge."""
    offsets = (u[:, None] - [[0.4, 0.25], [0.0, 0.75]] + 0.5) % 1 - 0.5
    widths = np.array([0.01, 0.025])
    ln_density = np.log([0.2, 0.8] / widths**2) - (offsets**2).sum(axis=-1) / (2 * widths**2)
    return np.logaddexp(*ln_density.T)


def across(u, rng):
    return (u + rng.choice([-1, 1], (len(u), 1)) * np.array([0.4, 0.5])) % 1


@pytest.mark.parametrize(("temperatures", "jump"), [(5, None), (1, across)])
def test_two_modes_get_their_weights(temperatures, jump):
    rng = np.random.default_rng(2)
    start = [0.4, 0.25] + 0.01 * rng.standard_normal((temperatures, 64, 2))  # all in the lighter mode
    betas = np.r_[1, np.geomspace(0.8, 0.003, temperatures - 1)]
    sampler = PTMCMC(two_modes, start, betas, rng, True, 0.0, jump)
    sampler.adapt(0.02 * np.eye(2) / np.sqrt(betas)[:, None, None, None])
    for _ in range(12):
        sampler.run(30)
        sampler.adapt_ladder()
    chain = sampler.run(700)
    heavy = chain[..., 1] > 0.5
    assert heavy.mean() == pytest.approx(0.8, abs=0.02)
    assert ((chain[heavy][:, 0] + 0.5) % 1).std() == pytest.approx(0.025, rel=0.05)
    assert temperatures == 1 or np.ptp(sampler.swap_rate) < 0.12  # from 0.9 down to 0.3 before adapting


def test_the_student_t_is_the_integral_of_whittle_over_its_prior():
    scale, freedom = np.array([1.7]), 3.0
    prior = stats.invgamma(freedom / 2, scale=freedom * scale[0] / 2)

    def marginal(power):
        def density(S):
            return prior.pdf(S) * np.exp(whittle.whittle(np.array([power]), np.array([S]), 2))

        return np.log(integrate.quad(density, 0, np.inf)[0])

    loud, quiet = (whittle.student_t(np.array([power]), scale, freedom, 2) for power in (9.0, 0.5))
    assert loud - quiet == pytest.approx(marginal(9.0) - marginal(0.5), abs=1e-6)


def test_tempered_gibbs_steps_give_the_student_t():
    rng, scale, data = np.random.default_rng(3), np.ones(2), np.array([1.0, -2.0])

    def power(u):
        return (data - (20 * u - 10)) ** 2

    def gibbs(u, betas, rng):
        return whittle.draw_spectrum(power(u), scale, 2.0, 1, betas, rng)

    def ln_l(u, spectrum):
        return whittle.whittle(power(u), spectrum, 1)

    sampler = PTMCMC(ln_l, rng.random((3, 64, 1)), np.array([1, 0.5, 0.2]), rng, gibbs=gibbs)
    samples = sampler.run(700)[100:].ravel()
    grid = np.linspace(0, 1, 4001)
    cdf = np.cumsum(np.exp(whittle.student_t(power(grid[:, None]), scale, 2.0, 1)))
    assert stats.kstest(samples, lambda u: np.interp(u, grid, cdf / cdf[-1])).statistic < 0.02


def test_the_unknown_spectrum_tends_to_the_known_one():
    data = long_data("1B.3.2", noise_seed=1)
    like, rng = blind.likelihood(data, "medium"), np.random.default_rng(4)
    u = blind.loudest(like, rng).points[:12].copy()
    u[:, [chart.PHI, chart.GAMMA, chart.LOUDNESS]] = 0.5, 0.5, 0.62
    noise = el.Data(dict(zip("AE", MLDC.noise("AE", 100_000, 60, 5), strict=True)), 60, MLDC)
    weak, firm = (whittle.UnknownSpectrum(like, noise, freedom) for freedom in (2, 1e5))
    assert np.median(firm.scale) == pytest.approx(1, abs=0.03)
    known = like(u)[0]
    ones = np.ones((len(u), len(firm.scale)), np.float32)
    assert np.ptp(firm(u, ones)[0] * like.product.window_power - known) < 1
    assert firm(u)[0] / known == pytest.approx(1, abs=0.12)
    assert (weak(u)[0] < 0.6 * known).all()  # a narrow line can pass for noise in its own bin


def test_diagnostics_on_chains_of_known_memory():
    memory = 0.8
    x = signal.lfilter([1], [1, -memory], np.random.default_rng(5).standard_normal((2, 4000, 8)), axis=1)
    assert effective_samples(x) == pytest.approx(x.size * (1 - memory) / (1 + memory), rel=0.25)
    assert r_hat(x) < 1.002
    shifted, wider = x + np.array([0, 0.7])[:, None, None], x * np.array([1, 1.6])[:, None, None]
    assert min(r_hat(shifted), r_hat(wider)) > 1.01
    assert effective_samples(shifted) < 100
    assert (
        effective_samples(np.repeat(x[..., :1], 8, axis=2)) < effective_samples(x) / 5
    )  # walkers that copy each other
