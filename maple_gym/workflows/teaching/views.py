"""A view is what the page shows of a question, a belief or a recommendation, as JSON values."""

import io
import json
import os
import shlex
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from maple_gym.core.arrays import Picture
from maple_gym.core.capabilities import Drawable, Mapped, Playable, require, supports
from maple_gym.core.options import is_unsaved
from maple_gym.core.system.cache import digest
from maple_gym.core.task import Task
from maple_gym.core.trajectory import Trajectory
from maple_gym.preferences.feedback import Query
from maple_gym.preferences.learner import Maple
from maple_gym.workflows.teaching.channel import Channel

View = dict[str, Any]
MOST_FRAMES = 48  # of a replay


class Views:
    """This class makes the views that have pictures. Each is drawn once and kept in the channel."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._overview = cache(lambda task: task.overview())

    def question(self, query: Query) -> View:
        task, pair = require(query.first.task, Drawable, "The page"), (query.first, query.second)
        return {
            "id": digest(*(one.fingerprint for one in pair)),
            "pictures": [*map(self._replay, pair)] if task.replays else [self._drawn(pair, "12")],
            "descriptions": [task.describe(one) for one in pair],
            "contrasts": [row._asdict() for row in query.contrasts],
        }

    def recommendation(self, trajectory: Trajectory) -> View:
        picture = self._drawn([trajectory], ["recommended"])
        return {"picture": picture, "description": trajectory.task.describe(trajectory)}

    def overview(self, task: Task) -> View | None:
        if not supports(task, Mapped):
            return None
        picture, box = self._overview(task)
        return self._stored("overview", lambda: picture) | {"box": list(box)}

    def _drawn(self, trajectories: Sequence[Trajectory], labels: Sequence[str]) -> View:
        name = digest(list(labels), *(one.fingerprint for one in trajectories))
        task = require(trajectories[0].task, Drawable, "The page")
        return self._stored(name, lambda: task.draw(trajectories, list(labels)))

    def _replay(self, trajectory: Trajectory) -> View:
        """Stack the frames in a sprite sheet. An animation takes ten times as long to encode."""
        steps = len(trajectory.actions)
        shown = np.linspace(0, steps, min(steps + 1, MOST_FRAMES)).round().astype(int)

        def sprite_sheet() -> Picture:
            frames = trajectory.frames()
            return np.vstack([frames[step] for step in shown])

        return self._stored(trajectory.fingerprint, sprite_sheet) | {"frames": len(shown)}

    def _stored(self, name: str, draw: Callable[[], Picture]) -> View:
        if self._channel.picture(name) is None:
            jpeg = io.BytesIO()
            Image.fromarray(draw()).save(jpeg, "jpeg", quality=90, subsampling=0)
            self._channel.store_picture(name, jpeg.getvalue())
        return {"address": f"pictures/{name}", "frames": 1}


def belief_view(learner: Maple) -> View:
    explanation, intervals, weights = learner.explain(), learner.intervals(), learner.weights
    rows = [
        {
            "label": concept.label,
            "description": concept.description,
            "weight": weights[concept.name],
            "interval": intervals[concept.name],
        }
        for concept in learner.concepts
        if not concept.constant
    ]
    return {
        "answers": len(learner.answers),
        "instruction": learner.instruction,
        "corrections": list(learner.corrections),
        "summary": explanation.summary,
        "limits": explanation.limits,
        "weights": rows,
        "signed": any(concept.signed for concept in learner.concepts),
    }


def training_command(env_id: str, task: Task, preference: Path) -> str:
    """Return the command that trains on the preference, quoted for this system's shell."""
    words = ["maple-gym", "train", env_id, "--preference", str(preference)]
    is_this_task = env_id.rpartition(":")[2].lower() == task.id.lower()
    for name, value in task.options.items() if is_this_task and supports(task, Playable) else ():
        if name.islower() and not is_unsaved(value):  # the preference brings any other
            words += ["--option", f"{name}={_as_typed(value)}"]
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join([*words, "--out", f"runs/{preference.stem}"])


def _as_typed(value: Any) -> str:
    """Write an option so that the command line reads it back. Most text needs no quotes."""
    with suppress(ValueError):
        json.loads(value if isinstance(value, str) else "0")
        return json.dumps(value)
    return value
