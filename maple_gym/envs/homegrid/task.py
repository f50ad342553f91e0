"""The house as a `Task`."""

from collections.abc import Sequence

import numpy as np

from maple_gym.core.arrays import Floats, Picture
from maple_gym.core.capabilities import named_or_numbered
from maple_gym.core.concept import Weights, weight_vector
from maple_gym.core.instructions import Instructions
from maple_gym.core.legend import Legend
from maple_gym.core.simulation.task import SimulatorTask
from maple_gym.core.trajectory import Start, Trajectory
from maple_gym.envs.homegrid.concepts import CONCEPTS
from maple_gym.envs.homegrid.describe import Episode
from maple_gym.envs.homegrid.legend import LEGEND
from maple_gym.envs.homegrid.planner import best_actions
from maple_gym.envs.homegrid.simulator import HomeGridSimulator
from maple_gym.envs.homegrid.starts import start_of, state_at

UNITS = ("by furniture", "by walls", "on floor", "on stove", "on left chairs")  # of the concepts
# A wasted step costs little, so at a steady learning rate the likeliest action in some rare state
# drifts to one that does nothing. A rate that falls to 0 lets the policy settle.
_PPO = {"steps": 4_000_000, "learning_rate": (2e-3, 0.0), "gae_lambda": 0.9, "ent_coef": 0.02}
_SAC = {"steps": 600_000, "learning_rate": (1e-3, 0.0), "n_steps": 5, "target_entropy": 2.0}
_DPO: dict[str, object] = {"steps": 8_000_000}
TRAINING = {"ppo": _PPO, "maskable-ppo": _PPO, "sac": _SAC, "dpo": _DPO}


class HomeGridTask(SimulatorTask[HomeGridSimulator]):
    """The task of HomeGrid-v0. Its planner is exact."""

    id = "HomeGrid-v0"
    concepts = CONCEPTS
    training = TRAINING
    replays = True
    instructions = Instructions.beside(__file__)

    @property
    def legend(self) -> Legend | None:
        return LEGEND if self.simulator.options.observation == "flat" else None

    def plan(self, weights: Weights, start: Start | None = None) -> Trajectory:
        vector = weight_vector(weights, self.concepts)
        return self._best(vector, self.current_start() if start is None else start)

    def baselines(self, start: Start) -> dict[str, Trajectory]:
        return {"quickest": self._best(np.zeros(len(CONCEPTS)), start)}

    def measure(self, trajectory: Trajectory) -> dict[str, float]:
        counts = zip(UNITS, _episode(trajectory).counts, strict=True)
        return {"steps": len(trajectory.actions), **dict(counts)}

    def describe(self, trajectory: Trajectory) -> str:
        return _episode(trajectory).in_words()

    def draw(self, trajectories: Sequence[Trajectory], labels: Sequence[str] = ()) -> Picture:
        from maple_gym.envs.homegrid.picture import draw_episodes

        episodes = [_episode(trajectory) for trajectory in trajectories]
        return draw_episodes(episodes, named_or_numbered(trajectories, labels))

    def _best(self, weights: Floats, start: Start) -> Trajectory:
        state = state_at(start)
        actions = best_actions(state, weights)
        episode = Episode.of(state, actions)
        return Trajectory(
            self,
            start_of(state[0]),
            actions,
            episode.concepts,
            episode.task_reward,
            episode.success,
        )


def _episode(trajectory: Trajectory) -> Episode:
    return Episode.of(state_at(trajectory.start), trajectory.actions)
