import json

import gymnasium as gym
import numpy as np
import pytest

from maple_gym import InputError, task_of
from maple_gym.core.concept import random_weights
from maple_gym.core.rollout import rollout

MARKET, BRIDGE = (60.1676, 24.9510), (60.1785, 24.9500)


def starts(env, count):
    rng = np.random.default_rng(0)
    return [task_of(env).random_start(rng) for _ in range(count)]


def test_the_first_exit_is_always_the_quickest_route(env, task):
    for start in starts(env, 50):
        driven = rollout(env, lambda _: 0, start)
        assert driven.success
        assert driven.concepts[0] == pytest.approx(task.plan({"time": 1}, start).concepts[0])


def test_following_the_least_weighted_detour_arrives_and_beats_the_quickest_route(env, task):
    rng, gains = np.random.default_rng(0), []
    for start in starts(env, 300):
        weights = random_weights(task.concepts, rng)

        def least_detour(observation, weights=weights):
            exits = observation[11:].reshape(6, 11)
            return np.argmin(np.where(exits[:, 0], exits[:, 1:] @ weights, np.inf))

        driven = rollout(env, least_detour, start)
        assert driven.success
        gains.append(driven.utility(weights) - task.plan({"time": 1}, start).utility(weights))
    assert np.mean(gains) > 0.02


def test_an_exit_that_is_not_there_is_the_first(env):
    env.reset(seed=0)
    first = env.step(0)[0]
    env.reset(seed=0)
    assert not env.unwrapped.action_masks()[5]
    np.testing.assert_array_equal(env.step(5)[0], first)


@pytest.mark.parametrize("discount", [1, 0.99])
def test_running_out_of_steps_is_worse_than_arriving_however_cheaply_one_circles(
    env, task, discount
):
    rng, late = np.random.default_rng(0), 0
    for start in starts(env, 60):
        circling = rollout(env, lambda _: env.unwrapped.action_masks().sum() - 1, start)
        weights = random_weights(task.concepts, rng)
        if not circling.success:
            late += 1
            penalty_alone = discount ** len(circling.actions) * circling.task_reward
            assert penalty_alone < task.plan(weights, start).utility(weights)
            assert circling.observations[-1, 0] == 0
    assert late > 20


def test_trips_have_the_length_asked_for(town):
    env = gym.make("OSMRouting-v0", map=town.grid(6, 6).save(), trip_km=(0.7, 1.1))
    task = task_of(env)
    lengths = {round(task.measure(task.plan({"time": 1}, s))["km"], 2) for s in starts(env, 80)}
    assert lengths == {0.8, 1.0}


def test_held_out_destinations_are_never_trained_on(env):
    def destinations(env):
        return {tuple(start["destination"]) for start in starts(env, 1500)}

    train, test = destinations(env), destinations(gym.make("OSMRouting-v0", split="test"))
    assert not train & test
    assert len(train) / len(test) == pytest.approx(4, abs=0.3)


def test_the_pool_has_the_size_asked_for():
    env = gym.make("OSMRouting-v0", destinations=10)
    assert len({tuple(start["destination"]) for start in starts(env, 200)}) == 8


def test_a_given_trip_lasts_until_the_next_plain_reset(env, task):
    env.reset(options={"origin": MARKET, "destination": BRIDGE})
    line = task.route(task.plan({"time": 1})).lonlat[:, ::-1]
    np.testing.assert_allclose([line[0], line[-1]], [MARKET, BRIDGE], atol=1e-3)
    env.step(0)
    np.testing.assert_array_equal(env.reset(seed=0)[0], gym.make("OSMRouting-v0").reset(seed=0)[0])
    assert rollout(env, lambda _: 0, task.current_start()).success


def test_a_start_survives_json_but_not_a_change_of_map(env, task):
    env.reset(seed=0)
    observation = env.step(1)[0]
    start = json.loads(json.dumps(task.current_start()))
    np.testing.assert_array_equal(gym.make("OSMRouting-v0").reset(options=start)[0], observation)
    with pytest.raises(InputError, match="another map"):
        gym.make("OSMRouting-v0", map="kotka").reset(options=start)


def test_description_and_picture(town):
    town.node(1, 0, 0).node(2, 600, 0, highway="traffic_signals").node(3, 1500, 0)
    town.road(1, [1, 2], name=r"$\frac Lane").road(2, [2, 3], "primary", maxspeed="54", name="A1")
    trip = {"origin": town.places[1], "destination": town.places[3]}
    env = gym.make("OSMRouting-v0", map=town.save(), render_mode="rgb_array", **trip)
    env.reset()
    task = task_of(env)
    plan = task.plan({"time": 1})
    assert task.describe(plan).startswith(
        r"1.5 km in 2.4 min by $\frac Lane, then A1. 60% is on main roads; "
        "it passes 1 traffic light "
    )

    def blue_pixels(picture):
        return (picture == (0, 114, 178)).all(axis=-1).sum()

    assert blue_pixels(task.draw([plan], [r"$\frac$"])) > 5 * blue_pixels(env.render())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"origin": MARKET[::-1], "destination": BRIDGE}, "origin .* is off the map.*latitude"),
        ({"origin": MARKET, "destination": (60.3, 24.94)}, "destination .* is off the map"),
        ({"origin": MARKET}, "both origin and destination"),
        ({"origin": MARKET, "destination": MARKET}, "same spot"),
        ({"origin": (np.nan, 1), "destination": BRIDGE}, "origin must be the numbers"),
        ({"origin": (95, 1), "destination": BRIDGE}, "not on Earth"),
        ({"trip_km": (50, 60)}, "no trip of 50 to 60 km"),
        ({"trip_km": (2, 1)}, "shortest < longest"),
        ({"avoid": "toll"}, "Did you mean 'tolls'"),
        ({"bbox": (1, 2, 0, 3)}, "west,south,east,north"),
        ({"destinations": 0}, "at least 1"),
        ({"destinations": 10**7, "trip_km": (1, 2)}, "over 16 GB"),
        ({"split": "val"}, "Unknown split"),
        ({"maps": "kotka"}, "Did you mean 'map'"),
        ({"map": 3}, "map must be"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        gym.make("OSMRouting-v0", **options)
