import gymnasium as gym
import numpy as np
import pytest

from maple_gym import Concept, Feedback, InputError, Maple, SimulatedTeacher, rollout, task_of
from maple_gym.preferences.queries.pool import task_pool
from maple_gym.workflows.train import train
from maple_gym.wrappers import ContinuousActions, LearnedReward, WithConcepts
from tests.fakes import KeywordModel

STEADY = Concept("steady", "The car seldom repeats an exit.", "in a row", scale=-1)
KITCHEN = Concept("kitchen", "The robot enters the kitchen")


def longest_run(trajectory):
    """No sum over steps."""
    changes = np.flatnonzero(np.diff(trajectory.actions, prepend=-1, append=-1))
    return np.diff(changes).max()


@pytest.fixture
def learner(env):
    learner = Maple(env, "steady", seed=0, model=KeywordModel())
    learner.learn(lambda query: Feedback("skip"), 2).add_concept(STEADY, longest_run)
    return learner


def test_earlier_answers_reveal_a_concept_that_was_missing(env):
    def teacher(query):
        first, second = longest_run(query.first), longest_run(query.second)
        return Feedback("equal" if first == second else "first" if first < second else "second")

    learner = Maple(env, seed=0).learn(teacher, 20)
    told = learner.feedback
    learner.add_concept(STEADY, longest_run)
    assert learner.feedback == told
    assert learner.weights["steady"] > 0.9
    assert all(
        q.first.amounts["steady"] == pytest.approx(longest_run(q.first)) for q, _ in learner.answers
    )
    gaps = task_pool(learner.task).differences.concepts[:, -1]
    assert np.sqrt(np.mean(gaps**2)) == pytest.approx(0.2, rel=0.3)


def test_earlier_words_are_read_again_and_an_open_question_can_still_be_answered(env):
    learner = Maple(env, "steady", seed=0, model=KeywordModel())
    query = learner.ask()
    learner.add_concept(STEADY, longest_run)
    assert max(learner.weights, key=learner.weights.get) == "steady"
    learner.tell(query, Feedback("first"))
    learner.learn(SimulatedTeacher({"steady": 1, "safety": 1}), 12)
    assert set(sorted(learner.weights, key=learner.weights.get)[-2:]) == {"steady", "safety"}
    assert "steady" in str(learner.explain())


@pytest.mark.parametrize("how", ["description", "examples"])
def test_the_real_models_score_a_new_concept(how):
    env = gym.make("HomeGrid-v0")
    task = task_of(env)
    kinds = {True: [], False: []}
    for group in task_pool(task).groups:
        kinds["opens" in task.describe(group[0])].append(group[0])
    asked, others = kinds[True][3:8], kinds[False][3:8]
    learner = Maple(env, seed=0, trajectories=asked + others)
    examples = {"good": kinds[True][:3], "bad": kinds[False][:3]} if how == "examples" else {}
    learner.add_concept(Concept("opens", "The robot opens a bin."), **examples)
    ins, outs = ([t.amounts["opens"] for t in learner.task.scored(ts)] for ts in (asked, others))
    assert np.mean(np.subtract.outer(ins, outs) > 0) > 0.8


def test_the_reward_of_single_and_vector_environments_includes_it(env, learner):
    single = LearnedReward(env, learner)
    batch = LearnedReward(gym.make_vec("OSMRouting-v0", num_envs=3), learner)
    returns, actions = [[0.0] for _ in range(3)], [0, 1, 1]
    batch.reset(seed=0)
    while min(map(len, returns)) < 3:
        _, rewards, ended, _, _ = batch.step(np.array(actions))
        for row in range(3):
            returns[row][-1] += rewards[row]
            returns[row] += [0.0] * int(ended[row])
    for row, action in enumerate(actions):
        for episode in range(2):
            single.reset(seed=None if episode else row)
            start, total, ended = task_of(env).current_start(), 0, False
            while not ended:
                _, reward, ended, _, _ = single.step(action)
                total += reward
            plain = rollout(gym.make("OSMRouting-v0"), lambda _, action=action: action, start)
            totals = [*plain.concepts, len(plain.actions) / learner.concepts[-1].scale]
            expected = learner.weight_vector @ totals + plain.task_reward
            assert [total, returns[row][episode]] == pytest.approx([expected] * 2, rel=1e-4)


def test_a_users_own_environment_gains_one():
    upright = {Concept("upright", "The pole stays up."): lambda step: 1}
    env = WithConcepts(gym.make("CartPole-v1"), upright)
    learner = Maple(env, seed=0)
    reach = Concept("near", "The cart never strays.", scale=-1)
    learner.add_concept(reach, lambda t: np.abs(t.observations[:, 0]).max())
    wrapped = LearnedReward(env, learner)
    seen, ended = [wrapped.reset(seed=0)[0][0]], False
    while not ended:
        observation, _, ended, _, info = wrapped.step(1)
        seen.append(observation[0])
    assert info["concepts"][1] * learner.concepts[1].scale == pytest.approx(np.abs(seen).max())


def test_it_is_saved_and_needs_its_function_only_to_score_more(env, learner, tmp_path):
    learner.save(path := tmp_path / "preference.json")
    loaded = Maple.load(path, env)
    assert (loaded.weights, loaded.concepts) == (pytest.approx(learner.weights), learner.concepts)
    with pytest.raises(InputError, match=r"functions=.'steady'"):
        loaded.ask()
    loaded = Maple.load(path, env, functions={"steady": longest_run})
    assert loaded.ask().identity == learner.ask().identity


def test_a_saved_preference_with_one_trains(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "maple_gym.preferences.storage.schema.model_named", lambda name: KeywordModel()
    )
    monkeypatch.setattr("maple_gym.workflows.evaluation.STARTS", 5)
    learner = Maple(gym.make("HomeGrid-v0"), seed=0, model=KeywordModel())
    learner.add_concept(KITCHEN)
    learner.save(path := tmp_path / "preference.json")
    results = train("HomeGrid-v0", tmp_path / "run", preference=path, steps=1, quiet=True)
    assert "kitchen" in results["weights"].keys() & results["evaluation"]["agent"].keys()


def test_a_concept_that_cannot_be_added_leaves_the_learner_as_it_was(env, learner):
    before, other = learner.weights, Concept("other", "Something else.")
    some = learner.answers[0][0].first
    for call, message in [
        (lambda: learner.add_concept(STEADY, longest_run), "Two concepts are named"),
        (lambda: learner.add_concept("other"), "not a Concept"),
        (lambda: learner.add_concept(other, lambda t: np.nan), "one finite number"),
        (lambda: learner.add_concept(other, lambda t: t.colour), "raised AttributeError"),
        (lambda: learner.add_concept(other, good=[some]), "one good and one bad"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    assert learner.weights == before


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_a_concept_that_is_added_after_wrapping_is_paid_from_the_next_episode(make):
    env = make("OSMRouting-v0", max_episode_steps=3)
    paying = LearnedReward(env, learner := Maple(env, seed=0))
    paying.reset(seed=0)
    learner.add_concept(STEADY, longest_run)
    paying.step(action := np.zeros(env.action_space.shape, int))
    paying.reset(seed=0)
    _, reward, *_, info = [paying.step(action) for _ in range(3)][-1]
    assert info["concepts"][..., -1] * learner.concepts[-1].scale == pytest.approx(3)
    assert reward == pytest.approx(info["concepts"] @ learner.weight_vector + info["task_reward"])


def test_it_is_scored_on_the_tasks_own_actions_under_a_wrapper_that_changes_them(learner):
    paying = LearnedReward(ContinuousActions(gym.make("OSMRouting-v0")), learner)
    paying.reset(seed=0)
    rng, steps = np.random.default_rng(0), []
    while not steps or not any(steps[-1][2:4]):  # every score differs, and the same exit wins
        steps.append(paying.step(np.eye(*paying.action_space.shape)[0] * rng.uniform(0.5, 1)))
    assert steps[-1][4]["concepts"][-1] * learner.concepts[-1].scale == pytest.approx(len(steps))
