import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp
from support import SOURCE, error, strain, suite

import emrilab as el
from emrilab.orbits.geodesics import geodesic, radial_motion, separatrix
from emrilab.study.stages import in_spin_basis
from emrilab.waveforms.models import lines

MODELS = ["ak", "aak", "aak-whole", "nk"]
SOURCES = ["paper", "eccentric", "retrograde"]
GENERIC = SOURCE.replace(gamma0=0.7, Phi0=0.4, alpha0=1.3)
HOURS = np.arange(0, 30_000, 50.0)


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize(
    ("model", "tolerance"),
    [
        ("ak", [1e-6] * 3),
        ("aak", [1e-6, 2e-4, 2e-4]),
        ("nk", [1e-5, 1e-3, 1e-3]),
        ("aak-whole", [1e-4, np.inf, np.inf]),
    ],
)
def test_waveforms_match_the_suite(name, model, tolerance):
    source, r = suite(name)
    key = model.removesuffix("-whole")
    wanted = (r[f"{key}_hplus"] + 1j * r[f"{key}_hcross"]) * (
        np.exp(2j * r["psi_pol"]) if model == "nk" else 1
    )
    assert (error(strain(model, source, r["window_t"]), wanted, axis=1) < tolerance).all()


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize(("model", "tolerance"), [("ak", 1e-6), ("aak", 1e-4)])
def test_phases_match_the_suite(name, model, tolerance):
    source, r = suite(name)
    wanted = [r[f"{model}_{angle}"] for angle in ("Phi", "gamma", "alpha")]
    assert_allclose(
        lines(model, source, 0, r["sparse_t"][-1]).phases(r["sparse_t"]).T, wanted, rtol=0, atol=tolerance
    )


@pytest.mark.parametrize("name", SOURCES)
def test_turning_a_source_gives_the_spin_basis(name):
    source, r = suite(name)
    assert (
        error(strain("nk", in_spin_basis(source), r["window_t"]), r["nk_hplus"] + 1j * r["nk_hcross"]) < 1e-4
    )


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("source", [GENERIC, GENERIC.replace(M=1e7)], ids=["light", "heavy"])
def test_samples_do_not_depend_on_which_others_are_asked_for(model, source):
    longer = strain(model, source, np.r_[-2e6, HOURS, 2e7])[1:-1]
    assert error(strain(model, source, HOURS), longer) < 2e-6
    assert_allclose(strain(model, source, HOURS[::-1])[::-1], strain(model, source, HOURS))


@pytest.mark.parametrize("model", MODELS)
def test_scaling_with_mass_and_distance(model):
    scaled = GENERIC.replace(M=2e6, mu=20, distance=4)
    assert error(2 * strain(model, scaled, 2 * HOURS), strain(model, GENERIC, HOURS)) < 1e-8


@pytest.mark.parametrize(
    ("a", "e", "iota", "height"), [(0, 0.25, 0, 0.01), (0.95, 0.7, 1.2, 0.1), (0.5, 0.85, 2.5, 2)]
)
def test_nk_lines_sum_to_the_quadrupole_of_an_integrated_geodesic(a, e, iota, height):
    # No radiation reaction to speak of, and the spin along the line of sight, where only ζ² is seen.
    p = separatrix(a, e, np.cos(iota)) + height
    source = SOURCE.replace(M=1e9, mu=1e-3, a=a, p0=p, e0=e, iota0=iota, theta_K=0.78, phi_K=0.6)
    g = geodesic(a, p, e, np.cos(iota))

    def rates(_, y):
        psi_rate, t_r, phi_r = radial_motion(g, np.cos(y[0]))
        z = g.z_minus * np.cos(y[1]) ** 2
        return np.array([psi_rate, np.sqrt(g.Z - g.beta * z), g.Lz / (1 - z) + phi_r]) / (
            t_r + a * a * g.E * z
        )

    t = np.linspace(1, 3000, 500)
    path = solve_ivp(
        rates, (0, 3001), [0, np.pi / 2, 0], "DOP853", dense_output=True, rtol=1e-13, atol=1e-13
    ).sol

    def squared(t):
        psi, chi, phi = path(t)
        return (p / (1 + e * np.cos(psi))) ** 2 * (1 - g.z_minus * np.cos(chi) ** 2) * np.exp(2j * phi)

    wanted = source.strain_scale * (squared(t + 0.02) - 2 * squared(t) + squared(t - 0.02)) / 0.02**2
    assert (
        error(abs(strain("nk", source, t * source.M * el.constants.SOLAR_MASS_SECONDS)), abs(wanted)) < 1e-4
    )


@pytest.mark.parametrize(("model", "wanted"), [("aak", 0.836), ("aak-whole", 0.973), ("ak", 0)])
def test_half_year_overlaps_with_the_nk(model, wanted):
    nk, other = (strain(name, SOURCE, np.arange(0, 15_768_000, 60.0)) for name in ("nk", model))
    assert np.vdot(nk, other).real / np.linalg.norm(nk) / np.linalg.norm(other) == pytest.approx(
        wanted, abs=1e-3
    )


@pytest.mark.parametrize("gamma0", np.linspace(0, 2 * np.pi, 9))
def test_nk_starts_like_the_aak_at_any_phase(gamma0):
    nk, aak = (strain(model, SOURCE.replace(gamma0=gamma0), HOURS) for model in ("nk", "aak"))
    assert np.vdot(nk, aak).real / np.linalg.norm(nk) / np.linalg.norm(aak) > 0.96


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("limit", "name", "step"),
    [
        ({"e0": 0}, "e0", 1),
        ({"e0": 1e-4}, "e0", -1),
        ({"a": 0}, "a", 1),
        ({"iota0": 0}, "iota0", 1),
        ({"iota0": np.pi}, "iota0", -1),
        ({"iota0": np.pi / 2}, "iota0", -1),
        ({"iota0": np.pi / 2, "gamma0": np.pi / 2, "Phi0": 0}, "gamma0", 1),
        ({"iota0": np.pi / 2, "gamma0": np.pi / 2, "Phi0": 0}, "iota0", -1),
        ({"gamma0": np.pi / 2, "Phi0": 0}, "gamma0", 1),
        ({"theta_K": 0.78, "phi_K": 0.6}, "theta_K", 1),
        ({"theta_K": 0}, "theta_K", 1),
        ({"theta_S": 0}, "theta_S", 1),
        ({"eps2": 0}, "eps2", 1),
    ],
    ids=str,
)
def test_special_orbits_are_continuous_with_their_neighbours(model, limit, name, step):
    source = GENERIC.replace(**limit)
    neighbour = source.replace(**{name: limit[name] + step * 1e-7})
    assert error(strain(model, source, HOURS), strain(model, neighbour, HOURS)) < 1e-4


@pytest.mark.parametrize("model", ["ak", "nk"])
def test_polar_orbits_are_continuous_from_both_sides(model):
    sides = (strain(model, GENERIC.replace(iota0=np.pi / 2 + side), HOURS) for side in (-1e-7, 1e-7))
    assert error(*sides) < 1e-4


@pytest.mark.parametrize("model", MODELS)
def test_circular_equatorial_amplitude(model):
    source = SOURCE.replace(a=0, e0=0, iota0=0, p0=20, theta_K=0.78, phi_K=0.6)  # seen face on
    assert_allclose(abs(strain(model, source, HOURS[:20])), 4 * source.strain_scale / 20, rtol=1e-4)


@pytest.mark.parametrize(
    ("model", "time"), [("aak", 1.60e6), ("nk", 1.32e6), ("aak-whole", 1.32e6), ("ak", None)]
)
def test_plunge_fades_to_silence_continuously(model, time):
    source, t = SOURCE.replace(p0=6, mu=30), np.arange(1e6, 3e6, 15.0)
    h, signal = strain(model, source, t), lines(model, source, 0, t[-1])
    assert time is None or signal.plunge == pytest.approx(time, rel=0.01)
    last = np.flatnonzero(h)[-1]
    assert signal.plunge < t[last] < signal.plunge + signal.taper < t[-1]
    assert abs(h[last - 3 :]).max() < 1e-6 * abs(h).max()
    assert error(strain(model, source.replace(mu=30 + 1e-7), t), h) < 1e-3


angles, polar = st.floats(-7, 7), st.floats(0, np.pi)


@st.composite
def sources(draw):
    a, e, iota = draw(st.floats(0, 0.999)), draw(st.floats(0, 0.75)), draw(polar)
    mass, height = 10 ** draw(st.floats(5, 7)), 10 ** draw(st.floats(-2, 1.3))
    return el.Source(
        mass, 10 ** draw(st.floats(0, 2)), a, separatrix(a, e, np.cos(iota)) + height, e, iota,
        draw(angles), draw(angles), draw(angles), draw(polar), draw(angles), draw(polar), draw(angles),
        1.0, draw(st.sampled_from([0, -0.05, 0.05])),
    )  # fmt: skip


@pytest.mark.parametrize("model", MODELS)
@settings(max_examples=30)
@given(source=sources())
def test_every_valid_source_gives_a_finite_waveform_of_the_right_size(model, source):
    t = np.r_[np.linspace(-600, 0, 20), np.linspace(0, 200 * source.p0**1.5 * source.M * 5e-6, 200), 3e6]
    try:
        h = abs(strain(model, source, t)) * source.p0 / source.strain_scale
    except el.InputError as refusal:  # the AAK's documented limit
        assert (model, source.p0 < 5.5, source.a > 0.6, "p0" in str(refusal)) == ("aak", True, True, True)
        return
    assert np.isfinite(h).all()
    assert 0.02 < h.max() < 100


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"p0": 4.5}, "p0 .* separatrix, 4.7189"),
        ({"e0": 1.0}, "e0 = 1 is outside"),
        ({"e0": -0.1}, "e0"),
        ({"a": 1.2}, "a = 1.2"),
        ({"M": np.nan}, "M must be a finite number"),
        ({"M": "1e6"}, "M must be a finite number"),
        ({"mu": 1e5}, "mu .* mass ratio"),
        ({"distance": 0}, "distance"),
        ({"theta_S": -0.3}, "theta_S"),
    ],
)
def test_bad_sources_are_refused_by_name(changes, message):
    with pytest.raises(el.InputError, match=message):
        el.polarizations("aak", SOURCE.replace(**changes), HOURS)


def test_bad_arguments_are_refused_by_name():
    for message, arguments in {
        "unknown model 'aaak'": ("aaak", SOURCE, HOURS),
        "t holds NaN": ("aak", SOURCE, [0, np.nan]),
        "harmonics": ("aak", SOURCE, HOURS, 0),
        "e0 .* nk": ("nk", SOURCE.replace(e0=0.95), HOURS),
    }.items():
        with pytest.raises(el.InputError, match=message):
            el.polarizations(*arguments)
