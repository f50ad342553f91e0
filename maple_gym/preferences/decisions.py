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
from maple_gym.core.capabilities import Plannable, supports
from maple_gym.core.concept import random_weights
from maple_gym.core.errors import InputError, check_count
from maple_gym.core.stack import task_of
from maple_gym.core.task import Task
from maple_gym.core.trajectory import Trajectory
from maple_gym.preferences.added import parts, with_totals
from maple_gym.preferences.inference.likelihoods import Differences, Options

MIXTURES = 6  # of the concepts, planned for besides each concept alone


@dataclass(frozen=True, eq=False)
class Decision:
    """Something that a person did or said, for `Maple.observe`.

    Attributes:
        options: The one that they took, and then the others. Each is the trajectories that it
            leaves open, and is worth the best of them.
    """

    options: Sequence[Sequence[Trajectory]]

    @classmethod
    def demonstration(cls, trajectory: Trajectory) -> Self:
        """They chose this over the alternatives from its start."""
        task = parts(trajectory.task)[0]
        rivals = task.alternatives(trajectory.start, np.random.default_rng(0))
        return cls([[one] for one in unlike([trajectory, *rivals])])

    @classmethod
    def mark(cls, trajectory: Trajectory, step: int, good: bool) -> Self:
        """A step is good if no other action there would have been better."""
        ways = ways_on(trajectory, step, _anybody(trajectory.task))
        sides = [ways.pop(int(trajectory.actions[step])), unlike(chain(*ways.values()))]
        return cls([side for side in (sides if good else sides[::-1]) if side])

    @classmethod
    def correction(cls, trajectory: Trajectory, step: int, action: int) -> Self:
        """At that step they would take `action`, which may be the one that was taken."""
        ways = ways_on(trajectory, step, _anybody(trajectory.task), also=[action])
        return cls([ways.pop(action), *ways.values()])

    @property
    def identity(self) -> tuple[tuple[str, ...], ...]:
        return tuple(tuple(one.fingerprint for one in ways) for ways in self.options)

    def within(self, task: Task) -> Self:
        """With totals for any concepts that were added to the task."""
        return replace(self, options=[with_totals(task, ways) for ways in self.options])

    def as_options(self, ratios: Floats) -> Options:
        totals = Differences.from_nothing(list(chain(*self.options)), len(ratios))
        sizes = np.array([len(ways) for ways in self.options])
        return Options(totals.rescaled(ratios), np.cumsum(sizes) - sizes)


def ways_on(
    trajectory: Trajectory, step: int, people: Floats, also: Iterable[int] = ()
) -> dict[int, list[Trajectory]]:
    """For each action worth taking at `step`: it, and then the best rest for each of `people`."""
    check_count("step", step, 0)
    if step >= len(trajectory.actions):
        raise InputError(f"There is no step {step} in a trajectory of {len(trajectory.actions)}.")
    task = parts(trajectory.task)[0]
    with closing(task.fresh_env()) as env:
        if not (supports(task, Plannable) and isinstance(env.action_space, spaces.Discrete)):
            raise InputError(
                f"Marks and corrections need numbered actions and a planner, unlike {task.id}."
            )
        list(islice(trajectory.replay(env), step + 1))
        plan = task_of(env).plan  # from wherever `env` stands
        here, sensible = plan(people[0]).start, env.get_wrapper_attr("action_masks")()
        ways = {}
        for action in sorted({*np.flatnonzero(sensible), trajectory.actions[step], *also}):
            env.reset(options=here)
            _, _, ended, _, info = env.step(action)
            totals = info["concepts"], info["task_reward"], info.get("is_success")
            first = Trajectory(task, here, np.array([action]), *totals)
            ways[int(action)] = [first] if ended else unlike(_then(first, plan(w)) for w in people)
    return ways


def unlike(trajectories: Iterable[Trajectory]) -> list[Trajectory]:
    """The first of those that have the same totals."""
    kept: dict[tuple[float, ...], Trajectory] = {}
    for one in trajectories:
        kept.setdefault(tuple(np.round([*one.concepts, one.task_reward], 5)), one)
    return list(kept.values())


def _then(first: Trajectory, rest: Trajectory) -> Trajectory:
    return replace(
        first,
        actions=np.concatenate([first.actions, rest.actions]),
        concepts=first.concepts + rest.concepts,
        task_reward=first.task_reward + rest.task_reward,
        success=rest.success,
    )


def _anybody(task: Task) -> Floats:
    concepts = parts(task)[0].concepts
    mixed = random_weights(concepts, np.random.default_rng(0), MIXTURES)
    return np.vstack([np.eye(len(concepts)), mixed])
