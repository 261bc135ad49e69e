import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import welch
from support import DATA, FORTNIGHT, HALF_YEAR, SOURCE, SUITE_MASS, TAIJI, error

import emrilab as el
from emrilab.data import files
from emrilab.data.inner_product import InnerProduct, dot
from emrilab.detectors.noise import unequal_arm_psd
from emrilab.detectors.tdi import LINKS


@pytest.mark.parametrize("name", ["lisa_equal_arm", "taiji_equal_arm", "taiji_keplerian"])
@pytest.mark.parametrize("generation", [1, 2])
def test_links_and_tdi_match_the_reference(name, generation):
    r = np.load(DATA / f"tdi_{name}.npz")
    detector = el.detector(name.split("_")[0], str(r["orbit"]), tdi=generation)

    def wave(t):
        f, fdot, phi0, plus, cross, delta = r["wave"].T[:, :, None]
        phase = phi0 + 2 * np.pi * (f * t + fdot * t * t / 2)
        return -(plus * np.cos(phase)).sum(axis=0), -(cross * np.sin(phase + delta)).sum(axis=0)

    for i, (longitude, latitude) in enumerate(r["sky"]):
        sky = np.pi / 2 - latitude, longitude
        long = detector.xyz(
            wave, *sky, r["t"][1, 0] + 40.0 * np.arange(-20_000, 40)
        )  # goes through the filter
        for found, wanted in (
            (detector.links(wave, *sky, r["t"]).swapaxes(0, 1), r["y_gwr"][i]),
            (detector.xyz(wave, *sky, r["t"]).swapaxes(0, 1), r[f"xyz{generation}_gwr"][i]),
            (long[:, -40:], r[f"xyz{generation}_gwr"][i, 1]),
        ):
            assert abs(found - wanted).max() < 1e-6 * abs(wanted).max()


def test_a_wave_too_fast_for_the_filter_is_still_right():
    t = 15.0 * np.arange(10_500)

    def wave(t):
        return np.cos(2 * np.pi * 0.31 * t), 0 * t

    assert error(TAIJI.xyz(wave, 1, 2, t)[:, :500], TAIJI.xyz(wave, 1, 2, t[:500])) < 1e-9


def test_spectra_match_the_reference():
    r = np.load(DATA / "psd.npz")
    for mission in "lisa", "taiji":
        for generation in 1, 2:
            for channel in "XAT":
                wanted = r[f"{mission}_{channel}{generation}"]
                above_floor = wanted > 1.1e-50 if (mission, channel) == ("taiji", "A") else slice(None)
                found = el.detector(mission, tdi=generation).psd(channel, r["f"])
                assert_allclose(found[above_floor], wanted[above_floor], rtol=1e-7)
    flight = np.zeros((3, 3))
    for link, time in zip(LINKS, r["unequal_ltt"], strict=True):
        flight[int(link[0]) - 1, int(link[1]) - 1] = time
    found = unequal_arm_psd(TAIJI.levels, TAIJI.combination("XYZAET"), flight, r["f"])
    assert_allclose(found, [r[f"taiji_unequal_{channel}2"] for channel in "XYZAET"], rtol=1e-6)


@pytest.mark.parametrize("orbit", ["equal", "kepler"])
def test_noise_has_its_spectrum_and_its_seed(orbit):
    detector = el.detector("taiji", orbit)
    noise = detector.noise("AETX", 400_000, 15.0, seed=1)
    for name, series in zip("AETX", noise, strict=True):
        f, power = welch(series, 1 / 15, nperseg=8192)
        band = (f > 5e-4) & (f < 0.02)
        assert np.mean(power[band] / detector.psd(name, f[band])) == pytest.approx(1, abs=0.015)
    assert np.array_equal(noise[1], detector.noise("E", 400_000, 15.0, seed=1)[0])
    assert abs(np.corrcoef(noise[0], detector.noise("A", 400_000, 15.0, seed=2)[0])[0, 1]) < 0.02


@pytest.mark.parametrize(("generation", "dt"), [(2, 15), (2, 5), (1, 10)])
def test_default_window_and_band_keep_noise_out_of_the_nulls(generation, dt):
    detector = el.detector("taiji", tdi=generation)
    white = InnerProduct.of(el.Data({"A": detector.noise("A", 300_000, dt, 1)[0]}, dt, detector)).data
    assert dot(white, white) / (2 * white.size) == pytest.approx(1, abs=0.03)
    assert abs(white).max() < 6.5


@pytest.mark.parametrize(("model", "snr"), [("aak", 24.91), ("nk", 26.68)])
def test_snr_of_the_paper_source(model, snr):
    data = el.simulate(
        model, SOURCE.replace(M=1e6 * SUITE_MASS, mu=10 * SUITE_MASS), TAIJI, HALF_YEAR, snr=50
    )
    assert 50 * data.source.distance == pytest.approx(snr, abs=0.005)


@pytest.mark.parametrize("dt", [2, 15, 60])
def test_injection_is_the_polarizations_through_tdi_up_to_its_edges(dt):
    data = el.simulate("aak", SOURCE, TAIJI, 100_000, dt, channels="XYZ")
    some = np.r_[:50, -50:0]
    wanted = TAIJI.xyz(
        lambda t: el.polarizations("aak", SOURCE, t), SOURCE.theta_S, SOURCE.phi_S, data.t[some]
    )
    found = np.array(list(data.channels.values()))
    assert abs(found[:, some] - wanted).max() < 1e-6 * abs(found).max()


def test_snr_does_not_depend_on_generation_sampling_or_channel_basis():
    def distance(detector=TAIJI, source=SOURCE, **options):
        return el.simulate("aak", source, detector, FORTNIGHT, snr=10, **options).source.distance

    assert distance(el.detector("taiji", tdi=1)) == pytest.approx(distance(), rel=1e-4)
    assert distance(channels="XYZ") == pytest.approx(distance(channels="AET"), rel=1e-9)
    light = SOURCE.replace(
        M=1e5, mu=0.1, p0=10.5, e0=0.4
    )  # harmonics above Nyquist must not alias into the band
    assert distance(source=light, dt=15) == pytest.approx(distance(source=light, dt=3), rel=1e-3)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: el.detector("ligo"), "unknown detector"),
        (lambda: el.detector("taiji", orbit="round"), "unknown orbit"),
        (lambda: el.Data({"A": np.r_[np.zeros(5000), np.nan]}, 15, TAIJI), "channel A .* NaN.* index 5000"),
        (lambda: el.Data({"A": np.zeros(5000), "E": np.zeros(5001)}, 15, TAIJI), "one length"),
        (lambda: el.Data({"Q": np.zeros(5000)}, 15, TAIJI), "unknown channel"),
        (lambda: el.Data({"A": np.zeros(5000)}, 0, TAIJI), "dt"),
        (lambda: el.simulate("aak", SOURCE, TAIJI, 1e12), "duration .* limit"),
        (lambda: el.simulate("aak", SOURCE, TAIJI, 1e5, snr=-1), "snr"),
        (lambda: el.simulate("aak", SOURCE, TAIJI, 1e5, channels="XY", snr=1), "correlated"),
        (lambda: InnerProduct.of(el.simulate("aak", SOURCE, TAIJI, 1e5), band=(1e-4, 0.025)), "band .* null"),
    ],
)
def test_bad_input_is_refused_by_name(make, message):
    with pytest.raises(el.InputError, match=message):
        make()


def test_files_round_trip_and_a_failed_write_keeps_the_old_one(data, tmp_path):
    path = tmp_path / "data.h5"
    files.save_data(path, data)
    with pytest.raises(TypeError):
        files.write(path, "data", {}, {"bad": np.array([object()])})
    again = files.load_data(path)
    assert (again.source, again.detector, again.dt, again.noise_seed) == (data.source, TAIJI, 15, 3)
    assert np.array_equal(again.channels["A"], data.channels["A"])
    assert list(tmp_path.iterdir()) == [path]
    with pytest.raises(el.InputError, match="not 'emrilab result'"):
        el.Result.load(path)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(el.InputError, match=r"data\.h5: cannot be read"):
        files.load_data(path)
