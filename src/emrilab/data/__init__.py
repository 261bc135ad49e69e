"""Time series, their inner product, injections and files."""
