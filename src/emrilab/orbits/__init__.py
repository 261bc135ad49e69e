"""Kerr geodesics, fluxes, deviations from them, and inspirals."""
