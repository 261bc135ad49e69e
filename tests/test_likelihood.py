import pickle

import numpy as np
import pytest
from support import BUMPY, FORTNIGHT, HALF_YEAR, KERR, SOURCE, TAIJI, truth

import emrilab as el

ECCENTRIC = SOURCE.replace(a=0.9, p0=9, e0=0.55, iota0=0.5, Phi0=0.4)
PLUNGING = SOURCE.replace(p0=5.6, mu=30)
LISA = el.detector("lisa", "kepler", tdi=1)
CASES = {
    "paper": ("aak", SOURCE.replace(M=0.993e6, eps2=0.01), BUMPY, HALF_YEAR, {}),
    "nk": ("nk", SOURCE, BUMPY, FORTNIGHT, {}),
    "ak": ("ak", SOURCE, KERR, FORTNIGHT, {}),
    "two days": ("aak", SOURCE, BUMPY, 2e5, {}),
    "merging lines": ("aak", SOURCE.replace(a=0.01), KERR | {"a": (0, 0.04)}, 3e6, {}),
    "eccentric": ("aak-whole", ECCENTRIC, KERR | {"a": (0.88, 0.92)}, FORTNIGHT, {"channels": "AE"}),
    "retrograde": (
        "aak",
        SOURCE.replace(iota0=2.2, p0=11.5),
        KERR,
        FORTNIGHT,
        {"channels": "XYZ", "detector": LISA},
    ),
    "wide": ("aak", SOURCE, KERR | {"M": (0.8e6, 1.3e6)}, FORTNIGHT, {}),
    "band edge": (
        "aak",
        SOURCE.replace(M=1.5e5, mu=1, p0=11),
        {"M": (1.48e5, 1.52e5)},
        FORTNIGHT,
        {"dt": 10},
    ),
    "amplitude": ("aak", SOURCE, {"distance": (0.1, 3), "Phi0": (-3, 3), "e0": (0.24, 0.26)}, FORTNIGHT, {}),
    "sky": ("aak", SOURCE, {"theta_S": (0.5, 1.1), "phi_S": (0, 1.2)}, FORTNIGHT, {}),
    "plunge": ("aak-whole", PLUNGING, KERR | {"mu": (29.4, 30.6)}, FORTNIGHT, {}),
}


@pytest.mark.parametrize("case", CASES)
def test_fast_likelihood_follows_the_exact_one(case):
    model, source, priors, duration, options = CASES[case]
    data = el.simulate(
        model, source, duration=duration, snr=50, noise_seed=1, **{"detector": TAIJI} | options
    )
    like, rng = el.Likelihood(data, model, data.source, priors), np.random.default_rng(0)
    assert (like.tail is not None) == (case == "plunge")
    for x in like.priors.from_unit(
        np.r_[rng.random((12, len(priors))), rng.integers(2, size=(3, len(priors)))]
    ):
        assert like(x) == pytest.approx(like.exact(x), abs=1)

    x = truth(data, like)
    near = like.near(x)
    covariance = np.linalg.inv(near.fisher(x[None])[0] + 400 * np.eye(len(x)))
    u = rng.multivariate_normal(like.priors.to_unit(x), covariance, 30)
    points = like.priors.from_unit(u[((u > 0) & (u < 1)).all(axis=1)][:8])
    exact = np.array([like.exact(x) for x in points])
    assert np.std(like(points) - exact) < 0.05
    assert np.std(near(points) - exact) < 0.02
    assert abs(np.mean(near(points) - exact)) < 0.2


def test_exact_likelihood_of_the_injection_is_half_the_squared_snr():
    data = el.simulate("aak", SOURCE, TAIJI, FORTNIGHT, snr=40)
    like = el.Likelihood(data, "aak", data.source, KERR)
    assert like.exact(truth(data, like)) == pytest.approx(800, abs=1e-6)


def test_fisher_matrix_is_the_curvature():
    data = el.simulate("aak", SOURCE, TAIJI, FORTNIGHT, snr=40)
    like = el.Likelihood(data, "aak", data.source, KERR)
    x = truth(data, like)
    curvature, axes = np.linalg.eigh(like.fisher(x[None])[0])
    for step in (axes / np.sqrt(curvature)).T * like.priors.stretch(x):
        assert 2 * like.exact(x) - like.exact(x + step) - like.exact(x - step) == pytest.approx(1, rel=0.05)


def test_sampled_fields_of_fixed_are_ignored(data, kerr):
    other = el.Likelihood(
        el.Data(data.channels, 15, TAIJI), "aak", data.source.replace(M=3e6, mu=2, a=0.1), KERR
    )
    points = kerr.priors.from_unit(np.random.default_rng(0).random((20, 3)))
    assert np.array_equal(other(points), kerr(points))


def test_order_of_priors_is_the_order_of_x(data, kerr):
    backwards, x = el.Likelihood(data, "aak", data.source, dict(reversed(KERR.items()))), truth(data, kerr)
    assert backwards(x[::-1]) == pytest.approx(kerr(x), abs=0.05)


def test_no_silent_answer_out_of_range(data, kerr):
    near, far = kerr.near(truth(data, kerr)), [0.991e6, 10.1, 0.59]
    assert near(far) == kerr(far)
    for like in kerr, near, kerr.exact, kerr.near:
        for x, message in (
            ([1.02e6, 10, 0.6], "M = 1020000 is outside"),
            ([1e6, np.nan, 0.6], "mu"),
            ([1e6, 10], "shape"),
        ):
            with pytest.raises(el.InputError, match=message):
                like(x)


def test_likelihoods_pickle(data, kerr):
    x = truth(data, kerr)
    assert pickle.loads(pickle.dumps(kerr.near(x)))(x) == kerr.near(x)(x)


@pytest.mark.parametrize(
    ("model", "priors", "message"),
    [
        ("aak", {"M": (1.01e6, 0.99e6)}, "prior of M: .*reversed"),
        ("aak", {"spin": (0, 1)}, "unknown parameter 'spin'"),
        ("aak", {"e0": (0.5, 1.0)}, "prior of e0: e0 = 1 is outside"),
        ("aak", {"p0": (4, 11)}, "priors .* p0 = 4 .* separatrix"),
        ("aak", {"M": 1e6}, "prior of M: give"),
        ("aak", {}, "priors is empty"),
        ("kludge", KERR, "unknown model"),
    ],
)
def test_bad_arguments_are_refused_by_name(data, model, priors, message):
    with pytest.raises(el.InputError, match=message):
        el.Likelihood(data, model, data.source, priors)


def test_a_template_too_rough_for_long_data_is_refused():
    source = SOURCE.replace(M=1e5, mu=1, p0=22, e0=0.3)
    data = el.simulate("aak-whole", source, TAIJI, 8 * HALF_YEAR, dt=50, snr=30)
    with pytest.raises(el.InputError, match="use aak-whole or nk"):
        el.Likelihood(data, "aak", data.source, {"a": (0.599, 0.601)})
