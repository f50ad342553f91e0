"""A user's concept functions, and the checks on what they return."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import cloudpickle
import gymnasium as gym
import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.concept import Concept, check_concepts, checked_amount
from maple_gym.core.errors import InputError
from maple_gym.core.rollout import Policy


class Transition(NamedTuple):
    """One step, as a concept function sees it.

    Attributes:
        reward: The environment's own reward, which is a vector in MO-Gymnasium.
        env: The unwrapped environment after the step, for what observations leave out.
    """

    observation: Any
    action: Any
    reward: Any
    next_observation: Any
    terminated: bool
    truncated: bool
    info: dict[str, Any]
    env: Any


Function = Callable[[Transition], Any]


@dataclass(frozen=True)
class Scorer:
    """A user's concepts, with the functions that score each step."""

    concepts: tuple[Concept, ...]
    # `gym.make` compares two scorers when it rebuilds from a spec, and lambdas are never equal.
    functions: tuple[Function, ...] = field(compare=False)
    task_reward: Function | None = field(compare=False)
    success: Function | None = field(compare=False)
    policies: tuple[Policy, ...] = field(compare=False)  # whose rollouts help to set the scales

    def score(self, step: Transition) -> dict[str, Any]:
        """Return the entries that the step adds to `info`."""
        scaled = [
            checked_amount(function, step, concept.name) / concept.scale
            for concept, function in zip(self.concepts, self.functions, strict=True)
        ]
        info = {"concepts": np.array(scaled, np.float32), "task_reward": 0.0}
        if self.task_reward is not None:
            info["task_reward"] = checked_amount(self.task_reward, step, "task_reward")
        if self.success is not None:
            info["is_success"] = bool(checked_amount(self.success, step, "success"))
        return info

    def rescaled(self, factors: Floats) -> Self:
        pairs = zip(self.concepts, factors.tolist(), strict=True)
        return replace(self, concepts=tuple(replace(c, scale=c.scale * by) for c, by in pairs))

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __getstate__(self) -> bytes:
        return cloudpickle.dumps(vars(self))  # workers reply with pickle, which refuses lambdas

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))


def make_scorer(
    env: gym.Env[Any, Any], concepts: Any, task_reward: Any, success: Any, policies: Any
) -> Scorer:
    """Check the arguments of `WithConcepts`, and gather them in a `Scorer`."""
    functions = dict(concepts) if isinstance(concepts, Mapping) else _objectives(env, concepts)
    check_concepts(list(functions))
    named = {f"The concept {concept.name!r}": given for concept, given in functions.items()}
    optional = {"task_reward": task_reward, "success": success}
    for name, given in (named | {k: v for k, v in optional.items() if v is not None}).items():
        if not callable(given):
            raise InputError(f"{name} needs a function of a transition, not {given!r}.")
    if not isinstance(policies, Sequence) or not all(map(callable, policies)):
        raise InputError("policies must be a list of functions from observation to action.")
    plain = tuple(replace(concept, scale=float(concept.scale)) for concept in functions)
    return Scorer(plain, tuple(functions.values()), task_reward, success, tuple(policies))


def _objectives(env: gym.Env[Any, Any], concepts: Any) -> dict[Concept, Any]:
    """Return a concept and its function for each entry of MO-Gymnasium's vector reward."""
    if not env.has_wrapper_attr("reward_space"):
        raise InputError(
            f"{env} has no vector reward, so give a function for each concept: "
            "WithConcepts(env, {Concept(name, description): function})."
        )
    (count,) = env.get_wrapper_attr("reward_space").shape
    if concepts is None:
        concepts = [Concept(f"objective_{k}", f"Objective {k} is high.") for k in range(count)]
    if not isinstance(concepts, Sequence) or len(concepts) != count:
        raise InputError(f"The reward has {count} entries, so give a list of {count} concepts.")
    check_concepts(concepts)
    return {concept: lambda step, k=k: step.reward[k] for k, concept in enumerate(concepts)}
