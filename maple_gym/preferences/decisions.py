"""Demonstrations, marks and corrections, each read as a choice among options.

That is the reward-rational choice of Jeon, Milli and Dragan (2020).
"""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Self

import numpy as np
from gymnasium import spaces

from maple_gym.core.arrays import Floats
from maple_gym.core.capabilities import Plannable, Playable, require, supports
from maple_gym.core.concept import random_weights
from maple_gym.core.errors import InputError, check_count
from maple_gym.core.stack import task_of
from maple_gym.core.task import Task
from maple_gym.core.trajectory import Trajectory
from maple_gym.preferences.added import split_added, with_totals

MIXTURES = 6  # of the concepts, planned for besides each concept alone


@dataclass(frozen=True, eq=False)
class Decision:
    """Something that a person did or said, for `Maple.observe`.

    Attributes:
        options: The option that the person took, and then the others. Each is a list of the
            trajectories that it leaves open, and is worth the best of them.
    """

    options: Sequence[Sequence[Trajectory]]

    @classmethod
    def demonstration(cls, trajectory: Trajectory) -> Self:
        """Say that the person chose this trajectory over the alternatives from its start."""
        task = require(split_added(trajectory.task)[0], Playable, "A demonstration")
        rivals = task.alternatives(trajectory.start, np.random.default_rng(0))
        return cls([[one] for one in with_distinct_totals([trajectory, *rivals])])

    @classmethod
    def mark(cls, trajectory: Trajectory, step: int, good: bool) -> Self:
        """Say whether a step was good, which means that no other action would have been better."""
        options = continuations(trajectory, step, _varied_weights(trajectory.task))
        sides = [
            options.pop(int(trajectory.actions[step])),
            with_distinct_totals(chain(*options.values())),
        ]
        return cls([side for side in (sides if good else sides[::-1]) if side])

    @classmethod
    def correction(cls, trajectory: Trajectory, step: int, action: int) -> Self:
        """Say which action the person would take at a step. It may be the one that was taken."""
        options = continuations(trajectory, step, _varied_weights(trajectory.task), also=[action])
        return cls([options.pop(action), *options.values()])

    @property
    def identity(self) -> tuple[tuple[str, ...], ...]:
        return tuple(tuple(one.fingerprint for one in option) for option in self.options)

    def within(self, task: Task) -> Self:
        """Return the decision with totals for any concepts that were added to the task."""
        return replace(self, options=[with_totals(task, option) for option in self.options])


def continuations(
    trajectory: Trajectory, step: int, weights: Floats, also: Iterable[int] = ()
) -> dict[int, list[Trajectory]]:
    """Return, for each sensible action at `step`, its best sequel under each row of `weights`."""
    check_count("step", step, 0)
    if step >= len(trajectory.actions):
        raise InputError(f"There is no step {step} in a trajectory of {len(trajectory.actions)}.")
    task = require(split_added(trajectory.task)[0], Playable, "A mark or a correction")
    with closing(task.fresh_env()) as env:
        if not (supports(task, Plannable) and isinstance(env.action_space, spaces.Discrete)):
            raise InputError(
                f"Marks and corrections need numbered actions and a planner, unlike {task.id}."
            )
        list(islice(trajectory.replay(env), step + 1))
        plan = require(task_of(env), Plannable, "A mark").plan  # from wherever `env` stands
        here, sensible = plan(weights[0]).start, env.get_wrapper_attr("action_masks")()
        options = {}
        for action in sorted({*np.flatnonzero(sensible), trajectory.actions[step], *also}):
            env.reset(options=here)
            _, _, ended, _, info = env.step(action)
            totals = info["concepts"], info["task_reward"], info.get("is_success")
            first = Trajectory(task, here, np.array([action]), *totals)
            options[int(action)] = (
                [first] if ended else with_distinct_totals(_joined(first, plan(w)) for w in weights)
            )
    return options


def with_distinct_totals(trajectories: Iterable[Trajectory]) -> list[Trajectory]:
    """Keep only the first of any trajectories that have the same totals."""
    kept: dict[tuple[float, ...], Trajectory] = {}
    for one in trajectories:
        kept.setdefault(tuple(np.round([*one.concepts, one.task_reward], 5)), one)
    return list(kept.values())


def _joined(first: Trajectory, rest: Trajectory) -> Trajectory:
    return replace(
        first,
        actions=np.concatenate([first.actions, rest.actions]),
        concepts=first.concepts + rest.concepts,
        task_reward=first.task_reward + rest.task_reward,
        success=rest.success,
    )


def _varied_weights(task: Task) -> Floats:
    concepts = split_added(task)[0].concepts
    mixed = random_weights(concepts, np.random.default_rng(0), MIXTURES)
    return np.vstack([np.eye(len(concepts)), mixed])
