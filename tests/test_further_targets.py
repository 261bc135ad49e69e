"""The targets beyond the papers, and a user's own deviation, through Snakemake at small size."""

import re

import pytest
import yaml
from support import ROOT
from workflow_support import copy, snakemake

import emrilab as el

pytestmark = pytest.mark.xdist_group("further")


def change(folder, **keys):
    path = folder / "config/smoke.yaml"
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | keys | {"mldc": None}, sort_keys=False))


def test_further_targets_join_the_page_and_the_verdicts(tmp_path):
    folder = copy(tmp_path)
    change(folder, overlaps={"models": ["aak"]})
    snakemake(folder, "ensembles", "pp", "forecasts", "galaxy", "environment")
    assert 'id="error_rates"' in (folder / "results/index.html").read_text()
    snakemake(folder)
    page, tables = (folder / "results/index.html").read_text(), el.load(folder / "results")
    for name in "error_rates", "pp", "fisher", "thresholds", "galaxy", "environment":
        assert f'<h2 id="{name}">' in page and f'src="figures/{name}.png"' in page
    assert "0 of 20 are misjudged" in tables["claims"].measured[0]

    rates = tables["error_rates"]
    assert list(rates.error) == ["missed", "missed", "false", "false"]
    assert (rates.errors == 0).all() and (rates.rate_high_95 == 0.1684).all()
    assert list(tables["error_rates_checks"].passed) == [True, True]
    assert tables["fisher"].query("waveform == 'nk'").sd_ratio.between(0.8, 1.25).all()
    assert tables["thresholds"].detectable.is_monotonic_increasing  # a heavier hole gives fewer cycles
    assert tables["galaxy"].converged.all() and tables["environment"].converged.all()
    # Two analyses of all the parameters would take minutes; test_forecasts.py runs that code.
    assert snakemake(folder, "beyond", "--dry-run").count("rule full_evidence") == 2


def test_the_documented_plug_in_runs_from_a_config(tmp_path):
    folder, text = copy(tmp_path), (ROOT / "docs/adding-a-model.md").read_text()
    code, config = re.findall(r"(?ms)^```(?:python|yml)\n(.*?)^```", text)[:2]
    (folder / "my_deviations.py").write_text(code)
    change(folder, **yaml.safe_load(config))
    snakemake(folder)
    tables = el.load(folder / "results")
    kerr, deviant = tables["bayes_factors"].itertuples()
    assert kerr.tested == "drag" and kerr.converged and deviant.converged
    assert kerr.ln_b < 0 and deviant.ln_b > 8
    assert set(tables["claims"].verdict) == {"not tested"}

    (folder / "my_deviations.py").write_text(code + "# an edit\n")
    assert "rule evidence" in snakemake(folder, "--dry-run")
    change(folder, priors={"drag": [-1, 1]})
    assert "drag and eps2 all have priors" in snakemake(folder, succeeds=False)


def test_settings_of_a_further_target_matter_only_to_it(tmp_path):
    folder = copy(tmp_path)
    change(folder, source={"e0": 0.4})
    snakemake(folder, "--dry-run")
    assert "all_parameters: the prior of e0 does not hold" in snakemake(
        folder, "all_parameters", succeeds=False
    )
