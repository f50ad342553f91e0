"""The house, which never changes, as tables over its cells. Cell (x, y) is `y * WIDTH + x`.

The size, rooms, fixtures, objects and bins are those of HomeGrid (Lin et al. 2023). The floor plan
is our own. Its paths are two lanes wide, one along a wall and one along furniture. The stove and
the left chairs are the first surfaces on the way into their rooms.
"""

import numpy as np

from maple_gym.core.arrays import Bools

PLAN = (
    "    ##########",
    "    #APsssssP#",
    "    #s.rrCrrB#",
    "    #s.......#",
    "    #........#",
    "#####.####..##",
    "#F.....S.....#",
    "#u...........#",
    "#u.cccc.LTR..#",
    "#B......LTR..#",
    "#uu........AB#",
    "##############",
)
WIDTH, HEIGHT = len(PLAN[0]), len(PLAN)
CELLS = WIDTH * HEIGHT

FIXTURES = {
    "#": "wall",
    "u": "cupboard",
    "S": "stove",
    "F": "fridge",
    "c": "countertop",
    "L": "left chair",
    "R": "right chair",
    "T": "table",
    "s": "sofa",
    "r": "rug",
    "C": "coffee table",
    "A": "cabinet",
    "P": "plant",
}
ROOMS = ("kitchen", "living room", "dining room")
FLOORING = ("tile", "carpet", "wood")  # of each room
OBJECTS = ("bottle", "fruit", "papers", "plates")
BINS = ("recycling bin", "trash bin", "compost bin")
OPENERS = ("pedal", "grasp", "lift")
MOVES = ("left", "right", "up", "down")
ACTIONS = (*MOVES, "pickup", "drop", "get", *OPENERS)
PICKUP, DROP, GET, PEDAL = range(len(MOVES), len(MOVES) + 4)
AHEAD = np.array([-1, 1, -WIDTH, WIDTH])  # to the next cell, for each way of facing
# (cells, facings) The outer wall keeps rows apart, so wrapping round does no harm.
NEIGHBOURS = (np.arange(CELLS)[:, None] + AHEAD) % CELLS

MARKS = "".join(PLAN)


def marked(marks: str) -> Bools:
    return np.array([mark in marks for mark in MARKS])


def beside(cells: Bools) -> Bools:
    """Return whether each cell shares an edge with one of these."""
    return np.any(cells[NEIGHBOURS], axis=1)


# (cells,) Each cell's index in ROOMS, or -1. The living room takes in the doorways of row 5.
_row, _column = np.divmod(np.arange(CELLS), WIDTH)
ROOM = np.select([marked("# "), _row <= 5, _column <= 7], [-1, 1, 0], 2)
WALKABLE = marked(".")
PLACE = (WALKABLE | marked("uScLRTsrC")) & beside(WALKABLE)  # where an object can be put down
BIN_CELLS = np.flatnonzero(marked("B"))  # any bin may stand on any of them
# (cells, moves) Where each move leads: a robot that is blocked only turns.
MOVED = np.where(WALKABLE[NEIGHBOURS], NEIGHBOURS, np.arange(CELLS)[:, None])


def position(cell: int) -> tuple[int, int]:
    return int(cell) % WIDTH, int(cell) // WIDTH
