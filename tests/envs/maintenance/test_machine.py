from itertools import product

import gymnasium as gym
import numpy as np
import pytest

from maple_gym import InputError, Maple, SimulatedTeacher, agents, rollout, task_of
from maple_gym.core.bellman import value_iteration
from maple_gym.wrappers import LearnedReward

ID = "MachineMaintenance-v0"
WEIGHTS = {"uptime": 3, "low_maintenance": 1, "few_failures": 6}


def test_transitions_come_as_often_as_the_given_kernel_says():
    rng = np.random.default_rng(0)
    kernel = rng.dirichlet(np.ones(5), (2, 5)) * (rng.random((2, 5, 5)) < 0.8)
    kernel /= kernel.sum(axis=2, keepdims=True)
    envs, counts = gym.make_vec(ID, 4000, kernel={"N": kernel[0], "M": kernel[1]}), 0 * kernel
    states = envs.reset(seed=0)[0][:, :5].argmax(axis=1)
    for _ in range(50):
        actions = rng.integers(2, size=4000)
        seen, _, ended, _, _ = envs.step(actions)
        np.add.at(counts, (actions, states, states := seen[:, :5].argmax(axis=1)), 1)
    np.testing.assert_allclose(counts / counts.sum(axis=2, keepdims=True), kernel, atol=0.02)
    assert (counts[kernel == 0].sum(), ended.all()) == (0, True)


def test_the_amounts_of_a_machine_that_wears_at_every_step():
    kernel = [np.eye(5)[[1, 2, 3, 4, 4]], np.eye(5)[[0] * 5]]
    env = gym.make(ID, kernel=kernel, render_mode="rgb_array")
    episode = rollout(env, lambda seen: int(seen[4]))  # ten times through all five states
    expected = {"uptime": 10 * (1 + 0.95 + 0.85 + 0.7), "low_maintenance": 10, "few_failures": 10}
    assert (episode.amounts, episode.success) == (pytest.approx(expected), None)
    assert "makes 70% of full output. It is maintained 10 times" in episode.task.describe(episode)
    assert env.render().std() > 10


def test_value_iteration_finds_the_best_of_all_policies():
    rng, states = np.random.default_rng(0), np.arange(4)
    for kernel in (*rng.dirichlet(np.full(4, 0.3), (5, 3, 4)), np.array([np.eye(4)] * 3)):
        reward = rng.normal(size=(4, 3))
        values = [
            np.linalg.solve(np.eye(4) - 0.9 * kernel[policy, states], reward[states, policy])
            for policy in product(range(3), repeat=4)
        ]
        best = value_iteration(kernel, reward, 0.9).max(axis=1)
        np.testing.assert_allclose(best, np.max(values, axis=0), atol=1e-6)


def test_the_planner_beats_every_threshold_and_a_taught_agent_comes_close():
    env, rng = gym.make(ID, kernel="vibrating"), np.random.default_rng(0)
    starts = [task_of(env).random_start(rng) for _ in range(100)]

    def worth(policy):
        return np.mean([rollout(env, policy, start).utility(WEIGHTS) for start in starts])

    planned = np.mean([task_of(env).plan(WEIGHTS, start).utility(WEIGHTS) for start in starts])
    thresholds = [worth(lambda seen, k=k: int(seen[k:5].any())) for k in range(1, 6)]
    assert planned >= max(thresholds) > thresholds[-1] + 0.2
    learner = Maple(env, seed=0).learn(SimulatedTeacher(WEIGHTS), 15)
    envs = LearnedReward(gym.make_vec(ID, 256, kernel="vibrating"), learner)
    agent = agents.make("ppo", envs, seed=0).learn(150_000)
    assert worth(agents.policy_of(agent, env)) > planned - 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "smoth"}, "Did you mean 'smooth'"),
        ({"kernel": np.eye(5)}, "5×5 matrix for each"),
        ({"kernel": [np.eye(5), 2 * np.eye(5)]}, "Row 0 of the kernel for M"),
        ({"kernal": "smooth"}, "Did you mean 'kernel'"),
    ],
)
def test_a_bad_kernel_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        gym.make(ID, **options)
