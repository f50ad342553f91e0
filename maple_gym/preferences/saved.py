"""The preference file: versioned JSON."""

import json
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, model_validator

from maple_gym.core.arrays import Floats
from maple_gym.core.concept import Concept, weight_vector
from maple_gym.core.errors import InputError, first_line
from maple_gym.core.files import write_text
from maple_gym.core.task import Task
from maple_gym.core.trajectory import Trajectory
from maple_gym.preferences.feedback import Feedback

VERSION = 1
LARGEST_BYTES = 64_000_000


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
        actions = np.array(self.actions)
        return Trajectory(task, self.start, actions, concepts, self.task_reward, self.success)


class SavedAnswer(_Strict):
    first: SavedTrajectory
    second: SavedTrajectory
    feedback: Feedback


class SavedPreference(_Strict):
    """Every number is in the scales of `concepts`: those of the place where learning began."""

    format: Literal["maple-gym preference"] = "maple-gym preference"
    version: Literal[1] = 1
    weights: dict[str, float]
    instruction: str
    environment: SavedEnvironment
    concepts: tuple[Concept, ...]
    seed: Annotated[int, Field(ge=0)]
    model: str
    readings: dict[str, list[Annotated[float, Field(ge=0, le=1)]]]  # each text's emphasis
    answers: list[SavedAnswer]

    @model_validator(mode="after")
    def _fits_its_concepts(self) -> Self:
        weight_vector(self.weights, self.concepts)
        totals = [t.concepts for answer in self.answers for t in (answer.first, answer.second)]
        if any(len(row) != len(self.concepts) for row in [*totals, *self.readings.values()]):
            raise ValueError("a trajectory or a reading does not have one number a concept")
        if not all(0 < abs(concept.scale) < np.inf for concept in self.concepts):
            raise ValueError("a concept's scale is zero or not finite")
        return self

    def write(self, path: Path) -> None:
        write_text(path, json.dumps(self.model_dump(), indent=1) + "\n")

    @classmethod
    def read(cls, path: Path) -> Self:
        name = f"The preference {str(path)!r}"
        if not path.is_file():
            raise InputError(f"{name} does not exist.")
        if path.stat().st_size > LARGEST_BYTES:
            raise InputError(f"{name} is over the limit of {LARGEST_BYTES // 10**6} MB.")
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
