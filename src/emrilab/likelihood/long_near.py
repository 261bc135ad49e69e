"""The sums of the long likelihood close to one orbit, on whose lines they are heterodyned.

Over the reference's own phase, a nearby line and the detector's response to it change only over
months. So a few nodes stand for each panel of segments, and the data are folded onto them in advance.
Segments stay single about the plunge and wherever a harmonic falls silent, since those times move.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.interpolate import barycentric_interpolate
from scipy.ndimage import maximum_filter1d
from scipy.sparse import block_diag
from scipy.special import roots_legendre

from emrilab.constants import Array
from emrilab.kernels import formula
from emrilab.likelihood import long_lines as lines
from emrilab.likelihood.chart import E as ECCENTRICITY
from emrilab.likelihood.long_chart import FINE, LongChart, locate, scratch, sky
from emrilab.likelihood.long_lines import COMBS, GEOMETRY, WORK, Table, f4, heard, of_line

_NODES = 8  # in a panel
_LONGEST, _FEWEST, _SHRINKING = 5e6, 10, 0.1  # panels: seconds, their number, and the fall of ln p over one
_SINGLE = 6  # segments on either side of a plunge or a silence
_PLUNGE_ROOM, _SILENCE_ROOM = (
    12,
    5,
)  # and so many median deviations of its time; the plunge's is scanned far out
_TURNS = 0.8  # by which a line may leave the reference's in a panel; the nodes then follow it to 3 in 10⁴


class Near(NamedTuple):
    """The `geometry` of the nodes and the `single` segments, which are its columns.

    folded: by line, the real and imaginary parts of A and of E and the gain, by column
    speed: the reference's, as in WORK, from which a line may differ by `reach`, in Hz
    earliest, latest: the times of the plunge that the single segments allow
    """

    geometry: Array
    single: Array
    folded: Array
    speed: Array
    reach: float
    earliest: float
    latest: float


NOWHERE = Near(
    np.zeros(1, GEOMETRY), np.zeros(1, bool), np.zeros((1, 1, 1), f4), np.zeros((1, 1), f4), 0.0, np.inf, 0.0
)


def heterodyned(points: Array, chart: LongChart, model: Array, table: Table) -> Near:
    """The fine table, folded about the orbit of the first point, with room for the spread of the others."""
    (state, orbit, work), g, (theta, phi) = scratch(WORK), table.geometry[0], sky(points[0])
    if not locate(np.ascontiguousarray(points[0]), chart.bounds, FINE, state, orbit):
        return NOWHERE
    end = int(orbit["plunge"] / g["span"])
    room = _SINGLE + int(_PLUNGE_ROOM * np.nanmedian(np.abs(chart.plunge(points, FINE) / g["span"] - end)))
    count = int(np.clip(end + room, 1, g["count"]))
    lines.follow(orbit, g, np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi), count, True, work)
    k, first = np.arange(count), min(end - room, count - 1 - _SINGLE)
    single = (k >= first) | _silences(work["e"][:count] - model[:, -1:], points[:, ECCENTRICITY])
    longest = min(_LONGEST / g["span"], count / _FEWEST)
    nodes, basis = _panels(single, k / longest + np.log(work["strength"][:count]) / _SHRINKING)

    folded = np.empty((5 * COMBS, 5, len(nodes)), f4)
    for line, own in enumerate(folded):
        lines.tune(line // 5, line % 5 - 2, table.spacing, len(table.gain), count, work)
        j, ahead, carrier = work["place"][k], work["ahead"][k, None], (1, 1j) @ work["turn"][:, k]
        data = ((1 - ahead) * table.transforms[k, j] + ahead * table.transforms[k, j + 1]).view(np.complex64)
        data = (data.T * carrier) @ basis / carrier[nodes]
        own[0:4:2], own[1:4:2] = data.real, data.imag
        own[4] = (table.gain[j] * np.where(single, 1, g["weight"][k])) @ basis

    geometry = lines.columns(table.geometry, nodes)
    geometry["weight"][0, np.flatnonzero(~single[nodes])] = 1
    return Near(
        geometry, single[nodes], folded, np.ascontiguousarray(work["speed"][:, nodes]),
        _TURNS / (g["span"] * max(longest, 4 * _NODES)), g["span"] * (first + 3),
        g["span"] * (count - 2) if count < g["count"] else np.inf,
    )  # fmt: skip


def _silences(above: Array, e: Array) -> Array:
    """The segments in which a comb may stop, given by how much e is `above` its least, and samples of e."""
    stops = (np.abs(above) < _SILENCE_ROOM * np.median(np.abs(e - e[0]))).any(axis=0)
    stops[np.argmax(above < 0, axis=1)] = True
    return maximum_filter1d(stops, 2 * _SINGLE + 1)


def _panels(single: Array, progress: Array) -> tuple[Array, Array]:
    """The segments that are columns, and their Lagrange polynomials by segment and column.

    The others are cut into panels, over each of which `progress` grows by 1 at most.
    """
    cuts = np.flatnonzero(np.diff(single) | (np.diff(np.floor(progress)) != 0)) + 1
    nodes, blocks = [], []
    for start, stop in pairwise(np.r_[0, cuts, len(single)]):
        k = np.arange(start, stop)
        if single[start] or len(k) <= 2 * _NODES:
            own, block = k, np.eye(len(k))
        else:
            own = np.rint(k.mean() + len(k) / 2 * roots_legendre(_NODES)[0]).astype(int)
            block = barycentric_interpolate(own, np.eye(_NODES), k, rng=0)
        nodes.append(own)
        blocks.append(block)
    return np.concatenate(nodes), block_diag(blocks, format="csc")


@formula
def covers(near: Near, orbit: Any, x: float, y: float, model: Array, work: Any) -> bool:
    """Whether this orbit, seen along a line with these components in the ecliptic, is close enough."""
    if not near.earliest <= orbit.plunge <= near.latest:
        return False
    g = near.geometry[0]
    lines.follow(orbit, g, x, y, g.count, True, work)
    for comb in range(COMBS):
        sounding, worst = lines.sounding(model[comb, -1], g.count, work), f4(0)
        if 0 < sounding < g.count and not (near.single[sounding - 1] and near.single[sounding]):
            return False
        for k in range(sounding):
            apart = abs(of_line(comb, 0, work.speed, k) - of_line(comb, 0, near.speed, k))
            worst = max(worst, apart + f4(2) * abs(work.speed[2, k] - near.speed[2, k]))
        if worst > near.reach:
            return False
    return True


@formula
def products(folded: Array, line: int, count: int, work: Any) -> tuple[Any, ...]:
    """A line's products with the data, for + and ×, and with itself, for ++, ×× and +×."""
    zero: Any = np.complex64(0)
    plus = cross = mixed = zero
    plus_norm = cross_norm = f4(0)
    for k in range(count):
        z, weight = complex(work.turn[0, k], work.turn[1, k]), folded[line, 4, k]
        A = z * complex(folded[line, 0, k], folded[line, 1, k])
        E = z * complex(folded[line, 2, k], folded[line, 3, k])
        plus += heard(work, 0, k) * A + heard(work, 2, k) * E
        cross += heard(work, 1, k) * A + heard(work, 3, k) * E
        plus_norm, cross_norm = plus_norm + weight * work.gram[0, k], cross_norm + weight * work.gram[1, k]
        mixed += complex(weight * work.gram[2, k], weight * work.gram[3, k])
    return plus, cross, plus_norm, cross_norm, mixed
