"""These classes group and check the arguments of `train`, by the step that uses them."""

from dataclasses import dataclass

from maple_gym.agents import AGENTS
from maple_gym.core.concept import Weights, named, weight_vector
from maple_gym.core.errors import InputError, check_choice, check_count, check_share
from maple_gym.core.system.devices import check_device
from maple_gym.core.task import Task
from maple_gym.language import LanguageModel
from maple_gym.preferences.feedback import Teacher, check_text
from maple_gym.preferences.methods import Method, method_named
from maple_gym.preferences.storage.schema import SavedMethod
from maple_gym.workflows.teaching.session import Page


@dataclass(frozen=True)
class LearnerConfig:
    instruction: str
    method: str | Method
    model: LanguageModel

    def __post_init__(self) -> None:
        method_named(self.method)
        check_text("instruction", self.instruction)

    @property
    def saved_method(self) -> object:
        """The method's name, or else its parts, as JSON."""
        method = self.method
        return method if isinstance(method, str) else SavedMethod.of(method).model_dump()


@dataclass(frozen=True)
class TeacherConfig:
    simulate: Weights | None
    teacher: Teacher | None
    page: Page | None
    questions: int
    regret: float | None

    def __post_init__(self) -> None:
        check_count("questions", self.questions, 0)
        if self.regret is not None:
            check_share("regret", self.regret)
        if sum(one is not None for one in (self.simulate, self.teacher, self.page)) > 1:
            raise InputError("Choose either a simulated person or a teacher.")

    def true_weights(self, task: Task) -> dict[str, float] | None:
        """Return the simulated person's weights at unit length, or None for a real person."""
        if self.simulate is None:
            return None
        return named(weight_vector(self.simulate, task.concepts), task.concepts)


@dataclass(frozen=True)
class AgentConfig:
    name: str
    steps: int | None  # None stands for the agent's usual number on the task
    device: str
    rules: bool  # whether to distil the trained agent into rules

    def __post_init__(self) -> None:
        check_choice("agent", self.name, AGENTS)
        if self.steps is not None:
            check_count("steps", self.steps, 1)
        check_device(self.device)
