"""A trained agent as a plain function."""

import inspect
from collections.abc import Callable
from typing import Any

import gymnasium as gym
from gymnasium import spaces

from maple_gym.core.rollout import Policy
from maple_gym.wrappers.actions import highest


def policy_of(agent: Any, env: gym.Env[Any, Any], *, deterministic: bool = True) -> Policy:
    """From an observation of `env` to the agent's likeliest action, or else a sampled one."""
    masks, space = masks_for(agent, env), env.action_space
    return lambda seen: actions_of(agent, seen, space, masks(), deterministic)


def masks_for(agent: Any, env: gym.Env[Any, Any]) -> Callable[[], Any]:
    """What gives the action masks of `env` as it is then, or None to an agent that takes none."""
    masked = "action_masks" in inspect.signature(agent.predict).parameters
    return env.get_wrapper_attr("action_masks") if masked else lambda: None


def actions_of(
    agent: Any, seen: Any, space: gym.Space[Any], masks: Any = None, deterministic: bool = True
) -> Any:
    """For one observation or a batch, in `space`. An agent's `VecNormalize` is applied."""
    if statistics := getattr(agent, "_vec_normalize_env", None):
        seen = statistics.normalize_obs(seen)
    masking = {} if masks is None else {"action_masks": masks}
    actions, _ = agent.predict(seen, deterministic=deterministic, **masking)
    scored = isinstance(agent.action_space, spaces.Box) and isinstance(space, spaces.Discrete)
    return highest(actions, space) if scored else actions
