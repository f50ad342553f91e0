"""Turning a trained agent into a plain function."""

import inspect
from collections.abc import Callable
from typing import Any

import gymnasium as gym
from gymnasium import spaces

from maple_gym.core.rollout import Policy
from maple_gym.wrappers.actions import argmax_action


def policy_of(agent: Any, env: gym.Env[Any, Any], *, deterministic: bool = True) -> Policy:
    """Return a function from an observation of `env` to the likeliest action, or a sampled one."""
    masks, space = masks_for(agent, env), env.action_space
    return lambda obs: actions_of(agent, obs, space, masks(), deterministic)


def masks_for(agent: Any, env: gym.Env[Any, Any]) -> Callable[[], Any]:
    """Return a function that gives `env`'s action masks, or None if the agent uses none."""
    masked = "action_masks" in inspect.signature(agent.predict).parameters
    return env.get_wrapper_attr("action_masks") if masked else lambda: None


def actions_of(
    agent: Any, obs: Any, space: gym.Space[Any], masks: Any = None, deterministic: bool = True
) -> Any:
    """Return the actions in `space` for one observation or a batch, after any `VecNormalize`."""
    if statistics := getattr(agent, "_vec_normalize_env", None):
        obs = statistics.normalize_obs(obs)
    masking = {} if masks is None else {"action_masks": masks}
    actions, _ = agent.predict(obs, deterministic=deterministic, **masking)
    scored = isinstance(agent.action_space, spaces.Box) and isinstance(space, spaces.Discrete)
    return argmax_action(actions, space) if scored else actions
