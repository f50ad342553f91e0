from collections import defaultdict
from itertools import pairwise

import gymnasium as gym
import networkx as nx
import numpy as np
import osmium
import pytest

from maple_gym import InputError, task_of
from maple_gym.core.concept import random_weights
from maple_gym.core.rollout import rollout
from maple_gym.envs.routing.maps.named import named_map

MAPS = ["helsinki", "kotka", "baltimore.osm.pbf", "moscow.osm.gz", "portland-central.osm.pbf"]


@pytest.fixture(params=MAPS)
def path(request, real_map):
    return real_map(request.param) if "." in request.param else named_map(request.param)


def test_routes_cost_what_networkx_finds_on_the_same_graph(path):
    env = gym.make("OSMRouting-v0", map=path)
    task, simulator, rng = task_of(env), env.unwrapped.simulator, np.random.default_rng(0)
    graph = simulator.world.graph
    turns = nx.DiGraph(
        (state, int(edge))
        for state, (first, stop) in enumerate(pairwise(graph.exit_start))
        for edge in graph.exits[first:stop]
    )
    for seed in range(25):
        env.reset(seed=seed)
        weights, position = random_weights(task.concepts, rng), simulator.position(0)
        cost = graph.amounts @ (weights / [-concept.scale for concept in task.concepts])
        to = nx.single_source_dijkstra_path_length(
            turns, position.state, weight=lambda _, edge, __, cost=cost: cost[edge]
        )
        best = min(
            to.get(edge, np.inf) for edge in np.flatnonzero(graph.head == position.destination)
        )
        assert -task.plan(weights).utility(weights) == pytest.approx(best, rel=1e-4, abs=1e-5)


def test_random_driving_breaks_no_rule_of_the_raw_file(path):
    """Reads one-way tags and turn restrictions from the file again, with none of our code."""
    places, steps, banned, required = {}, defaultdict(set), set(), defaultdict(set)
    for thing in osmium.FileProcessor(path):
        tags = thing.tags
        if thing.is_node():
            places[thing.id] = (thing.lon, thing.lat)
        elif thing.is_way():
            line = [places.get(node.ref) for node in thing.nodes]
            oneway = tags.get("oneway", "yes" if tags.get("junction") == "roundabout" else "no")
            steps[thing.id] |= set(pairwise(line)) if oneway != "-1" else set()
            steps[thing.id] |= set(pairwise(line[::-1])) if oneway != "yes" else set()
        elif "restriction" in tags and "motorcar" not in tags.get("except", ""):
            member = {m.role + m.type: m.ref for m in thing.members}
            approach, to = (member.get("fromw"), places.get(member.get("vian"))), member.get("tow")
            if tags["restriction"].startswith("only"):
                required[approach].add(to)
            elif to != approach[0]:
                banned.add((*approach, to))

    env = gym.make("OSMRouting-v0", map=path)
    task, rng, met = task_of(env), np.random.default_rng(0), 0
    for _ in range(150):
        route = task.route(rollout(env, lambda _: rng.integers(3), task.random_start(rng)))
        ways = route.map.ways.osm_id[route.map.segments.way[route.segments]].tolist()
        line = list(map(tuple, route.lonlat.tolist()))
        assert all(step in steps[way] for way, step in zip(ways, pairwise(line), strict=True))
        for (way, onto), place in zip(pairwise(ways), line[1:], strict=False):
            assert (way, place, onto) not in banned
            assert onto in required.get((way, place), [onto])
            met += (way, place) in required
    assert met > 10 or not required


def test_a_plan_replays_to_its_own_totals_and_leaves_the_state_alone(env, task):
    rng = np.random.default_rng(0)
    for seed in range(40):
        env.reset(seed=seed)
        env.step(1)
        plan = task.plan(random_weights(task.concepts, rng))
        steps = [env.step(action) for action in plan.actions]
        assert [step[2] for step in steps] == [False] * (len(steps) - 1) + [True]
        assert steps[-1][4]["is_success"]
        np.testing.assert_array_equal(plan.observations[1:], [step[0] for step in steps])
        np.testing.assert_array_equal(plan.step_concepts, [step[4]["concepts"] for step in steps])
        np.testing.assert_allclose(plan.step_concepts.sum(axis=0), plan.concepts, atol=1e-5)


def test_near_the_deadline_the_plan_is_the_best_of_all_action_sequences(env, task):
    def brute_force(start, weights):
        env.reset(options=start)
        returns = []
        for action in np.flatnonzero(env.unwrapped.action_masks()).tolist():
            env.reset(options=start)
            _, _, ended, _, info = env.step(action)
            onward = start | {"after": [*start["after"], action]}
            rest = 0 if ended else brute_force(onward, weights)
            returns.append(weights @ info["concepts"] + info["task_reward"] + rest)
        return max(returns)

    def dawdle(observation):
        return env.unwrapped.action_masks().sum() - 1 if observation[1] < 0.25 else 0

    rng, outcomes = np.random.default_rng(0), []
    while len(outcomes) < 25:
        late = rollout(env, dawdle, task.random_start(rng))
        if not late.success:
            start = late.start | {"after": late.actions[:-7].tolist()}
            weights = random_weights(task.concepts, rng)
            plan = task.plan(weights, start)
            assert plan.utility(weights) == pytest.approx(brute_force(start, weights), abs=1e-4)
            outcomes.append(plan.success)
    assert set(outcomes) == {True, False}


def test_with_few_steps_left_the_plan_gives_up_the_cheap_street_for_the_bypass(town):
    town.grid(9, 2).node(50, 800, -3000).road(1, [1, 50, 9])
    ends = {"origin": town.places[1], "destination": town.places[9]}
    env = gym.make("OSMRouting-v0", map=town.save(), **ends)
    task, simulator = task_of(env), env.unwrapped.simulator
    env.reset()
    assert 1 not in task.route(task.plan({"time": 1})).osm_ways
    simulator.fleet.cars["deadline"] = 7  # the street has eight blocks
    simulator.fleet.cars["penalty"] = 1000
    assert task.route(task.plan({"time": 1})).osm_ways == [1]


def test_weights_only_on_a_missing_concept_give_the_quickest_route(env, task):
    env.reset(seed=0)
    assert not task.plan({"gas_station_nearby": 1}).actions.any()


def test_planning_needs_a_state(task):
    with pytest.raises(InputError, match="reset"):
        task.plan({"time": 1})
    with pytest.raises(InputError, match="vector environment"):
        task_of(gym.make_vec("OSMRouting-v0", 2)).plan({"time": 1})
