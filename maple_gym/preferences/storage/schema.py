"""What a preference file holds. Version 1 is version 2 without `arrays` and `folder`."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from maple_gym.core.arrays import Floats
from maple_gym.core.capabilities import Playable, supports
from maple_gym.core.concept import Concept, named, scale_ratios, weight_vector
from maple_gym.core.errors import InputError, check_choice
from maple_gym.core.instructions import Example
from maple_gym.core.options import UNSAVED, as_json, is_path
from maple_gym.core.task import Task
from maple_gym.core.trajectory import Trajectory, plain_number
from maple_gym.language import ChatModel, LanguageModel, Reading, model_named
from maple_gym.preferences.added import (
    AddedConcept,
    Function,
    absent_function,
    check_totals,
    extended,
    split_added,
)
from maple_gym.preferences.decisions import Decision
from maple_gym.preferences.feedback import Answer, Feedback, Query
from maple_gym.preferences.inference.posterior import Posterior
from maple_gym.preferences.inference.readings import Texts
from maple_gym.preferences.methods import KINDS, Method
from maple_gym.preferences.registry import PARTS, custom_name
from maple_gym.preferences.storage.packing import Table, packed, unpacked
from maple_gym.preferences.storage.transcript import Transcript

FORMAT, VERSION = "maple-gym preference", 2
# Version 1 has this text in place of an OSMnx graph.
GRAPH = re.compile(r"(\w*Graph) (?:named .* )?with \d+ nodes and \d+ edges")
Arrays = Mapping[str, Any]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class SavedEnvironment(_Strict):
    """The place where learning began, and the person's wishes, as the options that make them.

    Attributes:
        folder: Where the file was written, if an option is a path.
    """

    id: str
    options: dict[str, JsonValue]
    folder: str | None = None

    @classmethod
    def of(cls, task: Task) -> Self:
        return cls(id=task.id, options=dict(task.options) if supports(task, Playable) else {})

    def saved_in(self, folder: Path) -> Self:
        values = chain(*(v if isinstance(v, list) else [v] for v in self.options.values()))
        has_paths = any(isinstance(value, str) and Path(value).is_absolute() for value in values)
        return self.model_copy(update={"folder": str(folder) if has_paths else None})

    def found_from(self, folder: Path) -> Self:
        """Return a copy with the paths that hold for a file that is now in `folder`."""
        options = {name: self._found(value, folder) for name, value in self.options.items()}
        if graph := GRAPH.fullmatch(str(options.get("map"))):
            options["map"] = {UNSAVED: graph[1]}
        return self.model_copy(update={"options": options})

    def _found(self, value: Any, folder: Path) -> Any:
        if isinstance(value, list):
            return [self._found(item, folder) for item in value]
        if not isinstance(value, str) or is_path(value):
            return as_json(value)
        moved = value
        if self.folder and Path(value).is_absolute():  # it may have moved together with the file
            with suppress(ValueError):  # on another drive
                moved = os.path.relpath(value, self.folder)
        # Version 1 has paths as they were typed, most likely in a folder above the file.
        places = [folder] if self.folder else [folder, *folder.parents]
        return next((as_json(place / moved) for place in places if is_path(moved, place)), value)


class SavedTrajectory(_Strict):
    """A trajectory, whose actions are a list or the name of one of the file's arrays."""

    start: dict[str, JsonValue]
    actions: list[JsonValue] | str
    concepts: list[float]
    task_reward: float
    success: bool | None

    @model_validator(mode="after")
    def _has_even_actions(self) -> Self:
        np.array(self.actions)  # whose ValueError says that they are ragged
        return self

    @classmethod
    def of(cls, trajectory: Trajectory, ratios: Floats, table: Table | None = None) -> Self:
        """Convert a trajectory. With a `table`, long runs of actions go there."""
        if table is None:
            start, actions = trajectory.start, trajectory.actions.tolist()
        else:
            start, actions = packed(trajectory, table)
        return cls(
            start=json.loads(json.dumps(start, default=plain_number)),
            actions=actions,
            concepts=(trajectory.concepts * ratios).tolist(),
            task_reward=trajectory.task_reward,
            success=trajectory.success,
        )

    def restored(self, task: Task, ratios: Floats, arrays: Arrays | None = None) -> Trajectory:
        try:
            start, actions = unpacked(self.start, self.actions, arrays or {})
        except (KeyError, TypeError, ValueError) as error:
            raise InputError("A saved trajectory is damaged: its actions are missing.") from error
        concepts = np.array(self.concepts) / ratios
        check_totals([*self.concepts, *concepts, self.task_reward])
        return Trajectory(task, start, actions, concepts, self.task_reward, self.success)


class SavedAnswer(_Strict):
    first: SavedTrajectory
    second: SavedTrajectory
    feedback: Feedback

    @classmethod
    def of(cls, answer: Answer, ratios: Floats, table: Table) -> Self:
        query, feedback = answer
        first, second = (SavedTrajectory.of(t, ratios, table) for t in (query.first, query.second))
        return cls(first=first, second=second, feedback=feedback)

    def restored(self, task: Task, ratios: Floats, arrays: Arrays) -> Answer:
        first, second = (one.restored(task, ratios, arrays) for one in (self.first, self.second))
        return Query(first, second), self.feedback


class SavedDecision(_Strict):
    options: list[Annotated[list[SavedTrajectory], Field(min_length=1)]]

    @classmethod
    def of(cls, decision: Decision, ratios: Floats, table: Table) -> Self:
        options = decision.options
        return cls(options=[[SavedTrajectory.of(t, ratios, table) for t in ts] for ts in options])

    def restored(self, task: Task, ratios: Floats, arrays: Arrays) -> Decision:
        return Decision([[t.restored(task, ratios, arrays) for t in ts] for ts in self.options])


class SavedReading(_Strict):
    texts: Texts
    weights: Annotated[list[list[Annotated[float, Field(ge=0, le=1)]]], Field(min_length=1)]
    unmet: list[str]


class SavedModel(_Strict):
    """A language model's name, and the settings under which its replies are cached."""

    name: str
    samples: int | None = None
    temperature: float | None = None
    max_tokens: int | None = None

    @classmethod
    def of(cls, model: LanguageModel) -> Self:
        fields = cls.model_fields if isinstance(model, ChatModel) else ["name"]
        return cls(**{field: getattr(model, field) for field in fields})

    def restored(self) -> LanguageModel:
        """Return the model. Anybody may have written the file, so no server in it is asked."""
        model = model_named(self.name)
        if not isinstance(model, ChatModel):
            return model
        return replace(model, **self.model_dump(exclude_none=True), cached_only=model.is_remote)


class CustomPart(_Strict):
    """The name of a part that is not ours. It is only shown to the user, and never imported."""

    custom: str


class SavedMethod(_Strict):
    prior: str | CustomPart = "sparse"
    sharpness: float = 12.0
    beta: float | None = None
    source: str | CustomPart = "planner"
    rule: str | CustomPart = "information"
    oracle: int = 0
    likelihood: str | CustomPart | None = Field(default=None, exclude_if=lambda one: one is None)

    @model_validator(mode="after")
    def _is_a_method(self) -> Self:
        ours = {name: value for name, value in self if not isinstance(value, CustomPart)}
        for kind in KINDS:
            if ours.get(kind) is not None:
                check_choice(kind, ours[kind], PARTS[kind])  # so that it cannot name a module
        Method(**ours)
        return self

    @classmethod
    def of(cls, method: Method) -> Self:
        custom = method.custom_parts.items()
        names = {kind: CustomPart(custom=custom_name(kind, part)) for kind, part in custom}
        return cls.model_validate({k: getattr(method, k) for k in cls.model_fields} | names)

    def restored(self, given: Mapping[str, Any]) -> Method:
        needed = {kind: one.custom for kind, one in self if isinstance(one, CustomPart)}
        if given.keys() != needed.keys():
            listed = ", ".join(f"{kind!r}: {name!s:.100}" for kind, name in needed.items())
            raise InputError(
                f"The preference was learned with {len(needed)} of your own parts, which no file "
                f"can hold. Open it with Maple.load(..., parts={{{listed}}})."
            )
        return Method(**dict(self) | dict(given))


class SavedAdded(_Strict):
    """How an added concept is scored."""

    has_function: bool
    good: list[str]
    bad: list[str]

    @classmethod
    def of(cls, one: AddedConcept) -> Self:
        return cls(has_function=one.function is not None, good=list(one.good), bad=list(one.bad))


class Learner(Protocol):
    """What a file is made from."""

    task: Task
    seed: int
    method: Method
    model: LanguageModel
    belief: Posterior

    @property
    def transcript(self) -> Transcript: ...


class SavedPreference(_Strict):
    """A whole file. Every number is in the scales of `concepts`, in which learning began."""

    format: Literal["maple-gym preference"] = "maple-gym preference"
    version: Literal[1, 2] = 2
    weights: dict[str, float]
    instruction: str
    corrections: list[str] = []
    environment: SavedEnvironment
    concepts: tuple[Concept, ...]
    added: list[SavedAdded]  # for the last of the concepts
    seed: Annotated[int, Field(ge=0)]
    method: SavedMethod
    model: SavedModel
    examples: list[Example]
    readings: list[SavedReading]
    answers: list[SavedAnswer]
    decisions: list[SavedDecision] = []
    arrays: dict[str, Any] = Field(default={}, exclude=True)  # `packing` writes these

    @model_validator(mode="after")
    def _fits_its_concepts(self) -> Self:
        for weights in (self.weights, *(example.weights for example in self.examples)):
            weight_vector(weights, self.concepts)
        totals = [t.concepts for answer in self.answers for t in (answer.first, answer.second)]
        totals += [t.concepts for one in self.decisions for ways in one.options for t in ways]
        if any(len(row) != len(self.concepts) for row in totals):
            raise ValueError("a trajectory does not have one number a concept")
        has_ranges = self.method.prior in ("ranges", "gaussians")
        for reading in self.readings:  # one may be older than a concept
            rows, columns = np.shape(reading.weights)
            if not 0 < columns <= len(self.concepts) or (has_ranges and rows != 2):
                raise ValueError("a reading does not fit the concepts or the method")
        if len(self.added) >= len(self.concepts):
            raise ValueError("more concepts were added than there are")
        if not all(0 < abs(concept.scale) < np.inf for concept in self.concepts):
            raise ValueError("a concept's scale is zero or not finite")
        return self

    @classmethod
    def of(cls, learner: Learner, environment: SavedEnvironment, table: Table) -> Self:
        posterior, transcript, ratios = learner.belief, learner.transcript, learner.belief.ratios
        readings = transcript.readings.items()
        return cls(
            weights=named(posterior.original_weights, posterior.concepts),
            instruction=transcript.instruction,
            corrections=transcript.corrections,
            environment=environment,
            concepts=tuple(posterior.original_concepts),
            added=[SavedAdded.of(one) for one in split_added(learner.task)[1]],
            seed=learner.seed,
            method=SavedMethod.of(learner.method),
            model=SavedModel.of(learner.model),
            examples=transcript.examples,
            readings=[
                SavedReading(texts=t, weights=w.tolist(), unmet=[*u]) for t, (w, u) in readings
            ],
            answers=[SavedAnswer.of(answer, ratios, table) for answer in transcript.answers],
            decisions=[SavedDecision.of(one, ratios, table) for one in transcript.decisions],
        )

    def transcript(self, task: Task) -> Transcript:
        """Return all that the person said and did, in the scales of the `task`."""
        ratios = scale_ratios(self.concepts, task.concepts)
        return Transcript(
            self.instruction,
            self.corrections,
            [answer.restored(task, ratios, self.arrays) for answer in self.answers],
            [decision.restored(task, ratios, self.arrays) for decision in self.decisions],
            self.examples,
            {one.texts: Reading(np.array(one.weights), one.unmet) for one in self.readings},
        )

    def with_added_concepts(
        self, task: Task, model: LanguageModel, functions: Mapping[str, Function]
    ) -> Task:
        """Return the task with this file's added concepts, in place of any that it has."""
        pairs = list(zip(self.concepts[::-1], self.added[::-1], strict=False))[::-1]
        needed = {c.name: absent_function(c.name) for c, how in pairs if how.has_function}
        for name in functions:
            check_choice("concept with a function", name, needed)
        given = needed | dict(functions)
        added = (AddedConcept(c, model, given.get(c.name), how.good, how.bad) for c, how in pairs)
        return extended(split_added(task)[0], *added)
