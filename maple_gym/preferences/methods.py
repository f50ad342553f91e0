"""A method is a prior, a model of answers, a source of questions and a rule that picks one."""

from dataclasses import dataclass, replace
from math import inf
from numbers import Real
from typing import Literal, get_args

from maple_gym.core.arrays import Bools
from maple_gym.core.errors import InputError, check_choice, check_count
from maple_gym.preferences.inference.likelihoods import BradleyTerry, Likelihood, TieSkipLikelihood

PriorName = Literal["sparse", "uniform", "euclidean", "cosine", "ranges", "gaussians"]
Source = Literal["planner", "pool"]
Rule = Literal["information", "variance-ratio", "random", "expected-utility", "posterior-sampling"]


@dataclass(frozen=True)
class Method:
    """How a `Maple` learns. The defaults are the default method's.

    Attributes:
        prior: "sparse"; "uniform", which ignores all words; equation 6's "euclidean" or "cosine";
            or equation 7's "ranges" or "gaussians".
        sharpness: Equation 6's β_l.
        beta: Equation 1's β. With None it is inferred, and ties and skips are evidence.
        source: A fixed "pool", or that and new plans from the "planner" for each question.
        rule: "information", "variance-ratio", "random", "expected-utility" or "posterior-sampling".
        oracle: Algorithm 2's K: of how many top questions to ask the language model.
    """

    prior: PriorName = "sparse"
    sharpness: float = 12.0
    beta: float | None = None
    source: Source = "planner"
    rule: Rule = "information"
    oracle: int = 0

    def __post_init__(self) -> None:
        for name, kind in (("prior", PriorName), ("source", Source), ("rule", Rule)):
            check_choice(name, getattr(self, name), get_args(kind))
        check_count("oracle", self.oracle, 0)
        for name, value in (("sharpness", self.sharpness), ("beta", self.beta)):
            is_positive = isinstance(value, Real) and 0 < value < inf
            if not (is_positive or (name, value) == ("beta", None)):
                raise InputError(f"{name} must be a positive number, not {value!r}.")

    @property
    def ranges(self) -> bool:
        """Whether its prior asks the language model for ranges."""
        return self.prior in ("ranges", "gaussians")

    def likelihood(self, varying: Bools) -> Likelihood:
        return TieSkipLikelihood(varying) if self.beta is None else BradleyTerry(float(self.beta))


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
