"""The house as a `Task`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from maple_gym.core.arrays import Floats, Picture
from maple_gym.core.capabilities import named_or_numbered
from maple_gym.core.concept import Weights, weight_vector
from maple_gym.core.instructions import Instructions
from maple_gym.core.legend import Legend
from maple_gym.core.options import changed_as_json
from maple_gym.core.simulation.task import SimulatorTask
from maple_gym.core.trajectory import Start, Trajectory
from maple_gym.envs.homegrid.concepts import CONCEPTS
from maple_gym.envs.homegrid.describe import Story
from maple_gym.envs.homegrid.legend import LEGEND
from maple_gym.envs.homegrid.planner import best_actions
from maple_gym.envs.homegrid.simulator import HomeGridSimulator
from maple_gym.envs.homegrid.starts import home_at, start_of

# A wasted step costs little, so at a steady learning rate the likeliest action in some rare state
# drifts to one that does nothing. A rate that falls to 0 lets the policy settle.
_PPO = {"steps": 4_000_000, "learning_rate": (2e-3, 0.0), "gae_lambda": 0.9, "ent_coef": 0.02}
_SAC = {"steps": 600_000, "learning_rate": (1e-3, 0.0), "n_steps": 5, "target_entropy": 2.0}
TRAINING: Mapping[str, Mapping[str, Any]] = {
    "ppo": _PPO,
    "maskable-ppo": _PPO,
    "sac": _SAC,
    "dpo": {"steps": 8_000_000},
}


class HomeGridTask(SimulatorTask[HomeGridSimulator]):
    """Implements `Task`. Its planner is exact."""

    id = "HomeGrid-v0"
    concepts = CONCEPTS
    data = ""
    replays = True
    instructions = Instructions.beside(__file__)

    def __init__(self, simulator: HomeGridSimulator) -> None:
        super().__init__(simulator)
        self.options: Mapping[str, Any] = changed_as_json(simulator.options)
        self.held_out: Mapping[str, Any] = {}  # there are too many starts to meet one twice
        self.training: Mapping[str, Mapping[str, Any]] = TRAINING

    @property
    def legend(self) -> Legend | None:
        return LEGEND if self.simulator.options.observation == "flat" else None

    def plan(self, weights: Weights, start: Start | None = None) -> Trajectory:
        vector = weight_vector(weights, self.concepts)
        return self._best(vector, self.current_start() if start is None else start)

    def baselines(self, start: Start) -> dict[str, Trajectory]:
        return {"quickest": self._best(np.zeros(len(CONCEPTS)), start)}

    def measure(self, trajectory: Trajectory) -> dict[str, float]:
        furniture, walls, *placings = _story(trajectory).counts
        return {
            "steps": len(trajectory.actions),
            "by furniture": furniture,
            "by walls": walls,
            **dict(zip(("on floor", "on stove", "on left chairs"), placings, strict=True)),
        }

    def describe(self, trajectory: Trajectory) -> str:
        return _story(trajectory).in_words()

    def draw(self, trajectories: Sequence[Trajectory], labels: Sequence[str] = ()) -> Picture:
        from maple_gym.envs.homegrid.picture import draw_stories

        stories = [_story(trajectory) for trajectory in trajectories]
        return draw_stories(stories, named_or_numbered(trajectories, labels))

    def _best(self, weights: Floats, start: Start) -> Trajectory:
        home = home_at(start)
        actions = best_actions(home, weights)
        story = Story.of(home, actions)
        return Trajectory(
            self, start_of(home[0]), actions, story.concepts, story.task_reward, story.success
        )


def _story(trajectory: Trajectory) -> Story:
    return Story.of(home_at(trajectory.start), trajectory.actions)
