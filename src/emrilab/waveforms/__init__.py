"""Waveform models, each of which supplies lines, and the polarizations that lines sum to."""
