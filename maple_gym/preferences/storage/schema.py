"""What a preference file holds. Version 1 is version 2 without `arrays` and `folder`."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from types import MappingProxyType
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from maple_gym.core.arrays import Floats
from maple_gym.core.concept import Concept, scale_ratios, weight_vector
from maple_gym.core.errors import InputError, check_choice
from maple_gym.core.instructions import Example
from maple_gym.core.options import UNSAVED, as_json, is_path
from maple_gym.core.task import Task
from maple_gym.core.trajectory import Trajectory, plain_number
from maple_gym.language import ChatModel, LanguageModel, Reading, model_named
from maple_gym.preferences.added import AddedConcept, Function, absent_function, check_totals
from maple_gym.preferences.decisions import Decision
from maple_gym.preferences.feedback import Answer, Feedback, Query
from maple_gym.preferences.inference.readings import Texts
from maple_gym.preferences.methods import Method
from maple_gym.preferences.storage.packing import Table, packed, unpacked
from maple_gym.preferences.storage.transcript import Transcript

FORMAT, VERSION = "maple-gym preference", 2
# Version 1 has this text in place of an OSMnx graph.
GRAPH = re.compile(r"(\w*Graph) (?:named .* )?with \d+ nodes and \d+ edges")
Arrays = Mapping[str, Any]
NO_ARRAYS: Arrays = MappingProxyType({})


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

    def saved_in(self, folder: Path) -> Self:
        values = chain(*(v if isinstance(v, list) else [v] for v in self.options.values()))
        has_paths = any(isinstance(value, str) and Path(value).is_absolute() for value in values)
        return self.model_copy(update={"folder": str(folder) if has_paths else None})

    def found_from(self, folder: Path) -> Self:
        """Return it with the paths that hold for a file that is now in `folder`."""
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
    """Its actions are a list, or the name of one of the file's arrays."""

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
        """With a `table`, long runs of actions go there."""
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

    def restored(self, task: Task, ratios: Floats, arrays: Arrays = NO_ARRAYS) -> Trajectory:
        try:
            start, actions = unpacked(self.start, self.actions, arrays)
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

    @classmethod
    def of(cls, texts: Texts, reading: Reading) -> Self:
        return cls(texts=texts, weights=reading.weights.tolist(), unmet=list(reading.unmet))

    def restored(self) -> tuple[Texts, Reading]:
        return self.texts, Reading(np.array(self.weights), self.unmet)


class SavedModel(_Strict):
    """With the settings under which a chat model's replies are cached."""

    name: str
    samples: int | None = None
    temperature: float | None = None
    max_tokens: int | None = None

    @classmethod
    def of(cls, model: LanguageModel) -> Self:
        fields = cls.model_fields if isinstance(model, ChatModel) else ["name"]
        return cls(**{field: getattr(model, field) for field in fields})

    def restored(self) -> LanguageModel:
        """Anybody may have written the file, so it cannot send the user's words to a server."""
        model = model_named(self.name)
        if not isinstance(model, ChatModel):
            return model
        return replace(model, **self.model_dump(exclude_none=True), cached_only=model.is_remote)


class SavedAdded(_Strict):
    """How an added concept is scored."""

    has_function: bool
    good: list[str]
    bad: list[str]

    @classmethod
    def of(cls, one: AddedConcept) -> Self:
        return cls(has_function=one.function is not None, good=list(one.good), bad=list(one.bad))


class SavedPreference(_Strict):
    """Every number is in the scales of `concepts`: those of the place where learning began."""

    format: Literal["maple-gym preference"] = "maple-gym preference"
    version: Literal[1, 2] = 2
    weights: dict[str, float]
    instruction: str
    corrections: list[str] = []
    environment: SavedEnvironment
    concepts: tuple[Concept, ...]
    added: list[SavedAdded]  # for the last of the concepts
    seed: Annotated[int, Field(ge=0)]
    method: Method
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
        for reading in self.readings:  # one may be older than a concept
            rows, columns = np.shape(reading.weights)
            if not 0 < columns <= len(self.concepts) or (self.method.ranges and rows != 2):
                raise ValueError("a reading does not fit the concepts or the method")
        if len(self.added) >= len(self.concepts):
            raise ValueError("more concepts were added than there are")
        if not all(0 < abs(concept.scale) < np.inf for concept in self.concepts):
            raise ValueError("a concept's scale is zero or not finite")
        return self

    def transcript(self, task: Task) -> Transcript:
        """In the scales of the `task`."""
        ratios = scale_ratios(self.concepts, task.concepts)
        return Transcript(
            self.instruction,
            self.corrections,
            [answer.restored(task, ratios, self.arrays) for answer in self.answers],
            [decision.restored(task, ratios, self.arrays) for decision in self.decisions],
            self.examples,
            dict(reading.restored() for reading in self.readings),
        )

    @property
    def needing_functions(self) -> list[str]:
        """The names of the concepts that a function scores, which no file holds."""
        pairs = zip(self.concepts[::-1], self.added[::-1], strict=False)
        return [concept.name for concept, how in pairs if how.has_function][::-1]

    def added_concepts(
        self, model: LanguageModel, functions: Mapping[str, Function]
    ) -> list[AddedConcept]:
        pairs = list(zip(self.concepts[::-1], self.added[::-1], strict=False))[::-1]
        needed = {name: absent_function(name) for name in self.needing_functions}
        for name in functions:
            check_choice("concept with a function", name, needed)
        given = needed | dict(functions)
        return [AddedConcept(c, model, given.get(c.name), how.good, how.bad) for c, how in pairs]
