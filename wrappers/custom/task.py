"""The task of a user's own environment, whose trajectories come from rollouts."""

import hashlib
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from maple_gym.core.arrays import Floats, Picture
from maple_gym.core.capabilities import named_or_numbered
from maple_gym.core.concept import TYPICAL_DIFFERENCE, Weights, spread_within
from maple_gym.core.errors import InputError, MapleWarning, check_choice
from maple_gym.core.instructions import Instructions
from maple_gym.core.options import as_json, is_unsaved
from maple_gym.core.random_policies import persistent_policy, uniform
from maple_gym.core.rollout import rollout
from maple_gym.core.trajectory import Start, Steps, Trajectory, action_rows, from_infos
from maple_gym.wrappers.custom.scoring import Scorer, Transition

Builder = Callable[[Scorer, str | None], gym.Env[Any, Any]]  # the second is the render mode

RANDOM_POLICIES = 8  # from each start
STARTS_FOR_SCALES = 12
ROUNDING = 1e-5  # of float32 totals, as a share of their size

# Nothing says that the observation shows the time left, and without that γ = 1 has no fixed point.
PPO_SETTINGS = {
    "gamma": 0.99,
    "gae_lambda": 0.95,
    "batch_size": 128,
    "ent_coef": 0.01,
    "num_envs": 16,
    "steps": 300_000,
}
SAC_SETTINGS = {
    "gamma": 0.99,
    "gradient_steps": -1,
    "target_entropy": "auto",
    "num_envs": 1,
    "steps": 15_000,
}


class RolloutTask:
    """A `Playable` and `Drawable` task with no planner. A start is the seed of a reset."""

    has_planner = replays = False
    legend = None
    data = ""
    held_out: Mapping[str, Any] = {}
    training: Mapping[str, Mapping[str, Any]] = {
        "ppo": PPO_SETTINGS,
        "maskable-ppo": PPO_SETTINGS,
        "sac": SAC_SETTINGS,
        "dpo": {"num_envs": 32, "steps": 600_000, "batch_size": 2},
    }

    def __init__(self, env: gym.Env[Any, Any], scorer: Scorer, build: Builder) -> None:
        self._name(type(env.unwrapped).__name__, {})
        if env.unwrapped.spec:
            self.name_after(env.unwrapped.spec)
        self.concepts = scorer.concepts
        self._observation_space, self._action_space = env.observation_space, env.action_space
        self._render_modes = env.metadata.get("render_modes", ())
        self._scorer, self._build = scorer, build

    def name_after(self, spec: EnvSpec) -> None:
        """Take the id, and the options with which `gym.make` would give this environment again."""
        registered = getattr(gym.registry.get(spec.id), "kwargs", {})
        options = {name: as_json(value) for name, value in spec.kwargs.items()}
        given = {k: v for k, v in options.items() if not (is_unsaved(v) and k in registered)}
        self._name(spec.id, {name: value for name, value in given.items() if name != "render_mode"})

    def _name(self, env_id: str, options: Mapping[str, Any]) -> None:
        self.id, self.options = env_id, options
        self.instructions = Instructions(f"An agent acts in the environment {env_id}.")

    def fresh_env(self, render_mode: str | None = None) -> gym.Env[Any, Any]:
        if render_mode is not None:
            check_choice(f"render mode of {self.id}", render_mode, self._render_modes)
        env = self._build(self._scorer, render_mode)
        env.get_wrapper_attr("task")._name(self.id, self.options)
        return env

    def random_start(self, rng: np.random.Generator) -> Start:
        return {"start_seed": int(rng.integers(2**31))}

    def plan(self, weights: Weights, start: Start | None = None) -> Trajectory:
        raise InputError(f"{self.id} has no planner. Train an agent, and use maple_gym.rollout.")

    def alternatives(
        self, start: Start, rng: np.random.Generator, people: Floats | None = None
    ) -> list[Trajectory]:
        """Return rollouts from `start` of the user's policies, and of random ones."""
        with closing(self.fresh_env()) as env:
            random = [persistent_policy(env.action_space, rng) for _ in range(RANDOM_POLICIES)]
            return [rollout(env, policy, start) for policy in (*self._scorer.policies, *random)]

    def baselines(self, start: Start) -> dict[str, Trajectory]:
        with closing(self.fresh_env()) as env:
            policy = uniform(env.action_space, np.random.default_rng(seed_of(start)))
            return {"random policy": rollout(env, policy, start)}

    def scale_factors(self) -> Floats:
        """Return each concept's RMS difference between alternatives, over `TYPICAL_DIFFERENCE`."""
        rng = np.random.default_rng(0)
        groups = (self.alternatives(self.random_start(rng), rng) for _ in range(STARTS_FOR_SCALES))
        totals = np.array([[trajectory.concepts for trajectory in group] for group in groups])
        spreads = spread_within(totals)
        varies = spreads > ROUNDING * np.abs(totals).max(axis=(0, 1))
        if constant := [c.name for c, does in zip(self.concepts, varies, strict=True) if not does]:
            message = (
                f"{' and '.join(constant)} never differed between rollouts from one start, so no "
                "scale was fitted and no question about rollouts can tell how much that matters. "
                "Pass policies= that do better than chance."
            )
            warnings.warn(message, MapleWarning, stacklevel=3)
        return np.where(varies, spreads / TYPICAL_DIFFERENCE, 1.0)

    def recorded(
        self,
        observations: Sequence[Any],
        actions: Sequence[Any],
        rewards: Sequence[Any] | None = None,
        *,
        terminated: bool = False,
    ) -> Trajectory:
        """Score an episode that was logged elsewhere. Its transitions have no `info` or `env`."""
        steps = len(actions)
        given: Any = [None] * steps if rewards is None else rewards
        if not 0 < steps == len(observations) - 1 == len(given):
            raise InputError(
                f"An episode has one more observation than actions and rewards, and at least one "
                f"step. This has {len(observations)}, {steps} and {len(given)}."
            )
        infos = []
        for k in range(steps):
            ends = (terminated and k == steps - 1, not terminated and k == steps - 1)
            seen = (observations[k], actions[k], given[k], observations[k + 1])
            infos.append(self._scorer.score(Transition(*seen, *ends, {}, None)))
        record = Steps.of(self._observation_space, observations, infos, terminated)
        rows = action_rows(self._action_space, actions)
        digest = hashlib.sha256(rows.tobytes() + record.concepts.tobytes()).hexdigest()
        return from_infos(self, {"recording": digest[:16]}, rows, infos, record)

    def measure(self, trajectory: Trajectory) -> dict[str, float]:
        amounts, steps = trajectory.amounts, len(trajectory.actions)
        return {"steps": steps} | {c.label: amounts[c.name] for c in self.concepts}

    def describe(self, trajectory: Trajectory) -> str:
        steps, amounts = len(trajectory.actions), trajectory.amounts
        ending = {True: " and succeeds", False: " and fails", None: ""}[trajectory.success]
        totals = (f"{c.label} {c.show(amounts[c.name])}" for c in self.concepts)
        return f"It lasts {steps} step{'s' * (steps != 1)}{ending}. Totals: {', '.join(totals)}."

    def draw(self, trajectories: Sequence[Trajectory], labels: Sequence[str] = ()) -> Picture:
        from maple_gym.wrappers.custom.rendering import draw_trajectories  # loads Matplotlib

        replayable = not any("recording" in one.start for one in trajectories)
        renders = replayable and "rgb_array" in self._render_modes
        labels = named_or_numbered(trajectories, labels)
        return draw_trajectories(self, trajectories, labels, filmstrips=renders)


def seed_of(options: Mapping[str, Any]) -> int | None:
    """Return a start's seed, or None if these reset options are the environment's own."""
    if options.keys() == {"recording"}:
        raise InputError("That trajectory was recorded elsewhere, so it cannot be replayed.")
    return options["start_seed"] if options.keys() == {"start_seed"} else None
