"""The words in which a robot's rules are written, for the flat observation."""

from maple_gym.core.legend import Legend, Variable
from maple_gym.envs.homegrid import flat
from maple_gym.envs.homegrid.house import MOVES, OPENERS
from maple_gym.envs.homegrid.missions import KINDS

COMMANDS = (
    *(f"go {move}" for move in MOVES),
    "pick up",
    "put down",
    "take from the bin",
    *(f"open by {opener}" for opener in OPENERS),
)
NEEDS = ("picking up", "putting down", "taking from a bin", *(f"opening by {o}" for o in OPENERS))
PLACES = ("the stove", "a left chair", "another surface")
NEIGHBOURS = ("floor", "beside furniture", "beside a wall", *PLACES)
AHEAD = ("floor", *PLACES)


def _flag(index: int, subject: str, state: str, scale: float = 1) -> Variable:
    return Variable(index, f"{subject} is {state}", scale, denial=f"{subject} is not {state}")


def _variables() -> list[Variable]:
    variables = [
        Variable(flat.DISTANCE, "the distance to the goal", flat.FAR, "moves"),
        _flag(flat.CARRYING, "the mission's object", "in hand"),
        _flag(flat.HANDS_FULL, "another object", "in hand"),
        _flag(flat.OPEN_BIN_AHEAD, "an open bin", "ahead"),
    ]
    variables += [_flag(k, "the mission", f"to {kind}") for k, kind in enumerate(KINDS, flat.KIND)]
    variables += [_flag(k, need, "due") for k, need in enumerate(NEEDS, flat.PROGRESS + len(MOVES))]
    ahead = flat.SIZE - len(AHEAD)
    variables += [_flag(k, "the cell ahead", what) for k, what in enumerate(AHEAD, ahead)]
    around = ahead - len(MOVES) * (1 + len(NEIGHBOURS))
    for k, move in enumerate(MOVES):
        first = around + k * len(NEIGHBOURS)
        variables.append(_flag(flat.PROGRESS + k, move, "towards the goal"))
        variables.append(_flag(flat.PROGRESS + k, move, "away from the goal", -1))
        variables += [_flag(i, move, what) for i, what in enumerate(NEIGHBOURS, first)]
    return variables


LEGEND = Legend(_variables(), lambda action: COMMANDS[action])
