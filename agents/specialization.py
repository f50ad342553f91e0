"""Turning a policy that is conditioned on the weights into one person's policy."""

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
    """Return an ordinary agent for `env` that acts as `agent` does when shown these weights.

    Nothing is trained. In a first layer, W [x; w] + b = W_x x + (b + W_w w), which is a new bias.

    Args:
        agent: An agent that was trained on `ObservedWeights`.
        env: A single environment without that wrapper.
    """
    rewarded: Any = LearnedReward(env, preference)
    weights = torch.tensor(rewarded.reward_weights, dtype=torch.float32, device=agent.device)
    size = spaces.flatdim(env.observation_space)
    if agent.observation_space.shape != (size + len(weights),):
        raise InputError(
            f"This agent sees {spaces.flatdim(agent.observation_space)} numbers, not the "
            f"environment's {size} and {len(weights)} weights. Train it on ObservedWeights, and "
            "give specialize a single environment without that wrapper."
        )
    if agent.get_vec_normalize_env() or "features_extractor_class" in agent.policy_kwargs:
        raise InputError("specialize needs an MlpPolicy that sees its observations as they come.")
    if agent.action_space != env.action_space:
        rewarded = ContinuousActions(rewarded)
    accepted = signature(type(agent)).parameters
    names = ["policy_kwargs", *(name for name in ("gamma", "use_sde") if name in accepted)]
    settings = {name: deepcopy(getattr(agent, name)) for name in names}
    special = type(agent)(agent.policy_class, rewarded, device=agent.device, **settings)

    state, shapes = agent.policy.state_dict(), special.policy.state_dict()
    for name in [name for name in state if state[name].shape != shapes[name].shape]:
        before, shown, after = state[name].tensor_split([size, size + len(weights)], dim=1)
        bias = name.removesuffix("weight") + "bias"
        state[name], state[bias] = torch.hstack([before, after]), state[bias] + shown @ weights
    special.policy.load_state_dict(state)
    return special
