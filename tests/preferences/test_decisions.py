import gymnasium as gym
import numpy as np
import pytest
from scipy import special

from maple_gym import Concept, Decision, InputError, Maple, SimulatedTeacher, task_of
from maple_gym.preferences.inference.likelihoods import BradleyTerry, Options
from maple_gym.preferences.pairs import Differences
from tests.preferences.inference.test_posterior import BETA, PLAIN, agree, octant, prior, sampled

SAFE = {"safety": 1}


@pytest.fixture
def detour(task):
    """The quickest and the safest route of a trip on which they part, and where."""
    rng = np.random.default_rng(0)
    while True:
        start = task.random_start(rng)
        quick, safe = task.plan({"time": 1}, start), task.plan(SAFE, start)
        if safe.utility(SAFE) > quick.utility(SAFE) + 0.1:
            size = min(len(quick.actions), len(safe.actions))
            return quick, safe, int((quick.actions[:size] != safe.actions[:size]).argmax())


def test_decisions_join_the_comparisons_in_one_posterior():
    rng, grid = np.random.default_rng(0), octant()
    totals = [Differences(rng.normal(0, 0.15, (6, 3)), rng.normal(0, 0.02, 6)) for _ in range(3)]
    gaps = Differences(rng.normal(0, 0.2, (2, 3)), np.zeros(2))
    mass = special.expit(BETA * grid @ gaps.concepts.T).prod(axis=1)
    for one in totals:  # three options of two trajectories each
        worths = (grid @ one.concepts.T + one.task_reward).reshape(-1, 3, 2).max(axis=2)
        mass *= 0.01 + 0.98 * special.softmax(BETA * worths, axis=1)[:, 0]
    decisions = [Options(one.rescaled(1), np.array([0, 2, 4])) for one in totals]
    people = sampled(
        prior("uniform", PLAIN), BradleyTerry(BETA), gaps, np.zeros(2, int), rng, decisions
    )
    agree(people.weights, grid, mass)


def test_a_simulated_person_shows_marks_and_corrects_by_their_weights(task, detour):
    (quick, safe, step), teacher = detour, SimulatedTeacher(SAFE, error_rate=0)
    assert teacher.demonstrate(task, quick.start).fingerprint == safe.fingerprint
    assert [teacher.mark(route, step) for route in (quick, safe)] == [False, True]
    assert [teacher.correct(route, step) for route in (quick, safe)] == [safe.actions[step]] * 2


def test_each_kind_raises_the_weight_that_explains_it_and_is_saved(env, detour, tmp_path):
    (quick, safe, step), flat = detour, Maple(env, seed=0).weights["safety"]
    for decision in (
        Decision.demonstration(safe),
        Decision.mark(quick, step, good=False),
        Decision.mark(safe, step, good=True),
        Decision.correction(quick, step, safe.actions[step]),
    ):
        learner, other = Maple(env, seed=0), Maple(env, seed=0)
        learner.observe(decision, save_to=tmp_path / "p.json")
        assert learner.weights["safety"] > flat + 0.03
        other.restore(tmp_path / "p.json")
        for again in (other, Maple.load(tmp_path / "p.json", env)):
            np.testing.assert_array_equal(again.samples, learner.samples)
    learner.add_concept(Concept("short", "It is short.", scale=-1), lambda t: len(t.actions))
    assert learner.samples.shape[1] == len(learner.decisions[0].options[0][0].concepts) == 11


def test_what_cannot_be_marked_is_refused(detour):
    with pytest.raises(InputError, match="There is no step 999"):
        Decision.mark(detour[0], 999, good=True)
    with pytest.raises(InputError, match="The action 77 is outside"):
        Decision.correction(detour[0], 0, 77)
    crop = task_of(gym.make("DSSATCrop-v0"))
    season = crop.baselines(crop.random_start(np.random.default_rng(0)))["null"]
    with pytest.raises(InputError, match="need numbered actions and a planner"):
        Decision.mark(season, 0, good=True)
