"""The smoke study, run as a user would in a copy of the repository."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter

import h5py
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright
from support import ROOT
from workflow_support import SMOKE, copy, snakemake

from emrilab.study import claims, published, tables


def planned(folder):
    return Counter(re.findall(r"^ *(?:local)?rule (\w+):", snakemake(folder, "--dry-run"), re.MULTILINE))


def append(path, text):
    path.write_text(path.read_text() + text)


pytestmark = pytest.mark.xdist_group("workflow")  # these share one run
TITLE = '<script>window.hacked = 1</script> =1+1 "../"'


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """The smoke study, killed part of the way through and rerun as the docs say."""
    folder = copy(tmp_path_factory.mktemp("smoke"))
    append(folder / "config/smoke.yaml", f"title: '{TITLE}'\n")
    with subprocess.Popen([*SMOKE, "--cores", "2"], cwd=folder, start_new_session=True) as run:
        while run.poll() is None and not list(folder.glob("results/searches/*.h5")):
            time.sleep(0.1)
        os.killpg(run.pid, signal.SIGKILL)
    snakemake(folder, "--unlock")
    snakemake(folder, "all", "as_published")
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    """The finished study, put back as it was after the test."""
    shutil.copytree(finished, tmp_path / "spare")
    yield finished
    shutil.rmtree(finished)
    shutil.move(tmp_path / "spare", finished)


def test_tables(folder):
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


def test_numbers_depend_on_neither_interruption_nor_cores_nor_scheduler(folder, tmp_path):
    fresh, target = copy(tmp_path / "fresh"), "results/comparisons/smoke-nk-kerr.h5"
    snakemake(fresh, target, "--profile", "cluster", "--cluster-generic-submit-cmd", "sh", "--cores", "1")
    one, other = (tables.parameters(tables.load([place / target])) for place in (folder, fresh))
    pd.testing.assert_frame_equal(one, other, check_exact=True)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
@pytest.mark.parametrize("width", [1280, 375])
def test_page_in_a_browser(folder, width):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        problems = []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("requestfailed", lambda request: problems.append(request.url))
        page.on("request", lambda request: request.url.startswith("http") and problems.append(request.url))
        page.set_viewport_size({"width": width, "height": 800})
        page.goto((folder / "results/index.html").as_uri())
        expect(page.locator("h1")).to_have_text(TITLE)
        expect(page.locator("h2").first).to_have_text("Verdicts")

        table = page.locator(".dt-container").first
        table.get_by_text("ln B", exact=True).click()
        expect(table.locator("tbody tr").first).to_contain_text("smoke-nk-kerr")
        table.get_by_label("Filter").fill("bumpy")
        expect(table.locator("tbody tr")).to_have_count(1)
        table.get_by_role("link", name="smoke-aak-bumpy").click()
        expect(page.locator("#row-smoke-aak-bumpy img").first).to_be_visible()
        expect(page.locator("#row-smoke-aak-bumpy").get_by_text("Provenance")).to_be_visible()
        assert page.evaluate("[window.hacked, document.documentElement.scrollWidth]") == [None, width]
        for link in page.eval_on_selector_all("a", "links => links.map(link => link.getAttribute('href'))"):
            assert (
                page.locator(f'[id="{link[1:]}"]').count()
                if link[0] == "#"
                else (folder / "results" / link).exists()
            )
        assert not problems


def test_report_and_snapshot(folder):
    snakemake(folder, "--report", "report.html")
    assert "strong evidence for a bump" in (folder / "report.html").read_text()
    snakemake(folder, "publish")
    assert (folder / "results/published/tables/bayes_factors.tex").read_text().startswith("\\begin{tabular}")
    assert (folder / "results/published/index.html").exists()


def test_a_failed_job_does_not_hide_the_rest(folder):
    (folder / "gappy.csv").write_text("t,A\n0,1e-21\n15,nan\n")
    sheet = pd.read_csv(folder / "config/smoke_injections.csv")
    pd.concat([sheet, pd.DataFrame([{"id": "mine", "data": "gappy.csv"}])]).to_csv(
        folder / "mine.csv", index=False
    )
    assert "gappy.csv, line 3: A is nan" in snakemake(
        folder, "--config", "injections=mine.csv", succeeds=False
    )
    page = (folder / "results/index.html").read_text()
    assert re.findall(r"<b>([^<]*)</b> failed", page) == ["inject mine"]
    assert 'href="#row-smoke-nk-kerr"' in page


def test_only_what_changed_is_rerun(folder):
    assert not planned(folder)
    append(folder / "src/emrilab/study/result_figures.py", "# an edit\n")
    assert set(planned(folder)) == {"bayes_figure", "corner_plots", "page", "all"}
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
    assert "smoke.yaml: priors: prior of a: the bounds are reversed" in snakemake(folder, succeeds=False)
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
