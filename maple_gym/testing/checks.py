"""Each check tests a promise that all environments make. It raises, or says why it is skipped."""

import json
import pickle
import re
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle
import gymnasium as gym
import numpy as np
from gymnasium.utils import EzPickle, env_checker
from gymnasium.vector import SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import iterate

from maple_gym.agents.factory import check_spaces
from maple_gym.core.capabilities import Plannable, require, supports
from maple_gym.core.concept import random_weights
from maple_gym.core.errors import InputError
from maple_gym.core.random_policies import uniform
from maple_gym.core.rollout import LONGEST_EPISODE, rollout
from maple_gym.core.stack import owns_task, task_of
from maple_gym.wrappers.factory import native_spec

Make = Callable[[], gym.Env[Any, Any]]
STEPS, ROWS, SEED = 300, 3, 7
TIME_LIMIT = 3  # steps


def gymnasium_checker(make: Make) -> None:
    env = make()
    while not owns_task(env) and isinstance(env, gym.Wrapper):  # it wants no wrapper
        env = env.env
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*different from the unwrapped version")
        env_checker.check_env(env, skip_render_check=True)


def sb3_checker(make: Make) -> str | None:
    from stable_baselines3.common.env_checker import check_env

    if reason := _why_not_sb3(env := make()):
        return reason
    check_env(env)
    return None


def concepts_not_reward(make: Make) -> None:
    env = make()
    shape = (len(task_of(env).concepts),)
    for _, reward, _, _, info in (step for step in _play(env, SEED) if len(step) == 5):
        concepts = info.get("concepts")
        _require(reward == 0, f"a step's reward is {reward}, not 0")
        _require(
            isinstance(concepts, np.ndarray) and (concepts.dtype, concepts.shape) == ("f4", shape),
            f'info["concepts"] is not a float32 array of shape {shape}',
        )
        numbers = [*info["concepts"], info.get("task_reward", np.nan)]
        _require(np.isfinite(numbers).all(), "a concept or the task reward is absent or not finite")


def same_seed_same_episode(make: Make) -> None:
    used = make()
    list(_play(used, SEED + 1))
    _same(_play(make(), SEED), _play(used, SEED), "a new and a used environment with one seed")


def no_buffer_reused(make: Make) -> None:
    for steps in (_play(make(), SEED), _play_batch(_batch(make))):
        kept, copies = zip(*((step, deepcopy(step)) for step in steps), strict=True)
        _same(kept, copies, "results when returned and the same results later")


def vector_equals_single(make: Make) -> str | None:
    return None if _compare_forms(make, None) else "it has no native vector form"


def autoreset(make: Make) -> None:
    """Check that the step after an episode's end gives what `reset` would, and no concepts."""
    envs, env, ended = _batch(make), make(), False
    envs.reset(seed=SEED)
    env.reset(seed=SEED)
    envs.action_space.seed(SEED)
    for _ in range(LONGEST_EPISODE):
        actions = envs.action_space.sample()
        observations, _, terminated, truncated, info = envs.step(actions)
        if ended:
            first = next(iterate(envs.observation_space, observations))
            _same([first], [env.reset()[0]], "an automatic and a manual reset")
            counted = any(np.any(info[key][0]) for key in {"concepts", "task_reward"} & set(info))
            _require(not (counted or terminated[0] or truncated[0]), "a restart counts as a step")
            return
        ended = any(env.step(next(iterate(envs.action_space, actions)))[2:4])
    raise AssertionError(f"no episode ends in {LONGEST_EPISODE:,} steps")


def truncation(make: Make) -> None:
    """Check that a cut episode leaves no trace, and that the vector form cuts as TimeLimit does."""
    cut = make()
    list(islice(_play(cut, SEED + 1), 1 + TIME_LIMIT))
    _same(_play(make(), SEED), _play(cut, SEED), "a new environment and one that was cut short")
    _compare_forms(make, TIME_LIMIT)


def pickling(make: Make) -> None:
    env = make()
    list(islice(_play(env, SEED), 5))
    twin = pickle.loads(pickle.dumps(env))
    seed = SEED if isinstance(env.unwrapped, EzPickle) else None  # those restart, by design
    _same(_play(env, seed), _play(twin, seed), "an environment and its pickled copy")


def subprocess_workers(make: Make) -> str | None:
    """Compare workers in a new interpreter, where they cannot run the caller's script again."""
    if reason := _why_not_sb3(make()):
        return reason
    program = "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); "
    program += f"import {__name__} as c; c.compare_workers(*pickle.load(sys.stdin.buffer))"
    with TemporaryDirectory() as folder:
        logs = [Path(folder, "first"), Path(folder, "second")]
        sent = pickle.dumps(sys.path) + cloudpickle.dumps((make, logs))
        done = subprocess.run([sys.executable, "-c", program], input=sent, capture_output=True)
        said = b"\n".join([*(log.read_bytes() for log in logs if log.exists()), done.stderr])
    cause = re.search(r"^Traceback.*\n(?: .*\n)*(.*)", said.decode(errors="replace"), re.M)
    _require(done.returncode == 0, cause[1] if cause else f"it exits with {done.returncode}")
    return None


def trajectories_replay(make: Make) -> None:
    """Check that rollouts and plans replay to their totals, and that planning moves nothing."""
    task, rng = task_of(make()), np.random.default_rng(SEED)
    env, start = task.fresh_env(), task.random_start(rng)
    trajectories = [rollout(env, uniform(env.action_space, rng), json.loads(json.dumps(start)))]
    if supports(task, Plannable):
        planned, untouched = make(), make()
        for each in (planned, untouched):
            list(islice(_play(each, SEED), 3))
        planner = require(task_of(planned), Plannable, "This check")
        trajectories.append(planner.plan(random_weights(task.concepts, rng)))
        _same(_play(planned, None), _play(untouched, None), "episodes with and without planning")
    for trajectory in trajectories:
        infos = [info for _, info in trajectory.replay(task.fresh_env())][1:]
        totals = sum(np.append(info["concepts"], info["task_reward"]) for info in infos)
        claimed = np.append(trajectory.concepts, trajectory.task_reward)
        _require(np.allclose(totals, claimed, 1e-4, 1e-5), "a replay gives other totals")


CHECKS: tuple[Callable[[Make], str | None], ...] = (
    gymnasium_checker,
    sb3_checker,
    concepts_not_reward,
    same_seed_same_episode,
    no_buffer_reused,
    vector_equals_single,
    autoreset,
    truncation,
    pickling,
    subprocess_workers,
    trajectories_replay,
)


def compare_workers(make: Make, logs: list[Path]) -> None:
    from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

    def logged(log: Path) -> gym.Env[Any, Any]:
        """Give the worker its own log, since tracebacks on one stream would interleave."""
        sys.stderr = log.open("w", buffering=1, encoding="utf-8")
        return make()

    runs = []
    for envs in (SubprocVecEnv([partial(logged, log) for log in logs]), DummyVecEnv([make] * 2)):
        envs.seed(SEED)
        policy = uniform(envs.action_space, np.random.default_rng(SEED))
        steps: list[Any] = [envs.reset(), task_of(envs).concepts]
        for _ in range(STEPS):
            observations, _, ended, infos = envs.step(np.array([policy(None), policy(None)]))
            steps.append((observations, ended, [info["concepts"] for info in infos]))
        runs.append(steps)
        envs.close()
    _same(runs[0], runs[1], "SubprocVecEnv and DummyVecEnv")


def _play(env: gym.Env[Any, Any], seed: int | None) -> Iterator[tuple[Any, ...]]:
    """Yield what each `reset` and `step` returns. With no seed, carry on the present episode."""
    policy = uniform(env.action_space, np.random.default_rng(SEED))
    if seed is not None:
        yield env.reset(seed=seed)
    for _ in range(STEPS):
        yield (step := env.step(policy(None)))
        if step[2] or step[3]:
            yield env.reset()


def _batch(make: Make) -> VectorEnv[Any, Any, Any]:
    env = make()
    spec = native_spec(env)
    return gym.make_vec(spec, ROWS) if spec else SyncVectorEnv([lambda: env])


def _compare_forms(make: Make, limit: int | None) -> bool:
    """Compare the native vector form with single environments, and say whether there is one."""
    if spec := native_spec(make()):
        options: dict[str, Any] = {"max_episode_steps": limit} if limit else {}
        batches = [
            gym.make_vec(spec, ROWS, mode, **options) for mode in ("vector_entry_point", "sync")
        ]
        native, singles = (_masked(_play_batch(envs)) for envs in batches)
        _same(native, singles, "the vector form and single environments")
    return spec is not None


def _play_batch(envs: VectorEnv[Any, Any, Any]) -> Iterator[tuple[Any, ...]]:
    envs.action_space.seed(SEED)
    yield envs.reset(seed=SEED)
    for _ in range(STEPS):
        yield envs.step(envs.action_space.sample())


def _masked(steps: Iterable[tuple[Any, ...]]) -> Iterator[tuple[Any, ...]]:
    """Yield each step with only those entries of its info that the masks say are there."""
    for *results, info in steps:
        masks = {key[1:]: mask for key, mask in info.items() if key[0] == "_" and mask.any()}
        arrays = {key: mask for key, mask in masks.items() if isinstance(info[key], np.ndarray)}
        yield *results, masks, {key: info[key][mask].tolist() for key, mask in arrays.items()}


def _why_not_sb3(env: gym.Env[Any, Any]) -> str | None:
    try:
        check_spaces("ppo", env.observation_space, env.action_space)
    except InputError:
        return "Stable-Baselines3 does not take its spaces"
    return None


def _same(first: Iterable[Any], second: Iterable[Any], what: str) -> None:
    for index, (one, other) in enumerate(zip(first, second, strict=True)):
        _require(_equal(one, other), f"{what} differ at step {index}")


def _equal(one: Any, other: Any) -> bool:
    """Compare nested results by hand, as NumPy's or Gymnasium's way would take most of the time."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_equal(one[key], other[key]) for key in one)
    if isinstance(one, tuple | list) and isinstance(other, tuple | list):
        return len(one) == len(other) and all(map(_equal, one, other))
    floats = np.asarray(one).dtype.kind == np.asarray(other).dtype.kind == "f"
    return np.array_equal(one, other, equal_nan=floats)


def _require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)
