"""Constellations, time-delay interferometry and instrument noise."""
