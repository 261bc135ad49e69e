"""Deviations as plug-ins."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import FORTNIGHT, KERR, SOURCE, TAIJI, error, strain

import emrilab as el
from emrilab.data import files
from emrilab.orbits import keplerian
from emrilab.orbits.deviations import bump, load_deviations
from emrilab.source import DEVIATIONS

T = np.linspace(0, FORTNIGHT, 500)


@pytest.mark.parametrize("model", ["ak", "aak", "aak-whole", "nk"])
def test_a_plugged_in_copy_of_the_bump_is_the_bump(model):
    el.deviation(bump, "copy")
    wanted = strain(model, SOURCE.replace(eps2=0.02), T)
    assert error(strain(model, SOURCE.replace(copy=0.02), T), wanted) < 1e-9
    assert error(strain(model, SOURCE.replace(copy=0.015, eps2=0.005), T), wanted) < 1e-4
    assert error(strain(model, SOURCE, T), wanted) > 0.1


@given(st.floats(0.01, 0.8), st.floats(-3, 9))
def test_a_power_law_scales_the_quadrupole_fluxes(e, exponent):
    p = 1e7  # where the AK's fluxes are Peters'
    extra, (p_dot, e_dot, *_) = el.power_law(exponent)(0.5, p, e, 0.3), keplerian.rates(0.5, p, e, 0.3)
    assert (extra.p / p_dot, extra.e / e_dot) == pytest.approx(2 * [(p / 10) ** exponent], rel=1e-5)


def test_a_plug_in_is_measured_and_its_results_open_without_it(tmp_path):
    el.deviation(lambda a, p, e, Y: el.Rates(alpha=Y / p**3), "twist")
    data = el.simulate("aak", SOURCE.replace(twist=0.004), TAIJI, FORTNIGHT, snr=40)
    fixed, priors = data.source.without_deviations(), KERR | {"twist": (-0.01, 0.01)}
    like = el.Likelihood(data, "aak", fixed, priors)
    x = [1e6, 10, 0.6, 0.004]
    assert pickle.loads(pickle.dumps(like))(x) == pytest.approx(800, abs=0.2)
    kerr, bumpy = (
        el.analyse(own, 1, live_points=200) for own in (el.Likelihood(data, "aak", fixed, KERR), like)
    )
    assert abs(bumpy.samples.twist.mean() - 0.004) < 0.3 * bumpy.samples.twist.std()
    assert el.compare(kerr, bumpy).converged

    files.save_data(tmp_path / "data.h5", data)
    del DEVIATIONS["twist"]
    source = el.load(tmp_path / "data.h5").source
    assert source == data.source and source.twist == 0.004
    with pytest.raises(el.InputError, match="unknown deviation 'twist'"):
        el.polarizations("aak", source, T)


@pytest.mark.parametrize(
    ("function", "name", "message"),
    [
        (bump, "mu", "name"),
        (bump, "eps2", "name"),
        (bump, "replace", "name"),
        (bump, "../x", "name"),
        (lambda a, p, e, Y: el.Rates(p=math.sqrt(p)), "scalar", "numpy arrays"),
        (lambda a, p, e, Y: p, "bare", "Rates"),
        (lambda a, p, e, Y: el.Rates(e=np.nan), "nan", "finite"),
    ],
)
def test_bad_plug_ins_are_refused(function, name, message):
    with pytest.raises(el.InputError, match=message):
        el.deviation(function, name)


def test_mistakes_are_named(tmp_path):
    (tmp_path / "mine.py").write_text("def drag(:\n")
    with pytest.raises(el.InputError, match=r"mine.py: SyntaxError.*line 1"):
        load_deviations(tmp_path / "mine.py")
    with pytest.raises(el.InputError, match="unknown parameter 'dipol'"):
        SOURCE.replace(dipol=0.1)
