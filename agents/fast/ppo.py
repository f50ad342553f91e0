"""Stable-Baselines3's PPO, and sb3-contrib's with action masks, made faster."""

import inspect
from typing import Any

import numpy as np
import sb3_contrib
import stable_baselines3 as sb3
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.utils import explained_variance
from stable_baselines3.common.vec_env import VecEnv

from maple_gym.agents.divergence import check_losses
from maple_gym.agents.fast.adam import is_plain_adam, layout
from maple_gym.agents.fast.fallback import FastAlgorithm
from maple_gym.agents.fast.ppo_steps import ActStep, UpdateStep
from maple_gym.core.arrays import Floats
from maple_gym.core.stack import action_masks
from maple_gym.wrappers.sb3.infos import endings_of
from maple_gym.wrappers.sb3.vec_env import SB3VecEnv


class _FastPPO(FastAlgorithm, OnPolicyAlgorithm):
    n_epochs: int
    clip_range: Any
    clip_range_vf: Any
    target_kl: float | None

    def train(self) -> None:
        if self._unsupported():
            return super().train()
        policy, buffer, left = self.policy, self.rollout_buffer, self._current_progress_remaining
        policy.set_training_mode(True)
        self._update_learning_rate(policy.optimizer)
        clip = self.clip_range(left)
        value_clip = None if self.clip_range_vf is None else self.clip_range_vf(left)
        update = self._cached(UpdateStep, (layout(policy.optimizer), buffer.rewards.shape))
        logs = update(clip, value_clip)
        check_losses(self, logs)
        self._n_updates += self.n_epochs

        explained = explained_variance(buffer.values.flatten(), buffer.returns.flatten())
        logs |= {"explained_variance": explained, "clip_range": clip}
        if hasattr(policy, "log_std"):
            logs["std"] = policy.log_std.exp().mean().item()
        if value_clip is not None:
            logs["clip_range_vf"] = value_clip
        return self._record_update(logs)

    def collect_rollouts(
        self,
        env: VecEnv,
        callback: BaseCallback,
        rollout_buffer: Any,
        n_rollout_steps: int,
        use_masking: bool = True,
    ) -> bool:
        """Collect a rollout. The local names are Stable-Baselines3's, since callbacks read them."""
        is_maskable = isinstance(self, sb3_contrib.MaskablePPO)
        use_masking = use_masking and is_maskable
        if self._unsupported_model() or (use_masking and not is_masking_supported(env)):
            rest = (n_rollout_steps, use_masking) if is_maskable else (n_rollout_steps,)
            return super().collect_rollouts(env, callback, rollout_buffer, *rest)
        self.policy.set_training_mode(False)
        rollout_buffer.reset()
        fixed = self.policy.value_net.weight.data_ptr(), rollout_buffer.rewards.shape
        act = self._cached(ActStep, fixed)
        on_cpu = self.device.type == "cpu"
        rollout_buffer.observations = act.observations.numpy() if on_cpu else act.observations
        callback.on_rollout_start()
        for n_steps in range(n_rollout_steps):
            action_masks = _masks_of(env) if use_masking else None
            chosen, values, log_probs = act(n_steps, self._last_obs, action_masks)
            actions, clipped_actions = self._as_actions(chosen)
            new_obs, rewards, dones, infos = self._step_envs(env, clipped_actions)
            callback.update_locals(locals())
            if not callback.on_step():
                return False
            self._update_info_buffer(infos, dones)

            endings = endings_of(infos, dones)
            if (cut := endings.timeouts).any():
                last_values = self._values(endings.observations[cut]).cpu().numpy().ravel()
                rewards[endings.rows[cut]] += self.gamma * last_values  # bootstrap at a time limit
            rollout_buffer.actions[n_steps] = chosen
            rollout_buffer.rewards[n_steps] = rewards
            rollout_buffer.episode_starts[n_steps] = self._last_episode_starts
            rollout_buffer.values[n_steps] = values.numpy()[:, 0]
            rollout_buffer.log_probs[n_steps] = log_probs.numpy()
            if use_masking:
                rollout_buffer.action_masks[n_steps] = action_masks
            rollout_buffer.pos += 1
            self._last_obs, self._last_episode_starts = new_obs, dones
        rollout_buffer.full = True
        rollout_buffer.compute_returns_and_advantage(self._values(new_obs), dones)
        callback.update_locals(locals())
        callback.on_rollout_end()
        return True

    def _as_actions(self, chosen: Floats) -> tuple[Any, Any]:
        """Return the actions as they were drawn, and as the environment takes them."""
        space = self.action_space
        if isinstance(space, spaces.Box):
            actions = chosen.reshape(-1, *space.shape)
            return actions, actions.clip(space.low, space.high)
        actions = chosen[:, 0].astype(np.int64)
        return actions, actions

    @torch.no_grad()
    def _values(self, observations: Floats) -> torch.Tensor:
        return self.policy.predict_values(torch.tensor(observations, device=self.device))

    def _unsupported_model(self) -> str | None:
        if not isinstance(self.action_space, spaces.Discrete | spaces.Box):
            return f"{type(self.action_space).__name__} actions"
        is_stock = self.rollout_buffer_class in (None, RolloutBuffer, MaskableRolloutBuffer)
        return super()._unsupported_model() or (None if is_stock else "a custom buffer")

    def _unsupported_update(self) -> str | None:
        if self.target_kl is not None:
            return "target_kl"
        return None if is_plain_adam(self.policy.optimizer) else "a custom optimizer"


class PPO(_FastPPO, sb3.PPO):
    """A faster `stable_baselines3.PPO`, with the same arguments, callbacks, logs and saved files.

    This class also takes a Gymnasium vector environment. See `fallback` for the fast path.
    """

    __signature__ = inspect.signature(sb3.PPO)
    _stock_policy = ActorCriticPolicy


class MaskablePPO(_FastPPO, sb3_contrib.MaskablePPO):
    """A faster `sb3_contrib.MaskablePPO`, with the same additions as `PPO`."""

    __signature__ = inspect.signature(sb3_contrib.MaskablePPO)
    _stock_policy = MaskableActorCriticPolicy


def _masks_of(env: VecEnv) -> Any:
    masks = action_masks(env.envs) if type(env) is SB3VecEnv else get_action_masks(env)
    return masks.reshape(env.num_envs, -1)
