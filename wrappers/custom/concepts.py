"""Concepts for any Gymnasium environment."""

import copy
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, SupportsFloat

import cloudpickle
import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from maple_gym.core.arrays import Floats
from maple_gym.core.errors import InputError, MapleWarning, first_line
from maple_gym.core.rollout import Policy
from maple_gym.wrappers.custom.scoring import Concepts, Function, Scorer, Transition
from maple_gym.wrappers.custom.task import RolloutTask, seed_of


class WithConcepts(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Make any environment report concepts in place of reward, so that all of maple-gym takes it.

    Args:
        env: A single environment, inside all the wrappers that change its actions or its length.
        concepts: `{Concept: function}`, where each function takes a `Transition` and returns that
            step's amount. For MO-Gymnasium, a `Concept` for each entry of the reward, or nothing.
        task_reward: A function for the reward that is nobody's preference, such as a goal's. The
            environment's own reward counts only through this or a concept.
        success: A function that says whether the goal is reached, if `info["is_success"]` does not.
        policies: Functions from an observation to an action. Their rollouts join random ones in
            setting the scales and in the learner's questions.
        fit_scales: Whether to find the size of each scale from rollouts. Its sign always stands.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        concepts: Concepts | Scorer = None,
        *,
        task_reward: Function | None = None,
        success: Function | None = None,
        policies: Sequence[Policy] = (),
        fit_scales: bool = True,
    ) -> None:
        if not isinstance(env, gym.Env):
            raise InputError(
                f"WithConcepts takes a single Gymnasium environment, not a {type(env).__name__}. "
                "For a batch, wrap one and use SyncVectorEnv([env.task.fresh_env] * n)."
            )
        gym.Wrapper.__init__(self, env)
        if not isinstance(concepts, Scorer):
            concepts = Scorer.of(env, concepts, task_reward, success, policies)
        blueprint = _blueprint(env)
        if fit_scales:
            trial = RolloutTask(env, concepts, partial(_rebuilt, blueprint, concepts))
            concepts = concepts.rescaled(_scale_factors(trial))
        self._task = RolloutTask(env, concepts, partial(_rebuilt, blueprint, concepts))
        self._named_after = env.unwrapped.spec
        self._scorer, self._observation = concepts, None
        RecordConstructorArgs.__init__(self, concepts=concepts, fit_scales=False)

    @property
    def task(self) -> RolloutTask:
        """The task, under the id and options that `gym.make` gives once the factory returns."""
        if (spec := self.unwrapped.spec) is not self._named_after and spec is not None:
            self._named_after = spec
            self._task.name_after(spec)
        return self._task

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if options and (start_seed := seed_of(options)) is not None:
            seed, options = start_seed, None
        observation, info = self.env.reset(seed=seed, options=options)
        self._observation = _copied(observation)
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        after, reward, terminated, truncated, info = self.env.step(action)
        before, self._observation = self._observation, _copied(after)
        step = Transition(
            before, action, reward, after, terminated, truncated, info, self.unwrapped
        )
        info = info | {"env_reward": reward} | self._scorer.score(step)
        return after, 0.0, terminated, truncated, info


def _copied(observation: Any) -> Any:
    """Some environments write each observation over the last."""
    return observation.copy() if isinstance(observation, np.ndarray) else copy.deepcopy(observation)


def _blueprint(env: gym.Env[Any, Any]) -> bytes:
    try:
        return cloudpickle.dumps(env)
    except Exception as error:
        raise InputError(
            f"WithConcepts plays its rollouts on copies of {env}, which cannot be copied "
            f"({first_line(error)}). Wrap it before it first renders, or derive its class from "
            "gymnasium.utils.EzPickle."
        ) from error


def _rebuilt(blueprint: bytes, scorer: Scorer, render_mode: str | None) -> WithConcepts:
    env = cloudpickle.loads(blueprint)
    env.unwrapped.render_mode = render_mode
    env.unwrapped.np_random = np.random.default_rng()  # or copies of a seeded one would play alike
    return WithConcepts(env, scorer, fit_scales=False)


def _scale_factors(task: RolloutTask) -> Floats:
    factors = task.spreads()
    if still := [c.name for c, factor in zip(task.concepts, factors, strict=True) if factor == 0]:
        message = (
            f"{' and '.join(still)} never differed between rollouts from one start, so no scale "
            "was fitted and no question about rollouts can tell how much that matters. Pass "
            "policies= that do better than chance."
        )
        warnings.warn(message, MapleWarning, stacklevel=3)
    return np.where(factors > 0, factors, 1.0)
