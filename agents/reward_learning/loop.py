"""Deep preference-based RL: train on a neural reward, and fit it to answers along the way."""

from contextlib import ExitStack, closing
from copy import deepcopy
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback

from maple_gym.agents.deep_methods import DEEP_METHODS, DeepMethod
from maple_gym.agents.factory import make
from maple_gym.agents.fast.sac import SAC
from maple_gym.agents.reward_learning.ensemble import UNIT, NeuralReward
from maple_gym.agents.reward_learning.exploration import Novelty
from maple_gym.agents.reward_learning.segments import (
    PLAYS,
    STARTS,
    Groups,
    offline_episodes,
    played,
    random_pairs,
)
from maple_gym.agents.settings import recipe_for
from maple_gym.core.arrays import Floats
from maple_gym.core.errors import check_choice, check_count
from maple_gym.core.stack import task_of
from maple_gym.core.trajectory import check_arrays
from maple_gym.preferences.feedback import Answer, Query, Teacher
from maple_gym.wrappers.actions import highest
from maple_gym.wrappers.dense import DenseReward
from maple_gym.wrappers.sb3.infos import column

CANDIDATES = 10  # for each question, when the rule is disagreement
NOVELTY_UPDATES = 10  # over the exploration
CRITIC_UPDATES = 100  # after its reset, as in PEBBLE


def learn_from_comparisons(
    envs: VectorEnv[Any, Any, Any],
    teacher: Teacher,
    questions: int,
    method: str | DeepMethod = "christiano",
    *,
    same_start: bool = True,
    seed: int = 0,
) -> tuple[BaseAlgorithm, NeuralReward]:
    """Train an agent on a reward that is learned from observations and actions, with no concepts.

    Args:
        envs: Without a reward wrapper.
        teacher: It is asked about segments. Returning None ends the questions.
        method: "christiano", "pebble", "qpa", "t-rex" or a `DeepMethod`.
        same_start: Whether the two segments of a question come from one start.
    """
    if isinstance(method, str):
        check_choice("deep method", method, DEEP_METHODS)
        method = DEEP_METHODS[method]
    check_count("questions", questions, 0)
    check_arrays("A neural reward", envs.single_observation_space)
    task, steps = task_of(envs), method.steps or recipe_for(method.agent, envs).steps
    with ExitStack() as stack:
        stage = [stack.enter_context(closing(task.fresh_env())) for _ in range(STARTS * PLAYS)]
        loop = _Loop(method, envs, stage, teacher, questions, same_start, seed)
        settings = deepcopy({"device": "cpu", **method.settings})  # SB3 writes into some
        agent = make(method.agent, DenseReward(envs, loop), seed=seed, **settings)
        return agent.learn(steps, loop), loop.reward


class _Loop(BaseCallback):
    """It is also the reward that the agent is paid: novelty at first, and then the networks'."""

    model: Any

    def __init__(
        self,
        method: DeepMethod,
        envs: VectorEnv[Any, Any, Any],
        stage: list[gym.Env[Any, Any]],
        teacher: Teacher,
        questions: int,
        same_start: bool,
        seed: int,
    ) -> None:
        super().__init__()
        self._method, self._stage, self._teacher = method, stage, teacher
        self._task, self._space = task_of(envs), envs.single_action_space
        self._questions, self._same_start = questions, same_start
        self._rng = np.random.default_rng(seed)
        self.concepts = self._task.concepts
        self.reward = NeuralReward(
            self.concepts,
            spaces.flatdim(envs.single_observation_space) + spaces.flatdim(self._space),
            self._space,
            self._rng,
            members=method.members,
            width=method.width,
            discount=method.discount,
            lapse=method.lapse,
            bootstrap=method.bootstrap,
            crop_from=method.segment if method.crop else None,
        )
        self._novelty: Novelty | None = None
        self._episodes: Groups = []
        self._asked = self._round = 0

    def __call__(self, observations: Any, actions: Any, concepts: Any = None) -> Floats:
        if self._novelty:
            return UNIT * self._novelty(observations)
        return self.reward(observations, actions)

    def _on_training_start(self) -> None:
        agent, method, total = self.model, self._method, self.model._total_timesteps
        self._explorations: list[float] = []  # the steps at which novelty is measured afresh
        begin = 0.0
        if isinstance(agent, SAC):
            self._task_rewards = np.zeros_like(agent.replay_buffer.rewards)
            agent.recent = int(method.recent * total)
        if method.exploration:
            warm = min(max(agent.learning_starts, 1), total / 4)
            ends = (warm, warm + method.exploration * total)
            *self._explorations, begin = np.linspace(*ends, NOVELTY_UPDATES + 1)
        rounds = max(min(method.rounds, self._questions), 1)
        self._times = begin + np.linspace(0, method.within, rounds) * (total - begin)
        shares = np.linspace(max(method.first, 1 / rounds), 1, rounds)
        self._due = np.round(shares * self._questions).astype(int)

    def _on_step(self) -> bool:
        if isinstance(self.model, SAC):  # the step is about to be stored
            rewards = column(self.locals["infos"], "task_reward")
            self._task_rewards[self.model.replay_buffer.pos] = rewards
        return True

    def _on_rollout_start(self) -> None:
        """Between rollouts, so that PPO learns from one reward at a time."""
        now = self.model.num_timesteps
        if self._explorations and now >= self._explorations[0]:
            self._explorations = [step for step in self._explorations if step > now]
            self._novelty = Novelty(self._stored("observations"), self._rng)
            self._relabel()
        if (rounds := int(np.searchsorted(self._times, now, side="right"))) > self._round:
            self._round = rounds
            answers = self._answers(self._due[rounds - 1] - self._asked)
            self.reward.learn(answers, self._method.updates)
            was_exploring, self._novelty, self._explorations = self._novelty, None, []
            self._relabel()
            if was_exploring:
                self.model.reset_critic()
                self.model.train(CRITIC_UPDATES, self.model.batch_size)

    def _answers(self, count: int) -> list[Answer]:
        answers: list[Answer] = []
        for query in self._queries(count) if count > 0 else ():
            if (feedback := self._teacher(query)) is None:
                self._due[:] = 0
                break
            answers.append((query, feedback))
        self._asked += len(answers)
        return answers

    def _queries(self, count: int) -> list[Query]:
        method = self._method
        if method.source == "offline":
            self._episodes = self._episodes or offline_episodes(self._task, self._rng)
        else:
            earlier = self._episodes if method.source == "all" else []
            self._episodes = earlier + self._played(count)
        # Before any answer, the members' disagreement means nothing.
        is_active = method.rule == "disagreement" and self._asked > 0
        wanted = count * (CANDIDATES if is_active else 1)
        pairs = random_pairs(self._episodes, wanted, method.segment, self._same_start, self._rng)
        if not (is_active and pairs):
            return pairs
        doubts = self.reward.logits(pairs).sigmoid().var(dim=0, correction=0)
        return [pairs[k] for k in doubts.argsort(descending=True, stable=True)[:count]]

    def _played(self, questions: int) -> Groups:
        """A segment's steps for each question, or else a start. They come out of the training's."""
        groups: Groups = []
        enough = self.model.num_timesteps + questions * self._method.segment
        while self.model.num_timesteps < enough and len(groups) < questions:
            groups += (new := played(self.model, self._stage, self._rng))
            self.model.num_timesteps += sum(len(one.actions) for group in new for one in group)
        return groups

    def _relabel(self) -> None:
        agent = self.model
        if isinstance(agent, SAC) and (size := agent.replay_buffer.size()):
            actions = agent.policy.unscale_action(self._stored("actions"))
            if isinstance(self._space, spaces.Discrete):
                actions = highest(actions, self._space)
            rewards = self(self._stored("observations"), actions).reshape(size, -1)
            agent.set_rewards(rewards + self._task_rewards[:size])

    def _stored(self, name: str) -> Floats:
        """(transitions, ...) A column of SAC's replay buffer."""
        buffer = self.model.replay_buffer
        return np.concatenate(getattr(buffer, name)[: buffer.size()])
