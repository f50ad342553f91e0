"""The preference file: versioned JSON."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, model_validator

from maple_gym.core.arrays import Floats
from maple_gym.core.concept import Concept, scale_ratios, weight_vector
from maple_gym.core.errors import InputError, check_choice, first_line
from maple_gym.core.files import check_file, write_text
from maple_gym.core.instructions import Example
from maple_gym.core.task import Task
from maple_gym.core.trajectory import Trajectory
from maple_gym.language import ChatModel, LanguageModel, Reading, model_named
from maple_gym.preferences.added import AddedConcept, Function, absent_function
from maple_gym.preferences.decisions import Decision
from maple_gym.preferences.feedback import Answer, Feedback, Query
from maple_gym.preferences.methods import Method
from maple_gym.preferences.transcript import Transcript
from maple_gym.preferences.words import Texts

VERSION = 1
LARGEST_MB = 64
LARGEST_TOTAL = 1e15  # scaled; the sampler squares it in float32


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class SavedEnvironment(_Strict):
    id: str
    options: dict[str, JsonValue]


class SavedTrajectory(_Strict):
    start: dict[str, JsonValue]
    actions: list[JsonValue]
    concepts: list[float]
    task_reward: float
    success: bool | None

    @model_validator(mode="after")
    def _has_even_actions(self) -> Self:
        np.array(self.actions)  # whose ValueError says that they are ragged
        return self

    @classmethod
    def of(cls, trajectory: Trajectory, ratios: Floats) -> Self:
        return cls(
            start=trajectory.start,
            actions=trajectory.actions.tolist(),
            concepts=(trajectory.concepts * ratios).tolist(),
            task_reward=trajectory.task_reward,
            success=trajectory.success,
        )

    def restored(self, task: Task, ratios: Floats) -> Trajectory:
        concepts = np.array(self.concepts) / ratios
        if not (np.abs([*self.concepts, *concepts, self.task_reward]) < LARGEST_TOTAL).all():
            raise InputError("A saved trajectory is damaged: a total or its scale is absurd.")
        actions = np.array(self.actions)
        return Trajectory(task, self.start, actions, concepts, self.task_reward, self.success)


class SavedAnswer(_Strict):
    first: SavedTrajectory
    second: SavedTrajectory
    feedback: Feedback

    @classmethod
    def of(cls, answer: Answer, ratios: Floats) -> Self:
        query, feedback = answer
        first, second = (SavedTrajectory.of(one, ratios) for one in (query.first, query.second))
        return cls(first=first, second=second, feedback=feedback)

    def restored(self, task: Task, ratios: Floats) -> Answer:
        first, second = (one.restored(task, ratios) for one in (self.first, self.second))
        return Query(first, second), self.feedback


class SavedDecision(_Strict):
    options: list[Annotated[list[SavedTrajectory], Field(min_length=1)]]

    @classmethod
    def of(cls, decision: Decision, ratios: Floats) -> Self:
        options = decision.options
        return cls(options=[[SavedTrajectory.of(one, ratios) for one in ways] for ways in options])

    def restored(self, task: Task, ratios: Floats) -> Decision:
        return Decision([[one.restored(task, ratios) for one in ways] for ways in self.options])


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
    version: Literal[1] = 1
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
            [answer.restored(task, ratios) for answer in self.answers],
            [decision.restored(task, ratios) for decision in self.decisions],
            dict(reading.restored() for reading in self.readings),
        )

    def added_concepts(
        self, model: LanguageModel, functions: Mapping[str, Function]
    ) -> list[AddedConcept]:
        pairs = list(zip(self.concepts[::-1], self.added[::-1], strict=False))[::-1]
        needed = {c.name: absent_function(c.name) for c, how in pairs if how.has_function}
        for name in functions:
            check_choice("concept with a function", name, needed)
        given = needed | dict(functions)
        return [AddedConcept(c, model, given.get(c.name), how.good, how.bad) for c, how in pairs]

    def write(self, path: Path) -> None:
        write_text(path, json.dumps(self.model_dump(), indent=1) + "\n")

    @classmethod
    def read(cls, path: Path) -> Self:
        name = check_file("preference", path, LARGEST_MB)
        try:
            content = json.loads(path.read_bytes())
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{name} is cut short or is not JSON ({first_line(error)})."
            ) from error
        if not isinstance(content, dict) or content.get("format") != "maple-gym preference":
            raise InputError(f"{name} is not a file that Maple.save or maple-gym train wrote.")
        if isinstance(version := content.get("version"), int) and version > VERSION:
            raise InputError(f"{name} has format version {version}. Upgrade maple-gym to read it.")
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            fault = error.errors()[0]
            where = "".join(f"{part}: " for part in fault["loc"])
            raise InputError(f"{name} is damaged ({where}{fault['msg']}).") from error
