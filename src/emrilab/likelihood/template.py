"""A waveform model as a function of the sampled parameters, and its lines as a detector sees them."""

import itertools
from typing import NamedTuple

import numpy as np

from emrilab.constants import Array
from emrilab.data.injection import lines_for, whitened
from emrilab.data.inner_product import InnerProduct, dot
from emrilab.detectors.tdi import transfer
from emrilab.orbits.geodesics import require_stable
from emrilab.priors import Priors
from emrilab.source import Source
from emrilab.validation import InputError, choice
from emrilab.waveforms.analytic import default_harmonics
from emrilab.waveforms.lines import Lines
from emrilab.waveforms.models import MODELS

_CONSTRAINED = ("M", "mu", "a", "p0", "e0", "iota0")


class Template:
    """The signal at x, the values of the sampled parameters in the order of the priors."""

    def __init__(
        self, model: str, fixed: Source, priors: Priors, duration: float, harmonics: int | None
    ) -> None:
        self.model, self.priors, self.duration = choice("model", model, MODELS), priors, duration
        # The sampled fields of `fixed` may hold the truth. They are overwritten here, once and for all.
        self.centre = fixed.replace(**dict(zip(priors.names, (priors.low + priors.high) / 2, strict=True)))
        if harmonics is None and model != "nk":  # held fixed, or the likelihood would jump with e0
            harmonics = default_harmonics(priors.bounds.get("e0", (0, self.centre.e0))[1])
        self.harmonics = harmonics

    def check(self) -> None:
        """Refuse a prior that holds an impossible source. The worst cases lie at its corners."""
        spans = {name: self.priors.bounds.get(name, (getattr(self.centre, name),)) for name in _CONSTRAINED}
        for values in itertools.product(*spans.values()):
            try:
                require_stable(self.centre.replace(**dict(zip(spans, values, strict=True))))
            except InputError as error:
                raise InputError(
                    f"the priors and the fixed parameters allow a source whose {error}"
                ) from None

    def source(self, x: Array) -> Source:
        return self.centre.replace(**dict(zip(self.priors.names, x, strict=True)))

    def lines(self, x: Array, harmonics: int | None = None) -> Lines:
        return lines_for(self.model, self.source(x), self.duration, harmonics or self.harmonics)

    def ln_l(self, x: Array, product: InnerProduct) -> float:
        """⟨d, h⟩ − ⟨h, h⟩/2, with h made in the time domain like an injection."""
        h = whitened(self.lines(x), product)
        return dot(product.data, h) - dot(h, h) / 2

    def rounding(self) -> float:
        """How far the last phase of the brightest lines scatters, in radians, between all but equal sources."""
        twins = (
            self.centre.replace(mu=self.centre.mu * (1 + 1e-13 * i), p0=self.centre.p0 * (1 + 1e-13 * i))
            for i in range(4)
        )
        ends = [lines_for(self.model, twin, self.duration, 1) for twin in twins]
        return float(
            np.std([lines.phases(min(self.duration, ends[0].plunge)) @ [2, 2, 0] for lines in ends], ddof=1)
        )

    def snr(self, product: InnerProduct) -> float:
        """Roughly √⟨h, h⟩ at the centre of the prior."""
        lines = lines_for(self.model, self.centre, self.duration, self.harmonics)
        t = np.linspace(0, min(self.duration, lines.plunge), 50)
        return float(np.linalg.norm(Viewer(product, t)(lines).white) * np.sqrt(t[1]))


class View(NamedTuple):
    """Lines in the data at some times. A channel holds Re Σ amplitude × exp(2πi index · turns).

    turns: (times, 3), the three phases over 2π
    frequency: (times, lines), in Hz
    amplitude: (times, channels, lines)
    white: the amplitude over √S, and zero outside the band, so that ⟨h, h⟩ ≈ ∫ Σ |white|² dt
    """

    turns: Array
    frequency: Array
    amplitude: Array
    white: Array


class Viewer:
    """Applies the detector's transfer function to lines at fixed times t."""

    def __init__(self, product: InnerProduct, t: Array) -> None:
        self.product, self.t = product, t
        self._geometry = product.detector.geometry(product.channels, t)
        self._sky: tuple[float, float] | None = None

    def turns(self, lines: Lines) -> Array:
        """The three phases, over 2π, as they reach the detector."""
        lead = self._geometry.constellation.lead(lines.source.theta_S, lines.source.phi_S, self.t)
        return lines.phases(self.t + lead) / (2 * np.pi)

    def __call__(self, lines: Lines, sign: Array | float = 1.0) -> View:
        """A line whose `sign` is −1 is given as its complex conjugate, at minus its frequency."""
        sky = lines.source.theta_S, lines.source.phi_S
        if sky != self._sky:
            self._sky, self._terms = sky, self._geometry.terms(*sky)
            self._doppler = self._geometry.constellation.doppler(*sky, self.t)
        terms = self._terms
        if lines.plunge < np.inf:  # the fade is too quick to be the same at every vertex
            fade = lines.envelope(terms.tau[:, None] + terms.delay)
            terms = terms._replace(weight=terms.weight * fade[:, :, None, None])
        frequency = lines.frequencies(terms.tau)
        amplitude = transfer(terms, frequency, lines.projection) * lines.amplitudes(terms.tau)[:, None]
        amplitude.imag *= sign

        # The noise is weighed at the frequency in the data. The Doppler shift and the turning of the
        # antenna pattern move that by 1e-4, which at SNR 50 is worth 0.2 in ln L.
        power = amplitude.real**2 + amplitude.imag**2
        turning = (np.gradient(amplitude, self.t, axis=0) * amplitude.conj()).imag
        turning /= 2 * np.pi * (power + 1e-6 * power.mean(axis=0) + 1e-300)
        f = np.abs((frequency * sign * self._doppler[:, None])[:, None] + turning)
        # A band edge is blurred over the step in frequency between two times, so that sums stay smooth.
        low, high = self.product.band
        blur = np.abs(np.gradient(f, axis=0)) / 2 + 1e-3 * f + 1e-12
        inside = (1 + np.tanh(np.minimum(f - low, high - f) / blur)) / 2
        weight = np.sqrt(inside / self.product.psd(np.clip(f, low, high)))
        return View(self.turns(lines), frequency * sign, amplitude, amplitude * weight)
