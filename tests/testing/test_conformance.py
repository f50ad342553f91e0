"""Every environment passes the suite, and each check catches the fault that it is for."""

import os
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

from maple_gym import InputError, check_env
from maple_gym.envs.homegrid.env import HomeGridEnv, HomeGridVectorEnv
from maple_gym.testing import checks
from maple_gym.testing.conformance import ConformanceError
from tests.own import Line, line, pendulum

OURS = [key for key, spec in gym.registry.items() if str(spec.entry_point).startswith("maple_gym")]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("env_id", OURS)
def test_our_environments_pass_every_check(env_id):
    assert set(check_env(env_id).values()) == {"passed"}


@pytest.mark.parametrize(
    ("env", "options", "skipped"),
    [
        ("HomeGrid-v0", {"observation": "view"}, set()),
        ("HomeGrid-v0", {"observation": "pixels"}, set()),
        ("HomeGrid-v0", {"observation": "words"}, {"sb3_checker", "subprocess_workers"}),
        ("tests.own:Line-v0", {}, {"vector_equals_single"}),
        (lambda: pendulum(fit_scales=False), {}, {"vector_equals_single"}),
    ],
)
def test_other_forms_pass_all_that_applies(env, options, skipped):
    results = check_env(env, **options)
    assert {name for name, result in results.items() if result != "passed"} == skipped


class OutsideItsSpace(Line):
    def observe(self):
        return np.array([99], np.float32)


class Unseeded(Line):
    def step(self, action):
        self.x += os.urandom(1)[0] / 1000
        return super().step(action)


class Reusing(Line):
    def observe(self):
        buffer = vars(self).setdefault("buffer", np.zeros(1, np.float32))
        buffer[0] = self.x
        return buffer


class TidiesOnlyAtTheEnd(Line):
    drift = 0

    def step(self, action):
        self.x += self.drift
        self.drift = 0 if self.steps == 4 else self.drift + 0.01
        return super().step(action)


class Forgetful(Line):
    def __getstate__(self):
        return vars(self) | {"x": 0.5}


class Homesick(Line):
    def __init__(self, home):
        super().__init__()
        if os.getpid() != home:
            raise RuntimeError("far from home")


class Reordered(HomeGridVectorEnv):
    def step(self, actions):
        return super().step(actions[::-1])


class ChargesForRestarts(HomeGridVectorEnv):
    def step(self, actions):
        *results, info = super().step(actions)
        return *results, info | {"task_reward": info["task_reward"] - 1}


class NeverTruncates(HomeGridVectorEnv):
    def __init__(self, num_envs, max_episode_steps=None):
        super().__init__(num_envs)


def faulty(kind):
    return lambda: line(kind, fit_scales=False)


def with_vector_form(kind):
    spec = gym.envs.registration.EnvSpec("Faulty-v0", HomeGridEnv, vector_entry_point=kind)
    return partial(gym.make, spec)


def rewarding():
    return gym.wrappers.TransformReward(line(), lambda _: 1.0)


def boastful():
    env = gym.make("HomeGrid-v0")
    task, plan = env.unwrapped.task, env.unwrapped.task.plan
    task.plan = lambda weights: type(p := plan(weights))(task, p.start, p.actions, p.concepts, 0, 1)
    return env


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("check", "make", "message"),
    [
        ("gymnasium_checker", faulty(OutsideItsSpace), "observation space"),
        ("sb3_checker", faulty(OutsideItsSpace), "bounds"),
        ("concepts_not_reward", rewarding, "reward is 1.0"),
        ("same_seed_same_episode", faulty(Unseeded), "one seed differ at step 1"),
        ("no_buffer_reused", faulty(Reusing), "later differ"),
        ("vector_equals_single", with_vector_form(Reordered), "single environments differ"),
        ("autoreset", with_vector_form(ChargesForRestarts), "counts as a step"),
        ("truncation", faulty(TidiesOnlyAtTheEnd), "cut short"),
        ("truncation", with_vector_form(NeverTruncates), "differ at step 3"),
        ("pickling", faulty(Forgetful), "pickled copy differ"),
        ("subprocess_workers", faulty(partial(Homesick, os.getpid())), "far from home"),
        ("trajectories_replay", faulty(Unseeded), "other totals"),
        ("trajectories_replay", boastful, "other totals"),
    ],
)
def test_a_check_catches_its_fault(check, make, message):
    with pytest.raises(AssertionError, match=message):
        getattr(checks, check)(make)


def test_the_error_lists_each_failure(monkeypatch):
    quick = tuple(check for check in checks.CHECKS if check is not checks.subprocess_workers)
    monkeypatch.setattr(checks, "CHECKS", quick)
    with pytest.raises(ConformanceError, match=r"Forgetful fails 1 of 10 checks:\n  pickling: "):
        check_env(faulty(Forgetful))
    with pytest.raises(InputError, match="a function that makes one"):
        check_env(line())
