"""Fisher matrices, noise ensembles and the likelihood of all parameters, against references and each other."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest
from support import BUMPY, DATA, FORTNIGHT, HALF_YEAR, KERR, SOURCE, SUITE_MASS, TAIJI

import emrilab as el
from emrilab.data.inner_product import InnerProduct, dot
from emrilab.inference.ensembles import Ensemble, usable
from emrilab.inference.fisher import STEP, occam
from emrilab.likelihood.factored import Factored
from emrilab.likelihood.template import Template
from emrilab.priors import Priors

ALL = BUMPY | {
    "p0": (9.75, 10.25),
    "e0": (0.23, 0.27),
    "iota0": (0.63, 0.93),
    "distance": "log-uniform(0.1, 2)",
}
ALL |= dict.fromkeys(("Phi0", "gamma0", "alpha0", "phi_K"), (-1.5, 1.5))
ALL |= {"theta_S": (0.6, 1.1), "phi_S": (0.3, 0.8), "theta_K": "isotropic(0, 1)"}


def test_fisher_widths_and_the_fitted_bias_match_the_reference():
    row = (
        pd.read_csv(DATA / "zero_noise.csv")
        .query("waveform == 'nk' and eps2 == 0 and hypothesis == 'bumpy'")
        .iloc[0]
    )
    data = el.simulate("nk", SOURCE.replace(M=1e6 * SUITE_MASS, mu=10 * SUITE_MASS), TAIJI, HALF_YEAR, snr=50)
    forecast = el.fisher(data, "aak", list(BUMPY), "nk")
    for name in BUMPY:
        assert forecast.widths[name] == pytest.approx(row[f"sigma_{name}"], rel=0.05)
        assert forecast.bias[name] == pytest.approx(
            row[f"best_{name}"] - row[name], abs=0.1 * row[f"sigma_{name}"]
        )
    assert forecast.overlap == pytest.approx(row.overlap, abs=1e-3)
    assert not forecast.linear  # the two models drift apart by most of a radian
    assert forecast.faking_snr("eps2", 0.1) == pytest.approx(180, rel=0.05)


def test_derivatives_are_stable_and_a_small_bias_is_linear():
    data = el.simulate("aak", SOURCE.replace(migration=2e-4), TAIJI, 4 * FORTNIGHT, channels="AE", snr=50)
    names = [*KERR, "eps2", "e0", "Phi0", "theta_S", "distance"]
    forecast, finer = (el.fisher(data, "aak", names, step=step) for step in (STEP, STEP / 10))
    assert list(finer.widths) == pytest.approx(list(forecast.widths), rel=0.01)
    few = el.fisher(data, "aak", list(KERR))
    assert few.linear and abs(few.bias.mu) > 0.5 * few.widths.mu
    assert list(few.linear_bias / few.widths) == pytest.approx(list(few.bias / few.widths), abs=0.02)


def test_parameters_that_the_signal_does_not_tell_apart_are_refused():
    data = el.simulate("ak", SOURCE.replace(e0=0), TAIJI, FORTNIGHT, snr=50)
    with pytest.raises(el.InputError, match="does not tell"):
        el.fisher(data, "ak", ["Phi0", "gamma0"])


def test_kerr_ensemble_is_an_occam_term_plus_half_a_chi_squared():
    signal = el.simulate("aak", SOURCE, TAIJI, FORTNIGHT, snr=200)
    table = el.ensemble(signal, "aak", BUMPY, [200], draws=500)
    width = el.fisher(signal, "aak", list(BUMPY)).widths.eps2
    assert table.converged.all()
    assert kstest(2 * (table.ln_b - occam(width, 0.1)) + 0.01, "chi2", (1,)).pvalue > 0.001
    assert kstest(2 * (table.ln_b - occam(1.2 * width, 0.1)), "chi2", (1,)).pvalue < 0.001


def test_the_smallest_detectable_bump_is_seen_in_half_the_draws():
    size = el.fisher(el.simulate("aak", SOURCE, TAIJI, FORTNIGHT, snr=100), "aak", list(BUMPY)).detectable(
        "eps2", 0.1
    )
    table = el.ensemble(
        el.simulate("aak", SOURCE.replace(eps2=size), TAIJI, FORTNIGHT), "aak", BUMPY, [100], 400
    )
    assert (table.ln_b > 8).mean() == pytest.approx(0.5, abs=0.08)


def test_shortcut_agrees_with_the_blind_analysis_and_leaves_it_weak_signals():
    signal = el.simulate("nk", SOURCE.replace(M=1.003e6, eps2=0.01), TAIJI, FORTNIGHT, channels="AE")
    ensemble = Ensemble(signal, "aak", BUMPY)
    peaks = {name: ensemble.peaks(name) for name in ("kerr", "bumpy")}
    assert usable(peaks, [5, 40]) == [40]
    quick, slow = ensemble.shortcut(peaks, [5, 40], [3]).iloc[0], ensemble.analysed(40, 3)
    for column in "ln_z_kerr", "ln_z_bumpy":
        assert quick[column] == pytest.approx(slow[column], abs=0.15)
    noisy = el.simulate("nk", signal.source, TAIJI, FORTNIGHT, channels="AE", snr=40, noise_seed=1003)
    np.testing.assert_allclose(ensemble.data(40, 3).channels["E"], noisy.channels["E"], rtol=0, atol=1e-30)
    with pytest.raises(el.InputError, match="noise_seed"):
        el.ensemble(noisy, "aak", BUMPY, [40])


def test_likelihood_of_all_parameters_follows_the_exact_one():
    source = SOURCE.replace(M=1.004e6, a=0.61, e0=0.255, Phi0=0.3, theta_K=0.6)
    data = el.simulate("aak", source, TAIJI, HALF_YEAR / 2, channels="AE", snr=50, noise_seed=2)
    priors = Priors(ALL)
    x = np.array([getattr(data.source, name) for name in priors.names])
    like = Factored(Template("aak", SOURCE, priors, data.duration, None), InnerProduct.of(data), x, 0.015)
    rng, centre = np.random.default_rng(0), like.priors.to_unit(x)
    steps = np.where(np.isin(np.arange(15), like.ridge.stiff), 1e-6, 0.01)
    steps[like.ridge.soft] = 0.05
    u = centre + steps * rng.standard_normal((12, 15))
    points = like.priors.from_unit(u)
    np.testing.assert_allclose(like.priors.to_unit(points), u, atol=1e-12)
    exact = np.array([like.exact(point) for point in points])
    assert np.abs(like.batch(points) - exact).max() < 0.1
    # Along the ridge the orbit changes by per cent, and yet the template keeps its phase.
    assert exact.min() > like.exact(x) - 300 and np.ptp(points[:, 0]) > 2000

    # The shear keeps volumes, so the evidence needs no Jacobian.
    nudged = priors.to_unit(like.priors.from_unit(centre + 1e-6 * np.eye(15))) - priors.to_unit(x)
    assert np.linalg.det(nudged / 1e-6) == pytest.approx(1, abs=1e-4)


def test_likelihood_of_all_parameters_with_phases_at_zero_and_lines_that_leave_the_band():
    source = SOURCE.replace(M=1e5, mu=15, p0=15, e0=0.3)
    data = el.simulate("ak", source, TAIJI, FORTNIGHT, 30, channels="AE", snr=30, noise_seed=2)
    priors = Priors({"Phi0": "isotropic", "alpha0": "isotropic", "theta_K": (0.2, 0.6)})
    x = np.array([0, 0, source.theta_K])
    like = Factored(Template("ak", data.source, priors, data.duration, None), InnerProduct.of(data), x, 0.015)
    # The whole peak lies about the middle of the cube, and not in four of its corners.
    u = like.priors.to_unit(x) + np.random.default_rng(0).normal(0, 0.002, (8, 3))
    points = like.priors.from_unit(u)
    assert np.abs(u[:, :2] - 0.5).max() < 0.01 and np.ptp(points[:, :2], axis=0).min() > 6
    np.testing.assert_allclose(like.priors.to_unit(points), u, atol=1e-12)
    np.testing.assert_allclose(like.batch(points), [like.exact(point) for point in points], atol=0.1)


def test_likelihood_of_all_parameters_counts_the_overlap_of_close_lines():
    source = SOURCE.replace(M=1e7, mu=100, p0=7, e0=0.05)  # its lines lie 12 cycles apart
    data = el.simulate("aak-whole", source, TAIJI, FORTNIGHT, channels="AE", snr=40, noise_seed=1)
    priors = Priors({"Phi0": "isotropic", "alpha0": "isotropic", "theta_K": (0.1, 0.8)})
    x = np.array([getattr(source, name) for name in priors.names])
    template = Template("aak-whole", data.source, priors, data.duration, None)
    like = Factored(template, InnerProduct.of(data), x, 1e-4)  # fine, as the points lie far down the peak
    points = x + np.random.default_rng(0).uniform(0, 0.2, (8, 3))
    exact = [like.exact(point) for point in points]
    np.testing.assert_allclose(like.batch(points), exact, rtol=0, atol=0.03)


def test_both_likelihoods_give_one_evidence_and_a_full_turn_changes_none():
    data = el.simulate("aak", SOURCE.replace(M=1.004e6, gamma0=1), TAIJI, FORTNIGHT, snr=30, noise_seed=3)
    usual = el.analyse(el.Likelihood(data, "aak", data.source, KERR | {"gamma0": (0, np.pi)}), seed=1)
    found = data.source.replace(**usual.best)
    full = el.analyse_full(data, "aak", found, KERR | {"gamma0": "isotropic"}, seed=1, live_points=400)
    assert full.converged
    assert full.ln_z == pytest.approx(usual.ln_z, abs=0.2)
    assert (full.samples.gamma0 > np.pi).mean() == pytest.approx(0.5, abs=0.1)
    assert full.samples.mu.std() == pytest.approx(usual.samples.mu.std(), rel=0.15)


@pytest.mark.parametrize("tdi", [1, 2])
def test_the_galaxy_is_as_loud_as_published(tdi):
    quiet, loud = (el.detector("taiji", tdi=tdi, galaxy=galaxy) for galaxy in (False, True))
    f = np.array([1e-3, 2e-3, 3e-3])
    assert loud.psd("A", f) / quiet.psd("A", f) - 1 == pytest.approx([8, 17, 11], abs=0.5)
    assert (loud.psd("T", f) == quiet.psd("T", f)).all()
    for name in "taiji", "lisa":  # a longer mission has removed more binaries
        early, late = (
            el.detector(name, "kepler", tdi=tdi, galaxy=True, years=years).psd("E", 3e-3) for years in (1, 3)
        )
        assert early > late > el.detector(name, "kepler", tdi=tdi).psd("E", 3e-3)


def test_the_galaxy_takes_the_papers_source_to_snr_7():
    spectra = InnerProduct.of(el.simulate("aak", SOURCE, el.detector("taiji", galaxy=True), HALF_YEAR)).data
    assert dot(spectra, spectra) ** 0.5 == pytest.approx(7.0, rel=0.03)
