"""The exact likelihood, to which each fast one adds its own way of answering."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from emrilab.constants import Array
from emrilab.data.injection import whitened
from emrilab.data.inner_product import InnerProduct
from emrilab.likelihood.template import Template
from emrilab.priors import Priors
from emrilab.source import Source
from emrilab.validation import InputError


class Exact(ABC):
    priors: Priors
    template: Template
    product: InnerProduct

    @abstractmethod
    def batch(self, points: Array) -> Array:
        """The fast ln L, for a C-ordered array of shape (points, parameters)."""

    def __call__(self, x: ArrayLike) -> float | Array:
        return self.batch(np.array([x])).item()

    @property
    def names(self) -> tuple[str, ...]:
        return self.priors.names

    def exact(self, x: ArrayLike) -> float:
        """ln L at one point, with the template made in the time domain like an injection."""
        return self.template.ln_l(self._point(x), self.product)

    def whitened(self, x: ArrayLike) -> Array:
        """The exact template's whitened spectra, to set against `product.data`."""
        return whitened(self.template.lines(self._point(x)), self.product)

    def source(self, x: ArrayLike) -> Source:
        """The source at one point."""
        return self.template.source(self._point(x))

    def _point(self, x: ArrayLike) -> Array:
        point = np.array(x, dtype=float)
        self.priors.check(point)
        if point.ndim != 1:
            raise InputError(f"x must be one point, not an array of shape {point.shape}")
        return point
