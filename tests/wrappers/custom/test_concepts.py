import threading

import gymnasium as gym
import mo_gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv
from minigrid.wrappers import ImgObsWrapper

from maple_gym import Concept, InputError, Maple, MapleWarning, SimulatedTeacher, rollout, task_of
from maple_gym.wrappers import ContinuousActions, LearnedReward, WithConcepts
from tests.own import RIGHT, Line, line, pendulum

START = {"start_seed": 3}


def test_a_step_reports_concepts_and_keeps_the_reward_aside():
    env = line(fit_scales=False, task_reward=lambda step: -step.terminated, success=lambda _: True)
    (x,), _ = env.reset(seed=0)
    _, reward, _, _, info = env.step(0)
    assert (reward, info["concepts"].tolist(), info["env_reward"]) == (0, [-1, -1], x - 1)
    trajectory = rollout(env, lambda _: 2, START)
    assert (trajectory.amounts, trajectory.task_reward) == ({"right": 5, "Still": 5}, -1)
    assert env.task.describe(trajectory) == (
        "It lasts 5 steps and succeeds. Totals: right 5, Still 5 moves."
    )
    assert rollout(line(), lambda _: 2).success is None


def test_an_environment_that_overwrites_its_observation_is_still_scored_rightly():
    class Overwriting(Line):
        def observe(self):
            buffer = vars(self).setdefault("buffer", np.zeros(1, np.float32))
            buffer[0] = self.x
            return buffer

    assert rollout(line(Overwriting), lambda _: 2).amounts["right"] == pytest.approx(5)


def test_scales_make_concepts_differ_equally_whatever_their_units():
    functions = {
        Concept("km", "Far."): lambda step: step.next_observation[0] / 1000,
        Concept("mm", "Calm.", scale=-7): lambda step: abs(step.next_observation[2]) * 1000,
    }
    task, rng = WithConcepts(gym.make("Pendulum-v1"), functions).task, np.random.default_rng(9)
    groups = [task.alternatives(task.random_start(rng), rng) for _ in range(30)]
    gaps = np.array(
        [group[k].concepts - group[k + 4].concepts for group in groups for k in range(4)]
    )
    assert np.sqrt((gaps**2).mean(axis=0)) == pytest.approx([0.2, 0.2], rel=0.35)
    assert np.sign([concept.scale for concept in task.concepts]).tolist() == [1, -1]
    assert line().task.concepts == line().task.concepts


def test_a_concept_that_chance_never_meets_is_reported_and_a_policy_reveals_it():
    def zigzag(step):
        step.env.path = [*getattr(step.env, "path", [])[-29:], int(step.action)]
        return step.env.path == [0, 1] * 15

    class Long(Line):
        def step(self, action):
            return *super().step(action)[:2], self.steps == 30, False, {}

    def alternate(_, turns=iter([0, 1] * 10_000)):  # noqa: B008
        return next(turns)

    concepts = {Concept("zigzag", "It zigzags."): zigzag}
    with pytest.warns(MapleWarning, match="zigzag never differed"):
        assert WithConcepts(Long(), concepts).task.concepts[0].scale == 1
    task = WithConcepts(Long(), concepts, policies=[alternate]).task.fresh_env().task
    assert task.alternatives(START, np.random.default_rng(0))[0].amounts["zigzag"] > 0.99


def test_mo_gymnasiums_objectives_become_concepts():
    named = [Concept("treasure", "It finds much."), Concept("quick", "It is quick.")]
    env = WithConcepts(mo_gymnasium.make("deep-sea-treasure-v0"), named)
    # The first treasure, worth 0.7, lies one step below the start.
    assert rollout(env, lambda _: 1).amounts == pytest.approx({"treasure": 0.7, "quick": -1})
    plain = WithConcepts(mo_gymnasium.make("deep-sea-treasure-v0"))
    assert [concept.name for concept in plain.task.concepts] == ["objective_0", "objective_1"]
    with pytest.raises(InputError, match="2 entries"):
        WithConcepts(mo_gymnasium.make("deep-sea-treasure-v0"), named[:1])


@pytest.mark.parametrize("true", [{"upright": 3, "gentle": 1}, {"upright": 1, "gentle": 2}])
def test_weights_are_learned_from_rollouts_without_moving_the_environment(true):
    env = pendulum()
    env.reset(seed=0)
    state = env.unwrapped.state.copy()
    learner = Maple(env, seed=0).learn(SimulatedTeacher(true), 15)
    values = np.array(list(true.values()))
    assert learner.weight_vector @ values / np.linalg.norm(values) > 0.98
    assert all(query.first.start == query.second.start for query, _ in learner.answers)
    np.testing.assert_array_equal(env.unwrapped.state, state)


def test_questions_come_from_the_trajectories_supplied(tmp_path):
    env = line()
    given = [rollout(env, lambda _, action=action: action, START) for action in range(3)]
    given.append(rollout(env, lambda _: 1, {"start_seed": 4}))
    learner = Maple(env, seed=0, trajectories=given)
    with pytest.warns(MapleWarning, match="No question is left after 5"):
        learner.learn(SimulatedTeacher({"right": 1}), 9, save_to=tmp_path / "p.json")
    assert {t for query, _ in learner.answers for t in (query.first, query.second)} == set(given)
    with pytest.warns(MapleWarning, match="No question is left after 5"):
        Maple.load(tmp_path / "p.json", line(), trajectories=given).learn(lambda _: None)
    for bad, message in [(given[:1], "at least 2"), ([[0], [1]], "not a list")]:
        with pytest.raises(InputError, match=message):
            Maple(env, trajectories=bad)
    with pytest.raises(InputError, match="other concepts or scales"):
        Maple(line(fit_scales=False), trajectories=given)


def test_thousands_of_logged_episodes_can_be_scored_and_asked_about():
    env, rng = line(), np.random.default_rng(0)
    logs = [
        (np.cumsum([0, *moves])[:, None], moves + 1) for moves in rng.integers(-1, 2, (2000, 5))
    ]
    given = [env.task.recorded(*log) for log in logs]
    assert given[0].amounts["right"] == pytest.approx(logs[0][0][-1, 0], abs=1e-5)
    np.testing.assert_array_equal(given[0].observations, logs[0][0])
    learner = Maple(env, seed=0, trajectories=given).learn(SimulatedTeacher({"still": 1}), 10)
    assert learner.weights["Still"] > 0.95
    assert env.task.draw(given[:2]).ndim == 3
    with pytest.raises(InputError, match="recorded elsewhere"):
        env.reset(options=given[0].start)
    with pytest.raises(InputError, match="one more observation"):
        env.task.recorded(logs[0][0][1:], logs[0][1])


class Dials(Line):
    def __init__(self):
        super().__init__()
        self.action_space = spaces.Dict(way=spaces.Discrete(3), dial=spaces.Box(0, 1, (2,)))

    def step(self, action):
        return super().step(action["way"] if action["dial"][0] > 0.2 else 1)


@pytest.mark.parametrize("make", [pendulum, lambda: line(Dials)])
def test_saved_trajectories_replay_exactly(make, tmp_path):
    learner = Maple(make(), seed=0).learn(SimulatedTeacher([1, 1]), 1, save_to=tmp_path / "p.json")
    before = learner.answers[0][0].first
    after = Maple.load(tmp_path / "p.json", make()).answers[0][0].first
    np.testing.assert_array_equal(after.observations, before.observations)
    assert after.step_concepts.sum(axis=0) == pytest.approx(before.concepts, abs=1e-5)


def test_the_picture_has_a_filmstrip_where_the_environment_renders(tmp_path):
    grid = ImgObsWrapper(gym.make("MiniGrid-Empty-5x5-v0"))
    env = WithConcepts(grid, {Concept("bold", "It goes ahead."): lambda step: step.action == 2})
    trajectory = rollout(env, lambda _: 2)
    red, green, _ = env.task.draw([trajectory]).T
    assert ((red < 100) & (green > 240)).any(), "the goal is green"
    assert len(trajectory.frames()) == 101
    with pytest.raises(InputError, match="render mode of Line"):
        rollout(line(), lambda _: 1).save_gif(tmp_path / "a.gif")


def test_copies_of_a_seeded_environment_play_episodes_of_their_own():
    seeded = gym.make("Pendulum-v1")
    seeded.reset(seed=0)
    task = WithConcepts(seeded, {RIGHT: lambda step: step.reward}, fit_scales=False).task
    assert task.fresh_env().reset()[0][0] != task.fresh_env().reset()[0][0]


def test_lambdas_reach_worker_processes_and_come_back():
    env = line()
    envs = LearnedReward(AsyncVectorEnv([env.task.fresh_env] * 2), {"right": 1})
    envs.reset(seed=0)
    assert task_of(envs).concepts == env.task.concepts
    assert envs.step([0, 2])[1] * env.task.concepts[0].scale == pytest.approx([-1, 1])
    envs.close()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda step: step.info["gone"], "'right' raised KeyError: 'gone'"),
        (lambda step: np.nan, "'right' returned nan"),
        (lambda step: np.float32("inf"), "'right' returned np.float32.inf"),
        (lambda step: None, "'right' returned None"),
        (lambda step: np.zeros(2), "'right' returned array"),
        (lambda step: "1", "'right' returned '1'"),
        (3, "'right' needs a function"),
    ],
)
def test_a_faulty_function_is_named(function, message):
    with pytest.raises(InputError, match=message):
        WithConcepts(Line(), {RIGHT: function})
    with pytest.raises(InputError, match="task_reward"):
        line(task_reward=function)


@pytest.mark.parametrize(
    ("concepts", "message"),
    [
        ({}, "at least one"),
        ({"right": abs}, "'right' is not a Concept"),
        ({Concept("right", " "): abs}, "needs a name and a description"),
        ({Concept("a", "A.", scale=0): abs}, "scale of 'a'"),
        ({Concept("a", "A."): abs, Concept("A", "B."): abs}, "Two concepts are named 'a'"),
        ([RIGHT], "no vector reward"),
    ],
)
def test_badly_given_concepts_are_refused(concepts, message):
    with pytest.raises(InputError, match=message):
        WithConcepts(Line(), concepts)


def test_what_cannot_work_says_why():
    concepts, locked = {RIGHT: lambda step: step.reward}, Line()
    locked.lock = threading.Lock()
    for attempt, message in [
        (lambda: WithConcepts(gym.make("Pendulum-v1").unwrapped, concepts), "TimeLimit"),
        (lambda: WithConcepts(gym.make_vec("Pendulum-v1", 2), concepts), "single Gymnasium"),
        (lambda: WithConcepts(locked, concepts), "cannot be copied"),
        (lambda: line().task.plan([1, 1]), "no planner"),
        (lambda: rollout(ContinuousActions(line()), lambda _: [0, 0, 1]), "ContinuousActions"),
    ]:
        with pytest.raises(InputError, match=message):
            attempt()
