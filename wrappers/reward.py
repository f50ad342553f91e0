"""The wrapper that turns weights over concepts into reward."""

from typing import Any, Protocol, cast

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv

from maple_gym.core.arrays import Floats
from maple_gym.core.capabilities import Playable, supports
from maple_gym.core.concept import Concept, Weights, scale_ratios, stated_weights, weight_vector
from maple_gym.core.errors import InputError
from maple_gym.core.options import warn_of_ignored_options
from maple_gym.core.stack import ResetOptions, ResetResult, StepResult, task_of
from maple_gym.wrappers.added import with_added_concepts
from maple_gym.wrappers.reward_wrapper import RewardMixin, RewardWrapper, VectorRewardWrapper


class RewardModel(Protocol):
    """An object that holds weights, as `Maple` does, and gives a new array when they change."""

    @property
    def concepts(self) -> tuple[Concept, ...]: ...

    @property
    def weight_vector(self) -> Floats: ...


class _LinearReward(RewardMixin):
    def set_weights(self, preference: RewardModel | Weights) -> None:
        """Change the preference. Reach workers with `env_method("set_weights", weights)`."""
        self._model: Any = preference if hasattr(preference, "weight_vector") else None
        self._broadcast = getattr(preference, "broadcast", None)
        self._adopted: Floats | None = None
        self._received = np.zeros(0)
        task, stated = task_of(self.env), cast(Weights, preference)
        self._concepts = task.concepts
        if supports(taught := getattr(preference, "task", None), Playable):
            warn_of_ignored_options(taught.id, taught.options, task.options)
        self._vector = self.reward_weights if self._model else stated_weights(stated, task.concepts)

    @property
    def reward_weights(self) -> Floats:
        """The weights that reward the next step, in this environment's scales."""
        model = self._model
        if model is not None and model.weight_vector is not self._adopted:
            if len(model.concepts) > len(self._concepts):
                self.env = with_added_concepts(self.env, model)
                self._concepts = task_of(self.env).concepts
            self._adopt(model.weight_vector)
            self._adopted = model.weight_vector
        if self._broadcast is not None and self._broadcast.is_remote:
            weights = self._broadcast.receive()
            if len(weights) and not np.array_equal(weights, self._received):
                self._adopt(weights)
                self._received = weights
        return self._vector

    def reset(self, *, seed: Any = None, options: ResetOptions = None) -> ResetResult:
        _ = self.reward_weights  # which takes up any new concept before an episode begins
        return super().reset(seed=seed, options=options)

    def _adopt(self, weights: Floats) -> None:
        concepts = self._model.concepts
        if len(weights) != len(concepts):
            raise InputError(
                "A concept was added to the learner after this worker process took its copy. Make "
                "the vector environment again."
            )
        here = weights * scale_ratios(concepts, self._concepts)
        self._vector = weight_vector(here, self._concepts)


class LearnedReward(_LinearReward, RewardWrapper):
    """Reward each step with `weights · info["concepts"] + info["task_reward"]`.

    Args:
        env: A single or a vector environment.
        preference: A {concept: weight} mapping, or a learner, which is followed as it learns more,
            in worker processes too. A learner from an environment of other scales keeps its
            physical trade-offs. A concept that is added to it is rewarded at the end of each
            episode that begins afterwards.
    """

    def __new__(cls, env: Any = None, preference: Any = None) -> Any:
        if isinstance(env, VectorEnv):
            return VectorLearnedReward(env, preference)
        return super().__new__(cls)

    def __init__(self, env: Any, preference: RewardModel | Weights) -> None:
        if not isinstance(env, gym.Env):
            raise InputError(
                f"LearnedReward takes a Gymnasium environment, not a {type(env).__name__}. "
                "Apply it before to_sb3, or to each environment inside a VecEnv."
            )
        super().__init__(env, preference=preference)
        self.set_weights(preference)

    def _step_with_reward(self, action: Any) -> StepResult:
        weights = self.reward_weights
        observation, _, terminated, truncated, info = self.env.step(action)
        reward = float(weights.dot(info["concepts"])) + info["task_reward"]
        return observation, reward, terminated, truncated, info


class VectorLearnedReward(_LinearReward, VectorRewardWrapper):
    def __init__(self, env: VectorEnv[Any, Any, Any], preference: RewardModel | Weights) -> None:
        super().__init__(env)
        self.set_weights(preference)

    def _step_with_reward(self, actions: Any) -> StepResult:
        weights = self.reward_weights
        observations, zeros, terminated, truncated, info = self.env.step(actions)
        # Environments made of single ones leave zeros for a row that only restarted, and no key
        # at all if every row did. With same-step resets, a last step is under "final_info".
        steps = (info, info.get("final_info", {}))
        rewards = sum(
            (s["concepts"] @ weights + s["task_reward"] for s in steps if "concepts" in s),
            start=0 * zeros,
        )
        return observations, rewards, terminated, truncated, info
