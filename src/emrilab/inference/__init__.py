"""The search, the evidence, and the checks on both."""
