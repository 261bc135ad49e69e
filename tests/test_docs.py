"""The examples in the docs run, and their links lead somewhere."""

import re
import shlex

import pytest
import yaml
from snakemake.utils import update_config
from support import ROOT

from emrilab.cli import main
from emrilab.study.settings import Study
from emrilab.waveforms import models

PAGES = [ROOT / "README.md", ROOT / "config/README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_examples_and_links(page, tmp_path, monkeypatch):
    text, names = page.read_text(), {}
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    monkeypatch.setitem(models.MODELS, "dominant", None)  # so that the example's model is taken out again
    for language, code in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text):
        monkeypatch.chdir(ROOT if language == "yaml" else tmp_path)
        if language == "python":
            exec(code, names)
        elif language == "yaml":
            config = yaml.safe_load((ROOT / "config/config.yaml").read_text())
            update_config(config, yaml.safe_load(code))
            assert Study(config, [], ROOT / "workflow/schemas").sheet
        for line in re.findall(r"(?m)^emrilab (.*)", code):
            main(shlex.split(line))
