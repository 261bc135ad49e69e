"""The search and posterior of more than a month of MLDC data, and their targets at small size."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.stats import iqr
from support import ROOT
from workflow_support import copy, snakemake

import emrilab as el
from emrilab.data import files
from emrilab.data.inner_product import dot, overlap
from emrilab.inference import long_posterior, long_search, peak_chains
from emrilab.inference.candidate import template
from emrilab.inference.plunge_map import SMOOTH, PlungeMap
from emrilab.inference.ptmcmc import PTMCMC
from emrilab.inference.runs import Posterior, Settings
from emrilab.inference.steering import Steering
from emrilab.likelihood import chart
from emrilab.likelihood.long_chart import CLEARANCE, FINE, ORBITAL, LongChart, locate, scratch
from emrilab.likelihood.population import YEAR, Plunging, advance, challenge_source
from emrilab.likelihood.short_fourier import DAY
from emrilab.orbits.keplerian import keplerian_inspiral
from emrilab.study.mldc.settings import MockStudy
from emrilab.study.years.settings import YearsStudy

pytestmark = pytest.mark.xdist_group("years")  # so that the kernels are compiled once
GALAXY = el.detector("mldc", galaxy=True)


def plunging(mass_class, days, *e_plunge):
    source = challenge_source(mass_class, np.random.default_rng(1), *e_plunge)
    return advance(source, keplerian_inspiral(source, 0, 3 * YEAR, mldc=True).plunge - days * DAY)


def observed(source, days, model="ak", snr=30):
    data = el.simulate(model, source, GALAXY, days * DAY, channels="AE", snr=snr, noise_seed=2)
    return el.Data(data.channels, data.dt, GALAXY), data.source


@pytest.fixture(scope="module")
def searched():
    data, source = observed(plunging("medium", 45), 60)
    return data, source, el.blind_search(data, "medium", threads=1)


def test_finds_a_source_that_plunges_and_nothing_else(searched):
    data, source, (best,) = searched
    product = long_search.likelihoods(data, ["medium"])["medium"].product
    g, h = template(product, best.source, best.model), template(product, source, "ak")
    assert overlap(g, h) > 0.97
    assert best.ln_l > dot(product.data, h) - dot(h, h) / 2 - 3
    assert keplerian_inspiral(best.source, 0, YEAR, mldc=True).plunge / DAY == pytest.approx(45, abs=1)


def test_threads_change_nothing(searched):
    data, _, (best,) = searched
    (shared,) = el.blind_search(data, "medium", most=1, threads=3)
    assert shared == best
    np.testing.assert_array_equal(shared.points, best.points)


def about_the_peak(mass_class, model, days, snr=30, *e_plunge):
    """The likelihood, and random points with their states, whose plunges lie hours apart in either quarter."""
    data, source = observed(plunging(mass_class, days, *e_plunge), min(days, 150) + 20, model, snr)
    priors, rng = dict(zip(["e_plunge"], e_plunge, strict=False)), np.random.default_rng(1)
    like = long_search.likelihoods(data, [mass_class], priors)[mass_class]
    orbit, (low, high) = keplerian_inspiral(source, 0, 3 * YEAR, mldc=True), like.chart.bounds[:ORBITAL].T
    true = source.M, source.mu, source.a, np.cos(source.iota0), orbit.elements(orbit.plunge)[1], orbit.plunge
    u = np.full((1, chart.COORDINATES), 0.5)
    u[0, [chart.HEIGHT, chart.AZIMUTH]] = np.cos(source.theta_S / 2) ** 2, source.phi_S / (2 * np.pi)
    u = np.repeat(like.chart.at(((true - low) / (high - low))[None], u, FINE), 5000, axis=0)
    u[:, chart.VIEW : chart.PHI] = rng.random((5000, 3))
    u = np.repeat(u[None, like.peak(u, model).argmax()], 400, axis=0)
    u[:, :ORBITAL] += (
        rng.normal(size=(400, ORBITAL))
        @ Steering(like, u[:1]).shape(np.inf, 3.3 * snr)[0, :ORBITAL, :ORBITAL].T
    )
    u[::2, chart.TWIST] = (u[::2, chart.TWIST] + 0.5) % 1
    states = like.fit(u, model, peak=True)
    near = states["ln_l"] > states["ln_l"].max() - 15
    return like, u[near], states[near]


@pytest.mark.parametrize(
    "case",
    [("high", "tak", 150, 30), ("medium", "ak", 150, 30), ("low", "ak", 30, 30), ("high", "ak", 400, 30),
     ("high", "ak", 150, 60), ("medium", "ak", 150, 50, (0.45, 0.5))],
)  # fmt: skip
def test_fast_follows_exact_through_the_plunge(case):
    """The fourth source outlasts the data, and the last has over a dozen harmonics."""
    (like, _, states), model, snr = about_the_peak(*case), case[1], case[3]
    sources = pd.DataFrame(chart.parameters(states[:10], np.random.default_rng(1), by_quarters=False))
    waves = [template(like.product, el.Source(**values), model) for values in sources.to_dict("records")]
    exact = np.array([dot(like.white, h) - dot(h, h) / 2 for h in waves])
    assert len(exact) == 10 and exact.min() > 0.39 * snr**2 and exact.std() > 0.5
    assert np.ptp(states["ln_l"][:10] - exact) < 0.2


@pytest.mark.parametrize(("mass_class", "days"), [("medium", 150), ("low", 60), ("high", 400)])
def test_near_follows_the_whole_sum_and_leaves_distant_orbits_to_it(mass_class, days):
    like, u, states = about_the_peak(mass_class, "ak", days)
    u = chart.at_peak(u, states, like.chart.population.distance)
    near = like.near(u, "ak")
    for faded in (False, True):
        error = near(u, "ak", faded)[0] - like(u, "ak", faded)[0]
        assert np.abs(error).max() < 0.03 and np.mean(error != 0) > 0.9

    # Ever further off in each orbital coordinate, so through every way of leaving the reference.
    steps = np.geomspace(1e-8, 1e-2, 40)[:, None, None] * np.eye(ORBITAL, chart.COORDINATES)
    far = u[0] * (1 + np.r_[steps, -steps].reshape(-1, chart.COORDINATES))
    whole, quick = (one.fit(far, "ak", stiffness=0)["ln_l"] for one in (like, near))
    np.testing.assert_allclose(quick, whole, atol=0.03 + 0.002 * np.ptp(whole[np.isfinite(whole)]))
    high = whole > whole.max() - 20
    np.testing.assert_allclose(quick[high], whole[high], atol=0.05)
    assert np.sum(quick == whole) > 20 < np.sum(quick != whole)


def test_lines_that_cross_at_the_plunge_make_no_spike():
    """At some inclination, a line without γ meets one with it just there. In silence, ln L is −⟨h, h⟩/2."""
    like, u, states = about_the_peak("high", "ak", 150)
    u = chart.at_peak(u[:1], states[:1], like.chart.population.distance)
    place = like.chart.tracks(u, np.empty((1, 0)), fineness=FINE)[1]

    def tilted(places):
        place_by_point = np.where(np.arange(ORBITAL) == 3, places[:, None], place)
        return like.chart.at(place_by_point, np.tile(u, (len(places), 1)), FINE)

    places = np.linspace(0.01, 0.99, 2001)
    t = np.tile(like.chart.plunge(u, FINE), (len(places), 1))
    radial, periastron, nodal = like.chart.tracks(tilted(places), t, fineness=FINE)[0][:, 0].T
    crossing = places[np.abs(2 * periastron - 2 * radial + nodal).argmin()]
    ln_l = like.without(like.white)(tilted(crossing + np.linspace(-5e-4, 5e-4, 4000)), "ak")[0]
    assert 0.01 < crossing < 0.99 and np.abs(np.diff(ln_l)).max() < 0.1


def test_prior_is_uniform_in_the_physical_parameters():
    coordinates, (state, orbit) = LongChart(Plunging.of("medium"), 2 * YEAR), scratch()
    errors, volumes = [], []
    for u in coordinates.draw(20, np.random.default_rng(1)):
        nudged = u * (1 + 1e-7 * np.eye(ORBITAL + 1, chart.COORDINATES, -1))
        place = coordinates.tracks(nudged, np.empty((len(nudged), 0)), fineness=FINE)[1]
        volumes.append(np.linalg.slogdet((place[1:] - place[0]) / u[:ORBITAL, None])[1])
        assert locate(u, coordinates.bounds, FINE, state, orbit)
        errors.append(volumes[-1] - state["ln_prior"])
    assert np.std(errors) < 0.02 < 0.2 < np.std(volumes)


def test_draws_from_a_mixture_weigh_a_peak_and_its_stray_neighbour():
    """Two Gaussians a thousand widths apart, with a tenth of the mass and half of the walkers in the second."""
    rng, width = np.random.default_rng(1), np.geomspace(1e-7, 0.03, SMOOTH)
    centres = 0.5 + np.eye(2, SMOOTH) * [[0], [1000]] * width

    def like(v):
        each = -np.sum(((v[:, None] - centres) / width) ** 2, axis=2) / 2
        return np.logaddexp.reduce(each + np.log([0.9, 0.1]), axis=1), np.full(len(v), 3.0)

    v = centres[(rng.random(4000) < 0.45).astype(int)] + width * rng.normal(size=(4000, SMOOTH))
    chains = PTMCMC(like, v[:128].reshape(2, 64, -1), [1, 0.6], rng, evolution=0)
    peak_chains.imitate(chains, v, 1)
    z = (chains.run(300)[50:].reshape(-1, SMOOTH) - 0.5) / width
    assert np.mean(z[:, 1] > 500) == pytest.approx(0.1, abs=0.02)
    np.testing.assert_allclose(z[:, 2:].std(axis=0), 1, atol=0.05)
    ln_z, error = peak_chains.ln_evidence(chains)
    assert error < 0.05
    assert ln_z == pytest.approx(3 + np.log(np.sqrt(2 * np.pi) * width).sum(), abs=4 * error)


def test_plunge_map_keeps_volumes_and_flattens_the_spikes():
    like, u, states = about_the_peak("high", "ak", 150, snr=100)
    unfold = PlungeMap(
        like, "ak", chart.at_peak(u, states, like.chart.population.distance), states["ln_l"], False
    )
    v = np.tile(unfold.inverse(unfold.best[None]), (400, 1))
    v[:, CLEARANCE] = np.random.default_rng(1).random(len(v))
    v = v[np.isfinite(unfold(v)[1])]  # the furthest cells hold no orbit
    u, ln_volume = unfold(v)
    np.testing.assert_allclose(unfold.inverse(u), v, atol=1e-4)

    step = np.diag(np.r_[1e-8, 1e-8, 1e-8, 1e-4, 1e-5, 1e-8, np.full(8, 1e-3)])
    for point, expected in zip(v[:3], ln_volume, strict=False):
        slopes = (unfold(point + step)[0] - unfold(point - step)[0])[:, :SMOOTH] / (
            2 * np.diag(step)[:, None]
        )
        assert np.linalg.slogdet(slopes)[1] == pytest.approx(expected, abs=0.02)
    ln_l = like.fit(u, "ak", stiffness=0)["ln_l"]
    assert iqr(ln_l + ln_volume) < 0.3 < 1.5 < iqr(ln_l)


def test_rival_labellings_are_sampled_and_weighed(searched, monkeypatch):
    """The highest peak, entered twice, must share the weight with itself and leave none to other labels."""
    data, source, (best,) = searched
    like, rng = long_search.likelihoods(data, ["medium"])["medium"], np.random.default_rng(1)
    first, *others = long_posterior.rival_peaks(like, best, rng)
    peaks = [first, first._replace(label=0), *(peak for peak in others if peak.label != first.label)]
    monkeypatch.setattr(long_posterior, "rival_peaks", lambda *_: peaks)
    posterior = Posterior([long_posterior.sample_long(like, best, rng, Settings(300, 100, 48, 1))])
    table = posterior.peaks
    assert table.sampled.sum() == 2 < len(table) < 2 + len(others)
    assert table.weight[:2].between(0.4, 0.6).all() and table.weight[2:].sum() < 1e-6
    assert posterior.samples.iota0.median() == pytest.approx(source.iota0, abs=0.1)
    assert posterior.samples.plunge.median() / DAY == pytest.approx(45, abs=1)


def silence(days=40, dt=120):
    return el.Data({name: np.zeros(int(days * DAY / dt)) for name in "AE"}, dt, GALAXY)


def test_silence_holds_no_source():
    assert el.blind_search(silence(), "high") == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: el.blind_search(silence(1600, 1000), "high"), "duration = 1600 days"),
        (lambda: el.blind_search(silence(), "low"), "dt = 120"),
        (lambda: el.blind_search(silence(), "light"), "mass class .* 'light'"),
        (lambda: el.blind_search(silence(), "high", threads=0), "threads = 0"),
        (lambda: el.blind_search(silence(), "high", priors={"nu0": (1e-4, 2e-4)}), "prior 'nu0'.* plunge"),
        (lambda: el.blind_search(silence(), "high", priors={"plunge": (2e7, 1e7)}), "prior of plunge"),
        (lambda: el.blind_search(silence(), "high", response="lfa-bare"), "response 'lfa-bare'"),
        (lambda: el.blind_posterior(silence(), "high", spectrum="gibbs"), "spectrum must be known"),
        (lambda: el.blind_posterior(silence(), "high"), "no significant high-mass source"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(el.InputError, match=message):
        call()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"searches": ["9.9"]}, "years.searches: unknown source '9.9'"),
        ({"duration": 1e6}, "years.duration"),
        ({"challenges": {"mine": {"snr": [50, 25]}}}, "mine.snr: the bounds are reversed"),
    ],
)
def test_bad_settings(change, message, monkeypatch):
    monkeypatch.chdir(ROOT)
    config = yaml.safe_load((ROOT / "config/config.yaml").read_text(encoding="utf-8"))["mldc"]
    with pytest.raises(el.InputError, match=message):
        YearsStudy(MockStudy(config | {"years": config["years"] | change}, ROOT / "workflow/schemas"))


def test_targets(tmp_path):
    assert "rule years_posteriors" in snakemake(copy(tmp_path), "mldc_years", "--dry-run")
    log = snakemake(tmp_path, "mldc_challenge", "mldc_efficiency")
    table = {path.stem[6:]: pd.read_csv(path) for path in (tmp_path / "results/tables").glob("years_*.csv")}
    assert table["efficiency"].found.tolist() == [1]
    assert table["false_alarms"].calibration_searches.tolist() == [2, 2]
    assert (tmp_path / "results/figures/years_efficiency.png").stat().st_size > 10_000

    challenge = table["challenge"]
    assert challenge.found.all() and challenge.found_class.tolist() == ["high", "medium"]
    assert (challenge.threads == 2).all()
    (given,) = re.findall(r"rule years_entry:\n +input: (.*)", log)
    data = files.load_data(tmp_path / given)
    assert data.source is None and data.noise_seed is None
