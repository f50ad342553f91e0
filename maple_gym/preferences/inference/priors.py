"""What is believed of the weights before any comparison: P(ω | F_l) in MAPLE's equation 5."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Literal, Protocol, runtime_checkable

import numpy as np
from scipy.special import ndtr, ndtri

from maple_gym.core.arrays import Bools, Floats
from maple_gym.core.concept import Concept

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
# How the language model reads for a prior: each text alone, or all together, as guesses or ranges.
Reads = Literal["nothing", "each", "together", "ranges"]


@dataclass(frozen=True)
class PriorContext:
    """All that a prior may see. A text's guesses are (guesses, concepts) weights from 0 to 1.

    Attributes:
        varying: (concepts,) Whether trajectories can differ in each concept.
        instruction: The instruction's guesses, or those of all texts if they are read together.
        texts: Everything that the person has said, in their own words.
        choices: How many choices the person has made so far.
    """

    concepts: Sequence[Concept]
    varying: Bools
    instruction: Floats | None = None
    explanations: Sequence[Floats] = ()
    corrections: Sequence[Floats] = ()
    texts: Sequence[str] = ()
    choices: int = 0

    @property
    def signed(self) -> Bools:
        """(concepts,) Whether each weight may be negative."""
        return np.array([concept.signed for concept in self.concepts])


@dataclass(frozen=True)
class PriorDistribution:
    """Weights are `transform(x)` at unit length, for x from a mixture of unit Gaussians.

    Attributes:
        centres: (components, dimensions) The Gaussians' means.
        transform: From (dimensions, particles) points to (concepts, particles) weights.
        shares: Each component's probability. By default they are equal.
        log_factor: A further term of the log density, as a function of the unit weights.
    """

    centres: Floats
    transform: Callable[[Floats], Floats]
    shares: Floats | None = None
    log_factor: Callable[[Floats], Floats] | None = None

    def weights(self, points: Floats) -> Floats:
        weights = self.transform(points)
        return weights / np.sqrt(np.square(weights).sum(axis=0))

    def offsets(self, count: int, rng: np.random.Generator) -> Floats:
        """Return the (dimensions, count) centres that turn standard normal noise into draws."""
        quantiles = (np.arange(count) + rng.random()) / count
        return self.centres[np.searchsorted(np.cumsum(self._shares)[:-1], quantiles)].T

    def log_tilt(self, points: Floats) -> Floats | float:
        """Return the logarithm of the mixture's density over the standard normal's."""
        if not self.centres.any():
            return 0.0
        constants = np.log(self._shares) - np.square(self.centres).sum(axis=1) / 2
        terms = self.centres.astype(points.dtype) @ points + constants.astype(points.dtype)[:, None]
        top = terms.max(axis=0)
        return top + np.log(np.exp(terms - top).sum(axis=0))

    @property
    def _shares(self) -> Floats:
        count = len(self.centres)
        return np.full(count, 1 / count) if self.shares is None else self.shares


@runtime_checkable
class Prior(Protocol):
    """A prior over weights. An attribute `reads`, by default "each", says how words are read."""

    def __call__(self, context: PriorContext, /) -> PriorDistribution: ...


def sparse_prior(context: PriorContext) -> PriorDistribution:
    """Make each weight max(0, xᵢ − f), for Gaussian coordinates x and a Gaussian floor f.

    Words move the means of x. Each guess at the instruction is a component of its own, so two
    readings of it can both be held, and so is each chance that the words were misread. The floor
    varies because people differ in how many things they care about.
    """
    signed = context.signed
    nothing = np.zeros((1, len(signed)))
    guesses = nothing if context.instruction is None else context.instruction
    backwards = -guesses.mean(axis=0, keepdims=True)
    centres = _shifts(np.vstack([guesses, nothing, backwards]), signed)
    doubt = np.interp(context.choices, list(BACKWARDS), list(BACKWARDS.values()))
    trusted = [(1 - MISREAD - doubt) / len(guesses)] * len(guesses)
    reasons, amends = (
        sum((_shifts(one, signed).mean(axis=0) for one in texts), start=nothing)
        for texts in (context.explanations, context.corrections)
    )
    later = (REASON * reasons).clip(-ALL_REASONS, ALL_REASONS) + amends.clip(-GAIN, GAIN)
    centres = np.pad(np.vstack([centres + later, centres]), ((0, 0), (0, 1)))
    shares = np.outer([1 - MISREAD, MISREAD], [*trusted, MISREAD, doubt]).ravel()
    return PriorDistribution(centres, partial(_above_floor, signed, context.varying), shares)


@dataclass(frozen=True)
class UniformPrior:
    """Every direction that the concepts allow is equally likely, whatever was said."""

    reads: ClassVar[Reads] = "nothing"

    def __call__(self, context: PriorContext) -> PriorDistribution:
        zeros = np.zeros((len(context.concepts), 1))
        return _truncated_gaussians(context.signed, zeros, zeros + 1)


@dataclass(frozen=True)
class DistancePrior:
    """MAPLE's equation 6: P(ω) ∝ exp(−β_l meanᵢ d(ω, guessᵢ)), with β_l as `sharpness`."""

    distance: Literal["cosine", "euclidean"]
    sharpness: float = 12.0
    reads: ClassVar[Reads] = "together"

    def __call__(self, context: PriorContext) -> PriorDistribution:
        uniform, guesses = UniformPrior()(context), context.instruction
        if guesses is None or not len(guesses := guesses[guesses.any(axis=1)]):
            return uniform
        directions = (guesses / np.linalg.norm(guesses, axis=1, keepdims=True)).astype(np.float32)
        return replace(uniform, log_factor=partial(self._closeness, directions))

    def _closeness(self, directions: Floats, weights: Floats) -> Floats:
        far = (1 - directions @ weights).clip(0)
        distances = far if self.distance == "cosine" else np.sqrt(2 * far)
        return -self.sharpness * distances.mean(axis=0)


@dataclass(frozen=True)
class RangePrior:
    """MAPLE's equation 7: uniform in the model's ranges, or Gaussians that they hold 90% of."""

    gaussian: bool = False
    reads: ClassVar[Reads] = "ranges"

    def __call__(self, context: PriorContext) -> PriorDistribution:
        if context.instruction is None:
            return UniformPrior()(context)
        low, high = context.instruction.astype(np.float32)[..., None]
        width = np.maximum(high - low, NARROWEST)
        if self.gaussian:
            deviation = width / RANGE_IN_DEVIATIONS
            return _truncated_gaussians(context.signed, low + width / 2, deviation)
        return PriorDistribution(np.zeros((1, len(low))), partial(_between, low, width))


def _shifts(guesses: Floats, signed: Bools) -> Floats:
    """Raise the means of the concepts that words favour, and make the others likelier to be 0."""
    favour = GAIN * (guesses - guesses.mean(axis=1, keepdims=True))
    return np.where(signed, favour.clip(0), favour - SPARSITY * favour.std(axis=1, keepdims=True))


def _above_floor(signed: Bools, varying: Bools, points: Floats) -> Floats:
    each = points[:-1]
    floor = np.minimum(points[-1], each[varying].max(axis=0) - LEAST)
    return np.where(signed[:, None], each, np.maximum(each - floor, 0))


def _between(low: Floats, width: Floats, noise: Floats) -> Floats:
    return low + width * ndtr(noise)


def _truncated_gaussians(signed: Bools, mean: Floats, deviation: Floats) -> PriorDistribution:
    kept = np.where(signed[:, None], 1, ndtr(mean / deviation))
    columns = np.array([mean, deviation, kept], np.float32)
    return PriorDistribution(np.zeros((1, len(signed))), partial(_upper_tail, *columns))


def _upper_tail(mean: Floats, deviation: Floats, kept: Floats, noise: Floats) -> Floats:
    """Map standard normal noise, in rising order, onto the top share `kept` of a Gaussian."""
    return mean - deviation * ndtri((ndtr(-noise) * kept).clip(1e-30, 1 - 1e-7))
