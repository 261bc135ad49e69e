"""The smoke study, run as a user would in a copy of the repository."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter

import h5py
import pandas as pd
from support import ROOT

from emrilab.study import claims, published, tables


def snakemake(folder, *arguments, check=True):
    command = [
        sys.executable,
        "-m",
        "snakemake",
        "--configfile",
        "config/smoke.yaml",
        "--cores",
        "2",
        *arguments,
    ]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert (run.returncode == 0) == check, run.stdout + run.stderr
    return run.stdout + run.stderr


def planned(folder):
    return Counter(re.findall(r"^(?:local)?rule (\w+):", snakemake(folder, "--dry-run"), re.MULTILINE))


def copy(folder):
    for name in "src", "workflow", "config", "envs", "profiles":
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "Snakefile", folder)
    return folder


def append(path, text):
    path.write_text(path.read_text() + text)


def test_smoke_study(tmp_path):
    folder = copy(tmp_path)
    snakemake(folder, "all", "as_published")
    results = folder / "results"
    table = pd.read_csv(results / "tables/bayes_factors.csv", index_col="injection")
    assert table.converged.all()
    assert list(table.snr) == [30, 45]
    assert table.ln_b["smoke-aak-bumpy"] > 0 > table.ln_b["smoke-nk-kerr"]
    assert abs(table.ln_z_bumpy - table.ln_z_kerr - table.ln_b).max() < 0.002
    snrs = pd.read_csv(results / "tables/snrs.csv")
    assert abs(snrs.snr_sqrt_dh**2 / (snrs.snr_template_norm * snrs.snr_matched_filter) - 1).max() < 1e-3
    assert pd.read_csv(results / "tables/overlaps.csv").fitting_factor.between(0.95, 1).all()
    assert pd.read_csv(results / "tables/parameters.csv").eval("low_95 < median < high_95").all()
    assert pd.read_csv(results / "tables/shen_published.csv").ln_b_ours.isna().all()  # not the paper's set-up
    assert len(pd.read_csv(results / "tables/as_published_runs.csv")) == 8
    with h5py.File(results / "evidences/smoke-nk-kerr.bumpy.h5") as file:
        assert {"format_version", "version", "code_hash"} <= set(file.attrs)
        assert {"settings", "seed", "calls", "seconds", "checks", "converged"} <= set(file["facts"].attrs)
    assert (folder / "logs/evidence/smoke-nk-kerr.bumpy.tsv").exists()

    # A verdict follows from the results: had the NK signal favoured the bump, the claim would hold.
    outcomes = tables.load(results / f"comparisons/{name}.h5" for name in table.index)
    assert claims.verdicts(outcomes)[4]["verdict"] == "does not hold (not the paper's set-up)"
    object.__setattr__(outcomes[1].comparison.bumpy, "ln_z", outcomes[1].comparison.kerr.ln_z + 9)
    assert claims.verdicts(outcomes)[4]["verdict"].startswith("holds")

    assert not planned(folder)
    shutil.rmtree(results / "injections")
    snakemake(
        folder,
        "--cores",
        "1",
        "--force",
        "--forcerun",
        "inject",
        "--",
        "results/comparisons/smoke-nk-kerr.h5",
    )
    again = tables.load([results / "comparisons/smoke-nk-kerr.h5"])[0].comparison
    assert again.kerr.ln_z == outcomes[1].comparison.kerr.ln_z
    snakemake(folder)

    append(folder / "src/emrilab/study/result_figures.py", "# an edit\n")
    assert set(planned(folder)) == {"bayes_figure", "corner_plots", "all"}
    append(folder / "config/smoke_injections.csv", "extra,aak,0,25\n")
    jobs = planned(folder)
    assert [jobs[rule] for rule in ("inject", "search", "evidence", "compare", "model_pair")] == [
        1,
        2,
        2,
        1,
        0,
    ]
    append(folder / "src/emrilab/orbits/fluxes.py", "# an edit\n")
    assert planned(folder)["evidence"] == 6


def test_bad_input_stops_the_workflow_before_any_job(tmp_path):
    folder = copy(tmp_path)
    append(folder / "config/smoke.yaml", "priors:\n  a: [0.62, 0.58]\n")
    assert "smoke.yaml: priors: prior of a: the bounds are reversed" in snakemake(folder, check=False)
    assert not (folder / "results").exists()


def test_an_edit_to_a_called_file_retires_compiled_kernels(tmp_path):
    script = "from emrilab.orbits.inspiral import kerr_stability; print(kerr_stability(0.0, 10.0, 0.0, 1.0))"
    environment, source = (
        os.environ | {"PYTHONPATH": "src"},
        copy(tmp_path) / "src/emrilab/orbits/geodesics.py",
    )

    def value():
        return float(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment))

    before = value()
    source.write_text(
        source.read_text().replace("return pericentre - orbit.r3", "return 1 + pericentre - orbit.r3")
    )
    assert value() == before + 1


def test_audit_of_the_published_tables():
    rows = published.read(ROOT / "config/published/shen_tables.csv")
    audits = {
        (row["bumpy"]["table"], row["bumpy"]["injected_snr"]): published.audit(row["bumpy"]) for row in rows
    }
    assert len(audits) == 16
    assert (audits["1", "33.9"]["savage_dickey"], audits["1", "33.9"]["savage_dickey_passed"]) == (
        -5.17,
        False,
    )
    assert audits["1", "40.7"]["savage_dickey_passed"]
    assert [key for key, audit in audits.items() if not audit["occam_passed"]] == [
        ("1", "50.9"),
        ("3", "23.4"),
        ("3", "39.1"),
    ]


def test_pins_agree():
    pins = set(re.findall(r"[\w-]+==[\d.]+", (ROOT / "envs/emrilab.yaml").read_text()))
    for file in "pyproject.toml", "constraints.txt":
        assert pins <= set(re.findall(r"[\w-]+==[\d.]+", (ROOT / file).read_text()))
