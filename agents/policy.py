"""A trained agent as a plain function."""

import inspect
from collections.abc import Callable
from typing import Any

import gymnasium as gym
from gymnasium import spaces

from maple_gym.wrappers import ContinuousActions


def policy_of(agent: Any, env: gym.Env[Any, Any]) -> Callable[[Any], Any]:
    """From an observation of `env` to the agent's likeliest action in `env`'s own space."""
    masked = "action_masks" in inspect.signature(agent.predict).parameters
    scored = isinstance(agent.action_space, spaces.Box) and isinstance(
        env.action_space, spaces.Discrete
    )
    decode = ContinuousActions(env).action if scored else lambda action: action

    def act(observation: Any) -> Any:
        masks = {"action_masks": env.get_wrapper_attr("action_masks")()} if masked else {}
        return decode(agent.predict(observation, deterministic=True, **masks)[0])

    return act
