"""The jobs of one injection: inject, search, evidence, compare."""

from dataclasses import asdict

import numpy as np

import emrilab as el
from emrilab.constants import Array
from emrilab.data import files
from emrilab.data.injection import lines_for, whitened
from emrilab.data.inner_product import InnerProduct, dot, overlap
from emrilab.study.jobs import Paths, Settings


def simulate(row: Settings, noise: bool = True) -> "el.Data":
    source, instrument = el.Source(**row["source"]), el.detector(**row["detector"])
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
    from emrilab.waveforms.lines import spherical_axes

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
    """A hypothesis that does not sample the bump is Kerr, whatever was injected."""
    assert data.source is not None
    return el.Likelihood(data, settings["template"], data.source.replace(eps2=0), settings["priors"])


def inject(settings: Settings, _: Paths, outputs: Paths) -> None:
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
    result = el.analyse(like, modes=Modes.load(inputs.modes), **settings["sampler"])
    result.save(outputs[0])
    print(result, *result.checks.items(), sep="\n")


def compare(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    """Check the Bayes factor, and only then set the results beside the truth."""
    data, row = files.load_data(inputs.data), files.read(inputs.data, "data")[0]["settings"]
    assert data.source is not None

    def redo(hypothesis: str, effort: int) -> el.Result:
        own = settings[hypothesis]
        return el.analyse(likelihood(own, data), effort=effort, **own["sampler"] | {"retries": 0})

    results = el.Result.load(inputs.kerr), el.Result.load(inputs.bumpy)
    comparison = el.compare(*results, redo, settings["kerr"]["sampler"]["retries"])

    product = InnerProduct.of(simulate(row, noise=False))
    overlaps = {}
    for name, result in comparison.results.items():
        best = el.Source(**result.settings["fixed"] | result.best)
        lines = lines_for(result.settings["model"], best, data.duration, result.settings["harmonics"])
        overlaps[name] = overlap(product.data, whitened(lines, product))
    truth = {
        "source": asdict(data.source),
        "snr": dot(product.data, product.data) ** 0.5,
        "overlaps": overlaps,
    }
    comparison.save(outputs[0], injection=row | truth)
    print(f"ln B = {comparison.ln_b:.2f} ± {comparison.ln_b_error:.2f}", *comparison.checks.items(), sep="\n")
