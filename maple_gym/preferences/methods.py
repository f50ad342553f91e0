"""A Bayesian method is a frozen choice of parts."""

from dataclasses import dataclass, replace
from math import inf
from numbers import Real
from typing import Any

from maple_gym.core.errors import InputError, check_choice, check_count
from maple_gym.preferences.inference.likelihoods import Likelihood
from maple_gym.preferences.inference.priors import Prior
from maple_gym.preferences.queries.rules import QueryRule
from maple_gym.preferences.queries.sources import QuerySource
from maple_gym.preferences.registry import custom_name, resolve

KINDS = ("prior", "likelihood", "source", "rule")


@dataclass(frozen=True)
class Method:
    """How a `Maple` learns. Each part is a name in `PARTS`, an object, or `module:name`.

    Attributes:
        prior: What is believed before any comparison, given the person's words.
        sharpness: The β_l of MAPLE's equation 6, for the "euclidean" and "cosine" priors.
        beta: The β of its equation 1, for the "bradley-terry" likelihood.
        source: What supplies the trajectories to ask about.
        rule: What picks a question among their pairs.
        oracle: The K of its Algorithm 2: how many top questions the language model may judge.
        likelihood: How the person is taken to answer. By default it is "bradley-terry" if there
            is a `beta`, and otherwise "tie-skip", which infers β.
    """

    prior: str | Prior = "sparse"
    sharpness: float = 12.0
    beta: float | None = None
    source: str | QuerySource = "planner"
    rule: str | QueryRule = "information"
    oracle: int = 0
    likelihood: str | Likelihood | None = None

    def __post_init__(self) -> None:
        check_count("oracle", self.oracle, 0)
        for name, value in (("sharpness", self.sharpness), ("beta", self.beta)):
            is_positive = isinstance(value, Real) and 0 < value < inf
            if not (is_positive or (name, value) == ("beta", None)):
                raise InputError(f"{name} must be a positive number, not {value!r}.")
        for kind in KINDS:
            self.part(kind)

    def part(self, kind: str) -> Any:
        choice = getattr(self, kind)
        if choice is None and kind == "likelihood":
            choice = "tie-skip" if self.beta is None else "bradley-terry"
        return resolve(kind, choice, self)

    @property
    def custom_parts(self) -> dict[str, Any]:
        """The parts that are not ours, by kind, as `Maple.load` takes them."""
        chosen = {kind: getattr(self, kind) for kind in KINDS}
        return {kind: choice for kind, choice in chosen.items() if custom_name(kind, choice)}


# The paper gives no β, β_l or K. The first two are the best found on the people marked `tune`.
_BETA = 120.0
_PUBLISHED = Method("euclidean", beta=_BETA, source="pool", rule="variance-ratio", oracle=10)
_B_REX = Method("uniform", beta=_BETA, source="pool", rule="random")
METHODS = {
    "default": Method(),
    "published": _PUBLISHED,
    "published-no-oracle": replace(_PUBLISHED, oracle=0),
    "b-rex": _B_REX,
    "active-b-rex": replace(_B_REX, rule="variance-ratio"),
    "eus": replace(_B_REX, source="planner", rule="expected-utility"),
    "dps": replace(_B_REX, source="planner", rule="posterior-sampling"),
}


def method_named(method: str | Method) -> Method:
    if isinstance(method, Method):
        return method
    check_choice("method", method, METHODS)
    return METHODS[method]
