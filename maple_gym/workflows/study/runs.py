"""A study's runs, each with all that its result depends on, and what is kept of one."""

import json
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, JsonValue

from maple_gym.core.instructions import Person
from maple_gym.core.system.cache import digest
from maple_gym.preferences.storage.schema import SavedTrajectory
from maple_gym.workflows.study.config import Entry, Environment, Method, Model

# By their columns in results.csv.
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
    """One call of one method.

    Attributes:
        folder: The study's, where its modules and files are looked for.
        source: A digest of the code of the method, the environment and the measures.
        data: One of the environment's map or files, concepts and examples.
        model_identity: One of the language model's revision or files.
    """

    method: Method
    environment: Environment
    teacher: Entry
    seed: int
    person: Person
    budgets: tuple[int, ...]
    words: str
    pairs: str
    model: Model
    folder: str
    source: str
    data: str
    model_identity: str

    @property
    def settings(self) -> dict[str, Any]:
        """Not what its parts are called, nor where the study lies."""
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
        """The paper's person says what was hard, even with no other words."""
        return self.words != "none" or self.teacher.use.lower() == "paper"

    @property
    def label(self) -> str:
        where = f"{self.environment.name}, teacher {self.teacher.name}"
        return f"{self.method.name} in {where}, seed {self.seed}, {self.budgets[-1]} questions"

    @property
    def names(self) -> dict[str, str | int]:
        return {
            "environment": self.environment.name,
            "teacher": self.teacher.name,
            "method": self.method.name,
            "seed": self.seed,
        }


class Score(BaseModel):
    """At one budget.

    Attributes:
        policy: What acted: the "planner", a "choice" among alternatives, or an "agent".
        metrics: Those of `METRICS` that apply.
    """

    questions: int
    asked: int
    policy: str
    metrics: dict[str, float]


class SavedExchange(BaseModel):
    kind: str
    trajectories: list[SavedTrajectory]
    answer: dict[str, JsonValue]


class Outcome(BaseModel):
    """A run's file. With an `error` it has no scores.

    Attributes:
        versions: Those of Python and of the libraries that were loaded.
        files: A digest of each file that the user's code read.
    """

    format: Literal["maple-gym run"] = "maple-gym run"
    version: Literal[1, 2] = 2
    settings: dict[str, Any]
    error: str = ""
    traceback: str = ""
    seconds: float = 0.0
    versions: dict[str, str] = {}
    files: dict[str, str] = {}
    scores: list[Score] = []
    exchanges: list[SavedExchange] = []

    @classmethod
    def of_lost(cls, run: Run) -> "Outcome":
        cause = "Its worker died each time that it was tried. It may have run out of memory."
        return cls(settings=run.settings, error=cause)
