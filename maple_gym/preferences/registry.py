"""The parts that have names, and how a name, an object or `module:name` becomes a part."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from inspect import isclass
from pkgutil import resolve_name
from typing import Any

from maple_gym.core.errors import InputError, check_choice, first_line
from maple_gym.preferences.inference import likelihoods, priors
from maple_gym.preferences.queries import rules, sources

# The deep methods add "loss" and "reward_model".
PARTS: dict[str, Mapping[str, Any]] = {
    "prior": {
        "sparse": priors.sparse_prior,
        "uniform": priors.UniformPrior(),
        "euclidean": priors.DistancePrior("euclidean"),
        "cosine": priors.DistancePrior("cosine"),
        "ranges": priors.RangePrior(),
        "gaussians": priors.RangePrior(gaussian=True),
    },
    "likelihood": {
        "bradley-terry": likelihoods.BradleyTerry(),
        "tie-skip": likelihoods.TieSkipLikelihood(),
    },
    "source": {
        "planner": sources.pool_and_plans,
        "pool": sources.fixed_pool,
        "offline": sources.offline_episodes,
        "latest": sources.latest_episodes,
        "all": sources.all_episodes,
    },
    "rule": {
        "information": rules.information,
        "variance-ratio": rules.variance_ratio,
        "disagreement": rules.disagreement,
        "random": rules.random,
        "expected-utility": rules.expected_utility,
        "posterior-sampling": rules.posterior_sampling,
    },
}


def resolve(kind: str, choice: Any, method: object) -> Any:
    """Return the part for a name in `PARTS`, for `module:name`, or for an object or its class.

    A part from `PARTS` takes those of its settings, such as `beta`, that the `method` has.
    """
    if isinstance(choice, str) and ":" in choice:
        try:
            choice = resolve_name(name := choice)
        except Exception as error:  # importing runs the user's code
            cause = f"{type(error).__name__}: {first_line(error)}"
            raise InputError(f"The {kind} {name!r} cannot be loaded ({cause}).") from error
    if callable(choice):
        return choice() if isclass(choice) else choice
    check_choice(kind, choice, PARTS[kind])
    if not is_dataclass(part := PARTS[kind][choice]):
        return part
    settings = {field.name: getattr(method, field.name, None) for field in fields(part)}
    return replace(part, **{k: value for k, value in settings.items() if value is not None})  # type: ignore[type-var]


def custom_name(kind: str, choice: Any) -> str:
    """Return `module:name` for a part that is not in `PARTS`, and otherwise nothing."""
    if choice is None or isinstance(choice, str):
        return "" if choice is None or choice in PARTS[kind] else choice
    named = choice if hasattr(choice, "__qualname__") else type(choice)
    return f"{named.__module__}:{named.__qualname__}"
