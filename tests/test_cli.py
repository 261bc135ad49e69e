import os
import subprocess
import sys
import zipfile
from textwrap import dedent

import pandas as pd
import pytest
from support import FORTNIGHT, ROOT, SOURCE, TAIJI

import emrilab as el
from emrilab.cli import main
from emrilab.study.loading import load


@pytest.fixture
def emrilab(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line):
        main(line.split())
        return capsys.readouterr().out

    return run


def test_waveform_and_snr(emrilab):
    emrilab("waveform nk --source M=2e6 e0=0.4 --duration 3e4 -o h.csv")
    table = pd.read_csv("h.csv")
    assert list(table.h_cross) == pytest.approx(
        el.polarizations("nk", SOURCE.replace(M=2e6, e0=0.4), table.t)[1], abs=1e-34
    )
    snr = el.simulate("aak", SOURCE, TAIJI, FORTNIGHT, channels="AE", snr=1).source.distance
    assert emrilab(f"snr aak --duration {FORTNIGHT} --channels AE").split()[-2:] == ["total", f"{snr:.3f}"]


def test_text_and_hdf5_give_one_analysis(emrilab):
    for name in "data.csv", "data.h5":
        distance = emrilab(f"waveform aak --tdi --snr 25 --noise-seed 1 --duration 6e5 -o {name}").strip()
    priors = "--prior M=0.999e6,1.001e6 mu=null a=normal(0.6,0.001) eps2=null"
    assert "found_by" in emrilab(f"search data.h5 {priors} -o modes.h5")
    assert emrilab(f"analyse data.csv --source {distance} {priors} -o result.h5").endswith("\nconverged\n")
    result = load("result.h5")
    assert list(result.samples) == ["M", "a"]
    assert result.ln_l_max == pytest.approx(load("modes.h5")[0].ln_l, abs=0.3)


def test_blind_search_of_noise_finds_nothing(emrilab):
    a, e = el.detector("mldc").noise("AE", 40_320, 15, seed=1)
    pd.DataFrame({"A": a, "E": e}).to_csv("noise.csv", index=False)
    assert emrilab("search noise.csv --dt 15 --mass-class medium") == "not detected\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("snr aak --source e0=1", "e0 = 1 is outside"),
        ("snr aak --source spin=1", "spin: unknown key"),
        ("snr aak --source M", "NAME=VALUE"),
        ("snr fast", "unknown model"),
        ("analyse missing.csv", "missing.csv: no such file"),
        ("run", "emrilab init"),
    ],
)
def test_mistakes_get_one_line(emrilab, line, message):
    with pytest.raises(SystemExit, match=message):
        emrilab(line)


def test_a_wheel_runs_a_study_of_ones_own(tmp_path):
    """A grid on LISA and a row of the user's data, outside the checkout and by config alone."""
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    folder = tmp_path / "my study"

    def emrilab(*words, cwd=folder):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        return subprocess.run(
            [sys.executable, "-m", "emrilab.cli", *words], cwd=cwd, env=environment
        ).returncode

    assert emrilab("init", folder.name, cwd=tmp_path) == 0
    assert emrilab("init") == 1  # it overwrites nothing
    settings = dedent("""
        detector: {name: lisa}
        data: {duration: 4e5, channels: AE}
        source: {M: 2e6, e0: 0.1, distance: 0.05}
        priors: {M: "log-uniform(1.99e6, 2.01e6)", mu: null, a: null}
        sampler: {searches: 3, live_points: 100}
        overlaps: {models: []}
        mldc: null
    """)
    (folder / "grid.yaml").write_text(settings + "injections: {waveform: aak-whole, snr: [30]}")
    (folder / "data.yaml").write_text(settings + "injections: rows.csv")
    (folder / "rows.csv").write_text('id,data\n007,"my {data}.csv"\n')
    assert emrilab("run", "results/tables/bayes_factors.csv", "--configfile", "grid.yaml") == 0
    assert list(load(folder / "results")["bayes_factors"].injection) == ["aak-whole-snr_30"]
    assert (
        emrilab("waveform", "aak", "--tdi", "--noise-seed=1", "--config=data.yaml", "-o", "my {data}.csv")
        == 0
    )
    assert emrilab("run", "--configfile", "data.yaml") == 0
    table = load(folder / "results")["bayes_factors"]
    assert (list(table.injection), table.converged[0], table.ln_b[0] < 2) == (["007"], True, True)
    assert str(tmp_path / "site") not in (folder / "results/index.html").read_text()
