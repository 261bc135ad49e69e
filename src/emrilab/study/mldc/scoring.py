"""Injections, and a finished search set beside the truth. Nothing here is seen by a search."""

from typing import Any

import numpy as np

import emrilab as el
from emrilab.constants import Array
from emrilab.data.injection import lines_for
from emrilab.data.inner_product import InnerProduct, dot, overlap
from emrilab.inference.blind import Candidate, detection_threshold
from emrilab.inference.candidate import template
from emrilab.likelihood.template import Viewer
from emrilab.study.jobs import Settings

DT = 15.0  # seconds, the MLDC's cadence
SHORTFALL = 3.0  # in ln L, below the truth's
BRIGHT = 0.1  # the share of SNR² that a line must hold for its frequency to be checked
CHANNELS = {"A": slice(0, 1), "E": slice(1, 2), "AE": slice(0, 2)}


def inject(row: Settings, duration: float, noise_seed: int | None = None, **options: Any) -> "el.Data":
    """A row of the sheet of sources, in A and E, with the noise spectrum that its data set had."""
    own: Settings = {
        "model": row["waveform"],
        "detector": el.detector("mldc", galaxy=row["galaxy"]),
        "harmonics": row["harmonics"],
    }
    sampling: Settings = {"duration": duration, "dt": DT, "channels": "AE", "noise_seed": noise_seed}
    return el.simulate(source=el.Source(**row["source"]), **own | sampling | options)


def snr(h: Array, product: InnerProduct) -> float:
    """The SNR of whitened spectra as the MLDC counts it, with the power that the window takes put back."""
    return float(np.sqrt(dot(h, h) / product.window_power * product.samples / product.length))


def agreement(g: Array, h: Array, product: InnerProduct) -> dict[str, float]:
    """The overlap of g with h, and the SNR of g, in A, in E and in both."""
    overlaps = {f"overlap_{name}": overlap(g[c], h[c]) for name, c in CHANNELS.items()}
    return overlaps | {f"snr_{name}": snr(g[c], product) for name, c in CHANNELS.items()}


def waveform(candidate: Candidate, product: InnerProduct) -> Array:
    return template(product, candidate.source, candidate.model, candidate.response)


def frequency_error(found: "el.Source", true: "el.Source", product: InnerProduct) -> float:
    """The largest error, in bins, among the true bright lines, each against the found line of the same n and m′."""
    duration = product.samples * product.dt
    viewer = Viewer(product, np.linspace(0, duration, 9))
    seen, real = (viewer(lines_for("tak", source, duration, rules="mldc")) for source in (found, true))
    power = (np.abs(real.white) ** 2).sum(axis=(0, 1))
    bright = power >= min(BRIGHT * power.sum(), power.max())
    return float(np.abs(seen.frequency - real.frequency)[4, bright].max() * duration)


def score(best: Candidate, data: "el.Data", signal: "el.Data", true: "el.Source") -> dict[str, Any]:
    """A search's best candidate, significant or not, against the noise-free signal of the true source."""
    product, h = InnerProduct.of(data), InnerProduct.of(signal).data
    true_ln_l, error = dot(product.data, h) - dot(h, h) / 2, frequency_error(best.source, true, product)
    threshold = detection_threshold(data.duration)
    return {
        "true_snr": snr(h, product),
        "true_ln_l": true_ln_l,
        "ln_l": best.ln_l,
        "threshold": threshold,
        "detected": best.ln_l >= threshold,
        "frequency_error_bins": round(error, 3),
        "found": best.ln_l >= max(threshold, true_ln_l - SHORTFALL) and error < 1,
    } | agreement(waveform(best, product), h, product)


def loudest(data: "el.Data", mass_class: str, seed: int) -> Candidate:
    """The best candidate, however faint."""
    return el.blind_search(data, mass_class, seed, most=1, threshold=0)[0]
