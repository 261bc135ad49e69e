"""The blind search and its posterior, as a user calls them, and the study's settings."""

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from mldc_reference import FORTNIGHT, MLDC, long_data, reference
from support import ROOT

import emrilab as el
from emrilab.data.injection import lines_for, whitened
from emrilab.data.inner_product import dot
from emrilab.inference import blind, blind_posterior
from emrilab.inference.ptmcmc import PTMCMC
from emrilab.likelihood import chart
from emrilab.likelihood.population import challenge_source
from emrilab.study.mldc import scoring
from emrilab.study.mldc.settings import MockStudy

GALAXY = el.detector("mldc", galaxy=True)


@pytest.fixture(scope="module")
def noisy():
    return long_data("1C.3.1", noise_seed=1)


@settings(max_examples=8)
@given(st.integers(0, 2**32), st.sampled_from(blind.SEARCHABLE), st.sampled_from([7, 14, 28]))
def test_the_fast_likelihood_is_that_of_the_time_domain(seed, mass_class, days):
    """Anywhere in the prior, for any angles and image: this also tests the way back from chart to source."""
    rng, detector = np.random.default_rng(seed), MLDC.later(seed % 3e7)
    noise = detector.noise("AE", days * 1440, 60, seed)
    like = blind.likelihood(el.Data(dict(zip("AE", noise, strict=True)), 60, detector), mass_class)
    u = rng.random((100_000, chart.COORDINATES))
    u[:, [chart.ANCHOR, chart.RADIAL, chart.NODAL, chart.E]] *= 0.6, 0.125, 0.012, 0.45
    u[:, chart.LOUDNESS], u[:, chart.LABEL] = (np.log(20) + 14) / 28, 7.5 / 25
    states = like.fit(u)
    states = states[states["ln_prior"] > -np.inf][:3]
    values = chart.parameters(states, rng)
    assert len(states) == 3
    for i, state in enumerate(states):
        source = el.Source(**{name: x[i] for name, x in values.items()})
        h = whitened(lines_for("tak", source, days * 86_400, rules="mldc"), like.product, "lfa")
        assert dot(h, h) == pytest.approx(400, rel=0.003)
        assert dot(like.product.data, h) - 200 == pytest.approx(state["ln_l"], abs=1.2)  # noise gives ± 20


@pytest.mark.parametrize(("name", "mass_class"), [("1B.3.2", "medium"), ("1C.3.1", "high")])
def test_the_challenge_simulators_sources_are_found(name, mass_class):
    data = long_data(name, noise_seed=7)
    (best,) = el.blind_search(data, mass_class, seed=1)
    score = scoring.score(best, data, long_data(name), reference(name)[0])
    assert score["found"]
    assert score["overlap_AE"] > 0.95


def test_a_source_at_snr_5_is_not_detected():
    data = el.simulate("ak", reference("EMRI-1-2")[0], GALAXY, FORTNIGHT, 60, "AE", noise_seed=1, harmonics=5)
    assert el.blind_search(data, "high") == []


def test_two_sources_are_found_best_first():
    rng = np.random.default_rng(3)
    parts = [
        el.simulate("ak", challenge_source("high", rng), MLDC, FORTNIGHT, 60, "XYZ", snr) for snr in (18, 60)
    ]
    noise = dict(zip("XYZ", MLDC.noise("XYZ", parts[0].samples, 60, 2), strict=True))
    data = el.Data({c: x + parts[0].channels[c] + parts[1].channels[c] for c, x in noise.items()}, 60, MLDC)
    found = el.blind_search(data, "high")
    assert [c.source.nu0 for c in found] == pytest.approx(
        [part.source.nu0 for part in parts[::-1]], abs=1 / FORTNIGHT
    )
    assert [c.snr for c in found] == pytest.approx([60, 18], abs=3.5)


def test_independent_runs_agree_and_hold_the_truth(noisy):
    posterior, true = el.blind_posterior(noisy, "high", burn_in=400, steps=500), reference("1C.3.1")[0]
    assert posterior.diagnostics.r_hat.max() < 1.02
    assert posterior.diagnostics.effective.min() > 300
    for name in ("nu0", "M", "e0", "a", "iota0", "distance"):
        assert 0.001 < (posterior.samples[name] < getattr(true, name)).mean() < 0.999, name
    assert posterior.samples.mu.between(9.5, 10.5).all()
    assert posterior.samples.a.between(0.5, 0.7).all()
    assert abs(posterior.best.nu0 - true.nu0) < 0.5 / FORTNIGHT
    assert not blind_posterior.Posterior(posterior.runs[:1]).converged


def test_a_stopped_run_resumes_exactly_and_only_from_its_own_checkpoint(noisy, tmp_path, monkeypatch):
    like, path = blind.likelihood(noisy, "high"), tmp_path / "checkpoint"
    candidate = blind.loudest(like, np.random.default_rng(1))
    plan, run, blocks = blind_posterior.Settings(100, 100, 32, 2), PTMCMC.run, []
    monkeypatch.setattr(blind_posterior, "_CHECKPOINT_SECONDS", 0)

    def sample(checkpoint, seed=2, stop=np.inf):
        def counted(sampler, steps):
            if len(blocks) == stop:
                raise KeyboardInterrupt
            blocks.append(steps)
            return run(sampler, steps)

        blocks.clear()
        monkeypatch.setattr(PTMCMC, "run", counted)
        return blind_posterior.sample(
            like, candidate, np.random.default_rng(seed), plan, None, checkpoint
        ).chain["M"]

    whole = sample(None)
    for stop in (1, 3):  # in burn-in, and after it
        path.unlink(missing_ok=True)
        with pytest.raises(KeyboardInterrupt):
            sample(path, stop=stop)
        assert np.array_equal(sample(path), whole)
        assert len(blocks) == 4 - stop
    assert not np.array_equal(sample(path, seed=3), whole)  # stale
    assert len(blocks) == 4
    sample(path)
    path.write_bytes(path.read_bytes()[:5000])
    assert np.array_equal(sample(path), whole)
    assert len(blocks) == 4


def silence(days=14, dt=120, channels="AE", detector=MLDC):
    return el.Data({name: np.zeros(days * 86_400 // dt) for name in channels}, dt, detector)


def test_silence_holds_no_source():
    assert el.blind_search(silence(), "high") == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: el.blind_search(silence(), "low"), "mass class .* 'low'"),
        (lambda: el.blind_search(silence(days=3), "high"), "duration = 3 days"),
        (lambda: el.blind_search(silence(dt=600), "medium"), "dt = 600"),
        (lambda: el.blind_search(silence(channels="A"), "high"), "channels must hold A and E"),
        (lambda: el.blind_search(silence(detector=el.detector("lisa")), "high"), "detector must be mldc"),
        (lambda: el.blind_search(silence(), "high", priors={"e0": (0.3, 0.2)}), "prior of e0"),
        (lambda: el.blind_search(silence(), "high", priors={"nu0": (1e-3, 1e-2)}), "no orbit exists"),
        (
            lambda: el.blind_search(
                el.Data(long_data("1C.3.1", detector=GALAXY, noise_seed=1).channels, 120, MLDC), "high"
            ),
            "galaxy=True",
        ),
        (lambda: el.blind_posterior(silence(), "high", stepz=10), "setting 'stepz'"),
        (lambda: el.blind_posterior(silence(), "high", spectrum="gibbs"), "noise"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(el.InputError, match=message):
        call()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"searches": ["1.3.4"]}, "searches: unknown high- or medium-mass source '1.3.4'"),
        ({"sampler": {"walkers": 4}}, "sampler: walkers = 4"),
        ({"durration": 1}, "did you mean duration"),
    ],
)
def test_bad_settings(change, message, monkeypatch):
    monkeypatch.chdir(ROOT)
    config = yaml.safe_load((ROOT / "config/config.yaml").read_text(encoding="utf-8"))["mldc"]
    with pytest.raises(el.InputError, match=message):
        MockStudy(config | change, ROOT / "workflow/schemas")
