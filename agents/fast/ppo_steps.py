"""PPO's act and update steps (Schulman et al. 2017), on tensors that stay in place."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.buffers import RolloutBuffer
from torch import Tensor, nn

from maple_gym.agents.fast.adam import FusedAdam
from maple_gym.agents.fast.cuda_graphs import GraphedStep
from maple_gym.agents.fast.distributions import Categorical, Gaussian
from maple_gym.agents.fast.mlp import MLP
from maple_gym.core.arrays import Bools, Floats

LOGS = ("policy_gradient_loss", "value_loss", "entropy_loss", "clip_fraction", "approx_kl", "loss")


class ActorCritic:
    """The layers of an `ActorCriticPolicy`, without its checks and conversions."""

    def __init__(self, policy: Any) -> None:
        self._actor = MLP(policy.mlp_extractor.policy_net, policy.action_net)
        self._critic = MLP(policy.mlp_extractor.value_net, policy.value_net)
        self._log_std = policy.log_std if isinstance(policy.action_space, spaces.Box) else None

    def __call__(self, obs: Tensor, masks: Tensor) -> tuple[Categorical | Gaussian, Tensor]:
        output, values = self._actor(obs), self._critic(obs).squeeze(0)
        if self._log_std is None:
            return Categorical(output, masks.T), values
        return Gaussian(output, self._log_std[:, None]), values


class ActStep:
    """The step that chooses actions, and keeps the rollout's observations on the device."""

    def __init__(self, agent: Any) -> None:
        buffer, device = agent.rollout_buffer, agent.device
        shape = (buffer.buffer_size, buffer.n_envs, *buffer.obs_shape)
        self.observations = torch.zeros(shape, device=device)
        self._obs = torch.zeros(shape[1:], device=device)
        self._masks = torch.ones(buffer.n_envs, getattr(buffer, "mask_dims", 0), device=device)
        self._networks = ActorCritic(agent.policy)
        self._choose = GraphedStep(self._step, device)
        self.graphed = [self._choose]

    def __call__(
        self, step: int, obs: Floats, masks: Bools | None
    ) -> tuple[Floats, Tensor, Tensor]:
        """Return the actions, values and log probabilities, fetched from the device in one copy."""
        self._obs.copy_(torch.as_tensor(np.ascontiguousarray(obs)))
        self.observations[step] = self._obs
        if self._masks.shape[1]:
            self._masks[:] = 1 if masks is None else torch.as_tensor(masks)
        chosen = self._choose().to("cpu", copy=True)
        return chosen.numpy()[:, 2:], chosen[:, :1], chosen[:, 1]

    @torch.no_grad()
    def _step(self) -> Tensor:
        distribution, values = self._networks(self._obs, self._masks)
        actions = distribution.sample()
        return torch.column_stack([values, distribution.log_prob(actions), actions.T])


class UpdateStep:
    """The step that learns from a rollout, which lies in one table on the device."""

    def __init__(self, agent: Any) -> None:
        buffer, device = agent.rollout_buffer, agent.device
        self._agent, self._networks = agent, ActorCritic(agent.policy)
        self._adam = FusedAdam(agent.policy.optimizer)
        size, masks = buffer.buffer_size * buffer.n_envs, getattr(buffer, "mask_dims", 0)
        self._widths = [*buffer.obs_shape, masks, buffer.action_dim, 4]
        self._table = torch.zeros(size, sum(self._widths), device=device)
        self._rows = torch.zeros(size, dtype=torch.int64, device=device)
        self._settings = torch.zeros(5, device=device)
        self._update = GraphedStep(self._step, device, self._adam.state)
        self.graphed = [self._update]

    def __call__(self, clip: float, value_clip: float | None) -> dict[str, float]:
        """Run every epoch, and only then read back what Stable-Baselines3 logs."""
        agent, size = self._agent, len(self._table)
        self._load(agent.rollout_buffer)
        settings = [clip, value_clip or 0, agent.ent_coef, agent.vf_coef, agent.max_grad_norm]
        self._settings.copy_(torch.tensor(settings))
        self._adam.sync_learning_rate()
        variant, logs = (agent.normalize_advantage, value_clip is not None, agent.ent_coef != 0), []
        for _ in range(agent.n_epochs):
            for rows in torch.randperm(size, device=agent.device).split(agent.batch_size or size):
                self._rows[: len(rows)] = rows
                logs.append(self._update(len(rows), *variant).clone())
        by_epoch = torch.stack(logs).cpu().numpy().reshape(agent.n_epochs, -1, len(LOGS))
        *_, divergences, losses = by_epoch[-1].T
        means = dict(zip(LOGS, by_epoch.mean(axis=(0, 1)).tolist(), strict=True))
        return means | {"approx_kl": float(divergences.mean()), "loss": float(losses[-1])}

    def _load(self, buffer: RolloutBuffer) -> None:
        parts = self._table.split(self._widths, dim=1)
        numbers = [buffer.values, buffer.log_probs, buffer.advantages, buffer.returns]
        arrays = [buffer.observations, getattr(buffer, "action_masks", []), buffer.actions]
        for columns, array in zip(parts, [*arrays, np.stack(numbers, axis=-1)], strict=True):
            columns.copy_(torch.as_tensor(array).reshape(columns.shape))

    def _step(self, size: int, normalize: bool, clip_values: bool, use_entropy: bool) -> Tensor:
        batch = self._table.index_select(0, self._rows[:size])
        obs, masks, actions, numbers = batch.split(self._widths, dim=1)
        old_values, old_log_probs, advantages, returns = numbers.T.contiguous()
        clip, value_clip, entropy_weight, value_weight, max_norm = self._settings
        if normalize and size > 1:
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)

        distribution, values = self._networks(obs, masks)
        log_ratio = distribution.log_prob(actions.T) - old_log_probs
        ratio = log_ratio.exp()  # the objective is min(ratio A, clip(ratio, 1 − ε, 1 + ε) A)
        clipped = ratio.detach().clamp(1 - clip, 1 + clip)
        gains, limits = advantages * ratio, advantages * clipped
        policy_loss = -torch.where(gains <= limits, gains, limits).mean()  # cheaper than `minimum`
        if clip_values:
            values = old_values + (values - old_values).clamp(-value_clip, value_clip)
        value_loss = nn.functional.mse_loss(values, returns)
        with torch.set_grad_enabled(use_entropy):
            entropy_loss = -distribution.mean_entropy()
        loss = policy_loss + entropy_weight * entropy_loss + value_weight * value_loss
        self._adam.minimize(loss, max_norm)

        with torch.no_grad():
            share, divergence = (ratio != clipped).float().mean(), (ratio - 1 - log_ratio).mean()
            return torch.stack([policy_loss, value_loss, entropy_loss, share, divergence, loss])
