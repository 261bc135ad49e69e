"""The polynomials of the fast likelihoods."""

import numpy as np

from emrilab.likelihood.polynomials import Polynomial, cosine_points


def test_a_fit_of_no_quantities_gives_none():
    """As a ridge needs when the data fix no parameter well."""
    fit = Polynomial.fit(lambda _: np.zeros(0), lambda misfit: misfit, cosine_points(3), 0.02)
    assert fit(np.zeros((5, 3))).shape == (5, 0)
