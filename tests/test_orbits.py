import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from support import DATA, HALF_YEAR, SOURCE, SUITE_MASS, suite

from emrilab.orbits import deviations, mapped
from emrilab.orbits.fluxes import element_rates, fluxes
from emrilab.orbits.geodesics import frequencies, geodesic, sense, separatrix, stability
from emrilab.orbits.inspiral import kerr_inspiral
from emrilab.waveforms.models import MODELS, lines

SOURCES = ["paper", "eccentric", "retrograde"]


def kerr_frequencies(g):
    radial, polar, nodal = frequencies(g)
    return radial, polar, sense(g.Y) * polar + nodal


def test_geodesics_match_kerrgeopy():
    for row in pd.read_csv(DATA / "kerr_geodesics.csv").itertuples():
        g = geodesic(row.a, row.p, row.e, row.cos_iota)
        assert_allclose([g.E, g.Lz, g.Q], [row.E, row.Lz, row.Q], rtol=1e-8, atol=1e-8)
        assert_allclose(kerr_frequencies(g), [row.Omega_r, row.Omega_theta, row.Omega_phi], rtol=1e-8)


def test_geodesics_and_fluxes_match_the_suite():
    reference = pd.DataFrame(dict(np.load(DATA / "orbits.npz")))
    tolerance = {"z_minus": 1e-8, "Omega_phi": 1e-8, "p_sep": 1e-5, "Edot": 1e-7, "pdot": 1e-7, "edot": 1e-5}
    for row in reference.to_dict("records"):
        a, p, e, Y = row["a"], row["p"], row["e"], np.cos(row["iota"])
        g, (pdot, edot, Ydot) = geodesic(a, p, e, Y), element_rates(a, p, e, Y)
        ours = {name: getattr(g, name) for name in ("E", "Lz", "Q", "r3", "r4", "z_minus")}
        ours |= {"beta_z_plus": g.Z, "p_sep": separatrix(a, e, Y), "pdot": pdot, "edot": edot}
        ours |= {"iotadot": -Ydot / np.sin(row["iota"])}
        ours |= zip(("Omega_r", "Omega_theta", "Omega_phi"), kerr_frequencies(g), strict=True)
        ours |= zip(("Edot", "Lzdot", "Qdot"), fluxes(g), strict=True)
        for name, value in ours.items():
            assert_allclose(value, row[name], rtol=tolerance.get(name, 1e-10), err_msg=name)


def test_pn_series_match_the_suite():
    for row in pd.DataFrame(dict(np.load(DATA / "pn_series.npz"))).itertuples():
        radial, polar, nodal = mapped.pn_frequencies(row.v, row.e, row.q, row.Y)
        wanted = np.array([row.Upsilon_r, row.Upsilon_theta, row.Upsilon_phi]) / row.dt_dlambda
        assert_allclose([radial, polar, polar + nodal], wanted, rtol=1e-11)
        rates = mapped._pn_rates(mapped._collect(row.q, row.Y), row.v, row.e)
        assert_allclose(rates, [row.vdot, row.edot], rtol=1e-11)


@pytest.mark.parametrize("name", SOURCES)
def test_inspiral_and_map_match_the_suite(name):
    source, r = suite(name)
    orbit = kerr_inspiral(source, 0, r["traj_t"][-1])
    p, e, Y = orbit.elements(r["traj_t"]).T
    assert_allclose([p, e, np.arccos(Y)], [r["traj_p"], r["traj_e"], r["traj_iota"]], rtol=1e-9)
    v, _, mass, q = mapped.map_orbits(source.a, Y[0], orbit.elements(r["fit_t"])).T
    assert_allclose([v, mass * source.M / SUITE_MASS, q], [r["fit_v"], r["fit_M"], r["fit_q"]], rtol=1e-8)
    Phi, gamma, alpha = orbit.phases(r["sparse_t"]).T
    wanted = [r["kerr_Phi_r"], r["kerr_Phi_theta"], r["kerr_Phi_phi"]]
    assert_allclose([Phi, Phi + gamma, sense(Y[0]) * (Phi + gamma) + alpha], wanted, rtol=0, atol=1e-5)


@given(st.floats(0, 0.999), st.floats(0, 0.95), st.floats(-1, 1), st.floats(1e-3, 30))
def test_turning_points_are_roots_of_the_radial_potential(a, e, Y, height):
    edge = separatrix(a, e, Y)
    g = geodesic(a, edge + height, e, Y)
    for r in g.p / (1 + e), g.p / (1 - e), g.r3:
        first = (g.E * (r * r + a * a) - a * g.Lz) ** 2
        assert first - (r * r - 2 * r + a * a) * (r * r + (g.Lz - a * g.E) ** 2 + g.Q) == pytest.approx(
            0, abs=1e-9 * (1 + first)
        )
    with np.errstate(all="ignore"):
        assert all(stability(a, p, e, Y) <= 0 for p in np.linspace(1, edge - 1e-6, 30))


@pytest.mark.parametrize("e", [0.0, 0.3, 0.8])
def test_schwarzschild_separatrix_and_far_fluxes(e):
    assert separatrix(0, e, 0.3) == pytest.approx(6 + 2 * e)
    p = 1e4  # Peters (1964)
    pdot, edot, _ = element_rates(0.0, p, e, 0.3)
    assert pdot == pytest.approx(-64 / 5 * (1 - e * e) ** 1.5 / p**3 * (1 + 7 / 8 * e * e), rel=2e-3)
    assert edot == pytest.approx(
        -304 / 15 * (1 - e * e) ** 1.5 * e / p**4 * (1 + 121 / 304 * e * e), rel=2e-3
    )


@given(st.floats(0, 0.9), st.floats(6, 30), st.floats(0, 0.8))
def test_bump_is_equation_21(a, p, e):
    sigma, rates = 1 - e * e, deviations.bump(a, p, e, 0.5)
    x = (sigma / p) ** 1.5
    x_dot = -1.5 * x * (2 * e * rates.e / sigma + rates.p / p)
    assert x_dot == pytest.approx(16 / 5 * x ** (13 / 3) * sigma**-4.5 * (18 + 78 * e**2 + 99 / 4 * e**4))
    assert rates.e == pytest.approx(-16 / 5 * x ** (10 / 3) * sigma**-3.5 * (93 * e + 67 * e**3 + e**5) / 4)
    assert (rates.gamma, rates.alpha) == pytest.approx((x ** (5 / 3) / (2 * sigma), -a * x * x * sigma**-1.5))


def advance(model, source):
    phases = lines(model, source, 0, HALF_YEAR).phases
    return phases(HALF_YEAR) - phases(0)


@pytest.mark.parametrize(
    ("model", "wanted"),
    [("aak", (6.2, 54.1, -18.0)), ("aak-whole", (6.3, 54.2, -18.0)), ("nk", (6.3, 54.2, -18.0))],
)
def test_dephasing_by_the_bump(model, wanted):
    assert_allclose(advance(model, SOURCE.replace(eps2=0.01)) - advance(model, SOURCE), wanted, atol=0.05)


@pytest.mark.parametrize("model", MODELS)
def test_any_deviation_reaches_every_model(model, monkeypatch):
    kerr = advance(model, SOURCE)
    monkeypatch.setitem(deviations.DEVIATIONS, "eps2", lambda a, p, e, Y: deviations.Rates(alpha=1e-3))
    assert np.array_equal(advance(model, SOURCE), kerr)  # a size of zero is Kerr exactly
    gained = 0.5e-3 * HALF_YEAR / (SOURCE.radiation_time * SOURCE.mass_ratio)
    assert_allclose(advance(model, SOURCE.replace(eps2=0.5)) - kerr, [0, 0, gained], atol=1e-5)
