"""Turn weights into reward."""

from typing import Any, Protocol, SupportsFloat

import gymnasium as gym
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorEnv, VectorWrapper

from maple_gym.core.arrays import Bools, Floats
from maple_gym.core.concept import Concept, Weights, scale_ratios, stated_weights, weight_vector
from maple_gym.core.errors import InputError
from maple_gym.core.stack import action_masks
from maple_gym.core.task import task_of
from maple_gym.wrappers.added import with_added_concepts


class RewardModel(Protocol):
    """Anything that holds weights, as `Maple` does. A new array means that they have changed."""

    @property
    def concepts(self) -> tuple[Concept, ...]: ...

    @property
    def weight_vector(self) -> Floats: ...


class _Weighing:
    """What the single and the vector wrapper share."""

    env: Any

    def set_weights(self, preference: RewardModel | Weights) -> None:
        """Change the preference. Reach workers with `env_method("set_weights", weights)`."""
        self._concepts = task_of(self.env).concepts
        self._model: Any = preference if hasattr(preference, "weight_vector") else None
        self._followed: Floats | None = None
        stated: Any = preference
        self._vector = (
            self.reward_weights if self._model else stated_weights(stated, self._concepts)
        )

    @property
    def reward_weights(self) -> Floats:
        """Those that the next step is paid by, in this environment's scales."""
        model = self._model
        if model is not None and model.weight_vector is not self._followed:
            self._followed = model.weight_vector
            here = model.weight_vector * scale_ratios(model.concepts, self._concepts)
            self._vector = weight_vector(here, self._concepts)
        return self._vector


class LearnedReward(_Weighing, gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Reward each step with `weights · info["concepts"] + info["task_reward"]`.

    Args:
        env: A single or a vector environment.
        preference: A {concept: weight} mapping, or a learner, which is followed as it learns more.
            A learner from an environment of other scales keeps its physical trade-offs.
            Concepts that were added to it by now are paid at each episode's end.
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
        RecordConstructorArgs.__init__(self, _disable_deepcopy=True, preference=preference)
        gym.Wrapper.__init__(self, with_added_concepts(env, preference))
        self.set_weights(preference)
        self._return = 0.0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._return = 0.0
        return super().reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, _, terminated, truncated, info = self.env.step(action)
        reward = float(self.reward_weights.dot(info["concepts"])) + info["task_reward"]
        self._return += reward
        if "episode" in info:  # SB3's `make_vec_env` puts its Monitor inside, where reward is zero
            info["episode"] = info["episode"] | {"r": self._return}
        return observation, reward, terminated, truncated, info


class VectorLearnedReward(_Weighing, VectorWrapper[Any, Any, Any]):
    """What `LearnedReward` gives for a vector environment."""

    def __init__(self, env: VectorEnv[Any, Any, Any], preference: RewardModel | Weights) -> None:
        super().__init__(with_added_concepts(env, preference))
        self.set_weights(preference)

    def action_masks(self) -> Bools:
        """Passed on, since Gymnasium's vector wrappers hide it."""
        return action_masks(self.env)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, zeros, terminated, truncated, info = self.env.step(actions)
        # Environments made of single ones leave zeros for a row that only restarted, and no key
        # at all if every row did. With same-step resets, a last step is under "final_info".
        steps, weights = (info, info.get("final_info", {})), self.reward_weights
        rewards = sum(
            (s["concepts"] @ weights + s["task_reward"] for s in steps if "concepts" in s),
            start=0 * zeros,
        )
        return observations, rewards, terminated, truncated, info
