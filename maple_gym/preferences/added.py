"""Concepts that are added to a learner. Each is scored on a whole trajectory."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from maple_gym.core.advice import Advice, Bonus
from maple_gym.core.arrays import Floats, Picture
from maple_gym.core.concept import (
    TYPICAL_DIFFERENCE,
    Concept,
    Weights,
    checked_amount,
    spread_within,
    weight_vector,
)
from maple_gym.core.errors import InputError
from maple_gym.core.task import Task
from maple_gym.core.trajectory import Start, Trajectory
from maple_gym.language import LanguageModel
from maple_gym.language.embeddings import resemblance

Function = Callable[[Trajectory], Any]
LARGEST_TOTAL = 1e15  # scaled; the sampler squares it in float32


@dataclass(frozen=True)
class AddedConcept:
    """A concept that is scored by a function, by examples, or by a model from its description.

    Attributes:
        good: Descriptions of trajectories that do well on it.
        bad: Descriptions of some that do badly.
    """

    concept: Concept
    model: LanguageModel
    function: Function | None = None
    good: Sequence[str] = ()
    bad: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        concept: Concept,
        model: LanguageModel,
        function: Function | None,
        good: Iterable[Trajectory],
        bad: Iterable[Trajectory],
    ) -> "AddedConcept":
        texts = [[t.task.describe(t) for t in _trajectories(some)] for some in (good, bad)]
        if any(texts) and not (all(texts) and function is None):
            raise InputError(
                f"To show {concept.name!r} by example, give at least one good and one bad "
                "trajectory, and no function."
            )
        if not (function is None or callable(function)):
            raise InputError(
                f"{concept.name!r} needs a function of a trajectory, not {function!r}."
            )
        return cls(replace(concept, scale=float(concept.scale)), model, function, *texts)

    def totals(self, trajectories: Sequence[Trajectory]) -> Floats:
        """Return each trajectory's scaled total."""
        if not trajectories:
            return np.zeros(0)
        if self.function is not None:
            amounts = [checked_amount(self.function, t, self.concept.name) for t in trajectories]
            return np.divide(amounts, self.concept.scale)
        texts = [trajectory.task.describe(trajectory) for trajectory in trajectories]
        if self.good:
            return resemblance(texts, self.good, self.bad) / self.concept.scale
        return self.model.degrees(self.concept.description, texts) / self.concept.scale

    def fitted(self, groups: Sequence[Sequence[Trajectory]]) -> "AddedConcept":
        """Scale the concept as the others are, by how far it differs within groups."""
        spread = float(spread_within(map(self.totals, groups))) if groups else 0.0
        scale = self.concept.scale * (spread / TYPICAL_DIFFERENCE if spread > 1e-9 else 1.0)
        return replace(self, concept=replace(self.concept, scale=scale, constant=spread <= 1e-9))


@dataclass(eq=False)
class ExtendedTask:
    """A task with more concepts than its environment reports.

    It has its base's capabilities, and adds the new totals to each trajectory that they give.
    """

    base: Any
    added: tuple[AddedConcept, ...]
    concepts: tuple[Concept, ...] = field(init=False)
    has_fast_planner = False  # the planner cannot aim at an added concept

    def __post_init__(self) -> None:
        self.concepts = (*self.base.concepts, *(one.concept for one in self.added))

    def __getattr__(self, name: str) -> Any:
        if name == "base" or name.startswith("_"):  # a copy is asked before it has a base
            raise AttributeError(name)
        return getattr(self.base, name)

    def scored(self, trajectories: Iterable[Trajectory]) -> list[Trajectory]:
        """Return the trajectories with the totals that they lack."""
        given = list(trajectories)
        rows = [list(trajectory.concepts) for trajectory in given]
        for column, one in enumerate(self.added, start=len(self.base.concepts)):
            lacking = [k for k, row in enumerate(rows) if len(row) == column]
            totals = one.totals([self._plain(given[k]) for k in lacking])
            for k, total in zip(lacking, totals, strict=True):
                rows[k].append(total)
        task: Any = self
        pairs = zip(given, rows, strict=True)
        return [replace(trajectory, task=task, concepts=np.array(row)) for trajectory, row in pairs]

    def plan(self, weights: Weights, start: Start | None = None) -> Trajectory:
        """Plan approximately, by taking the best of the base task's plan and alternatives."""
        known = weight_vector(weights, self.concepts)[: len(self.base.concepts)]
        plan = self.base.plan(known if known.any() else np.ones_like(known), start)
        others = self.base.alternatives(plan.start, np.random.default_rng(0))
        return max(self.scored([plan, *others]), key=lambda one: one.utility(weights))

    def alternatives(
        self, start: Start, rng: np.random.Generator, people: Floats | None = None
    ) -> list[Trajectory]:
        return self.scored(self.base.alternatives(start, rng))

    def baselines(self, start: Start) -> dict[str, Trajectory]:
        baselines = self.base.baselines(start)
        return dict(zip(baselines, self.scored(baselines.values()), strict=True))

    def measure(self, trajectory: Trajectory) -> dict[str, float]:
        added = {one.concept.label: trajectory.amounts[one.concept.name] for one in self.added}
        return self.base.measure(self._plain(trajectory)) | added

    def describe(self, trajectory: Trajectory) -> str:
        return self.base.describe(self._plain(trajectory))

    def draw(self, trajectories: Sequence[Trajectory], labels: Sequence[str] = ()) -> Picture:
        return self.base.draw([self._plain(one) for one in trajectories], labels)

    def advise(self, weights: Weights, seed: int = 0, bonus: Bonus | None = None) -> Advice:
        """Search for the base task's advice with the added concepts' worth as a bonus."""
        known, added = np.split(weight_vector(weights, self.concepts), [len(self.base.concepts)])
        known = known if known.any() else known + 1e-9

        def with_added(trajectories: Sequence[Trajectory]) -> Floats:
            totals = np.array([one.concepts[len(known) :] for one in self.scored(trajectories)])
            return (totals @ added + (bonus(trajectories) if bonus else 0)) / np.linalg.norm(known)

        advice = self.base.advise(known, seed, with_added)
        labels = " and ".join(one.concept.label for one in self.added)
        note = f"The search also weighed {labels}, which these figures leave out."
        return replace(advice, basis=f"{advice.basis} {note}")

    def _plain(self, trajectory: Trajectory) -> Trajectory:
        concepts = trajectory.concepts[: len(self.base.concepts)]
        return replace(trajectory, task=self.base, concepts=concepts)


def split_added(task: Task) -> tuple[Task, tuple[AddedConcept, ...]]:
    return (task.base, task.added) if isinstance(task, ExtendedTask) else (task, ())


def extended(task: Task, *added: AddedConcept) -> Any:
    base, earlier = split_added(task)
    return ExtendedTask(base, (*earlier, *added)) if added else task


def with_totals(task: Task, trajectories: Iterable[Trajectory], least: int = 0) -> list[Trajectory]:
    """Check that the trajectories are of this task, and score them on any added concepts."""
    given, known = _trajectories(trajectories), len(split_added(task)[0].concepts)
    if len(given) < least:
        raise InputError(f"Comparing takes at least {least} trajectories, not {len(given)}.")
    for concepts in {trajectory.task.concepts for trajectory in given}:
        if concepts != task.concepts[: max(len(concepts), known)]:
            raise InputError(
                "A trajectory comes from an environment with other concepts or scales."
            )
    scored = task.scored(given) if isinstance(task, ExtendedTask) else given
    check_totals([[*one.concepts, one.task_reward] for one in scored])
    return scored


def check_totals(totals: Any) -> None:
    """Refuse totals that cannot be learned from, when they are told and when they are loaded."""
    if not (np.abs(totals) < LARGEST_TOTAL).all():
        raise InputError(
            f"A trajectory has an absurd total: over {LARGEST_TOTAL:g} times its concept's scale, "
            "or not a number. Check the concept's amounts and its scale."
        )


def absent_function(name: str) -> Function:
    """Return a stand-in that asks for the function of a concept that was loaded without it."""

    def refuse(trajectory: Trajectory) -> float:
        raise InputError(f"no file holds a function; give Maple.load functions={{{name!r}: ...}}")

    return refuse


def _trajectories(given: Iterable[Any]) -> list[Trajectory]:
    trajectories = list(given)
    for one in trajectories:
        if not isinstance(one, Trajectory):
            raise InputError(
                f"Expected a Trajectory, not a {type(one).__name__}. Make one with "
                "maple_gym.rollout(env, policy) or task.recorded(observations, actions)."
            )
    return trajectories
