"""The jobs of one injection: inject, search, evidence, compare."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import emrilab as el
from emrilab.constants import Array
from emrilab.data import files
from emrilab.data.injection import lines_for, whitened
from emrilab.data.inner_product import InnerProduct, dot, overlap
from emrilab.data.readers import read_data
from emrilab.detectors.readers import configured
from emrilab.study.jobs import Paths, Settings
from emrilab.waveforms.lines import spherical_axes

if TYPE_CHECKING:
    from emrilab.inference.comparison import Comparison

CHECKPOINTS = Path("results/.checkpoints")  # not a rule's output, which Snakemake would delete on failure


def simulate(row: Settings, noise: bool = True) -> "el.Data":
    source, instrument = el.Source.of(row["source"]), configured(**row["detector"])
    seed, sampling = row["noise_seed"] if noise else None, (row["duration"], row["dt"], row["channels"])
    if row["basis"] == "ecliptic":
        return el.simulate(row["waveform"], source, instrument, *sampling, row["snr"], seed)
    turned = el.simulate(row["waveform"], in_spin_basis(source), instrument, *sampling, row["snr"], seed)
    turned.source = turned.source and source.replace(distance=turned.source.distance)
    return turned


def in_spin_basis(source: el.Source) -> el.Source:
    """The source turned about the line of sight, until its ecliptic polarizations are its spin-basis ones.

    The EMRI Kludge Suite returns the NK in the spin basis, whose first axis is n × S, and the AAK in
    the ecliptic one. A response that is given both alike sees the NK turned in this way.
    """
    n, theta_hat, _ = spherical_axes(source.theta_S, source.phi_S)
    spin, spin_theta, spin_phi = spherical_axes(source.theta_K, source.phi_K)
    first = np.cross(n, spin)
    angle = np.arctan2(np.cross(first, theta_hat) @ n, first @ theta_hat)

    def turn(v: Array) -> Array:
        return v * np.cos(angle) + np.cross(n, v) * np.sin(angle) + n * (n @ v) * (1 - np.cos(angle))

    x, y, z = turn(spin)
    theta_K, phi_K = np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)
    _, new_theta, new_phi = spherical_axes(theta_K, phi_K)
    normal = turn(np.cos(source.alpha0) * spin_theta + np.sin(source.alpha0) * spin_phi)
    return source.replace(
        theta_K=theta_K, phi_K=phi_K, alpha0=np.arctan2(normal @ new_phi, normal @ new_theta)
    )


def likelihood(settings: Settings, data: "el.Data") -> "el.Likelihood":
    """A template has no deviation but those that it samples, whatever was injected."""
    assert data.source is not None
    return el.Likelihood(data, settings["template"], data.source.without_deviations(), settings["priors"])


def inject(settings: Settings, _: Paths, outputs: Paths) -> None:
    """Simulate a row's data, or bring in the file that it names, with the source that it holds fixed."""
    if settings["data"]:
        options = (settings[key] for key in ("channels", "dt", "group"))
        data = read_data(settings["data"], configured(**settings["detector"]), *options)
        data.source = el.Source.of(settings["source"])
    else:
        data = simulate(settings)
    files.save_data(outputs[0], data, settings=settings)
    print(data.source)


def search(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    modes = el.search(
        likelihood(settings, files.load_data(inputs.data)), settings["seed"], settings["searches"]
    )
    modes.save(outputs[0], settings=settings)
    for mode in modes[:10]:
        print(f"ln L = {mode.ln_l:.2f} at {mode.x}, reached by {mode.found_by} of {modes.searches} searches")


def evidence(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    from emrilab.inference.modes import Modes

    like = likelihood(settings, files.load_data(inputs.data))
    result = el.analyse(like, modes=Modes.load(inputs.modes), checkpoints=CHECKPOINTS, **settings["sampler"])
    result.save(outputs[0])
    print(result, *result.checks.items(), sep="\n")


def compare(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    def redo(hypothesis: str, effort: int) -> el.Result:
        own = settings[hypothesis]
        like = likelihood(own, files.load_data(inputs.data))
        return el.analyse(like, effort=effort, checkpoints=CHECKPOINTS, **own["sampler"] | {"retries": 0})

    checked_comparison(settings, inputs, outputs, redo)


def checked_comparison(
    settings: Settings, inputs: Paths, outputs: Paths, redo: Callable[[str, int], "el.Result"]
) -> None:
    """Check the Bayes factor, and only then set the results beside the truth."""
    data, row = files.load_data(inputs.data), files.read(inputs.data, "data")[0]["settings"]
    assert data.source is not None
    results = el.Result.load(inputs.kerr), el.Result.load(inputs.bumpy)
    comparison = el.compare(*results, redo, settings["kerr"]["sampler"]["retries"])

    truth = {"snr": None, "overlaps": {}} if row["data"] else _truth(row, comparison)
    comparison.save(
        outputs[0], injection=row | truth | {"source": data.source.values, "duration": data.duration}
    )
    print(f"ln B = {comparison.ln_b:.2f} ± {comparison.ln_b_error:.2f}", *comparison.checks.items(), sep="\n")


def _truth(row: Settings, comparison: "Comparison") -> Settings:
    """The injection's SNR, and its overlap with each best template."""
    product, overlaps = InnerProduct.of(simulate(row, noise=False)), {}
    for name, result in comparison.results.items():
        best = el.Source.of(result.settings["fixed"] | result.best)
        lines = lines_for(result.settings["model"], best, row["duration"], result.settings["harmonics"])
        overlaps[name] = overlap(product.data, whitened(lines, product))
    return {"snr": dot(product.data, product.data) ** 0.5, "overlaps": overlaps}
