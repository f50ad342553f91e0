"""Replay an episode state by state, and describe it in words."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from maple_gym.core.arrays import Floats, Ints, Records
from maple_gym.envs.homegrid import dynamics
from maple_gym.envs.homegrid.concepts import DEADLINE, PENALTY, SCORES, STEP_COST, VIOLATES
from maple_gym.envs.homegrid.dynamics import HAND
from maple_gym.envs.homegrid.house import BINS, FIXTURES, MARKS, OBJECTS, ROOM, ROOMS
from maple_gym.envs.homegrid.missions import NONE, SENTENCES

MAX_EVENTS = 6  # in a description; a policy that dithers may do fifty


@dataclass(frozen=True)
class Episode:
    states: Records  # (steps + 1,)
    violations: Ints  # (steps,)

    @classmethod
    def of(cls, first: Records, actions: Ints) -> "Episode":
        return cls(*dynamics.replay(first, np.asarray(actions, np.int64)))

    @property
    def mission(self) -> str:
        return SENTENCES[self.states["mission"][0]]

    @property
    def success(self) -> bool:
        return bool(dynamics.accomplished(self.states[-1]))

    @property
    def concepts(self) -> Floats:
        return SCORES[self.violations].sum(axis=0, dtype=np.float64)

    @property
    def task_reward(self) -> float:
        late = (
            len(self.violations) > 0 and self.states["steps"][-1] == DEADLINE and not self.success
        )
        return float(0 - STEP_COST * len(self.violations) - PENALTY * late)

    @property
    def counts(self) -> list[int]:
        """The number of steps that violate each concept."""
        return VIOLATES[self.violations].sum(axis=0).tolist()

    @property
    def placings(self) -> list[tuple[int, int]]:
        """The object and the cell of each time that the robot put something down."""
        where = self.states["where"]
        steps, items = np.nonzero((where[:-1] == HAND) & (where[1:] != HAND))
        return list(zip(items.tolist(), where[steps + 1, items].tolist(), strict=True))

    @property
    def outcome(self) -> str:
        steps = f"{len(self.violations)} step{'s' * (len(self.violations) != 1)}"
        return f"done in {steps}" if self.success else f"not done after {steps}"

    def in_words(self) -> str:
        events = self._events()
        if len(events) > MAX_EVENTS:
            events[MAX_EVENTS - 1 :] = [f"does {len(events) - MAX_EVENTS + 1} more such things"]
        *most, last = self._rooms_visited(), *events
        furniture, walls = self.counts[:2]
        return (
            f"Asked to {self.mission}, the robot {', '.join(most)}{' and ' * bool(most)}{last}. "
            f"It is {self.outcome}, {furniture} beside furniture and {walls} beside a wall."
        )

    def _rooms_visited(self) -> str:
        rooms = [f"the {ROOMS[room]}" for room, _ in groupby(ROOM[self.states["cell"]])]
        if len(rooms) == 1:
            return f"stays in {rooms[0]}"
        through = " and ".join(dict.fromkeys(rooms[1:-1]))
        return f"goes from {rooms[0]}{' through ' * bool(through)}{through} to {rooms[-1]}"

    def _events(self) -> list[str]:
        events = []
        for before, after in zip(self.states, self.states[1:], strict=False):
            for bin in np.flatnonzero(before["open"] != after["open"]).tolist():
                events.append(f"opens the {BINS[bin]}")
            for item in np.flatnonzero(before["where"] != after["where"]):
                taken = after["where"][item] == HAND
                cell = before["where"][item] if taken else after["where"][item]
                bin = dynamics.bin_at(after, cell)
                word, place = ("on", _place(cell)) if bin == NONE else ("in", BINS[bin])
                verb, word = ("takes", "from") if taken else ("puts", word)
                events.append(f"{verb} the {OBJECTS[item]} {word} the {place}")
        return events


def _place(cell: int) -> str:
    return FIXTURES.get(MARKS[cell], f"{ROOMS[ROOM[cell]]} floor")
