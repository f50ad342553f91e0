"""Deep preference-based RL: train on a learned reward, and fit it to answers along the way."""

from contextlib import ExitStack, closing
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback

from maple_gym.agents.deep_methods import DEEP_METHODS, DeepMethod
from maple_gym.agents.factory import make
from maple_gym.agents.fast.sac import SAC
from maple_gym.agents.reward_learning.ensemble import UNIT, TrainableReward
from maple_gym.agents.reward_learning.exploration import StateEntropyReward
from maple_gym.agents.reward_learning.segments import PLAYS, STARTS, play_episodes, random_pairs
from maple_gym.agents.settings import recipe_for
from maple_gym.core.arrays import Floats
from maple_gym.core.errors import check_choice, check_count
from maple_gym.core.stack import task_of
from maple_gym.core.trajectory import Trajectory, check_box
from maple_gym.preferences.feedback import Answer, Query, Teacher
from maple_gym.preferences.queries.pool import Pool
from maple_gym.preferences.queries.rules import rank
from maple_gym.preferences.queries.sources import Groups, QueryContext
from maple_gym.wrappers.actions import argmax_action
from maple_gym.wrappers.dense import DenseReward
from maple_gym.wrappers.sb3.infos import column

CANDIDATES = 10  # for each question, unless the rule is "random"
ENTROPY_UPDATES = 10  # of the intrinsic reward, over the exploration
CRITIC_UPDATES = 100  # after its reset, as in PEBBLE


def learn_from_comparisons(
    envs: VectorEnv[Any, Any, Any],
    teacher: Teacher,
    questions: int,
    method: str | DeepMethod = "christiano",
    *,
    same_start: bool = True,
    seed: int = 0,
) -> tuple[BaseAlgorithm, TrainableReward]:
    """Train an agent on a reward that is learned from observations and actions, with no concepts.

    Args:
        envs: A vector environment without a reward wrapper.
        teacher: Who is asked about segments. Returning None ends the questions.
        method: "christiano", "pebble", "qpa", "t-rex" or a `DeepMethod`.
        same_start: Whether the two segments of a question come from one start.
    """
    if isinstance(method, str):
        check_choice("deep method", method, DEEP_METHODS)
        method = DEEP_METHODS[method]
    with closing(PreferenceLoop(envs, teacher, questions, method, same_start, seed)) as loop:
        settings = deepcopy({"device": "cpu", **method.settings})  # SB3 writes into some
        agent = make(method.agent, DenseReward(envs, loop), seed=seed, **settings)
        return agent.learn(method.steps or recipe_for(method.agent, envs).steps, loop), loop.reward


class PreferenceLoop(BaseCallback):
    """The callback that asks and learns while an agent trains. `run_round` is the algorithm.

    Give it to `DenseReward` too. It pays PEBBLE's intrinsic reward during any exploration, and
    then the learned `reward`.
    """

    model: Any

    def __init__(
        self,
        envs: VectorEnv[Any, Any, Any],
        teacher: Teacher,
        questions: int,
        method: DeepMethod,
        same_start: bool = True,
        seed: int = 0,
    ) -> None:
        check_count("questions", questions, 0)
        check_box("A neural reward", envs.single_observation_space)
        super().__init__()
        self.method, self.teacher, self.task = method, teacher, task_of(envs)
        self.questions, self.asked, self.same_start = questions, 0, same_start
        self.concepts, self.rng = self.task.concepts, np.random.default_rng(seed)
        self.reward: TrainableReward = method.part("reward_model")(
            envs, method.part("loss"), self.rng
        )
        self.episodes: Groups = []
        self._space, self._stack, self._round = envs.single_action_space, ExitStack(), 0
        fresh = (closing(self.task.fresh_env()) for _ in range(STARTS * PLAYS))
        self._envs = [*map(self._stack.enter_context, fresh)]
        self._intrinsic: StateEntropyReward | None = None

    def run_round(self, count: int) -> None:
        """Ask `count` questions, fit the reward model, and relabel the agent's experience."""
        self.reward.learn(self.ask(self.select_queries(count)) if count > 0 else [])
        was_exploring, self._intrinsic = self._intrinsic, None
        self.relabel()
        if was_exploring:
            self.model.reset_critic()
            self.model.train(CRITIC_UPDATES, self.model.batch_size)

    def select_queries(self, count: int) -> list[Query]:
        """Cut random pairs of segments from the source's episodes, and keep the rule's best."""
        method, rng, play = self.method, self.rng, partial(self.play, count)
        context = QueryContext(self.task, self.reward, rng, self.asked, play, self.episodes)
        self.episodes = method.part("source")(context)
        # Before any answer, the reward model has nothing to choose by.
        is_active = method.rule != "random" and self.asked > 0
        wanted = count * (CANDIDATES if is_active else 1)
        pairs = random_pairs(self.episodes, wanted, method.segment, self.same_start, rng)
        if not (is_active and pairs):
            return pairs
        groups = [(pair.first, pair.second) for pair in pairs]
        candidates = Pool(groups, len(pairs[0].first.concepts), keep_alike=True)
        return [pairs[k] for k in rank(method.part("rule"), candidates, self.reward, rng)[:count]]

    def ask(self, queries: list[Query]) -> list[Answer]:
        """Put the queries to the teacher, who ends all questions by returning None."""
        answers: list[Answer] = []
        for query in queries:
            if (feedback := self.teacher(query)) is None:
                self._due[:] = 0
                break
            answers.append((query, feedback))
        self.asked += len(answers)
        return answers

    def play(self, questions: int) -> Groups:
        """Play a segment's steps for each question, or else a start. They count as training's."""
        groups: list[list[Trajectory]] = []
        enough = self.model.num_timesteps + questions * self.method.segment
        while self.model.num_timesteps < enough and len(groups) < questions:
            groups += (new := play_episodes(self.model, self._envs, self.rng))
            self.model.num_timesteps += sum(len(one.actions) for group in new for one in group)
        return groups

    def relabel(self) -> None:
        """Pay every step in SAC's replay buffer again, by the present reward."""
        agent = self.model
        if isinstance(agent, SAC) and (size := agent.replay_buffer.size()):
            actions = agent.policy.unscale_action(self._stored("actions"))
            if isinstance(self._space, spaces.Discrete):
                actions = argmax_action(actions, self._space)
            rewards = self(self._stored("observations"), actions).reshape(size, -1)
            agent.set_rewards(rewards + self._task_rewards[:size])

    def close(self) -> None:
        self._stack.close()

    def __call__(self, observations: Any, actions: Any, concepts: Any = None) -> Floats:
        if self._intrinsic:
            return UNIT * self._intrinsic(observations)
        return self.reward(observations, actions)

    def _on_training_start(self) -> None:
        """Schedule the exploration, and then the rounds with the questions due by each."""
        agent, method, total = self.model, self.method, self.model._total_timesteps
        self._explorations: list[float] = []  # the steps at which entropy is estimated afresh
        begin = 0.0
        if isinstance(agent, SAC):
            self._task_rewards = np.zeros_like(agent.replay_buffer.rewards)
            agent.recent = int(method.recent * total)
        if method.exploration:
            warm = min(max(agent.learning_starts, 1), total / 4)
            ends = (warm, warm + method.exploration * total)
            *self._explorations, begin = np.linspace(*ends, ENTROPY_UPDATES + 1)
        rounds = max(min(method.rounds, self.questions), 1)
        self._times = begin + np.linspace(0, method.within, rounds) * (total - begin)
        shares = np.linspace(max(method.first, 1 / rounds), 1, rounds)
        self._due = np.round(shares * self.questions).astype(int)

    def _on_rollout_start(self) -> None:
        """Do what is due. It is between rollouts, so that PPO learns from one reward at a time."""
        now = self.model.num_timesteps
        if self._explorations and now >= self._explorations[0]:
            self._explorations = [step for step in self._explorations if step > now]
            self._intrinsic = StateEntropyReward(self._stored("observations"), self.rng)
            self.relabel()
        if (rounds := int(np.searchsorted(self._times, now, side="right"))) > self._round:
            self._round, self._explorations = rounds, []
            self.run_round(self._due[rounds - 1] - self.asked)

    def _on_step(self) -> bool:
        if isinstance(self.model, SAC):  # the step is about to be stored
            rewards = column(self.locals["infos"], "task_reward")
            self._task_rewards[self.model.replay_buffer.pos] = rewards
        return True

    def _stored(self, name: str) -> Floats:
        """Return a (transitions, ...) column of SAC's replay buffer."""
        buffer = self.model.replay_buffer
        return np.concatenate(getattr(buffer, name)[: buffer.size()])
