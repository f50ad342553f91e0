"""SAC's act and update steps (Haarnoja et al. 2018), on tensors that stay in place."""

from typing import Any

import numpy as np
import torch
from stable_baselines3.sac.policies import LOG_STD_MAX, LOG_STD_MIN
from torch import Tensor

from maple_gym.agents.fast.adam import FusedAdam
from maple_gym.agents.fast.cuda_graphs import GraphedStep
from maple_gym.agents.fast.distributions import Gaussian
from maple_gym.agents.fast.mlp import MLP
from maple_gym.agents.fast.replay import DeviceReplay
from maple_gym.core.arrays import Floats

LOGS = ("ent_coef", "actor_loss", "critic_loss", "ent_coef_loss")


class SACSteps:
    def __init__(self, agent: Any) -> None:
        self.replay = DeviceReplay(agent)
        self._agent = agent
        self._adams = [FusedAdam(optimizer) for optimizer in agent.optimizers]
        self._actor = MLP(agent.actor.latent_pi, agent.actor.mu, agent.actor.log_std)
        self._critics, self._targets = _Critics(agent.critic), _Critics(agent.critic_target)
        self._obs = torch.zeros(agent.n_envs, *agent.observation_space.shape, device=agent.device)
        self._choose = GraphedStep(self._act_step, agent.device)
        state = [tensor for adam in self._adams for tensor in adam.state] + self._targets.parameters
        self._update = GraphedStep(self._update_step, agent.device, state)
        self.graphed = [self._choose, self._update]

    def act(self, obs: Floats) -> Floats:
        """Return (environments, action size) sampled actions from -1 to 1."""
        self._obs.copy_(torch.as_tensor(np.ascontiguousarray(obs)))
        return self._choose().cpu().numpy()

    def update(self, steps: int, size: int) -> dict[str, float]:
        """Take every step, and only then read back what Stable-Baselines3 logs."""
        for adam in self._adams:
            adam.sync_learning_rate()
        interval = self._agent.target_update_interval
        totals = torch.zeros((), device=self._obs.device)
        for step in range(steps):
            totals = totals + self._update(size, step % interval == 0)
        return {name: total / steps for name, total in zip(LOGS, totals.tolist(), strict=False)}

    @torch.no_grad()
    def _act_step(self) -> Tensor:
        return self._policy(self._obs).sample().tanh().T.contiguous()

    def _update_step(self, size: int, move_targets: bool) -> Tensor:
        agent, (actor, critic, *temperature) = self._agent, self._adams
        batch = self.replay.sample(size)
        actions, log_probs = self._policy(batch.observations).squashed_sample()

        alpha = agent.log_ent_coef.detach().exp()[0] if temperature else agent.ent_coef_tensor
        alpha_losses = []
        if temperature:  # J = −log alpha (log π + target entropy)
            surplus = log_probs.detach().mean() + agent.target_entropy
            alpha_losses = [-agent.log_ent_coef[0] * surplus]
            temperature[0].minimize(alpha_losses[0])

        with torch.no_grad():  # y = r + γ (min Q'(s', a') − alpha log π(a' | s'))
            next_actions, next_log_probs = self._policy(batch.next_observations).squashed_sample()
            next_q = self._targets(batch.next_observations, next_actions.T).amin(dim=0)
            target = batch.rewards + batch.discounts * (next_q - alpha * next_log_probs)
        errors = self._critics(batch.observations, batch.actions) - target
        critic_loss = errors.square().sum() * (0.5 / size)
        critic.minimize(critic_loss)

        q_values = self._critics(batch.observations, actions.T, frozen=True).min(dim=0).values
        actor_loss = (alpha * log_probs - q_values).mean()
        actor.minimize(actor_loss)

        with torch.no_grad():
            if move_targets:
                torch._foreach_lerp_(self._targets.parameters, self._critics.parameters, agent.tau)
            return torch.stack([alpha, actor_loss, critic_loss, *alpha_losses])

    def _policy(self, obs: Tensor) -> Gaussian:
        """Return the distribution of actions before tanh squashes them."""
        mean, log_std = self._actor(obs).chunk(2)
        return Gaussian(mean, log_std.clamp(LOG_STD_MIN, LOG_STD_MAX))


class _Critics:
    def __init__(self, critic: Any) -> None:
        self.parameters = list(critic.parameters())
        self._networks = [MLP(hidden, head) for *hidden, head in critic.q_networks]

    def __call__(self, obs: Tensor, actions: Tensor, *, frozen: bool = False) -> Tensor:
        """Return the (critics, batch) Q-values."""
        both = torch.cat([obs, actions], dim=1)
        return torch.cat([network(both, frozen=frozen) for network in self._networks])
