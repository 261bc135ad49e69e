"""A density on the unit cube that follows the posterior, and that can be drawn from and evaluated exactly.

Each component is a chain of logistic distributions, one coordinate given those before it, each cut
off at the faces of the cube. So no draw leaves the prior, and a peak on its edge loses no volume.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import logsumexp, softmax

from emrilab.constants import Array
from emrilab.inference.modes import Mode, ln_volume
from emrilab.inference.surface import Surface
from emrilab.kernels import formula, kernel

_FLOOR_MATTERS = 12.0  # ln Z of the peaks below which noise, with its mean Z of 1, may count
_NEGLIGIBLE = 12.0  # ln of the ratio of evidences beyond which a peak is left out
_UNDERCOVERED = np.log(30)  # a point whose importance weight is so far above the mean gets a component
_MAX_COMPONENTS = 1500
_LEARNED, _DEFENSIVE = 8, 0.15  # components fitted to samples, and the share that they keep
_BORROWED, _SMALLEST = 300, 0.05  # points, and the least share of the usual variance that they have
_LOGISTIC_VARIANCE = 0.36  # a squared scale, by a Gaussian's variance, that covers it with a little to spare


class Mixture(NamedTuple):
    """Each array is by component. `scale` is a Cholesky factor, with coordinates in the given `order`."""

    weight: Array
    mean: Array
    scale: Array
    order: Array

    @classmethod
    def of(cls, mean: Array, precision: Array, ln_mass: Array, prior_share: float) -> Self:
        """Components on these peaks, and one that is the prior itself if it has a share."""
        weight, covariance = softmax(ln_mass) * (1 - prior_share), np.linalg.inv(precision)
        if prior_share:
            weight, mean = np.r_[weight, prior_share], np.r_[mean, np.full_like(mean[:1], 0.5)]
            covariance = np.r_[covariance, 1e4 * np.eye(mean.shape[1])[None]]
        # The coordinate that an edge cuts most comes first, where the cut distorts the others least.
        order = np.argsort(
            np.minimum(mean, 1 - mean) / np.sqrt(np.einsum("kii->ki", covariance)), kind="stable"
        )
        ordered = covariance[np.arange(len(order))[:, None, None], order[:, :, None], order[:, None]]
        return cls(weight, np.ascontiguousarray(mean), np.linalg.cholesky(ordered), order)

    def joined(self, other: "Mixture", share: float) -> "Mixture":
        """With the other's components too, which get this share of the weight."""
        own, added = (
            self._replace(weight=self.weight * (1 - share)),
            other._replace(weight=other.weight * share),
        )
        return Mixture(*map(np.concatenate, zip(own, added, strict=True)))

    @property
    def cube_dimensions(self) -> int:
        """One more than the parameters, if a component has to be chosen."""
        return self.mean.shape[1] + (len(self.weight) > 1)

    def transform(self, cube: Array) -> Array:
        """Points of this density from uniform ones, of shape (points, cube_dimensions)."""
        return _transform(cube, *self)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return self.transform(rng.random((count, self.cube_dimensions)))

    def ln_density(self, u: Array) -> Array:
        return _ln_density(u, *self)


def enclose(surface: Surface, modes: list[Mode], rng: np.random.Generator, budget: int) -> Mixture:
    """A mixture on the modes that matter, grown wherever draws from it show posterior mass that it lacks.

    `budget` is the number of prior draws to spend if the signal is too weak to localise.
    """
    best = max(mode.ln_z for mode in modes)
    kept = [mode for mode in modes if mode.ln_z > best - _NEGLIGIBLE]
    mean = surface.like.priors.to_unit(np.array([mode.x for mode in kept]))
    precision, ln_mass = np.array([mode.precision for mode in kept]), np.array([mode.ln_z for mode in kept])
    prior_share = 0.5 if logsumexp(ln_mass) < _FLOOR_MATTERS else 0.0
    count = 2000
    for attempt in range(12):
        mixture = Mixture.of(mean, precision, ln_mass, prior_share)
        # Every other round, wider components look further along any ridge.
        drawn = mixture._replace(scale=mixture.scale * (1 + attempt % 2))
        u = drawn.draw(count + 20 * len(mean), rng)
        ln_l = surface(u)
        ln_weight = ln_l - mixture.ln_density(u)
        ln_z = logsumexp(ln_l - drawn.ln_density(u)) - np.log(len(u))
        excess = np.flatnonzero(ln_weight > min(ln_z, np.logaddexp(logsumexp(ln_mass), 0)) + _UNDERCOVERED)
        excess = excess[np.argsort(-ln_l[excess])][:400]
        local = surface.precision(u[excess]) if len(excess) else precision[:0]
        added = 0
        for point, value, own in zip(u[excess], ln_l[excess], local, strict=True):
            mass, offset = value + ln_volume(own), mean - point
            far = np.einsum("ki,kij,kj->k", offset, precision, offset).min() > 4
            if far and mass > ln_z - 8 and len(mean) < _MAX_COMPONENTS:
                mean, precision, ln_mass = np.r_[mean, [point]], np.r_[precision, [own]], np.r_[ln_mass, mass]
                added += 1
        # Uneven weights under the prior's own component call for one thorough scan of it.
        rough = prior_share and not attempt and softmax(ln_weight).max() > 0.02
        count = budget // 2 if rough else 2000
        if attempt and not added:
            break
    return Mixture.of(mean, precision, ln_mass, prior_share)


def learn(surface: Surface, samples: Array, rng: np.random.Generator, effort: int) -> Mixture:
    """A mixture fitted to samples of the posterior, then to its own weighted draws (Cappé et al. 2008).

    The first fit always keeps a share, since a part that one round of draws missed would otherwise be lost for good.
    """
    mixture = first = fitted(samples, np.zeros(len(samples)), _LEARNED * effort, rng)
    for _ in range(7):
        u = mixture.draw(20_000 * effort, rng)
        ln_weight = surface(u) - mixture.ln_density(u)
        # A few heavy draws mark where mass is lacking, but must not take whole components.
        mixture = fitted(u, np.minimum(ln_weight, np.sort(ln_weight)[-50]), _LEARNED * effort, rng)
        mixture = mixture.joined(first, _DEFENSIVE)
    return mixture


def fitted(u: Array, ln_weight: Array, components: int, rng: np.random.Generator) -> Mixture:
    """Expectation–maximisation with Gaussians, which the logistic components then match in variance."""
    u, dimensions = u[rng.choice(len(u), 20_000, p=softmax(ln_weight))], u.shape[1]
    centre, root = u.mean(axis=0), np.linalg.cholesky(np.cov(u.T).reshape(dimensions, -1))
    z = np.linalg.solve(root, (u - centre).T).T
    share = np.eye(components)[:, _nearest_seeds(u / u.std(axis=0), components)]
    for _ in range(25):
        mass = share.sum(axis=1) + 1e-9
        mean = share @ z / mass[:, None]
        offsets = z - mean[:, None]
        scatter = (offsets * share[..., None]).swapaxes(1, 2) @ offsets
        # A little of the usual shape, at its own size, keeps a component with few points from collapsing.
        usual = scatter.sum(axis=0) / len(u)
        size = np.maximum(
            np.einsum("ij,kji->k", np.linalg.inv(usual), scatter) / (dimensions * mass), _SMALLEST
        )
        covariance = (scatter + _BORROWED * size[:, None, None] * usual) / (mass + _BORROWED)[:, None, None]
        distance = ((offsets @ np.linalg.inv(covariance)) * offsets).sum(axis=2)
        share = softmax(
            np.log(mass)[:, None] - (distance + np.linalg.slogdet(covariance)[1][:, None]) / 2, axis=0
        )
    precision = np.linalg.inv(root @ covariance @ root.T * _LOGISTIC_VARIANCE)
    return Mixture.of(centre + mean @ root.T, precision, np.log(mass), 0.0)


def _nearest_seeds(x: Array, count: int) -> Array:
    """For points in random order. Half the seeds lie furthest from the others, to find small, separate peaks."""
    distances = np.full((count, len(x)), np.inf)
    for k in range(count):
        distances[k] = ((x - x[k if 2 * k < count else distances.min(axis=0).argmax()]) ** 2).sum(axis=1)
    return distances.argmin(axis=0)


@formula
def _centre(mean: Array, scale: Array, order: Array, z: Array, k: int, i: int) -> float:
    """The centre of coordinate i given the earlier ones, kept near enough to the cube for rounding."""
    centre, reach = mean[k, order[k, i]], 10 * scale[k, i, i]
    for j in range(i):
        centre += scale[k, i, j] * z[j]
    return min(max(centre, -reach), 1 + reach)


@formula
def _faces(centre: float, width: float) -> tuple[float, float]:
    """The logistic distribution function at 0 and at 1."""
    return 1 / (1 + np.exp(centre / width)), 1 / (1 + np.exp((centre - 1) / width))


@kernel
def _transform(cube: Array, weight: Array, mean: Array, scale: Array, order: Array) -> Array:
    u, z = np.empty((len(cube), mean.shape[1])), np.empty(mean.shape[1])
    for n in range(len(cube)):
        k, left = 0, cube[n, -1] - weight[0]
        while left > 0 and k < len(weight) - 1:
            k += 1
            left -= weight[k]
        for i in range(len(z)):
            centre, width = _centre(mean, scale, order, z, k, i), scale[k, i, i]
            low, high = _faces(centre, width)
            level = low + cube[n, i] * (high - low)
            value = min(max(centre + width * np.log(level / (1 - level)), 0.0), 1.0)
            u[n, order[k, i]], z[i] = value, (value - centre) / width
    return u


@kernel
def _ln_density(u: Array, weight: Array, mean: Array, scale: Array, order: Array) -> Array:
    result, z, centres = np.empty(len(u)), np.empty(u.shape[1]), np.empty(u.shape[1])
    for n in range(len(u)):
        total = 1e-300
        for k in range(len(weight)):
            distance = 0.0
            for i in range(len(z)):
                centres[i] = _centre(mean, scale, order, z, k, i)
                z[i] = (u[n, order[k, i]] - centres[i]) / scale[k, i, i]
                distance += abs(z[i])
            if distance < 60 + 10 * len(z):
                density = weight[k] * np.exp(-distance)
                for i in range(len(z)):
                    low, high = _faces(centres[i], scale[k, i, i])
                    density /= (1 + np.exp(-abs(z[i]))) ** 2 * scale[k, i, i] * (high - low)
                total += density
        result[n] = np.log(total)
    return result
