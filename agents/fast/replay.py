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


def on_device(table: Tensor, device: torch.device) -> Tensor:
    """The table itself where that is the CPU."""
    return table.to(device)


class DeviceReplay:
    """One table, with a row for each transition, from which a batch is one gather.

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
        self._table = on_device(self._host, agent.device)
        self._cursor = torch.zeros(2, dtype=torch.int64, device=agent.device)
        steps = torch.arange(getattr(buffer, "n_steps", 1) + 1, device=agent.device)
        self._ahead, self._factors = (
            steps[:-1],
            float(getattr(buffer, "gamma", agent.gamma)) ** steps,
        )
        self.upload(slice(0))

    def upload(self, steps: int | slice) -> None:
        """Tell the device of these steps, which were written on the host."""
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
        seen, actions, after, *numbers = rows.index_select(0, drawn).split(self._widths, dim=1)
        if len(self._ahead) == 1:
            rewards, dones, timeouts = (column.squeeze(1) for column in numbers)
            discounts = self._factors[1] * (1 - dones * (1 - timeouts))
            return Transitions(seen, actions, after, rewards, discounts)

        # n-step returns: each runs until its episode ends or the record does.
        run = (drawn[:, None] + self._ahead * envs) % (capacity * envs)
        rewards, dones, timeouts = rows[:, -3:][run].unbind(dim=2)
        stops = ((dones + timeouts > 0) | (run // envs == newest)).long()
        within = stops.cumsum(dim=1) == stops
        steps = within.sum(dim=1)
        last = rows.index_select(0, run.gather(1, steps[:, None] - 1).squeeze(1))
        _, _, after, _, dones, timeouts = last.split(self._widths, dim=1)
        returns = (rewards * within * self._factors[:-1]).sum(dim=1)
        discounts = self._factors[steps] * (1 - dones * (1 - timeouts)).squeeze(1)
        return Transitions(seen, actions, after, returns, discounts)


def mark_break(buffer: ReplayBuffer) -> None:
    """The environments are about to be reset, so no n-step return may run on from here."""
    if buffer.size() and buffer.handle_timeout_termination:
        newest = buffer.pos - 1
        buffer.timeouts[newest] = np.maximum(buffer.timeouts[newest], 1 - buffer.dones[newest])
