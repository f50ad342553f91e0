"""From the one policy for every preference to one person's."""

from copy import deepcopy
from inspect import signature
from typing import Any

import gymnasium as gym
import torch
from gymnasium import spaces

from maple_gym.core.concept import Weights
from maple_gym.core.errors import InputError
from maple_gym.wrappers import ContinuousActions, LearnedReward, RewardModel


def specialize(agent: Any, env: gym.Env[Any, Any], preference: RewardModel | Weights) -> Any:
    """An ordinary agent for `env` that acts as `agent` does when shown these weights.

    Nothing is trained. Fixed inputs only shift the first layers, so they become part of the biases.

    Args:
        agent: One that was trained on `ObservedWeights`.
        env: A single environment without that wrapper.
    """
    rewarded: Any = LearnedReward(env, preference)
    weights = torch.tensor(rewarded.reward_weights, dtype=torch.float32, device=agent.device)
    seen = spaces.flatdim(env.observation_space)
    if agent.observation_space.shape != (seen + len(weights),):
        raise InputError(
            f"This agent sees {spaces.flatdim(agent.observation_space)} numbers, not the "
            f"environment's {seen} and {len(weights)} weights. Train it on ObservedWeights, and "
            "give specialize a single environment without that wrapper."
        )
    if agent.get_vec_normalize_env() or "features_extractor_class" in agent.policy_kwargs:
        raise InputError("specialize needs an MlpPolicy that sees its observations as they come.")
    if agent.action_space != env.action_space:
        rewarded = ContinuousActions(rewarded)
    taken = signature(type(agent)).parameters
    names = ["policy_kwargs", *(name for name in ("gamma", "use_sde") if name in taken)]
    settings = {name: deepcopy(getattr(agent, name)) for name in names}
    special = type(agent)(agent.policy_class, rewarded, device=agent.device, **settings)

    state, shapes = agent.policy.state_dict(), special.policy.state_dict()
    for name in [name for name in state if state[name].shape != shapes[name].shape]:
        before, shown, after = state[name].tensor_split([seen, seen + len(weights)], dim=1)
        bias = name.removesuffix("weight") + "bias"
        state[name], state[bias] = torch.hstack([before, after]), state[bias] + shown @ weights
    special.policy.load_state_dict(state)
    return special
