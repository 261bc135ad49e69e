"""The targets that go beyond the two papers."""
