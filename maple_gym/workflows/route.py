"""This workflow finds the best route between two points."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from maple_gym.core.capabilities import Plannable, require
from maple_gym.core.concept import Weights, stated_weights
from maple_gym.core.system.files import PathLike, check_new, write_picture, write_text
from maple_gym.envs.routing.env import OSMRoutingEnv
from maple_gym.envs.routing.export import geojson, gpx
from maple_gym.envs.routing.task import QUICKEST, RoutingTask
from maple_gym.workflows.saved_options import check_either, options_for, scorable_part

FORMATS = (".geojson", ".json", ".gpx", ".png")


def route(
    origin: Any,
    destination: Any,
    *,
    weights: Weights | None = None,
    preference: PathLike | None = None,
    out: PathLike | Sequence[PathLike] = (),
    **options: Any,
) -> dict[str, Any]:
    """Return the best route for `weights` or a saved `preference`, as a GeoJSON Feature.

    With neither it is the quickest. The ends are (latitude, longitude). `out` names new files for
    the route, ending in one of `FORMATS`. The `options` are OSMRouting-v0's, such as `map` and
    `avoid`, and replace those that a preference brings.
    """
    check_either(weights, preference)
    paths = [Path(out)] if isinstance(out, str | os.PathLike) else [Path(one) for one in out]
    for path in paths:
        check_new(path, FORMATS)
    given = {name: value for name, value in options.items() if value is not None}
    ends = {"origin": origin, "destination": destination}
    env = OSMRoutingEnv(**options_for("OSMRouting-v0", given | ends, preference))
    env.reset()
    task = cast(RoutingTask, env.task)
    if preference is not None:
        scorable, learned, _ = scorable_part(preference, env)
        best = require(scorable, Plannable, "A route").plan(learned)
    else:
        best = task.plan(stated_weights(QUICKEST if weights is None else weights, task.concepts))
    line = task.route(best)
    feature = geojson(line)
    for path in paths:
        if (suffix := path.suffix.lower()) == ".png":
            write_picture(path, task.draw([best, task.plan(QUICKEST)], ["best", "quickest"]))
        else:
            write_text(path, gpx(line) if suffix == ".gpx" else json.dumps(feature) + "\n")
    return feature
