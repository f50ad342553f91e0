"""Learning the preference while the agent trains on it."""

import os
from collections import deque
from itertools import chain
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

from maple_gym.agents.fast.sac import SAC
from maple_gym.agents.policy import policy_of
from maple_gym.core.capabilities import Playable, require
from maple_gym.core.concept import scale_ratios, weight_vector
from maple_gym.core.errors import InputError, check_count, check_share
from maple_gym.core.rollout import rollout
from maple_gym.core.stack import task_of
from maple_gym.core.trajectory import Trajectory
from maple_gym.preferences.feedback import Teacher
from maple_gym.preferences.learner import Maple, NoQuestionsLeftError
from maple_gym.wrappers.added import with_added_concepts

STARTS, EPISODES_PER_START = 8, 4  # in the round that is played before each question
KEPT_ROUNDS = 5  # from which a question is picked
RETRY_DELAY = 0.01  # the share of training to wait when the episodes hold no question


class AskWhileTraining(BaseCallback):
    """A callback that asks about the agent's recent episodes, and updates the reward's weights.

    A question needs two episodes from one start, which training seldom has. So before each, the
    agent as it is then plays a few starts several times, exploring as it does in training.

    Args:
        learner: The learner that picks each question and is told the answer.
        teacher: Anything that `learner.learn` takes. Returning None ends the questions.
        questions: How many questions to ask, beyond those that the learner has had.
        within: The first share of training, over which the questions are spread.
        env: A single environment to play in, if a fresh one of the task is not what the agent sees.
        save_to: A file in which each answer is saved at once.
    """

    def __init__(
        self,
        learner: Maple,
        teacher: Teacher,
        questions: int = 20,
        *,
        within: float = 0.5,
        env: gym.Env[Any, Any] | None = None,
        save_to: str | os.PathLike[str] | None = None,
    ) -> None:
        super().__init__()
        check_count("questions", questions, 1)
        check_share("within", within)
        if save_to is not None:
            learner.files.check(save_to)
        self.learner, self._teacher, self._save_to = learner, teacher, save_to
        self._questions, self._within, self._prior_answers = questions, within, len(learner.answers)
        self._task = require(learner.task, Playable, "AskWhileTraining")
        self._env = with_added_concepts(env or self._task.fresh_env(), learner)
        self._owns_env = env is None
        self._rounds: deque[list[Trajectory]] = deque(maxlen=KEPT_ROUNDS)

    def _on_training_start(self) -> None:
        if not self.training_env.has_attr("reward_weights"):
            raise InputError(
                "AskWhileTraining changes the weights of LearnedReward. Train on that."
            )
        if isinstance(self.model, OffPolicyAlgorithm) and not isinstance(self.model, SAC):
            raise InputError(
                f"{type(self.model).__name__}'s replay buffer would keep the rewards of old "
                "weights. Use maple_gym.agents.SAC, which relabels it."
            )
        space = self.model.observation_space
        if space.shape and len(space.shape) == 1 and space != self._env.observation_space:
            raise InputError(
                "The agent sees other observations than the task's own. Give AskWhileTraining an "
                "env= with the same wrappers."
            )
        self._not_before = 0.0
        self._send_weights()

    def _on_rollout_start(self) -> None:
        """Ask between rollouts, so that PPO learns from one reward at a time."""
        progress = self.model.num_timesteps / self.model._total_timesteps
        while self._is_due(progress):
            self._ask(progress)

    def _on_step(self) -> bool:
        return True

    def _on_training_end(self) -> None:
        self._on_rollout_start()  # a run too short for its schedule still gets its answers
        if self._owns_env:
            self._env.close()

    def _is_due(self, progress: float) -> bool:
        asked = len(self.learner.answers) - self._prior_answers
        due = max((asked + 1) / self._questions * self._within, self._not_before)
        return asked < self._questions and progress >= due

    def _ask(self, progress: float) -> None:
        self._rounds.append(self._play_round())
        try:
            query = self.learner.ask(among=chain(*self._rounds))
        except NoQuestionsLeftError:
            self._not_before = progress + RETRY_DELAY
            return
        if (feedback := self._teacher(query)) is None:
            self._not_before = np.inf
            return
        self.learner.tell(query, feedback, save_to=self._save_to)
        self._send_weights()

    def _play_round(self) -> list[Trajectory]:
        learner, episodes = self.learner, []
        rng = np.random.default_rng([learner.seed, len(learner.answers), self.model.num_timesteps])
        policy = policy_of(self.model, self._env, deterministic=False)
        for _ in range(STARTS):
            start = self._task.random_start(rng)
            for _ in range(EPISODES_PER_START):
                if self.model.use_sde:
                    self.model.policy.reset_noise()  # type: ignore[operator]
                episodes.append(rollout(self._env, policy, start))
        return episodes

    def _send_weights(self) -> None:
        """Set the environments' weights, unless they already follow the learner by themselves."""
        envs, learner = self.training_env, self.learner
        current, concepts = envs.get_attr("reward_weights"), task_of(envs).concepts
        weights = learner.weight_vector * scale_ratios(learner.concepts, concepts)
        if not np.allclose(current, weight_vector(weights, concepts), 0, 1e-12):
            envs.env_method("set_weights", weights)
