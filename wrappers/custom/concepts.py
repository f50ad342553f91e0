"""The wrapper that gives concepts to any Gymnasium environment."""

import copy
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import cloudpickle
import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from maple_gym.core.concept import Concept
from maple_gym.core.errors import InputError, first_line
from maple_gym.core.rollout import Policy
from maple_gym.core.stack import ResetOptions, ResetResult, StepResult
from maple_gym.wrappers.custom.scoring import Function, Scorer, Transition, make_scorer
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
        fit_scales: Whether to find the size of each scale from rollouts. Its sign is kept.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        concepts: Mapping[Concept, Function] | Sequence[Concept] | Scorer | None = None,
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
            concepts = make_scorer(env, concepts, task_reward, success, policies)
        build = partial(_unpickled, _pickled(env))
        if fit_scales:
            concepts = concepts.rescaled(RolloutTask(env, concepts, build).scale_factors())
        self._task = RolloutTask(env, concepts, build)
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

    def reset(self, *, seed: int | None = None, options: ResetOptions = None) -> ResetResult:
        if options and (start_seed := seed_of(options)) is not None:
            seed, options = start_seed, None
        observation, info = self.env.reset(seed=seed, options=options)
        self._observation = _copied(observation)
        return observation, info

    def step(self, action: Any) -> StepResult:
        after, reward, terminated, truncated, info = self.env.step(action)
        before, self._observation = self._observation, _copied(after)
        step = Transition(
            before, action, reward, after, terminated, truncated, info, self.unwrapped
        )
        info = info | {"env_reward": reward} | self._scorer.score(step)
        return after, 0.0, terminated, truncated, info


def _copied(observation: Any) -> Any:
    """Copy an observation, since some environments overwrite it in the next step."""
    return observation.copy() if isinstance(observation, np.ndarray) else copy.deepcopy(observation)


def _pickled(env: gym.Env[Any, Any]) -> bytes:
    try:
        return cloudpickle.dumps(env)
    except Exception as error:
        raise InputError(
            f"WithConcepts plays its rollouts on copies of {env}, which cannot be copied "
            f"({first_line(error)}). Wrap it before it first renders, or derive its class from "
            "gymnasium.utils.EzPickle."
        ) from error


def _unpickled(pickled: bytes, scorer: Scorer, render_mode: str | None) -> WithConcepts:
    env = cloudpickle.loads(pickled)
    env.unwrapped.render_mode = render_mode
    env.unwrapped.np_random = np.random.default_rng()  # or copies of a seeded one would play alike
    return WithConcepts(env, scorer, fit_scales=False)
