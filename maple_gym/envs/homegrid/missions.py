"""The 38 tasks. They are called missions, as in MiniGrid, since a `Task` is something else here."""

from itertools import product

import numpy as np

from maple_gym.envs.homegrid.house import BINS, OBJECTS, ROOMS

KINDS = ("find", "get", "put", "move", "open")
FIND, FETCH, PUT, MOVE, OPEN = range(len(KINDS))
NONE = -1

_objects, _bins, _rooms = (list(enumerate(names)) for names in (OBJECTS, BINS, ROOMS))
_missions = {
    **{f"find the {name}": (FIND, item, NONE, NONE) for item, name in _objects},
    **{f"find the {name}": (FIND, NONE, bin, NONE) for bin, name in _bins},
    **{f"get the {name}": (FETCH, item, NONE, NONE) for item, name in _objects},
    **{
        f"put the {name} in the {where}": (PUT, item, bin, NONE)
        for (item, name), (bin, where) in product(_objects, _bins)
    },
    **{
        f"move the {name} to the {where}": (MOVE, item, NONE, room)
        for (item, name), (room, where) in product(_objects, _rooms)
    },
    **{f"open the {name}": (OPEN, NONE, bin, NONE) for bin, name in _bins},
}
SENTENCES = tuple(_missions)
KIND, OBJECT, BIN, GOAL_ROOM = np.array(list(_missions.values())).T.copy()  # each (missions,)
