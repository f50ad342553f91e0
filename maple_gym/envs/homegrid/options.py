"""The environment's options, checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from maple_gym.core.arrays import Ints
from maple_gym.core.errors import InputError, check_choice
from maple_gym.core.options import check_known, names_in
from maple_gym.envs.homegrid.missions import KINDS, SENTENCES

OBSERVATIONS = ("flat", "view", "words", "pixels")


@dataclass(frozen=True)
class Options:
    """The options of HomeGrid-v0, which `HomeGridEnv` documents."""

    observation: str = "flat"
    missions: tuple[str, ...] = KINDS

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "Options":
        check_known(given, cls)
        observation = given.get("observation", cls.observation)
        check_choice("observation", observation, OBSERVATIONS)
        return cls(observation, mission_names(given.get("missions", cls.missions)))


def mission_names(value: Any) -> tuple[str, ...]:
    """Check kinds of mission and whole sentences, and return them in their standard order."""
    names = names_in(value, padding=" .")
    if not names:
        raise InputError(f"Name at least one mission, or a kind: {', '.join(KINDS)}.")
    for name in names:
        check_choice("mission", name, SENTENCES if " " in name else KINDS)
    return tuple(name for name in KINDS + SENTENCES if name in names)


def mission_numbers(names: tuple[str, ...]) -> Ints:
    return np.flatnonzero([text in names or text.split()[0] in names for text in SENTENCES])
