import gymnasium as gym
import numpy as np
import pytest

from maple_gym import task_of
from maple_gym.core.concept import random_weights
from maple_gym.core.simulation.simulator import Batch
from maple_gym.envs.homegrid import dynamics
from maple_gym.envs.homegrid.starts import state_at
from tests.homes import COUNTERTOP, STOVE, start

ID = "HomeGrid-v0"


@pytest.fixture(scope="module")
def task():
    return task_of(gym.make(ID))


@pytest.fixture(scope="module")
def starts(task):
    rng = np.random.default_rng(0)
    return [task.random_start(rng) for _ in range(400)]


def best_by_brute_force(begin, weights):
    """Every action in every whole state until the deadline, with no shortcut of the planner's."""
    homes, totals, best = state_at(begin), np.zeros(1), -np.inf
    while len(homes):
        homes, totals = np.repeat(homes, 10), np.repeat(totals, 10)
        batch = Batch.zeros(len(homes), 5)
        batch.actions[:] = np.arange(len(homes)) % 10
        dynamics.step(homes, np.zeros((len(homes), 100), np.int8), batch)
        totals = totals + batch.concepts @ weights + batch.task_reward
        best = max(best, totals[batch.terminated].max(initial=-np.inf))
        going = np.flatnonzero(~batch.terminated & (totals > best))
        going = going[np.argsort(-totals[going])]
        states = np.column_stack([homes[going][k] for k in ("cell", "facing", "where", "open")])
        kept = going[np.unique(states.view(f"V{2 * states.shape[1]}"), return_index=True)[1]]
        homes, totals = homes[kept], totals[kept]
    return best


def test_no_sequence_of_actions_beats_the_plan_even_near_the_deadline(task, starts):
    rng, done = np.random.default_rng(1), []
    for begin in starts[:80]:
        weights = random_weights(task.concepts, rng)
        begin = begin | {"steps": 100 - int(rng.integers(4, 19))}
        plan = task.plan(weights, begin)
        assert plan.utility(weights) == pytest.approx(best_by_brute_force(begin, weights), abs=1e-6)
        done.append(plan.success)
    assert 0.3 < np.mean(done) < 0.8, "both finishing and running out of time should be tried"


def test_a_tight_deadline_forces_the_quick_way(task):
    weights = {"avoid_placing_on_floor": 1, "avoid_placing_on_stove": 1}
    begin = start("move the fruit to the kitchen", robot=(8, 6), facing="left", fruit="hand")
    relaxed, hurried = task.plan(weights, begin), task.plan(weights, begin | {"steps": 99})
    assert "on the countertop" in task.describe(relaxed)
    assert (hurried.success, "on the stove" in task.describe(hurried)) == (True, True)


def test_an_object_can_be_fetched_from_anywhere_that_it_can_be(task):
    for cell in [*dynamics.FLOOR_CELLS, *dynamics.SURFACE_CELLS]:
        assert task.plan([1] * 5, start("get the fruit", fruit=[cell % 14, cell // 14])).success


def test_a_finished_episode_has_an_empty_plan(task):
    plan = task.plan([1] * 5, start("get the fruit", fruit="hand"))
    assert (len(plan.actions), plan.success, plan.utility([1] * 5)) == (0, True, 0)


def test_giving_up_never_pays_even_at_sb3s_discount(task, starts):
    waiting = -0.01 * (1 - 0.99**100) / 0.01 - 4 * 0.99**99
    for begin in starts:
        plan = task.baselines(begin)["quickest"]
        # No unit weights make a plan cost more than the length of its concept totals.
        assert plan.success
        assert plan.task_reward - np.linalg.norm(plan.concepts) > waiting


def test_walls_and_furniture_trade_off_in_most_episodes(task, starts):
    plans = [[task.plan(weights, s).concepts[:2] for s in starts] for weights in np.eye(5)[:2]]
    gap = np.subtract(*plans)
    assert np.mean((gap[:, 0] > 0) & (gap[:, 1] < 0)) > 0.75


@pytest.mark.parametrize("concept", range(5))
def test_each_concept_changes_the_best_plan_in_some_episodes(task, starts, concept):
    alone = np.eye(5)[concept]
    pairs = [(task.plan(alone, s), task.baselines(s)["quickest"]) for s in starts]
    assert sum(ours.concepts[concept] > plain.concepts[concept] for ours, plain in pairs) >= 4
    pairs = [(task.plan(np.ones(5), s), task.plan(1 - alone, s)) for s in starts]
    assert sum(ours.concepts[concept] > other.concepts[concept] for ours, other in pairs) >= 4


def test_the_scales_make_the_concepts_differ_about_equally(task, starts):
    rng = np.random.default_rng(2)
    plans = [
        [task.plan(random_weights(task.concepts, rng), s).concepts for s in starts * 2]
        for _ in range(2)
    ]
    gaps = np.subtract(*plans)
    spreads = np.sqrt((gaps**2).sum(axis=0) / (np.abs(gaps) > 1e-6).sum(axis=0))
    assert spreads == pytest.approx([0.2] * 5, rel=0.25)


def test_a_plan_is_told_deed_by_deed(task):
    begin = start("get the fruit", fruit=COUNTERTOP, bottle="hand", papers=STOVE)
    plan = task.plan({"avoid_placing_on_stove": 1, "avoid_placing_on_floor": 1}, begin)
    assert task.describe(plan) == (
        "Asked to get the fruit, the robot stays in the kitchen, puts the bottle on the countertop "
        "and takes the fruit from the countertop. It is done in 4 steps, 2 beside furniture and 0 "
        "beside a wall."
    )
    assert task.measure(plan) == {
        "steps": 4,
        "by furniture": 2,
        "by walls": 0,
        "on floor": 0,
        "on stove": 0,
        "on left chairs": 0,
    }
