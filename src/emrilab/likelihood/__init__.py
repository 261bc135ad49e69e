"""The exact likelihood, and the fast one that is tested against it."""
