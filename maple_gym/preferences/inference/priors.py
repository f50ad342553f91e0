"""What is believed of the weights before any comparison: P(ω | F_l) in MAPLE's equation 5."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np
from scipy.special import ndtr, ndtri

from maple_gym.core.arrays import Bools, Floats

MISREAD = 0.1  # the chance that an instruction, or the explanations, were read at random
# The share that reverses the instruction, as when a "not" is missed, after so many choices. Doubt
# blurs the first estimate, but costs next to nothing once there are answers to settle it.
BACKWARDS = {0: 0.001, 5: 0.2}
GAIN, SPARSITY = 3.5, 0.5  # how far words raise what they favour, and lower everything
REASON = 0.25  # what an explanation counts for beside the instruction
ALL_REASONS = 1.5  # and the most that all of them do, since people repeat themselves
LEAST = 0.5  # everybody cares this much, before scaling, about some concept that varies
RANGE_IN_DEVIATIONS = 3.29  # a 90% range of a Gaussian
NARROWEST = 0.02  # of a range


@dataclass(frozen=True)
class Prior:
    """A mixture of unit Gaussians over points, which the sampler can explore, and their meaning.

    Attributes:
        centres: (components, dimensions)
        shape: From points (dimensions, particles) to weights (concepts, particles) of any length.
        log_factor: Of weights at unit length. It multiplies the density.
    """

    centres: Floats
    shape: Callable[[Floats], Floats]
    shares: Floats = field(default_factory=lambda: np.ones(1))
    log_factor: Callable[[Floats], Floats] | None = None

    def weights(self, points: Floats) -> Floats:
        weights = self.shape(points)
        return weights / np.sqrt(np.square(weights).sum(axis=0))

    def offsets(self, count: int, rng: np.random.Generator) -> Floats:
        """(dimensions, count) What to add to standard normal noise, to draw from it."""
        quantiles = (np.arange(count) + rng.random()) / count
        return self.centres[np.searchsorted(np.cumsum(self.shares)[:-1], quantiles)].T

    def log_tilt(self, points: Floats) -> Floats | float:
        """The mixture's density over the standard normal's."""
        if not self.centres.any():
            return 0.0
        constants = np.log(self.shares) - np.square(self.centres).sum(axis=1) / 2
        terms = self.centres.astype(points.dtype) @ points + constants.astype(points.dtype)[:, None]
        top = terms.max(axis=0)
        return top + np.log(np.exp(terms - top).sum(axis=0))


def sparse(
    signed: Bools,
    varying: Bools,
    instruction: Floats | None,
    explanations: Sequence[Floats],
    choices: int = 0,
    corrections: Sequence[Floats] = (),
) -> Prior:
    """A weight is its coordinate where that is above a floor, and else exactly 0.

    Words move the coordinates' means. Each guess at the instruction is a component of its own, so
    two readings of it can both be held, and so is each chance that the words were misread. The
    floor is a coordinate too, since people differ in how many things they care about. A
    correction counts as much as the instruction does.
    """
    nothing = np.zeros((1, len(signed)))
    guesses = nothing if instruction is None else instruction
    backwards = -guesses.mean(axis=0, keepdims=True)
    centres = _shifts(np.vstack([guesses, nothing, backwards]), signed)
    doubt = np.interp(choices, list(BACKWARDS), list(BACKWARDS.values()))
    trusted = [(1 - MISREAD - doubt) / len(guesses)] * len(guesses)
    reasons = REASON * sum((_shifts(r, signed).mean(axis=0) for r in explanations), start=nothing)
    amends = sum((_shifts(c, signed).mean(axis=0) for c in corrections), start=nothing)
    later = reasons.clip(-ALL_REASONS, ALL_REASONS) + amends.clip(-GAIN, GAIN)
    centres = np.vstack([centres + later, centres])
    shares = np.outer([1 - MISREAD, MISREAD], [*trusted, MISREAD, doubt]).ravel()
    return Prior(np.pad(centres, ((0, 0), (0, 1))), partial(_above_floor, signed, varying), shares)


def uniform(signed: Bools) -> Prior:
    """Over the directions that are allowed."""
    return _cut_gaussians(signed, np.zeros((len(signed), 1)), np.ones((len(signed), 1)))


def near_samples(
    signed: Bools, samples: Floats, distance: Literal["cosine", "euclidean"], sharpness: float
) -> Prior:
    """Equation 6: exp(−β_l × the mean distance to the model's samples), all at unit length."""
    if len(samples := samples[samples.any(axis=1)]) == 0:
        return uniform(signed)
    directions = (samples / np.linalg.norm(samples, axis=1, keepdims=True)).astype(np.float32)
    return replace(uniform(signed), log_factor=partial(_closeness, directions, distance, sharpness))


def in_ranges(ranges: Floats) -> Prior:
    """Equation 7: uniform between the low and high ends (2, concepts), and nothing outside."""
    low, width = _low_and_width(ranges)
    return Prior(np.zeros((1, len(low))), partial(_between, low, width))


def gaussians(signed: Bools, ranges: Floats) -> Prior:
    """Equation 7's soft form: each range holds 90% of a Gaussian, which is cut off at 0."""
    low, width = _low_and_width(ranges)
    return _cut_gaussians(signed, low + width / 2, width / RANGE_IN_DEVIATIONS)


def _shifts(guesses: Floats, signed: Bools) -> Floats:
    """The more that words single out some concepts, the likelier the others are to count for 0."""
    favour = GAIN * (guesses - guesses.mean(axis=1, keepdims=True))
    return np.where(signed, favour.clip(0), favour - SPARSITY * favour.std(axis=1, keepdims=True))


def _low_and_width(ranges: Floats) -> tuple[Floats, Floats]:
    low, high = ranges.astype(np.float32)[..., None]
    return low, np.maximum(high - low, NARROWEST)


def _above_floor(signed: Bools, varying: Bools, points: Floats) -> Floats:
    each = points[:-1]
    floor = np.minimum(points[-1], each[varying].max(axis=0) - LEAST)
    return np.where(signed[:, None], each, np.maximum(each - floor, 0))


def _closeness(directions: Floats, distance: str, sharpness: float, weights: Floats) -> Floats:
    far = (1 - directions @ weights).clip(0)
    return -sharpness * (far if distance == "cosine" else np.sqrt(2 * far)).mean(axis=0)


def _between(low: Floats, width: Floats, noise: Floats) -> Floats:
    return low + width * ndtr(noise)


def _cut_gaussians(signed: Bools, mean: Floats, deviation: Floats) -> Prior:
    kept = np.where(signed[:, None], 1, ndtr(mean / deviation))
    columns = np.array([mean, deviation, kept], np.float32)
    return Prior(np.zeros((1, len(signed))), partial(_upper, *columns))


def _upper(mean: Floats, deviation: Floats, kept: Floats, noise: Floats) -> Floats:
    """The top share `kept` of a Gaussian. It rises with the noise, so it has one mode."""
    return mean - deviation * ndtri((ndtr(-noise) * kept).clip(1e-30, 1 - 1e-7))
