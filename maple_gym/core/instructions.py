"""What people say about a task, and the weights that they mean by it."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self


class Example(NamedTuple):
    """An earlier instruction with its weights, for a language model to go by."""

    text: str
    weights: Mapping[str, float]


@dataclass(frozen=True)
class Person:
    """Somebody to simulate.

    Attributes:
        clear: An instruction that names the concepts.
        natural: One that tells of a situation, and implies more than it names.
        remark: What they say in place of a reason for a choice.
    """

    weights: Mapping[str, float]
    clear: str
    natural: str
    remark: str = ""


@dataclass(frozen=True)
class Instructions:
    """A task's `instructions.toml`.

    Attributes:
        setting: What the task is, in a sentence for a chat model.
        tune: People on whom constants may be chosen. They also serve as examples.
        report: People who serve only to measure.
        explain: How often these people say something with an answer.
        too_close: The least difference that they can judge by, in scaled units.
    """

    setting: str
    tune: tuple[Person, ...] = ()
    report: tuple[Person, ...] = ()
    more_examples: tuple[Example, ...] = ()
    explain: float = 0.0
    too_close: float = 0.0

    @classmethod
    def beside(cls, module_file: str) -> Self:
        with Path(module_file).with_name("instructions.toml").open("rb") as file:
            table = tomllib.load(file)
        tune, report = (tuple(Person(**p) for p in table.pop(part)) for part in ("tune", "report"))
        more = tuple(Example(*pair) for pair in table.pop("more_examples", ()))
        return cls(tune=tune, report=report, more_examples=more, **table)

    @property
    def examples(self) -> tuple[Example, ...]:
        told = (Example(text, p.weights) for p in self.tune for text in (p.clear, p.natural))
        return (*self.more_examples, *told)
