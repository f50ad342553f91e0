"""Stable-Baselines3's SAC, made faster, with a replay buffer that follows the preference."""

import inspect
from typing import Any

import numpy as np
import stable_baselines3 as sb3
from stable_baselines3.common.buffers import NStepReplayBuffer, ReplayBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.type_aliases import RolloutReturn, TrainFreq, TrainFrequencyUnit
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.sac.policies import SACPolicy
from torch.nn import Linear
from torch.optim import Optimizer

from maple_gym.agents.divergence import check_losses
from maple_gym.agents.fast.adam import is_plain_adam, layout
from maple_gym.agents.fast.fallback import FastAlgorithm
from maple_gym.agents.fast.relabel import relabel, reset_if_concepts_added, store_concepts
from maple_gym.agents.fast.replay import COLUMNS, truncate_episodes
from maple_gym.agents.fast.sac_steps import SACSteps
from maple_gym.core.arrays import Floats
from maple_gym.wrappers.sb3.infos import endings_of


class SAC(FastAlgorithm, sb3.SAC):
    """A faster `stable_baselines3.SAC`, with the same arguments, callbacks, logs and saved files.

    This class also takes a Gymnasium vector environment. See `fallback` for the fast path.
    Whenever `LearnedReward`'s weights change, the replay buffer's rewards change with them.

    Attributes:
        recent: On the fast path, half of each batch is drawn from this many of the latest steps.
    """

    __signature__ = inspect.signature(sb3.SAC)
    _stock_policy = SACPolicy
    _unsaved = (*FastAlgorithm._unsaved, "_has_weights")
    replay_buffer: Any
    recent = 0

    @property
    def optimizers(self) -> list[Optimizer]:
        """The optimizers of the actor, the critic, and the temperature if that is learned."""
        every = [self.actor.optimizer, self.critic.optimizer, self.ent_coef_optimizer]
        return [optimizer for optimizer in every if optimizer is not None]

    def set_rewards(self, rewards: Floats) -> None:
        """Replace the replay buffer's rewards with this (steps, environments) array."""
        self.replay_buffer.rewards[: len(rewards)] = rewards
        self._upload(slice(len(rewards)))

    def reset_critic(self) -> None:
        """Reinitialize the critics and their optimizer, for when the reward changes altogether."""
        for layer in self.critic.modules():
            if isinstance(layer, Linear):
                layer.reset_parameters()
        self.critic_target.load_state_dict(self.critic.state_dict())
        for state in self.critic.optimizer.state.values():
            for tensor in state.values():
                tensor.zero_()

    def train(self, gradient_steps: int, batch_size: int = 64) -> None:
        if self._unsupported():
            return super().train(gradient_steps, batch_size)
        self._update_learning_rate(self.optimizers)
        logs = self._steps.update(gradient_steps, batch_size)
        check_losses(self, logs)
        self._n_updates += gradient_steps
        return self._record_update(logs)

    def collect_rollouts(
        self,
        env: VecEnv,
        callback: BaseCallback,
        train_freq: TrainFreq,
        replay_buffer: ReplayBuffer,
        action_noise: Any = None,
        learning_starts: int = 0,
        log_interval: int | None = None,
    ) -> RolloutReturn:
        """Collect a rollout. The local names are Stable-Baselines3's, since callbacks read them."""
        by_episodes = train_freq.unit != TrainFrequencyUnit.STEP
        if self._unsupported() or action_noise is not None or by_episodes:
            rest = (replay_buffer, action_noise, learning_starts, log_interval)
            return super().collect_rollouts(env, callback, train_freq, *rest)
        first, num_collected_episodes = self.num_timesteps, 0
        callback.on_rollout_start()
        for num_collected_steps in range(1, train_freq.frequency + 1):  # noqa: B007
            buffer_actions = self._explore(learning_starts)
            actions = self.policy.unscale_action(buffer_actions)
            new_obs, rewards, dones, infos = self._step_envs(env, actions)
            callback.update_locals(locals())
            if not callback.on_step():
                return RolloutReturn(self.num_timesteps - first, num_collected_episodes, False)
            self._update_info_buffer(infos, dones)
            self._store_transition(replay_buffer, buffer_actions, new_obs, rewards, dones, infos)
            self._update_current_progress_remaining(self.num_timesteps, self._total_timesteps)
            self._on_step()
            ended = int(dones.sum())
            num_collected_episodes += ended
            self._episode_num += ended
            if log_interval is not None and self._episode_num % log_interval < ended:
                self.dump_logs()
        callback.on_rollout_end()
        return RolloutReturn(self.num_timesteps - first, num_collected_episodes, True)

    def _explore(self, learning_starts: int) -> Floats:
        """Return actions from -1 to 1, which are uniformly random until `learning_starts`."""
        space: Any = self.action_space
        if self.num_timesteps < learning_starts:
            return space.np_random.uniform(-1, 1, (self.n_envs, *space.shape)).astype(np.float32)
        return self._steps.act(self._last_obs).reshape(-1, *space.shape)

    def _store_transition(
        self,
        replay_buffer: Any,
        buffer_action: Floats,
        new_obs: Any,
        reward: Floats,
        dones: Any,
        infos: Any,
    ) -> None:
        if (weights := self._reward_weights()) is not None:
            reset_if_concepts_added(replay_buffer, weights)
            store_concepts(replay_buffer, infos, weights)
        step = replay_buffer.pos
        if isinstance(infos, list):
            super()._store_transition(replay_buffer, buffer_action, new_obs, reward, dones, infos)
        else:
            endings, timeouts = endings_of(infos, dones), np.zeros(self.n_envs)
            timeouts[endings.rows] = endings.timeouts & replay_buffer.handle_timeout_termination
            actions = buffer_action.reshape(self.n_envs, -1)
            values = (self._last_obs, actions, new_obs, reward, dones, timeouts)
            for name, value in zip(COLUMNS, values, strict=True):
                getattr(replay_buffer, name)[step] = value
            replay_buffer.next_observations[step, endings.rows] = endings.observations
            replay_buffer.pos = (step + 1) % replay_buffer.buffer_size
            replay_buffer.full |= replay_buffer.pos == 0
            self._last_obs = new_obs
        changed = weights is not None and relabel(replay_buffer, weights)
        self._upload(slice(replay_buffer.size()) if changed else step)

    def _setup_learn(
        self,
        total_timesteps: int,
        callback: Any = None,
        reset_num_timesteps: bool = True,
        *args: Any,
        **kwargs: Any,
    ) -> tuple[int, BaseCallback]:
        assert self.env is not None, "You must set the environment before calling learn()"
        if reset_num_timesteps or self._last_obs is None:
            truncate_episodes(self.replay_buffer)
        self._has_weights = self.env.has_attr("reward_weights")
        if (weights := self._reward_weights()) is not None:
            reset_if_concepts_added(self.replay_buffer, weights)
            relabel(self.replay_buffer, weights)
        self._upload(slice(self.replay_buffer.size()))
        return super()._setup_learn(total_timesteps, callback, reset_num_timesteps, *args, **kwargs)

    def _reward_weights(self) -> Floats | None:
        env: Any = self.env
        return env.get_attr("reward_weights", 0)[0] if self._has_weights else None

    def _upload(self, steps: int | slice) -> None:
        if SACSteps in self._cache:
            self._cache[SACSteps][1].replay.upload(steps)

    @property
    def _steps(self) -> SACSteps:
        fixed = self.replay_buffer, self.gamma, self.tau, self.target_entropy, self.recent
        alpha = id(getattr(self, "ent_coef_tensor", None))
        return self._cached(SACSteps, (*fixed, alpha, *map(layout, self.optimizers)))

    def _unsupported_model(self) -> str | None:
        usual = (None, ReplayBuffer, NStepReplayBuffer)
        if self.replay_buffer_class not in usual or self.optimize_memory_usage:
            return super()._unsupported_model() or "a custom buffer"
        return "VecNormalize" if self._vec_normalize_env else super()._unsupported_model()

    def _unsupported_update(self) -> str | None:
        if type(self.replay_buffer) not in (ReplayBuffer, NStepReplayBuffer):
            return "a custom buffer"
        return None if all(map(is_plain_adam, self.optimizers)) else "a custom optimizer"
