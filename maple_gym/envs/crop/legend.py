"""Name the observations and actions in the words in which a grower's rules are written."""

from collections.abc import Sequence
from typing import Any

from maple_gym.core.legend import Legend, Variable
from maple_gym.envs.crop.actions import Actions
from maple_gym.envs.crop.observations import SIZES
from maple_gym.envs.crop.schedule import Order

# What a grower can count, see or measure, with its unit and the units in one of DSSAT's.
KNOWN = {
    "dap": ("the crop's age", "days", 1),
    "vstage": ("the number of leaves", "", 1),
    "nstres": ("nitrogen stress", "%", 100),
    "swfac": ("water stress", "%", 100),
    "cumsumfert": ("the fertilizer so far", "kg N/ha", 1),
    "totir": ("the irrigation so far", "mm", 1),
    "tmax": ("yesterday's high", "°C", 1),
}
KG, MM = 5, 1  # to which doses are rounded


def legend_for(names: Sequence[str], actions: Actions, days_per_step: int) -> Legend:
    known = KNOWN | ({"day": ("the season's age", "days", 1)} if "plant" in actions.names else {})
    variables = []
    for index, name in enumerate(names):
        key, _, layer = name.rstrip("]").partition("[")
        if layer:
            words = f"the water in soil layer {int(layer) + 1}"
            variables.append(Variable(index, words, 100 * SIZES[key], "%"))
        elif key in known:
            words, unit, scale = known[key]
            variables.append(Variable(index, words, scale * SIZES[key], unit))

    def plain(seen: Any, action: Any) -> Any:
        anfer, amir, plant = actions.order(action.tolist())
        return actions.action(Order(KG * round(anfer / KG), MM * round(amir / MM), plant))

    def command(action: Any) -> str:
        anfer, amir, plant = actions.order(action.tolist())
        verbs = {"plant": plant, f"apply {anfer:g} kg N/ha": anfer, f"water {amir:g} mm": amir}
        return " and ".join(verb for verb, due in verbs.items() if due) or "wait"

    occasion = "Each day" if days_per_step == 1 else f"Every {days_per_step} days"
    return Legend(variables, command, plain, occasion)
