from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from support import BUMPY, DATA, FORTNIGHT, HALF_YEAR, KERR, SOURCE, SUITE_MASS, TAIJI, truth

import emrilab as el
from emrilab.inference import samplers
from emrilab.inference.comparison import Comparison
from emrilab.inference.modes import Modes


@pytest.mark.parametrize(("waveform", "eps2"), [("aak", 0), ("aak", 0.01), ("nk", 0), ("nk", 0.01)])
def test_zero_noise_evidences_at_full_size(waveform, eps2):
    rows = (
        pd.read_csv(DATA / "zero_noise.csv")
        .query("waveform == @waveform and eps2 == @eps2")
        .set_index("hypothesis")
    )
    data = el.simulate(
        waveform, SOURCE.replace(M=1e6 * SUITE_MASS, mu=10 * SUITE_MASS, eps2=eps2), TAIJI, HALF_YEAR, snr=50
    )
    results = []
    for hypothesis, priors in ("kerr", KERR), ("bumpy", BUMPY):
        row, matched = rows.loc[hypothesis], waveform == "aak" and (hypothesis == "bumpy" or not eps2)
        results.append(
            result := el.analyse(el.Likelihood(data, "aak", data.source.replace(eps2=0), priors), seed=1)
        )
        assert result.ln_z == pytest.approx(row.ln_z, abs=0.3 if matched else 0.01 * row.ln_z)
        for name, samples in result.samples.items():
            assert samples.std() == pytest.approx(row[f"sigma_{name}"], rel=0.12)
            unit = SUITE_MASS if name in ("M", "mu") else 1
            assert samples.mean() / unit == pytest.approx(row[f"best_{name}"], abs=0.6 * row[f"sigma_{name}"])
    comparison, wanted = el.compare(*results), rows.ln_z["bumpy"] - rows.ln_z["kerr"]
    assert comparison.ln_b == pytest.approx(wanted, abs=0.02 * wanted if eps2 else 0.5)
    assert comparison.converged
    assert (comparison.savage_dickey is None) == bool(eps2)


def test_nk_recovers_nk_without_bias():
    data = el.simulate("nk", SOURCE.replace(M=1.003e6, eps2=0.01), TAIJI, 4e6, snr=50)
    like = el.Likelihood(data, "nk", data.source, BUMPY)
    result = el.analyse(like, seed=1)
    assert result.converged
    assert (abs(result.samples.mean() - truth(data, like)) < 0.2 * result.samples.std()).all()


def test_a_prior_of_plunging_sources():
    data = el.simulate("aak", SOURCE.replace(p0=5.6, mu=30.2), TAIJI, 1.5e6, snr=30, noise_seed=1)
    like = el.Likelihood(data, "aak", data.source, KERR | {"mu": (29.4, 30.6)})
    result = el.analyse(like, seed=1, live_points=200)
    assert like.tail is not None
    assert result.converged
    assert result.ln_l_max > like.exact(truth(data, like))


def grid_evidence(like, points):
    axes = np.meshgrid(*[(np.arange(n) + 0.5) / n for n in points])
    ln_l = like(like.priors.from_unit(np.stack(axes, axis=-1)))
    return logsumexp(ln_l) - np.log(ln_l.size)


@pytest.mark.parametrize(
    ("snr", "priors", "points"),
    [
        (30, {"M": (1e6, 1e6 + 60), "mu": (9.8, 10.2)}, (200, 100)),  # the edge cuts the peak in half
        (30, {"M": (1e6 + 25, 1e6 + 60), "mu": (10.1, 10.2)}, (600, 100)),  # the peak lies beyond a corner
        (7, {"M": KERR["M"], "mu": KERR["mu"]}, (4000, 12)),  # a peak and its rivals
        (3, {"M": KERR["M"], "a": KERR["a"]}, (1500, 60)),  # no peak matters
    ],
    ids=["edge", "corner", "marginal", "weak"],
)
def test_evidence_is_the_integral_over_the_prior(snr, priors, points):
    data = el.simulate("aak", SOURCE, TAIJI, FORTNIGHT, snr=snr, noise_seed=2)
    like = el.Likelihood(data, "aak", data.source, priors)
    result = el.analyse(like, seed=1, live_points=400)
    assert result.converged
    assert result.ln_z - result.correction == pytest.approx(
        grid_evidence(like, points), abs=0.1 + 3 * result.ln_z_error
    )


def test_twin_modes_are_both_counted(data):
    # The waveform repeats when γ₀ moves by π, so a prior twice as wide has the same evidence.
    one, two = (
        el.analyse(el.Likelihood(data, "aak", data.source, {"gamma0": (-1, -1 + turns * np.pi)}), seed=1)
        for turns in (1, 2)
    )
    assert two.converged
    assert two.ln_z == pytest.approx(one.ln_z, abs=0.15)
    assert np.mean(two.samples.gamma0 > 1.5) == pytest.approx(0.5, abs=0.06)


def test_dynamic_agrees_with_static(kerr, modes, result):
    dynamic = el.analyse(kerr, seed=2, modes=modes, live_points=200, dynamic=True)
    assert dynamic.converged
    assert dynamic.ln_z == pytest.approx(result.ln_z, abs=4 * np.hypot(dynamic.ln_z_error, result.ln_z_error))


def test_a_seed_fixes_the_numbers_and_files_keep_them(kerr, modes, result, tmp_path):
    modes.save(tmp_path / "modes.h5")
    result.save(tmp_path / "result.h5")
    for again in (
        el.analyse(kerr, seed=1, modes=Modes.load(tmp_path / "modes.h5")),
        el.Result.load(tmp_path / "result.h5"),
    ):
        assert (again.ln_z, again.checks, again.settings, again.calls) == (
            result.ln_z, result.checks, result.settings, result.calls,
        )  # fmt: skip
        pd.testing.assert_frame_equal(again.samples, result.samples)


def test_an_unconfirmed_peak_fails_and_more_searching_repairs_it(kerr, result):
    alone = el.search(kerr, seed=5, searches=1)
    assert el.analyse(kerr, modes=alone, live_points=100, retries=0).failed == ["searches"]
    repaired = el.analyse(kerr, modes=alone, live_points=100)
    assert repaired.converged
    assert repaired.retried == [["searches"]]
    assert repaired.ln_z == pytest.approx(result.ln_z, abs=0.3)


@pytest.mark.parametrize(
    ("check", "owner", "name", "spoil"),
    [
        ("importance", samplers, "nested", lambda estimate, *_: estimate._replace(ln_z=estimate.ln_z + 1)),
        ("precision", samplers, "importance", lambda estimate, *_: estimate._replace(error=0.5)),
        ("emcee", samplers, "ensemble", lambda chain, *_: chain + chain.std(axis=(0, 1))),
        ("exact_peak", el.Likelihood, "whitened", lambda h, *_: 1.1 * h),
        ("exact_scatter", el.Likelihood, "exact", lambda value, _, x: value + 10 * x[1]),
    ],
)
def test_each_fault_fails_its_own_check_and_retries_are_capped(
    kerr, modes, monkeypatch, check, owner, name, spoil
):
    healthy = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: spoil(healthy(*arguments), *arguments))
    retries = int(check == "importance")
    result = el.analyse(kerr, seed=1, modes=modes, live_points=100, retries=retries)
    assert (result.converged, result.failed, result.retried) == (False, [check], [[check]] * retries)


def test_bayes_factor_checks_fail_and_redo(result, bumpy, tmp_path):
    results = {"kerr": result, "bumpy": el.analyse(bumpy, seed=1)}
    assert el.compare(**results).converged
    too_high, too_low = (replace(result, ln_z=result.ln_z + shift) for shift in (10, -10))
    assert el.compare(too_low, results["bumpy"]).failed == ["savage_dickey"]
    assert el.compare(too_high, results["bumpy"]).failed == ["savage_dickey", "occam"]

    repaired = el.compare(too_low, results["bumpy"], lambda name, effort: results[name])
    assert (repaired.converged, repaired.retried) == (True, [["savage_dickey"]])
    stuck = el.compare(too_low, results["bumpy"], lambda name, effort: (results | {"kerr": too_low})[name])
    stuck.save(tmp_path / "comparison.h5")
    stuck = Comparison.load(tmp_path / "comparison.h5")
    assert (stuck.converged, len(stuck.retried)) == (False, 2)
    with pytest.raises(el.InputError, match="one more"):
        el.compare(result, result)
