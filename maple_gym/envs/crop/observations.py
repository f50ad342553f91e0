"""The agent observes the day and gym-DSSAT's variables for the mode, each scaled to near 1."""

import numpy as np
from gymnasium import spaces

from maple_gym.core.arrays import Floats
from maple_gym.envs.crop.engines.outputs import STAGES, State

_FERTILIZATION = "istage vstage grnwt topwt swfac nstres xlai dtt dap cumsumfert ep"
_IRRIGATION = "istage vstage grnwt topwt xlai tmax srad dtt dap sw ep wtdep rtdep totir"
SEEN = {
    "fertilization": _FERTILIZATION,
    "irrigation": _IRRIGATION,
    "all": f"{_FERTILIZATION} {_IRRIGATION}",
}
# Each variable is divided by its size. `istage` first becomes its place among the stages.
_TIME = {"day": 50, "dap": 40, "dtt": 15, "istage": 3, "vstage": 10}
_CROP = {"grnwt": 3000, "topwt": 5000, "xlai": 2, "rtdep": 100, "swfac": 0.5, "nstres": 0.25}
_SOIL_AND_AIR = {"sw": 0.1, "wtdep": 200, "ep": 4, "tmax": 30, "srad": 20}
SIZES = _TIME | _CROP | _SOIL_AND_AIR | {"cumsumfert": 80, "totir": 150}
LARGEST = 10


class Observations:
    def __init__(self, mode: str, layers: int) -> None:
        seen = dict.fromkeys(["day", *SEEN[mode].split()])
        self._numbers = [name for name in seen if name != "sw"]
        self._layers = layers if "sw" in seen else 0
        self.names = (*self._numbers, *(f"sw[{layer}]" for layer in range(self._layers)))
        self._sizes = np.array([SIZES[name.partition("[")[0]] for name in self.names], np.float32)
        self.space = spaces.Box(-LARGEST, LARGEST, (len(self.names),), np.float32)

    def of(self, states: list[State]) -> Floats:
        rows = np.array([self._row(state) for state in states], np.float32)
        rows /= self._sizes
        return np.minimum(rows, LARGEST, out=rows)  # nothing is far below 0

    def _row(self, state: State) -> list[float]:
        row = [state[name] for name in self._numbers]
        row[1] = STAGES.index(state["istage"])
        return row + state["sw"].tolist() if self._layers else row
