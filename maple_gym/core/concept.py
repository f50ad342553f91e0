"""Concepts, and weights over them."""

import math
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.errors import InputError, MapleWarning, check_choice, first_line

# Every concept is scaled so that sensible alternatives differ in it by about this much (root mean
# square). It keeps an episode's return near 1 in size, where agents' default settings work.
TYPICAL_DIFFERENCE = 0.2

Weights = Mapping[str, float] | Sequence[float] | Floats


@dataclass(frozen=True)
class Concept:
    """Something that a person may care about, phrased so that more is better.

    Attributes:
        name: The key under which its weight is given.
        description: A sentence that is true of a trajectory that does well on it.
        unit: The physical unit in which people are shown it.
        scale: The physical units in one scaled unit; negative where less of the amount is better.
        signed: Whether its weight may be negative.
        constant: Whether it is the same for every trajectory here, so that no comparison can
            reveal its weight.
    """

    name: str
    description: str
    unit: str = ""
    scale: float = 1.0
    signed: bool = False
    constant: bool = False

    def show(self, *amounts: float) -> str:
        """Write amounts for a person, as in "3 km" or "3 against 4.5 km"."""
        return f"{' against '.join(map(format_amount, amounts))} {self.unit}".strip()

    @property
    def label(self) -> str:
        return self.name.replace("_", " ")


def checked_amount(function: Callable[[Any], Any], argument: Any, name: str) -> float:
    """Call a user's function for a concept's amount, and refuse all but one finite number."""
    try:
        value = function(argument)
    except Exception as error:
        raise InputError(
            f"The function for {name!r} raised {type(error).__name__}: {first_line(error)}."
        ) from error
    number = value.item() if getattr(value, "shape", None) in ((), (1,)) else value
    if not isinstance(number, int | float) or not math.isfinite(number):
        raise InputError(
            f"The function for {name!r} returned {value!r:.80}; it must return one finite number."
        )
    return float(number)


def check_concepts(concepts: Sequence[Any]) -> None:
    if not concepts:
        raise InputError("Give at least one concept.")
    for concept in concepts:
        if not isinstance(concept, Concept):
            raise InputError(
                f"{concept!r} is not a Concept. Name and describe it, as in "
                'Concept("upright", "The pole stays upright.").'
            )
        if not all(isinstance(t, str) and t.strip() for t in (concept.name, concept.description)):
            raise InputError(f"The concept {concept.name!r} needs a name and a description.")
        if not (isinstance(concept.scale, Real) and 0 < abs(concept.scale) < math.inf):
            raise InputError(f"The scale of {concept.name!r} must be a finite number other than 0.")
    names = [concept.name.lower() for concept in concepts]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two concepts are named {twice[0]!r}.")


def format_amount(amount: float) -> str:
    """Format an amount with three significant digits, or from 100 up as a whole number."""
    return f"{amount:,.0f}" if abs(amount) >= 100 else f"{amount + 0.0:.3g}"


def weight_vector(weights: Weights, concepts: Sequence[Concept]) -> Floats:
    """Check weights and scale them to unit length. Names that a mapping leaves out are zero."""
    names = [concept.name for concept in concepts]
    if isinstance(weights, Mapping):
        spelt = {name.lower(): name for name in names}  # the command line ignores letter case
        given = {spelt.get(name, name): weight for name, weight in weights.items()}
        for name in given:
            check_choice("concept", name, names)
        values = [given.get(name, 0.0) for name in names]
    elif isinstance(weights, Sequence | np.ndarray) and len(weights) == len(names):
        values = list(weights)
    else:
        raise InputError(
            f"Weights must be a {{concept: weight}} mapping or {len(names)} numbers, "
            f"not {weights!r}."
        )
    for concept, value in zip(concepts, values, strict=True):
        if not isinstance(value, Real) or not math.isfinite(value):
            raise InputError(f"The weight of {concept.name!r} is {value!r}; give a finite number.")
        if value < 0 and not concept.signed:
            raise InputError(
                f"The weight of {concept.name!r} is negative ({value}). More of it is always "
                "better, so give 0 for indifference."
            )
    length = math.hypot(*values)
    if length == 0:
        raise InputError("Every weight is zero; give at least one concept a positive weight.")
    return np.array(values, dtype=np.float64) / length


def relative_weights(weights: Weights, concepts: Sequence[Concept]) -> Floats:
    """Return max(wᵢ, 0) / max |w|: each weight as a share of the largest."""
    vector = weight_vector(weights, concepts)
    return vector.clip(0) / np.abs(vector).max()


def named(vector: Floats, concepts: Sequence[Concept]) -> dict[str, float]:
    return {concept.name: float(value) for concept, value in zip(concepts, vector, strict=True)}


def spread_within(groups: Iterable[Any]) -> Any:
    """Return each column's RMS difference between two rows of a group: √(2 · mean variance)."""
    return np.sqrt(2 * np.mean([np.var(group, axis=0, ddof=1) for group in groups], axis=0))


def random_weights(
    concepts: Sequence[Concept], rng: np.random.Generator, count: int | None = None
) -> Floats:
    """Draw unit weights from Dirichlet(0.3), which favours a few concepts, so plans differ."""
    vectors = rng.dirichlet(np.full(len(concepts), 0.3), count)
    signed = [concept.signed for concept in concepts]
    vectors[..., signed] *= rng.choice([-1, 1], vectors[..., signed].shape)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def sample_weights(
    concepts: Sequence[Concept], count: int, rng: np.random.Generator, particles: Floats | None
) -> Floats:
    """Draw (count, concepts) weights from the posterior's `particles`, or else at random."""
    if particles is not None:
        return rng.choice(particles, count)
    return random_weights(concepts, rng, count)


def scale_ratios(source: Sequence[Concept], target: Sequence[Concept]) -> Floats:
    """Return target.scale / source.scale: the factors that keep weights' physical trade-offs."""
    names = [[concept.name for concept in concepts] for concepts in (source, target)]
    if names[0] != names[1]:
        raise InputError(
            f"The preference is about other concepts ({', '.join(names[0])}) than this "
            f"environment's ({', '.join(names[1])})."
        )
    return np.array([new.scale / old.scale for old, new in zip(source, target, strict=True)])


def warn_of_constant(concepts: Iterable[Concept], consequence: str) -> None:
    if names := [concept.name for concept in concepts if concept.constant]:
        message = f"Nothing that an agent does here changes {' or '.join(names)}, so {consequence}."
        warnings.warn(message, MapleWarning, stacklevel=3)


def stated_weights(weights: Weights, concepts: Sequence[Concept]) -> Floats:
    """Return the `weight_vector` of a user's weights, and warn of any on a constant concept."""
    vector = weight_vector(weights, concepts)
    warn_of_constant(compress(concepts, vector), "that weight has no effect")
    return vector
