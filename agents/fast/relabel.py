"""Keeping a replay buffer's concepts, so that old steps can be relabelled with new weights."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.errors import InputError, MapleWarning
from maple_gym.wrappers.sb3.infos import Info, column


def allocate_concepts(buffer: Any, weights: Floats) -> None:
    """Give the buffer its rewards' weights, and room for the concepts and then the task reward."""
    buffer.concepts = np.zeros((buffer.buffer_size, buffer.n_envs, len(weights) + 1))
    buffer.reward_weights = weights


def reset_if_concepts_added(buffer: Any, weights: Floats) -> None:
    """Empty a buffer whose steps were not scored on a concept that has since been added."""
    if len(weights) > len(getattr(buffer, "reward_weights", weights)):
        message = "A concept was added, so the replay buffer starts afresh."
        warnings.warn(message, MapleWarning, stacklevel=2)
        buffer.reset()
        allocate_concepts(buffer, weights)


def store_concepts(buffer: Any, infos: Sequence[Info], weights: Floats) -> None:
    """Store the concepts of the step that is about to be added."""
    if not hasattr(buffer, "concepts"):
        allocate_concepts(buffer, weights)
    concepts = column(infos, "concepts")  # which lack any that a callback has just added
    buffer.concepts[buffer.pos, :, : concepts.shape[-1]] = concepts
    buffer.concepts[buffer.pos, :, -1] = column(infos, "task_reward")


def relabel(buffer: Any, weights: Floats) -> bool:
    """Set each reward to weights · concepts + task reward, and say whether the weights are new."""
    if np.array_equal(getattr(buffer, "reward_weights", weights), weights):
        return False
    if len(weights) != len(buffer.reward_weights):
        raise InputError("The replay buffer holds other concepts than this environment reports.")
    size, both = buffer.size(), np.column_stack([buffer.reward_weights, weights])
    rewards = buffer.concepts[:size] @ np.vstack([both, [1, 1]])  # by the old weights and the new
    if not np.isclose(buffer.rewards[:size, :, None], rewards, 1e-4, 1e-6).any(axis=2).all():
        raise InputError(
            "The weights have changed, but the replay buffer cannot be relabelled: its rewards are "
            "not LearnedReward's. Remove the wrapper that changes them, or start a new agent."
        )
    buffer.rewards[:size], buffer.reward_weights = rewards[..., 1], weights
    return True
