"""Forecasts for a known source: the Fisher matrix, and the bias that an imperfect template leaves.

Steps are taken along the posterior's principal axes, a small part of a standard deviation each. So
every derivative is far above the waveform's rounding and far below its curvature, however thin the peak.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from emrilab.constants import Array
from emrilab.data.injection import lines_for, whitened
from emrilab.data.inner_product import InnerProduct, overlap
from emrilab.data.series import Data
from emrilab.inference.hypotheses import STRONG
from emrilab.likelihood.layout import arrival
from emrilab.likelihood.template import Viewer
from emrilab.source import parameter
from emrilab.validation import InputError, number
from emrilab.waveforms.analytic import default_harmonics
from emrilab.waveforms.lines import Lines

STEP = 0.05  # standard deviations at an SNR of 50
_LEAST_OVERLAP = 0.9  # of a fit that can be trusted to be the highest peak


@dataclass(frozen=True)
class Forecast:
    """Each series is by parameter.

    covariance, widths: the inverse Fisher matrix at the source, and the roots of its diagonal
    linear_bias: the shift of the peak to first order in the template's error (Cutler and Vallisneri 2007)
    bias, fitted_widths: the shift of the peak that Gauss–Newton steps reach, and the widths there
    overlap: of the template at that peak with the data
    """

    snr: float
    covariance: pd.DataFrame
    widths: pd.Series
    linear_bias: pd.Series
    bias: pd.Series
    fitted_widths: pd.Series
    overlap: float

    @property
    def fits(self) -> bool:
        """Whether the peak matches noise-free data well enough for `bias` to be trusted."""
        return self.overlap > _LEAST_OVERLAP

    @property
    def linear(self) -> bool:
        """Whether every linear bias is within one width, or a tenth, of the one that the fit reached."""
        return self.fits and bool(agree(self.linear_bias, self.bias, self.widths).all())

    def detectable(self, name: str, prior_width: float) -> float:
        """The size of a deviation that gives ln B = 8 in half of all noise draws, under a uniform prior."""
        return self.widths[name] * np.sqrt(2 * (STRONG - occam(self.widths[name], prior_width)))

    def faking_snr(self, name: str, prior_width: float) -> float:
        """The SNR at which the bias alone does that; infinite if it is above a million."""
        width, bias = self.fitted_widths[name] * self.snr, self.bias[name]

        def excess(snr: float) -> float:
            return occam(width / snr, prior_width) + (bias * snr / width) ** 2 / 2 - STRONG

        return np.nan if not self.fits else np.inf if excess(1e6) < 0 else brentq(excess, 1e-6, 1e6)


def agree(linear: Array, actual: Array, widths: Array) -> Array:
    return np.abs(linear - actual) < np.maximum(widths, np.abs(actual) / 10)


def occam(width: float, prior_width: float) -> float:
    """ln B for a Gaussian posterior centred on Kerr; zero once it fills the prior."""
    return min(0.0, np.log(np.sqrt(2 * np.pi) * width / number("prior_width", prior_width, 0, np.inf, "()")))


def fisher(
    data: Data, model: str, names: Sequence[str], injected: str | None = None, step: float = STEP
) -> Forecast:
    """The forecast for templates of this model, with these parameters free, about `data.source`.

    The templates have no deviation that is not named. Noise in the data adds its own shift to the
    biases. Naming the `injected` model lets the fit follow a dephasing of many radians.
    """
    if data.source is None:
        raise InputError("data.source is not set: a forecast needs the source that the data hold")
    if not names or len(set(names)) < len(names):
        raise InputError(f"names must hold at least one parameter, and each once, not {names!r}")
    truth, product = data.source, InnerProduct.of(data)
    x = np.array([parameter(name, getattr(truth, name, 0.0)) for name in names])
    base, harmonics = truth.without_deviations(), None if model == "nk" else default_harmonics(truth.e0)

    def lines(point: Array) -> Lines:
        return lines_for(
            model, base.replace(**dict(zip(names, point, strict=True))), data.duration, harmonics
        )

    def exact(point: Array) -> Array:
        return whitened(lines(point), product).view(float).ravel()

    reference, observed = lines(x), product.data.view(float).ravel()
    slow = _slow(reference, product)
    axes = np.diag(1e-6 * np.maximum(np.abs(x), 1))
    for _ in range(2):
        axes = _orthonormal(_slopes(lambda point: slow(lines(point)), x, axes), axes, names)
        axes *= step * np.linalg.norm(h := slow(reference)) / 50

    def linearise(point: Array) -> tuple[Array, Array]:
        """The covariance, and the matrix that takes a residual to the shift of the peak."""
        slopes = _slopes(exact, point, axes)
        inverse = np.linalg.inv(slopes @ slopes.T)
        return axes @ inverse @ axes.T, axes @ inverse @ slopes

    covariance, shift = linearise(x)
    linear, fit = shift @ (observed - exact(x)), x.copy()
    if injected:  # phases, unlike waveforms, stay linear in the parameters over many radians
        signal = slow(lines_for(injected, truth, data.duration))
        for _ in range(3):
            slopes = _slopes(lambda point: slow(lines(point)), fit, axes)
            fit += axes @ np.linalg.lstsq(slopes.T, signal - slow(lines(fit)))[0]
    moved = (fit - x) @ np.linalg.solve(covariance, fit - x) > 1
    there, shift = linearise(fit) if moved else (covariance, shift)
    for _ in range(8):
        h = exact(fit)
        fit += (change := shift @ (observed - h))
        if np.all(np.abs(change) < 0.01 * np.sqrt(np.diag(there))):
            break

    def named(values: Array) -> pd.Series:
        return pd.Series(values, list(names))

    return Forecast(
        float(np.linalg.norm(observed)), pd.DataFrame(covariance, list(names), list(names)),
        named(np.sqrt(np.diag(covariance))), named(linear), named(fit - x), named(np.sqrt(np.diag(there))),
        overlap(observed[None], h[None]),
    )  # fmt: skip


def _slow(reference: Lines, product: InnerProduct) -> Callable[[Lines], Array]:
    """Whitened lines at a few times as a vector that is linear in their phases, for signals near the reference."""
    start, stop = product.window.span
    t = np.linspace(
        start, max(min(stop, start + 0.98 * (arrival(reference, product) - start)), start + 100), 48
    )
    viewer = Viewer(product, t)
    first = viewer(reference)

    def vector(lines: Lines) -> Array:
        view = viewer(lines.select(reference.index))
        gain = 2 * np.pi * (view.turns - first.turns) @ reference.index.T
        return ((view.white + 1j * first.white * gain[:, None]) * np.sqrt(t[1] - t[0])).view(float).ravel()

    return vector


def _slopes(function: Callable[[Array], Array], x: Array, axes: Array) -> Array:
    """The change along each column of `axes`, by central differences."""
    return np.array([function(x + axis) - function(x - axis) for axis in axes.T]) / 2


def _orthonormal(slopes: Array, axes: Array, names: Sequence[str]) -> Array:
    """New axes, along each of which the template changes by a norm of one, independently."""
    directions, sizes, _ = np.linalg.svd(slopes, full_matrices=False)
    if sizes[-1] < 1e-11 * sizes[0]:
        raise InputError(f"the signal does not tell {', '.join(names)} apart: free fewer of them")
    return axes @ directions / sizes
