"""A replay buffer on the device."""

from typing import Any, NamedTuple

import numpy as np
import torch
from stable_baselines3.common.buffers import ReplayBuffer
from torch import Tensor

COLUMNS = ("observations", "actions", "next_observations", "rewards", "dones", "timeouts")


class Transitions(NamedTuple):
    observations: Tensor
    actions: Tensor
    next_observations: Tensor
    rewards: Tensor
    discounts: Tensor  # of the next value, and so 0 where the episode terminated


class DeviceReplay:
    """A replay buffer in one table, with a row for each transition, so a batch is one gather.

    The arrays of Stable-Baselines3's buffer become columns of that table's twin on the host, so it
    still saves, loads and samples as ever. On a CPU the two are the same memory.
    """

    def __init__(self, agent: Any) -> None:
        buffer = self._buffer = agent.replay_buffer
        self._widths = [*buffer.obs_shape, buffer.action_dim, *buffer.obs_shape, 1, 1, 1]
        host = np.zeros((buffer.buffer_size, buffer.n_envs, sum(self._widths)), np.float32)
        views = np.split(host, np.cumsum(self._widths)[:-1], axis=2)
        for name, view in zip(COLUMNS, views, strict=True):
            array = getattr(buffer, name)
            view = view.reshape(array.shape)
            view[: buffer.size()] = array[: buffer.size()]
            setattr(buffer, name, view)
        self._recent = -(-agent.recent // buffer.n_envs)  # rows
        self._host = torch.from_numpy(host)
        self._table = self._host.to(agent.device)
        self._cursor = torch.zeros(2, dtype=torch.int64, device=agent.device)
        steps = torch.arange(getattr(buffer, "n_steps", 1) + 1, device=agent.device)
        self._offsets = steps[:-1]
        self._discounts = float(getattr(buffer, "gamma", agent.gamma)) ** steps
        self.upload(slice(0))

    def upload(self, steps: int | slice) -> None:
        """Copy these steps, which were written on the host, to the device."""
        buffer = self._buffer
        if self._table is not self._host:
            self._table[steps] = self._host[steps]
        newest = (buffer.pos - 1) % buffer.buffer_size
        self._cursor.copy_(torch.tensor([buffer.size(), newest]))

    def sample(self, size: int) -> Transitions:
        (capacity, envs, width), (filled, newest) = self._table.shape, self._cursor
        drawn = torch.randint(2**62, (size,), device=self._table.device) % (filled * envs)
        if self._recent:  # QPA's hybrid replay (Hu et al. 2024)
            back = drawn[::2] % (filled.clamp(max=self._recent) * envs)
            drawn[::2] = ((newest + 1) * envs - 1 - back) % (capacity * envs)
        rows = self._table.view(-1, width)
        obs, actions, next_obs, *numbers = rows.index_select(0, drawn).split(self._widths, dim=1)
        if len(self._offsets) == 1:
            rewards, dones, timeouts = (column.squeeze(1) for column in numbers)
            discounts = self._discounts[1] * (1 - dones * (1 - timeouts))
            return Transitions(obs, actions, next_obs, rewards, discounts)

        # Each n-step return, Σ γ^k r_k, runs until its episode ends or the record does.
        run = (drawn[:, None] + self._offsets * envs) % (capacity * envs)
        rewards, dones, timeouts = rows[:, -3:][run].unbind(dim=2)
        stops = ((dones + timeouts > 0) | (run // envs == newest)).long()
        within = stops.cumsum(dim=1) == stops
        steps = within.sum(dim=1)
        last = rows.index_select(0, run.gather(1, steps[:, None] - 1).squeeze(1))
        _, _, next_obs, _, dones, timeouts = last.split(self._widths, dim=1)
        returns = (rewards * within * self._discounts[:-1]).sum(dim=1)
        discounts = self._discounts[steps] * (1 - dones * (1 - timeouts)).squeeze(1)
        return Transitions(obs, actions, next_obs, returns, discounts)


def truncate_episodes(buffer: ReplayBuffer) -> None:
    """Mark the newest steps as timeouts, so that no n-step return runs on across a reset."""
    if buffer.size() and buffer.handle_timeout_termination:
        newest = buffer.pos - 1
        buffer.timeouts[newest] = np.maximum(buffer.timeouts[newest], 1 - buffer.dones[newest])
