"""The environment's options, checked."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from maple_gym.core.arrays import Ints
from maple_gym.core.errors import InputError, check_choice
from maple_gym.envs.homegrid.missions import KINDS, SENTENCES

OBSERVATIONS = ("flat", "view", "words", "pixels")


@dataclass(frozen=True)
class Options:
    """`HomeGridEnv` says what each means."""

    observation: str = "flat"
    missions: tuple[str, ...] = KINDS

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "Options":
        for name in given:
            check_choice("option", name, [field.name for field in fields(cls)])
        observation = given.get("observation", cls.observation)
        check_choice("observation", observation, OBSERVATIONS)
        return cls(observation, mission_names(given.get("missions", cls.missions)))

    def as_json(self) -> dict[str, Any]:
        """Those that differ from the defaults."""
        return {
            field.name: list(value) if isinstance(value, tuple) else value
            for field in fields(self)
            if (value := getattr(self, field.name)) != field.default
        }


def mission_names(value: Any) -> tuple[str, ...]:
    """Kinds and sentences, from a collection or from text with commas."""
    items = value if isinstance(value, list | tuple | set | frozenset) else str(value).split(",")
    names = [name for item in items if (name := str(item).strip(" .").lower())]
    if not names:
        raise InputError(f"Name at least one mission, or a kind: {', '.join(KINDS)}.")
    for name in names:
        check_choice("mission", name, SENTENCES if " " in name else KINDS)
    return tuple(name for name in KINDS + SENTENCES if name in names)


def mission_numbers(names: tuple[str, ...]) -> Ints:
    return np.flatnonzero([text in names or text.split()[0] in names for text in SENTENCES])
