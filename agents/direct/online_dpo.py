"""Online DPO: direct preference optimization (Rafailov et al. 2023) on the agent's own episodes."""

from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from maple_gym.agents.checked import CheckedAlgorithm
from maple_gym.agents.divergence import check_losses
from maple_gym.agents.reward_learning.ranking import Ranked, choice_loss
from maple_gym.core.errors import InputError, check_count
from maple_gym.core.rollout import LONGEST_EPISODE

TIE = 1e-6  # the largest gap in return that counts as none
# `OnPolicyAlgorithm` requires these arguments, for a critic and for state-dependent exploration.
NO_CRITIC: dict[str, Any] = {"n_steps": 1, "gamma": 1.0, "gae_lambda": 1.0, "vf_coef": 0.0}
NO_SDE: dict[str, Any] = {"use_sde": False, "sde_sample_freq": -1}


class DPO(CheckedAlgorithm, OnPolicyAlgorithm):
    """Online DPO makes the better of two episodes from one start likelier, and needs no critic.

    Each round, groups of environments play one episode from a shared start, and their returns rank
    them. So only a whole episode's reward matters, and not when it is paid. The loss is

        −log σ(β [log π(better) / π₀(better) − log π(worse) / π₀(worse)]),

    where π₀ is the policy that played them. A pair counts by its gap in return, or a rare success
    would weigh no more than a trifle. `stable_baselines3.PPO.load` reads what it saves.

    Args:
        group: How many environments share a start.
        beta: The loss's β. The larger it is, the less a round moves the policy.
        batch_size: How many groups each gradient step learns from.
        ent_coef: The weight of an entropy bonus, without which a group's episodes soon all agree.
    """

    policy_aliases: ClassVar[dict[str, Any]] = PPO.policy_aliases
    _unsaved = ("_round",)

    def __init__(
        self,
        policy: Any,
        env: Any,
        learning_rate: float | Schedule = 1e-3,
        group: int = 8,
        beta: float = 1.0,
        batch_size: int = 8,
        n_epochs: int = 2,
        ent_coef: float = 0.4,
        max_grad_norm: float = 0.5,
        **arguments: Any,
    ) -> None:
        check_count("group", group, 2)
        self.group, self.beta, self.batch_size, self.n_epochs = group, beta, batch_size, n_epochs
        arguments |= {"ent_coef": ent_coef, "max_grad_norm": max_grad_norm}
        super().__init__(policy, env, learning_rate, **NO_CRITIC, **NO_SDE, **arguments)

    def collect_rollouts(
        self, env: VecEnv, callback: BaseCallback, rollout_buffer: Any, n_rollout_steps: int
    ) -> bool:
        if env.num_envs % self.group or isinstance(self.observation_space, spaces.Dict):
            raise InputError(
                f"DPO needs array observations from a multiple of group={self.group} environments, "
                f"and has {env.num_envs}. Use gym.make_vec."
            )
        self.policy.set_training_mode(False)
        callback.on_rollout_start()
        groups = np.arange(env.num_envs) // self.group
        env.unwrapped._seeds = torch.randint(2**31, (env.num_envs,))[groups].tolist()
        new_obs: Any = env.reset()
        playing, returns = np.ones(env.num_envs, np.bool_), np.zeros(env.num_envs)
        steps: list[tuple[Tensor, ...]] = []
        while playing.any():  # the others play on, unranked, until the last has finished
            if len(steps) == LONGEST_EPISODE:
                raise InputError(
                    f"DPO ranks whole episodes, and one has passed {len(steps):,} steps."
                )
            obs, rows = self._on_device(new_obs), np.flatnonzero(playing)
            with torch.no_grad():
                dist = self.policy.get_distribution(obs)
                sampled = dist.sample()
                log_probs = dist.log_prob(sampled)
            steps.append((torch.as_tensor(rows), obs[rows], sampled[rows], log_probs[rows]))
            actions = sampled.cpu().numpy()
            if isinstance(space := self.action_space, spaces.Box):
                actions = actions.reshape(-1, *space.shape).clip(space.low, space.high)
            new_obs, rewards, dones, infos = self._step_envs(env, actions)
            callback.update_locals(locals())
            if not callback.on_step():
                return False
            self._update_info_buffer(infos, dones)
            returns += rewards * playing
            playing &= ~dones
        episodes, *played = (torch.cat(part).to(self.device) for part in zip(*steps, strict=True))
        leads = returns - returns[:: self.group][groups]  # differences keep their digits in float32
        ranking = map(self._on_device, (groups, leads))
        self._round: tuple[Ranked, list[Tensor]] = Ranked(episodes, *ranking), played
        callback.on_rollout_end()
        return True

    def train(self) -> None:
        policy, (ranked, (obs, actions, reference)), losses = self.policy, self._round, []
        policy.set_training_mode(True)
        self._update_learning_rate(policy.optimizer)
        for _ in range(self.n_epochs):
            for steps, batch in ranked.batches(self.batch_size):
                dist = policy.get_distribution(obs[steps])
                margins, gaps = batch.margins(dist.log_prob(actions[steps]) - reference[steps])
                if gaps.max() > TIE:
                    loss = (gaps * choice_loss(self.beta * margins, 1.0)).sum() / gaps.sum()
                    loss = loss - self.ent_coef * dist.entropy().mean()  # type: ignore[union-attr]
                    policy.optimizer.zero_grad()
                    loss.backward()
                    torch.nn.utils.clip_grad_norm_(policy.parameters(), self.max_grad_norm)
                    policy.optimizer.step()
                    losses.append(loss.item())
        self._n_updates += self.n_epochs
        if losses:
            check_losses(self, {"loss": sum(losses)})
            self.logger.record("train/loss", np.mean(losses))

    def _on_device(self, array: Any) -> Tensor:
        """Copy the array to the device, in single precision, since MPS has no other."""
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        return torch.tensor(array, device=self.device)
