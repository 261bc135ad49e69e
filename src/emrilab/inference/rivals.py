"""The peaks that rival a long candidate's.

The lines form a lattice, so the brightest fits nearly as well if it is given another (n, m′) and the
inclination makes up the difference. Over a few months the sky has eight images too. No sampler crosses
between such peaks.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emrilab.constants import Array
from emrilab.detectors.low_frequency import rigid_positions
from emrilab.inference.candidate import Candidate
from emrilab.inference.long_climb import RIVALS, Climb, Walkers
from emrilab.inference.steering import Steering
from emrilab.likelihood import chart
from emrilab.likelihood.long_chart import EPOCH, sky
from emrilab.likelihood.long_fourier import LongLikelihood
from emrilab.waveforms.lines import spherical_axes

WORTH_SAMPLING = 15.0  # a peak further below the highest, in ln L, is weighed by its height alone
_SAME_SKY = 0.5  # radians


class Peak(NamedTuple):
    """The anchor's label, and the walkers at the top."""

    label: int
    walkers: Walkers

    @property
    def height(self) -> float:
        return float(self.walkers.value[0])

    @property
    def sight(self) -> Array:
        return _sight(self.walkers.u[:1])[0]


def rival_peaks(like: LongLikelihood, candidate: Candidate, rng: np.random.Generator) -> list[Peak]:
    """The candidate's own, its images on the sky, and one for each other label that the prior allows; highest first."""
    climb, labels = Climb(like, rng), chart.label_of(candidate.points)
    climb.snr = max(climb.snr, candidate.snr)
    own = Peak(int(labels[0]), climb.polish(candidate.points[labels == labels[0]], candidate.model))
    point, peaks = own.walkers.u[0], [own]
    images = [climb.ascend(np.tile(u, (RIVALS, 1)), len(climb.spans), RIVALS) for u in _images(like, point)]
    for label, rough in [*((own.label, image) for image in images), *climb.rivals(point).items()]:
        peak = Peak(label, Walkers.ranked(rough.u, like.peak(rough.u, candidate.model, stiffness=0)))
        if _is_new(peak, peaks) and peak.height > own.height - 4 * WORTH_SAMPLING:
            peak = Peak(label, climb.polish(peak.walkers.u, candidate.model))
        if _is_new(peak, peaks) and np.isfinite(peak.height):
            peaks.append(peak)
    return sorted(peaks, key=lambda peak: -peak.height)


def _is_new(peak: Peak, known: Sequence[Peak]) -> bool:
    return not any(peak.label == one.label and peak.sight @ one.sight > np.cos(_SAME_SKY) for one in known)


def _sight(u: Array) -> Array:
    return spherical_axes(*sky(u))[0].T


def _images(like: LongLikelihood, point: Array) -> Array:
    """Quarter turns about the detector's normal and reflections in its plane, with the tracks as heard there."""
    constellation = like.product.detector.constellation
    corners = rigid_positions(constellation, point[[EPOCH]] * like.chart.duration)[0]
    normal, sight = np.cross(*(corners[1:] - corners[0])), _sight(point[None])[0]
    normal /= np.linalg.norm(normal)
    up, across = normal * (sight @ normal), np.cross(normal, sight)
    sights = np.array(
        [flat + side * up for side in (1, -1) for flat in (sight - up, across, up - sight, -across)]
    )[1:]
    places = np.c_[
        np.clip((1 + sights[:, 2]) / 2, 0, 1), np.arctan2(sights[:, 1], sights[:, 0]) / (2 * np.pi) % 1
    ]
    return Steering(like, np.tile(point, (len(places), 1))).seen_from(places, np.inf)


def elsewhere(u: Array, peak: Peak, sampled: Sequence[Peak]) -> Array:
    """Which points lie nearer on the sky to another peak with this one's label."""
    others = [one.sight for one in sampled if one.label == peak.label and one is not peak]
    return (_sight(u) @ (np.reshape(others, (-1, 3)) - peak.sight).T > 0).any(axis=1)
