"""Time-delay interferometry, as a weighted sum of the strain at a few retarded times.

A link records the strain along it at emission minus that at reception. A beam is a chain of links,
and a Michelson combination is the difference of two beams. So any channel is

    C(t) = Σ_v weight_v⁺(t) h₊(τ + delay_v) + weight_v×(t) h×(τ + delay_v),

over the vertices v of its beams, where τ = t + lead is the wave's own time at the constellation's
centre. The time-domain response and the transfer function of a line both come from these terms.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emrilab.constants import Array
from emrilab.detectors.constellation import Constellation
from emrilab.kernels import DOUBLE, cos_sin, vector_kernel
from emrilab.waveforms.lines import spherical_axes

LINKS = ("12", "23", "31", "13", "32", "21")  # receiver first
CHANNELS = {  # in terms of X, Y, Z
    "X": np.array([1.0, 0, 0]),
    "Y": np.array([0, 1.0, 0]),
    "Z": np.array([0, 0, 1.0]),
    "A": np.array([-1, 0, 1]) / np.sqrt(2),
    "E": np.array([1, -2, 1]) / np.sqrt(6),
    "T": np.array([1, 1, 1]) / np.sqrt(3),
}
MLDC_CHANNELS = CHANNELS | {
    "A": np.array([2, -1, -1]) / 3,
    "E": np.array([0, -1, 1]) / np.sqrt(3),
    "T": np.array([1, 1, 1]) / 3,
}
_BEAMS_OF_X = {1: ("13121", "12131"), 2: ("131212131", "121313121")}


class Combination(NamedTuple):
    """Beams traced back in time, as (beams, vertices) spacecraft, and their (channels, beams) signs."""

    beams: Array
    mixing: Array


def _spacecraft(paths: Sequence[str]) -> Array:
    return np.array([[int(digit) - 1 for digit in path] for path in paths])


SINGLE_LINKS = Combination(_spacecraft(LINKS), np.eye(6))


def combination(weights: Array, generation: int) -> Combination:
    """The beams of the channels that have these weights, (channels, 3), on X, Y and Z."""
    beams = np.concatenate([(_spacecraft(_BEAMS_OF_X[generation]) + turn) % 3 for turn in range(3)])
    mixing = np.kron(weights, [1, -1])
    used = mixing.any(axis=0)
    return Combination(beams[used], mixing[:, used])


class Terms(NamedTuple):
    """τ by time; delay by time and vertex, in seconds; weight by time, vertex, channel and polarization."""

    tau: Array
    delay: Array
    weight: Array


class Geometry:
    """The beams of a combination that arrive at times t, with the delays nested."""

    def __init__(self, constellation: Constellation, combination: Combination, t: Array) -> None:
        self.constellation, self.mixing, self.t = constellation, combination.mixing, t
        first, *senders = combination.beams.T
        places, ages = [constellation.position(first, t[:, None])], [np.zeros((len(t), len(first)))]
        for sender in senders:
            flight, origin = constellation.emission(places[-1], sender, t[:, None] - ages[-1])
            places.append(origin)
            ages.append(ages[-1] + flight)
        self.place, self.age = np.stack(places, axis=2), np.stack(ages, axis=2)
        arms = -np.diff(self.place, axis=2)
        self.direction = arms / np.linalg.norm(arms, axis=-1, keepdims=True)

    def terms(self, theta: float, phi: float) -> Terms:
        """The terms for a wave from colatitude θ and longitude φ, in the basis (θ̂, −φ̂)."""
        axes = spherical_axes(theta, phi)
        towards, along_theta, along_phi = np.moveaxis(self.direction @ axes.T, -1, 0)
        # ξ/2(1 − k·n), written so that it stays finite for a wave that runs along a link.
        across = along_theta - 1j * along_phi
        link = across**2 * (1 - towards) / (2 * np.abs(across) ** 2 + 1e-300)
        vertex = -np.diff(link, axis=2, prepend=0, append=0)
        weight = (
            np.stack([vertex.real, vertex.imag], axis=-1)[:, :, :, None] * self.mixing.T[:, None, :, None]
        )

        lead = self.constellation.lead(theta, phi, self.t)
        delay = self.place @ axes[0] - lead[:, None, None] - self.age
        times = len(self.t)
        return Terms(self.t + lead, delay.reshape(times, -1), weight.reshape(times, -1, len(self.mixing), 2))


def transfer(terms: Terms, frequency: Array, projection: Array) -> Array:
    """Each channel's complex response, (times, channels, lines), to h_p = Re projection_p exp(i phase)."""
    plus, cross = projection.T
    parts = np.array([plus.real, plus.imag, cross.real, cross.imag])
    real, imaginary = _transfer(terms.delay, np.ascontiguousarray(terms.weight), frequency, parts)
    return real + 1j * imaginary


@vector_kernel
def _transfer(delay: Array, weight: Array, frequency: Array, parts: Array) -> tuple[Array, Array]:
    times, vertices, channels, _ = weight.shape
    lines = frequency.shape[1]
    real, imaginary = np.zeros((times, channels, lines)), np.zeros((times, channels, lines))
    cos, sin = np.empty(lines), np.empty(lines)
    for t in range(times):
        for v in range(vertices):
            lag = delay[t, v]
            for k in range(lines):
                cos[k], sin[k] = cos_sin(frequency[t, k] * lag, DOUBLE)
            for c in range(channels):
                plus, cross = weight[t, v, c, 0], weight[t, v, c, 1]
                for k in range(lines):
                    re, im = (
                        plus * parts[0, k] + cross * parts[2, k],
                        plus * parts[1, k] + cross * parts[3, k],
                    )
                    real[t, c, k] += re * cos[k] - im * sin[k]
                    imaginary[t, c, k] += re * sin[k] + im * cos[k]
    return real, imaginary
