"""What people say about a task, and the weights that they mean by it."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self


class Example(NamedTuple):
    """An instruction with its weights, as a few-shot example for a language model."""

    text: str
    weights: Mapping[str, float]


@dataclass(frozen=True)
class Person:
    """A simulated person: their true weights, and what they say.

    Attributes:
        clear: An instruction that names the concepts.
        natural: An instruction that describes a situation, and implies more than it names.
        remark: What they say in place of a reason for a choice.
    """

    weights: Mapping[str, float]
    clear: str
    natural: str
    remark: str = ""


@dataclass(frozen=True)
class Instructions:
    """A task's simulated people and examples, as its `instructions.toml` gives them.

    Attributes:
        setting: What the task is, in a sentence for a chat model.
        tune: The people on whom constants may be tuned. They also serve as examples.
        report: The held-out people, who serve only for evaluation.
        explain: The probability that these people say something with an answer.
        too_close: The smallest difference that they can notice, in scaled units.
    """

    setting: str
    tune: tuple[Person, ...] = ()
    report: tuple[Person, ...] = ()
    more_examples: tuple[Example, ...] = ()
    explain: float = 0.0
    too_close: float = 0.0

    @classmethod
    def beside(cls, module_file: str) -> Self:
        """Read the `instructions.toml` in the folder of this module file."""
        with Path(module_file).with_name("instructions.toml").open("rb") as file:
            table = tomllib.load(file)
        tune, report = (tuple(Person(**p) for p in table.pop(part)) for part in ("tune", "report"))
        more = tuple(Example(*pair) for pair in table.pop("more_examples", ()))
        return cls(tune=tune, report=report, more_examples=more, **table)

    @property
    def examples(self) -> tuple[Example, ...]:
        tuning = (Example(text, p.weights) for p in self.tune for text in (p.clear, p.natural))
        return (*self.more_examples, *tuning)
