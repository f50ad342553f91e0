"""The methods that see observations and actions, and no concept."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass

from maple_gym.agents.deep_methods import DEEP_METHODS, DeepMethod
from maple_gym.agents.direct.offline import align, clone
from maple_gym.agents.policy import policy_of
from maple_gym.agents.preference_loop import learn_from_comparisons
from maple_gym.agents.reward_learning.segments import random_pairs
from maple_gym.agents.settings import recipe_for
from maple_gym.core.rollout import LONGEST_EPISODE
from maple_gym.preferences.queries.sources import pool_and_random_walks
from maple_gym.workflows.study.methods.trial import Estimate, Trial
from maple_gym.wrappers.factory import make_batch


@dataclass(frozen=True)
class Deep(DeepMethod):
    """A `DeepMethod` that trains anew for each budget, so that few questions get as many steps."""

    def __call__(self, trial: Trial) -> Estimate:
        with closing(make_batch(trial.env, recipe_for(self.agent, trial.env).num_envs)) as envs:
            agent, reward = learn_from_comparisons(
                envs, trial.ask, trial.left, self, same_start=trial.same_start, seed=trial.seed
            )
        return Estimate(utility=reward.utility, policy=policy_of(agent, trial.env))


def offline_dpo(trial: Trial, beta: Annotated[float, Field(gt=0)] = 1.0) -> Estimate:
    rng = np.random.default_rng(trial.seed)
    episodes = pool_and_random_walks(trial.task, rng)
    queries = random_pairs(episodes, trial.left, LONGEST_EPISODE, trial.same_start, rng)
    aligned = align(trial.env, [(query, trial.ask(query)) for query in queries], beta, trial.seed)
    return Estimate(utility=aligned.utility, policy=policy_of(aligned.policy, trial.env))


def cloning(trial: Trial) -> Iterator[Estimate]:
    rng, shown = np.random.default_rng(trial.seed), []
    for _ in trial.budgets:
        shown += [trial.demonstrate(trial.task.random_start(rng)) for _ in range(trial.left)]
        yield Estimate(policy=policy_of(clone(trial.env, shown, trial.seed), trial.env))


METHODS: dict[str, Callable[..., Any]] = {
    **{name: Deep(**vars(method)) for name, method in DEEP_METHODS.items()},
    "dpo": offline_dpo,
    "cloning": cloning,
}
