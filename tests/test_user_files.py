"""A user's own priors, data, spectra and orbits."""

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp
from support import DATA, FORTNIGHT, SOURCE, TAIJI, error

import emrilab as el
from emrilab.constants import SPEED_OF_LIGHT
from emrilab.data import files
from emrilab.data.readers import read_data
from emrilab.detectors.readers import with_orbits, with_spectrum
from emrilab.priors import Priors

KEPLER = el.detector("taiji", "kepler")
SHORT = el.simulate("aak", SOURCE, TAIJI, 21_000, channels="AE", noise_seed=1)
TABLE = pd.DataFrame({"t": SHORT.t} | SHORT.channels)
CSV = TABLE.to_csv(index=False)


@pytest.mark.parametrize(
    ("name", "prior", "cdf"),
    [
        ("M", "Log_Uniform(1e5, 1e7)", stats.loguniform(1e5, 1e7).cdf),
        ("a", "normal(0.6, 0.01)", stats.truncnorm(-5, 5, 0.6, 0.01).cdf),
        ("a", "normal(0, 0.1, 0, 0.3)", stats.truncnorm(0, 3, 0, 0.1).cdf),
        ("theta_S", "isotropic", lambda x: (1 - np.cos(x)) / 2),
        ("phi_S", "isotropic", lambda x: x / (2 * np.pi)),
    ],
)
def test_priors_have_their_distributions(name, prior, cdf):
    priors, u = Priors({name: prior}), np.linspace(0.01, 0.99, 30)[:, None]
    x = priors.from_unit(u)
    assert_allclose([cdf(x), priors.to_unit(x)], [u, u], atol=1e-12)
    assert_allclose(
        priors.stretch(x), (priors.from_unit(u + 1e-7) - priors.from_unit(u - 1e-7)) / 2e-7, rtol=1e-5
    )
    assert Priors({name: priors.each[name].specification}).each == priors.each


@pytest.mark.parametrize(
    "prior", ["isotropic", "log-uniform(0, 0.5)", "normal(0.6, 0)", "normal(0.9, 0.1)", "flat", ""]
)
def test_bad_priors_are_refused(prior):
    with pytest.raises(el.InputError, match="prior of a: "):
        Priors({"a": prior})


def test_evidence_under_curved_priors():
    data = el.simulate("aak", SOURCE, TAIJI, FORTNIGHT, snr=12, noise_seed=1)
    priors = {"theta_K": "isotropic", "distance": "log-uniform(0.1, 3)", "mu": "normal(10.05, 0.05)"}
    like = el.Likelihood(data, "aak", data.source, priors)
    result, rng = el.analyse(like, seed=1, live_points=400), np.random.default_rng(1)
    count = 100_000
    draws = np.c_[
        np.arccos(rng.uniform(-1, 1, count)), 0.1 * 30 ** rng.random(count), rng.normal(10.05, 0.05, count)
    ]
    assert result.converged
    assert result.ln_z == pytest.approx(logsumexp(like(draws)) - np.log(count), abs=0.25)


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        CSV.replace(",", "\t"),
        CSV.replace(",", ";").replace(".", ","),
        "# " + CSV.replace(",", "  "),
        "# t A E\n" + CSV.partition("\n")[2],
        "\ufeffRun 7, 2031\n\n"
        + CSV.replace("\n", "\r\n").replace("t,A,E", '"Time (s)",a2,TDI_E')
        + ",,\r\n\r\n",
        CSV.replace("t,A,E", "T,A,E"),
        TABLE[["E", "t", "A"]].assign(note="ok").to_csv(index=False),
    ],
    ids=range(8),
)
def test_text_data_as_people_save_it(text, tmp_path):
    (tmp_path / "data.txt").write_bytes(text.encode())
    data = read_data(tmp_path / "data.txt", TAIJI)
    assert (data.dt, data.detector, list(data.channels)) == (15, TAIJI, ["A", "E"])
    assert_allclose(list(data.channels.values()), list(SHORT.channels.values()), rtol=1e-15)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE.drop(index=700), "line 702: the time goes from 10485 to 10515 s.*gaps"),
        (TABLE.assign(A=TABLE.A.mask(TABLE.t == 150)), "line 12: A is empty"),
        (TABLE.assign(A=TABLE.A.astype(object).mask(TABLE.t == 150, "NaN")), "line 12: A is NaN"),
        (TABLE.assign(E=TABLE.E.mask(TABLE.t.between(3000, 4000), 0)), "E is exactly zero from sample 200"),
        (TABLE.assign(A=1e9 * TABLE.A, E=1e9 * TABLE.E), "fractional frequency"),
        (TABLE.assign(t=TABLE.t.astype(object).mask(TABLE.t == 0, "#DIV/0!")), "line 2: t is #DIV/0!"),
        (TABLE.drop(columns="t"), "no column t"),
        (TABLE.rename(columns={"t": "t (days)"}), "unit 'days'"),
        (TABLE.set_axis(["p", "q", "r"], axis=1), "no header row"),
    ],
    ids=range(9),
)
def test_gaps_and_other_faults_are_refused_by_name(table, message, tmp_path):
    table.to_csv(tmp_path / "data.csv", index=False)
    with pytest.raises(el.InputError, match=rf"data\.csv.*{message}"):
        read_data(tmp_path / "data.csv", TAIJI)


def test_hdf5_data_and_a_late_start(tmp_path):
    later = TAIJI.later(3e6)
    xyz = el.simulate("aak", SOURCE, later, 21_000, channels="XYZ")
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file["obs/tdi"] = pd.DataFrame({"t": xyz.t + 3e6} | xyz.channels).to_records(index=False)[:, None]
        file["plain/A"] = SHORT.channels["A"]
        file["plain"].attrs["dt"] = 15
    with pytest.raises(el.InputError, match="/obs/tdi, /plain: choose one"):
        read_data(tmp_path / "data.h5", TAIJI)
    data = read_data(tmp_path / "data.h5", TAIJI, "A", group="obs/tdi")
    assert data.detector == later
    assert error(data.channels["A"], el.simulate("aak", SOURCE, later, 21_000).channels["A"]) < 1e-9
    assert np.array_equal(
        read_data(tmp_path / "data.h5", TAIJI, group="plain").channels["A"], SHORT.channels["A"]
    )


def orbit_file(kind, folder):
    if kind.startswith("lisaorbits"):
        return DATA / f"{kind}.h5"
    t = 86400.0 * np.arange(17)
    metres = KEPLER.constellation.position(np.arange(3)[:, None], t) * SPEED_OF_LIGHT
    if kind == "taiji text":
        for number, track in enumerate(metres, 1):
            np.savetxt(folder / f"SCP{number}.dat", track / 1.496e11, header="x y z")
        return folder
    with h5py.File(folder / "old.hdf5", "w") as file:
        file["tcb/t"] = t + 2e9
        for number, track in enumerate(metres, 1):
            file[f"tcb/sc_{number}"] = np.rec.fromarrays(track.T, names="x,y,z")
    return folder / "old.hdf5"


@pytest.mark.parametrize("kind", ["lisaorbits_2", "lisaorbits_3", "taiji text", "taiji hdf5"])
def test_orbit_files_give_the_same_signal_as_the_formula(kind, tmp_path):
    detector = with_orbits(TAIJI, orbit_file(kind, tmp_path))
    found, wanted = (el.simulate("aak", SOURCE, one, FORTNIGHT, snr=20) for one in (detector, KEPLER))
    assert error(found.channels["A"], wanted.channels["A"]) < 0.01  # each is scaled by its own noise model
    assert (
        error(found.channels["A"] * found.source.distance, wanted.channels["A"] * wanted.source.distance)
        < 1e-4
    )
    with pytest.raises(el.InputError, match="the file covers"):
        el.simulate("aak", SOURCE, detector, 2 * FORTNIGHT)
    with pytest.raises(el.InputError, match="arms are"):
        with_orbits(el.detector("lisa"), orbit_file(kind, tmp_path))


def test_own_spectrum_and_orbits_weigh_the_likelihood_and_are_stored(tmp_path):
    f, path = np.geomspace(5e-5, 0.022, 2000), tmp_path / "psd.txt"
    np.savetxt(path, np.c_[f, 4 * TAIJI.psd("A", f)], header="frequency psd")
    noisier = with_spectrum(TAIJI, path)
    far, near = (
        el.simulate("aak", SOURCE, one, FORTNIGHT, snr=30).source.distance for one in (TAIJI, noisier)
    )
    assert far == pytest.approx(2 * near, rel=1e-4)

    both = with_orbits(noisier, DATA / "lisaorbits_3.h5")
    files.save_data(tmp_path / "data.h5", el.simulate("aak", SOURCE, both, FORTNIGHT, snr=30, noise_seed=1))
    data = files.load_data(tmp_path / "data.h5")
    assert data.detector == both != noisier
    like = el.Likelihood(data, "aak", data.source, {"M": (0.99e6, 1.01e6)})
    assert like([1e6]) == pytest.approx(like.exact([1e6]), abs=0.4)
    assert like([1e6]) == pytest.approx(450, abs=120)

    np.savetxt(path, np.c_[f, TAIJI.psd("A", f) ** 0.5], header="f A")
    with pytest.raises(el.InputError, match="not an amplitude spectrum"):
        with_spectrum(TAIJI, path)
