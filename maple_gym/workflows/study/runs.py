"""Define a run, with all that its result depends on, and the outcome that is stored for it."""

import json
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, JsonValue

from maple_gym.core.instructions import Person
from maple_gym.core.system.cache import digest
from maple_gym.preferences.storage.schema import SavedTrajectory
from maple_gym.workflows.study.config import Entry, EnvironmentEntry, MethodEntry, ModelEntry

# The report's heading for each metric's column in results.csv.
METRICS = {
    "accuracy": "Accuracy",
    "cosine_distance": "Cosine distance",
    "cost_difference": "Cost difference",
    "success_rate": "Success rate",
    "true_return": "True return",
    "answered": "Share answered",
}
SHARES = ("accuracy", "success_rate", "answered")


@dataclass(frozen=True)
class Run:
    """A run is one call of one method, for one environment, teacher and seed."""

    method: MethodEntry
    environment: EnvironmentEntry
    teacher: Entry
    seed: int
    person: Person
    budgets: tuple[int, ...]
    words: str
    pairs: str
    model: ModelEntry
    folder: str  # the study's, where its modules and files are looked for
    source: str  # a digest of the code of the method, its parts, the environment and the metrics
    data: str  # a digest of the environment's map or files, concepts and examples
    model_identity: str  # a digest of the language model's revision or files

    @property
    def settings(self) -> dict[str, Any]:
        """Everything that the result depends on, which leaves out the labels and the folder."""
        entries = {"method": self.method, "environment": self.environment, "teacher": self.teacher}
        parts = {kind: {"use": one.identity, **one.settings} for kind, one in entries.items()}
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        values |= parts | {"person": asdict(self.person)}
        values["model"] = self.model.model_dump(exclude={"timeout"}, exclude_none=True)
        return {name: value for name, value in values.items() if name != "folder"}

    @cached_property
    def key(self) -> str:
        return digest(json.dumps(self.settings, sort_keys=True))

    @property
    def needs_model(self) -> bool:
        """Whether the run has words to read. The paper's teacher always says what was hard."""
        return self.words != "none" or self.teacher.use.lower() == "paper"

    @property
    def label(self) -> str:
        where = f"{self.environment.name}, teacher {self.teacher.name}"
        return f"{self.method.name} in {where}, seed {self.seed}, {self.budgets[-1]} questions"

    @property
    def names(self) -> dict[str, str]:
        return {kind: getattr(self, kind).name for kind in ("environment", "teacher", "method")}


class Score(BaseModel):
    questions: int  # the budget
    asked: int
    policy: str  # what acted: the "planner", a "choice" among alternatives, or an "agent"
    metrics: dict[str, float]  # those of `METRICS` that apply


class SavedExchange(BaseModel):
    kind: str
    trajectories: list[SavedTrajectory]
    answer: dict[str, JsonValue]


class Outcome(BaseModel):
    """An outcome is the content of a run's file: its scores, or else an error."""

    format: Literal["maple-gym run"] = "maple-gym run"
    version: Literal[1, 2] = 2
    settings: dict[str, Any]
    error: str = ""
    traceback: str = ""
    seconds: float = 0.0
    versions: dict[str, str] = {}  # of Python and of the libraries that were loaded
    files: dict[str, str] = {}  # a digest of each file that the user's code read
    scores: list[Score] = []
    exchanges: list[SavedExchange] = []
