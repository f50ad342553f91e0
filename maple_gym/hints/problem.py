"""Define a finite MDP whose reward is known, and whose dynamics are not."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.csv_reader import normalized
from maple_gym.core.errors import InputError, check_share, match_choice
from maple_gym.core.system.files import read_toml

Names = Sequence[str] | Mapping[str, str]
MOST_STATES, MOST_ACTIONS, LARGEST_DISCOUNT = 100, 20, 0.999
PSEUDOCOUNT = 0.1  # without one, a transition that the first estimate lacks is ruled out for ever
KEYS = ("states", "actions", "reward", "discount", "background")


class Trait(NamedTuple):
    """A trait is a way in which one system differs from others, put into words for a model.

    Attributes:
        amounts: How much of the trait each transition shows, as (actions, states, states).
        high, low: A sentence that is true of a system with much of the trait, and with little.
    """

    amounts: Floats
    high: str
    low: str


class Problem:
    """A problem names the states and actions of a finite MDP, and gives each step's reward.

    Args:
        states, actions: Their names, or `{name: meaning}`. A history may give either.
        reward: For each action by name, the reward in each state.
        background: What a chat model is told of the problem.
        traits: How histories are put into words. By default, by how well the system does after
            each action, and by how often it reaches each state.
        pseudocounts: The Dirichlet prior of each row of the kernel, as (actions, states, states).
    """

    def __init__(
        self,
        states: Names,
        actions: Names,
        reward: Mapping[str, Sequence[float]],
        discount: float = 0.95,
        background: str = "",
        *,
        traits: Sequence[Trait] = (),
        pseudocounts: Floats | float = PSEUDOCOUNT,
    ) -> None:
        self.states = _meanings("state", states, MOST_STATES)
        self.actions = _meanings("action", actions, MOST_ACTIONS)
        self.shape = (len(self.actions), len(self.states), len(self.states))
        self.reward = self._reward_table(reward)  # (states, actions)
        check_share("discount", discount)
        if discount > LARGEST_DISCOUNT:
            raise InputError(f"discount must be at most {LARGEST_DISCOUNT}, not {discount}.")
        self.discount, self.background = discount, str(background)
        self.traits = traits or self._default_traits()
        self.pseudocounts = np.broadcast_to(pseudocounts, self.shape)
        if not (self.pseudocounts > 0).all():
            raise InputError("Every pseudocount must be above 0.")

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a TOML file that gives the first five arguments."""
        table = read_toml("problem", path)
        arguments = {match_choice("key", key, KEYS): value for key, value in table.items()}
        if lacking := [key for key in KEYS[:3] if key not in arguments]:
            raise InputError(f"The problem {str(path)!r} has no {' or '.join(lacking)}.")
        return cls(**arguments)

    def _reward_table(self, reward: Any) -> Floats:
        rows = reward.items() if isinstance(reward, Mapping) else ()
        named = {match_choice("action", action, self.actions): row for action, row in rows}
        try:
            table = np.array([named[action] for action in self.actions], np.float64)
        except (KeyError, TypeError, ValueError):
            table = np.zeros(0)
        if table.shape != self.shape[:2] or not np.isfinite(table).all():
            raise InputError(
                f"reward must give each of {', '.join(self.actions)} a list of "
                f"{len(self.states)} numbers, one a state."
            )
        return table.T

    def _default_traits(self) -> list[Trait]:
        values, traits = self.reward.max(axis=1), []
        for taken, action in zip(np.eye(len(self.actions)), self.actions.values(), strict=True):
            sentences = (f"Things go {how} after “{action}”." for how in ("well", "badly"))
            traits.append(Trait(taken[:, None, None] * values, *sentences))
        for reached, state in zip(np.eye(len(self.states)), self.states.values(), strict=True):
            traits.append(Trait(reached, *(f"It is {how} {state}." for how in ("often", "rarely"))))
        return traits


def canonical(name: object) -> str:
    """Return a name in `normalized` form, which is also the same for 4, 4.0 and 4,0."""
    with suppress(ValueError):
        if (number := float(str(name).replace(",", "."))).is_integer() and abs(number) < 1e15:
            return str(int(number))
    return normalized(str(name))


def _meanings(kind: str, names: Any, most: int) -> dict[str, str]:
    if isinstance(names, str) or not isinstance(names, Sequence | Mapping) or not names:
        raise InputError(f"The {kind}s must be a list of names, or a table of their meanings.")
    if len(names) > most:
        raise InputError(f"There are {len(names):,} {kind}s; the limit is {most}.")
    if len({canonical(name) for name in names} - {""}) < len(names):
        raise InputError(f"Each {kind} needs a name of its own, whatever the letter case.")
    return {str(name): str(names[name] if isinstance(names, Mapping) else name) for name in names}
