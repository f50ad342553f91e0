"""The best route between two points."""

import json
import os
from pathlib import Path
from typing import Any, cast

from maple_gym.core.concept import Weights, stated_weights
from maple_gym.core.errors import InputError, check_choice
from maple_gym.core.files import write_picture, write_text
from maple_gym.envs.routing.env import OSMRoutingEnv
from maple_gym.envs.routing.export import geojson, gpx
from maple_gym.envs.routing.task import QUICKEST, RoutingTask

FORMATS = (".geojson", ".json", ".gpx", ".png")


def route(
    origin: Any,
    destination: Any,
    *,
    weights: Weights | None = None,
    preference: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Plan for `weights` or a saved `preference`, or else the quickest, as a GeoJSON Feature.

    Args:
        origin, destination: (latitude, longitude)
        out: A new file in which to save the route too, ending in one of `FORMATS`.
        options: Those of OSMRouting-v0, such as `map` and `avoid`.
    """
    if weights is not None and preference is not None:
        raise InputError("Give weights or a preference, not both.")
    path = None if out is None else Path(out)
    if path:
        check_choice("output format", path.suffix.lower(), FORMATS)
        if path.exists():
            raise InputError(f"{str(path)!r} already exists. Name another file, or delete it.")
    env = OSMRoutingEnv(origin=origin, destination=destination, **options)
    env.reset()
    task = cast(RoutingTask, env.task)
    if preference is not None:
        from maple_gym.preferences.learner import Maple

        learner = Maple.load(preference, env)
        best = learner.task.plan(learner.weights)
    else:
        best = task.plan(stated_weights(QUICKEST if weights is None else weights, task.concepts))
    line = task.route(best)
    feature = geojson(line)
    if path and path.suffix.lower() == ".png":
        write_picture(path, task.draw([best, task.plan(QUICKEST)], ["best", "quickest"]))
    elif path:
        write_text(path, gpx(line) if path.suffix.lower() == ".gpx" else json.dumps(feature) + "\n")
    return feature
