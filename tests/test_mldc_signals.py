"""The MLDC's waveform, detector and noise, against its own programs and against invariants."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mldc_reference import DATA, FORTNIGHT, MASS_CLASSES, MLDC, long_data, reference
from scipy.signal import csd

import emrilab as el
from emrilab.data import files
from emrilab.data.inner_product import InnerProduct, overlap
from emrilab.detectors.low_frequency import transfer_function
from emrilab.likelihood.population import YEAR, advance, challenge_source
from emrilab.orbits.keplerian import keplerian_inspiral, orbit_with_rates, rates
from emrilab.study.mldc.scoring import snr

SOURCE = reference("1B.3.2")[0]
GALAXY = el.detector("mldc", galaxy=True)
each_source = pytest.mark.parametrize("name", MASS_CLASSES)


def worst(found, wanted):
    return np.abs(np.subtract(found, wanted)).max() / np.abs(wanted).max()


def simulate(model="ak", source=SOURCE, detector=MLDC, duration=FORTNIGHT, dt=15, **options):
    return el.simulate(model, source, detector, duration, dt, "AE", **options)


@each_source
@pytest.mark.parametrize("window", ["start", "year", "plunge"])
def test_polarizations(name, window):
    source, harmonics, arrays = reference(name)
    h = np.array(el.polarizations("ak", source, arrays[f"t_{window}"], harmonics, rules="mldc"))
    wanted = np.array([arrays[f"hp_{window}"], arrays[f"hc_{window}"]])
    assert worst(h, wanted) < 1e-6
    assert np.array_equal(h == 0, wanted == 0)


def test_harmonics_follow_the_eccentricity():
    source = SOURCE.replace(e0=0.2005)  # 30 e falls through 6 within weeks
    t = np.arange(2000) * 15.0
    for start, count in ((0, 6), (5e6, 5)):
        following, fixed, other = (
            el.polarizations("ak", source, start + t, n, "mldc") for n in (None, count, 11 - count)
        )
        assert worst(following, fixed) < 1e-7 < 1e-3 < worst(following, other)


def test_an_orbit_that_only_the_mldc_allows_gets_its_rules():
    t = np.arange(100) * 15.0
    assert np.array_equal(el.polarizations("ak", SOURCE, t), el.polarizations("ak", SOURCE, t, rules="mldc"))
    with pytest.raises(el.InputError, match="separatrix"):
        el.polarizations("ak", SOURCE, t, rules="kerr")


def test_orbit_of_the_spacecraft():
    orbit, c = np.load(DATA / "mldc_orbit.npz"), MLDC.constellation
    t = orbit["t"][:, None]
    assert np.abs(c.position(np.arange(3), t) - orbit["position"]).max() < 1e-5
    flight, _ = c.emission(c.position(orbit["link_receiver"] - 1, t), orbit["link_sender"] - 1, t)
    assert (
        np.abs(flight - orbit["light_time"]).max() < 3e-4
    )  # the MLDC's are of first order in the eccentricity


@each_source
@pytest.mark.parametrize("window", ["start", "year"])
def test_xyz(name, window):
    source, harmonics, arrays = reference(name)

    def wave(t):
        return el.polarizations("ak", source, t, harmonics, "mldc")

    xyz = MLDC.xyz(wave, source.theta_S, source.phi_S, arrays[f"t_{window}"])
    assert worst(xyz.T, arrays[f"xyz_freq_{window}"]) < 5e-4


@pytest.mark.parametrize(
    ("name", "instrument", "galaxy", "strain", "ratio"),
    [("1B.3.2", 28.924, 7.243, 28.928, 3.315), ("1C.3.1", 20.562, 5.268, 20.574, 6.067),
     ("EMRI-1-2", 18.327, 5.045, 18.367, 6.721)],
)  # fmt: skip
def test_snrs_and_the_factors_3_and_6(name, instrument, galaxy, strain, ratio):
    source, harmonics, arrays = reference(name)
    cases = [
        (simulate("ak", source, detector, harmonics=harmonics), x)
        for detector, x in ((MLDC, instrument), (GALAXY, galaxy))
    ]
    for data, wanted in [*cases, (long_data(name, "strain"), strain)]:
        product = InnerProduct.of(data)
        assert snr(product.data, product) == pytest.approx(wanted, rel=0.005)

    theirs = arrays["ae_strain_long"].astype(float) / 1e22
    ours, bare, third, lfa = (
        np.array(list(simulate("ak", source, harmonics=harmonics, response=form).strain().values()))[:, ::8]
        for form in ("full", "lfa-bare", "lfa-third", "lfa")
    )
    assert bare.std() / theirs.std() == pytest.approx(ratio, rel=0.02)
    assert worst(3 * third, bare) < 1e-9
    assert worst(ours, theirs) < 0.03  # the two simulators differ by 2%
    assert np.std(lfa - theirs) < 0.04 * theirs.std()


def test_the_transfer_function_is_the_known_one():
    f, arm = np.geomspace(1e-4, 5e-3, 9), MLDC.constellation.arm
    u = 2 * np.pi * f * arm
    assert transfer_function("lfa", arm, f) == pytest.approx(4 * u * np.sin(u) * np.exp(-2j * u), rel=1e-4)


@each_source
def test_truncation_costs_little(name):
    source, harmonics, _ = reference(name)
    ak, tak = (
        InnerProduct.of(simulate(m, source, harmonics=harmonics, response="lfa")).data for m in ("ak", "tak")
    )
    wanted = {"1B.3.2": 1.2e-3, "1C.3.1": 2e-6, "EMRI-1-2": 4e-6}[name]  # from a separate implementation
    assert 1 - overlap(ak, tak) == pytest.approx(wanted, rel=0.3)


def test_noise_spectra_and_their_draws():
    f = np.array([3e-4, 1.5e-3, 3e-3, 6e-3])
    u = 2 * np.pi * f * 16.6782
    mass, path = 2.5e-48 * (1 + (1e-4 / f) ** 2) / f**2, 1.8e-37 * f**2
    confusion = (
        (4 * u * np.sin(u)) ** 2
        * 10 ** np.array([-44.62, -50.92, -62.8, -89.68])
        * f ** np.array([-2.3, -4.4, -8.8, -20])
    )
    X = 16 * np.sin(u) ** 2 * (2 * (1 + np.cos(u) ** 2) * mass + path) + confusion
    XY = -4 * np.sin(2 * u) * np.sin(u) * (4 * mass + path) - confusion / 2
    assert GALAXY.psd("X", f) / X == pytest.approx(1, rel=1e-5)
    assert GALAXY.psd("E", f) / (X - XY) == pytest.approx(2 / 3, rel=1e-5)

    x, y, z = GALAXY.noise("XYZ", 2**19, 60, seed=1)
    bins, cross = csd(x, y, 1 / 60, nperseg=512)
    assert np.interp(f[1], bins, cross.real) / XY[1] == pytest.approx(1, rel=0.15)
    assert worst((2 * x - y - z) / 3, GALAXY.noise("A", 2**19, 60, seed=1)[0]) < 1e-12


def test_units_and_files_round_trip(tmp_path):
    data = simulate(detector=GALAXY.later(1e6), duration=50_000)
    back = el.Data(data.strain(), 15, data.detector, units="strain")
    assert worst(back.channels["E"][64:-64], data.channels["E"][64:-64]) < 1e-5
    files.save_data(tmp_path / "data.h5", data)
    assert files.load_data(tmp_path / "data.h5").detector == data.detector


@settings(max_examples=6)
@given(st.integers(0, 2**32), st.sampled_from(["high", "medium", "low"]))
def test_a_stretch_is_the_advanced_source_in_the_later_detector(seed, mass_class):
    source = challenge_source(mass_class, np.random.default_rng(seed))
    assert YEAR <= keplerian_inspiral(source, 0, 3 * YEAR, mldc=True).plunge <= 2 * YEAR
    part = simulate("tak", source, duration=330_000).stretch(300_000, 30_000)
    alone = simulate("tak", advance(source, 300_000), part.detector, 30_000)
    assert worst(part.channels["A"], alone.channels["A"]) < 1e-5


@given(st.floats(0.01, 0.99), st.floats(7.5, 40), st.floats(0, 0.7), st.floats(-1, 1))
def test_the_rates_fix_the_orbit(a, p, e, Y):
    *_, radial, periastron, nodal = rates(a, p, e, Y)
    assert orbit_with_rates(periastron / radial, nodal / radial, e, Y)[:2] == pytest.approx((a, p))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: el.polarizations("tak", SOURCE.replace(p0=6.3), [0]), "nu0 = .* past the MLDC's plunge"),
        (lambda: el.polarizations("nk", SOURCE, [0], rules="mldc"), "model for the MLDC's rules 'nk'"),
        (lambda: el.Source.from_frequency(-1e-4, M=1e6, e0=0.2), "nu0"),
        (lambda: el.detector("mldc", tdi=2), "tdi"),
        (lambda: el.detector("mldc", galaxy="yes"), "galaxy"),
        (lambda: simulate(detector=el.detector("taiji"), response="lfa"), "response"),
        (lambda: el.Data({"A": np.zeros(2000)}, 15, MLDC, units="metres"), "units"),
        (lambda: long_data("1B.3.2").stretch(1e6, 1e6), "duration"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(el.InputError, match=message):
        call()
