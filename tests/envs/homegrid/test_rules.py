from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

from maple_gym import InputError, task_of
from maple_gym.envs.homegrid import house
from tests.homes import ACTIONS, COUNTERTOP, KITCHEN_BIN, LEFT_CHAIR, STOVE, play, start

ID = "HomeGrid-v0"
AT_BIN = {"robot": (2, 9), "facing": "left"}


def now(env):
    return task_of(env).current_start()


def amounts(env, steps):
    totals = sum(step[4]["concepts"] for step in steps)
    return [round(total * c.scale) for total, c in zip(totals, task_of(env).concepts, strict=True)]


def test_the_house_has_the_published_size():
    assert (house.WIDTH, house.HEIGHT, house.WALKABLE.sum()) == (14, 12, 60)
    assert list(house.ACTIONS) == ACTIONS


def test_all_38_missions_are_drawn_and_none_is_done_at_the_start():
    envs = gym.make_vec(ID, 4000)
    missions = set(envs.reset(seed=0)[1]["mission"])
    kinds = Counter(mission.split()[0] for mission in missions)
    assert kinds == {"find": 7, "get": 4, "put": 12, "move": 12, "open": 3}
    assert not envs.unwrapped.simulator.batch.terminated.any()


def test_missions_can_be_chosen_by_kind_or_sentence():
    envs = gym.make_vec(ID, 200, missions=" Open, get the fruit.")
    assert set(envs.reset(seed=0)[1]["mission"]) == {
        "get the fruit",
        *(f"open the {name} bin" for name in ("recycling", "trash", "compost")),
    }
    assert gym.make(ID).reset(options={"mission": "find the bottle"})[1] == {
        "mission": "find the bottle"
    }


def test_a_move_turns_the_robot_and_takes_it_on_only_if_the_way_is_free():
    env, _ = play(start(), "left left down")
    assert (now(env)["robot"], now(env)["facing"]) == ([5, 7], "down")


def test_moves_count_against_the_walls_and_the_furniture_beside_them():
    # (4,6) and (3,6) lie along a wall, and (2,6) is also beside the fridge. Waiting is free.
    env, steps = play(start(robot=(5, 6)), "left left left get get")
    assert amounts(env, steps) == [1, 3, 0, 0, 0]
    assert [step[4]["task_reward"] for step in steps] == [-0.01] * 5


@pytest.mark.parametrize(
    ("robot", "facing", "lands", "counts"),
    [
        ((7, 7), "left", [6, 7], [1, 0, 0]),
        ((7, 7), "up", STOVE, [0, 1, 0]),
        ((7, 8), "right", LEFT_CHAIR, [0, 0, 1]),
        ((7, 8), "left", COUNTERTOP, [0, 0, 0]),
        ((11, 8), "left", [10, 8], [0, 0, 0]),  # a right chair
        ((2, 6), "left", "hand", [0, 0, 0]),  # the fridge has no top to put things on
        ((2, 6), "up", "hand", [0, 0, 0]),
        ((2, 9), "left", "hand", [0, 0, 0]),  # a closed bin
    ],
)
def test_where_a_drop_lands_and_what_it_offends(robot, facing, lands, counts):
    env, steps = play(start(robot=robot, facing=facing, fruit="hand"), "drop")
    assert (now(env)["objects"]["fruit"], amounts(env, steps)) == (lands, [0, 0, *counts])


@pytest.mark.parametrize(
    ("begin", "words"),
    [
        (start("find the fruit", facing="left", fruit=STOVE), "up"),
        (start("find the recycling bin", robot=(4, 9)), "left left"),
        (start("find the fruit", **AT_BIN, fruit=KITCHEN_BIN), "left pedal"),
        (start("get the fruit", fruit=STOVE, bottle=STOVE), "get pickup"),
        (start("get the fruit", fruit=STOVE, bottle="hand"), "pickup drop pickup"),
        (start("get the fruit", **AT_BIN, fruit=KITCHEN_BIN), "get pedal pickup get"),
        (start("open the recycling bin", **AT_BIN), "grasp lift pedal"),
        (start("put the fruit in the recycling bin", **AT_BIN, fruit="hand"), "drop pedal drop"),
        (start("move the fruit to the dining room", fruit=STOVE), "pickup drop pickup right drop"),
        (
            start("move the fruit to the kitchen", **AT_BIN, fruit="hand"),
            "pedal drop get right drop",  # inside a bin is not in the room
        ),
    ],
)
def test_a_mission_is_done_on_the_last_of_these_steps_and_no_sooner(begin, words):
    _, steps = play(begin, words)
    ends = [(step[2], step[4]["is_success"]) for step in steps]
    assert ends == [(False, False)] * (len(steps) - 1) + [(True, True)]


def test_the_deadline_terminates_with_a_penalty():
    _, steps = play(start(), "get " * 101)
    assert [step[2] for step in steps].index(True) == 99
    assert not any(step[3] or step[4]["is_success"] for step in steps)
    assert sum(step[4]["task_reward"] for step in steps) == pytest.approx(-1 - 4)


def test_the_mask_holds_exactly_the_actions_that_change_something():
    env, trial, rng = gym.make(ID).unwrapped, gym.make(ID), np.random.default_rng(0)
    for seed in range(30):
        env.reset(seed=seed)
        for action in task_of(env).plan(rng.random(5)).actions:
            before, changes = now(env), []
            for tried in range(10):
                trial.reset(options=before)
                trial.step(tried)
                changes.append(now(trial) | {"steps": 0} != before | {"steps": 0})
            assert env.action_masks().tolist() == changes
            env.step(action)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"obsevation": "words"}, "Unknown option 'obsevation'. Did you mean 'observation'"),
        ({"observation": "text"}, "Unknown observation 'text'"),
        ({"missions": "cook"}, "Unknown mission 'cook'"),
        ({"missions": ["get the botle"]}, "Did you mean 'get the bottle'"),
        ({"missions": []}, "at least one"),
    ],
)
def test_a_bad_option_is_named(options, message):
    for make in (gym.make, gym.make_vec):
        with pytest.raises(InputError, match=message):
            make(ID, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "get"}, "Unknown reset option 'task'"),
        ({"robot": [7, 7]}, "Missing from the start: mission, facing, objects, bins"),
        (start(robot=STOVE), r"robot cannot be at \[7, 6\]"),
        (start(robot=(7, 70)), "robot cannot be at"),
        (start(fruit=[0, 0]), "fruit cannot be at"),
        (start(fruit="floor"), "fruit cannot be at 'floor'"),
        (start(cake=STOVE), "'cake'"),
        (start(fruit="hand", papers="hand"), "one hand"),
        (start(facing="north"), "Unknown facing 'north'"),
        (start(steps=101), "steps must be"),
    ],
)
def test_a_bad_start_is_named_and_leaves_the_episode_alone(options, message):
    env, _ = play(start(), "left")
    before = now(env)
    with pytest.raises(InputError, match=message):
        env.reset(options=options)
    assert now(env) == before
