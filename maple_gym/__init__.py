"""Reinforcement learning from a person's preferences.

Importing this package registers its environments. Everything heavy loads when it is first used.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from maple_gym import envs
from maple_gym.core.concept import Concept
from maple_gym.core.errors import (
    DSSATError,
    InputError,
    MapleError,
    MapleWarning,
    TrainingError,
    UnavailableError,
)
from maple_gym.core.rollout import rollout
from maple_gym.core.stack import task_of
from maple_gym.core.task import Task
from maple_gym.core.trajectory import Trajectory
from maple_gym.preferences.feedback import Feedback, Query

if TYPE_CHECKING:
    from maple_gym import agents, hints, parts, wrappers
    from maple_gym.app.browser import BrowserTeacher
    from maple_gym.preferences.decisions import Decision
    from maple_gym.preferences.learner import Maple
    from maple_gym.preferences.methods import Method
    from maple_gym.preferences.teachers.simulated import SimulatedTeacher
    from maple_gym.preferences.teachers.terminal import TerminalTeacher
    from maple_gym.testing.conformance import check_env
    from maple_gym.workflows.study.methods.trial import Estimate, Trial

__version__ = "0.1.0"

_LAZY = {
    "BrowserTeacher": "maple_gym.app.browser",
    "Decision": "maple_gym.preferences.decisions",
    "Estimate": "maple_gym.workflows.study.methods.trial",
    "Maple": "maple_gym.preferences.learner",
    "Method": "maple_gym.preferences.methods",
    "SimulatedTeacher": "maple_gym.preferences.teachers.simulated",
    "TerminalTeacher": "maple_gym.preferences.teachers.terminal",
    "Trial": "maple_gym.workflows.study.methods.trial",
    "check_env": "maple_gym.testing.conformance",
}

__all__ = ["Concept", "Feedback", "Query", "Task", "Trajectory", "envs", "rollout", "task_of"]
__all__ += ["DSSATError", "InputError", "MapleError", "MapleWarning", "TrainingError"]
__all__ += ["BrowserTeacher", "Decision", "Estimate", "Maple", "Method", "SimulatedTeacher"]
__all__ += ["TerminalTeacher", "Trial", "UnavailableError", "check_env"]
__all__ += ["agents", "hints", "parts", "wrappers"]

# Git on Windows checks out the links to ../agents and ../wrappers as plain files.
if Path(__file__).with_name("agents").is_file():
    __path__.append(str(Path(__file__).parents[1]))


def __getattr__(name: str) -> Any:
    if name in _LAZY:
        return getattr(import_module(_LAZY[name]), name)
    if name in ("agents", "hints", "parts", "wrappers"):
        return import_module(f"maple_gym.{name}")
    raise AttributeError(f"module 'maple_gym' has no attribute {name!r}")
