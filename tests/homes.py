"""Starts of HomeGrid-v0 written by hand, for tests whose answers can be read off the floor plan."""

import gymnasium as gym

ACTIONS = ["left", "right", "up", "down", "pickup", "drop", "get", "pedal", "grasp", "lift"]
KITCHEN_BIN, LIVING_BIN, DINING_BIN = [1, 9], [12, 2], [12, 10]
STOVE, LEFT_CHAIR, COUNTERTOP = [7, 6], [8, 8], [6, 8]


def start(mission="get the plates", robot=(7, 7), facing="up", opened=(), steps=0, **objects):
    bins = {
        "recycling bin": (KITCHEN_BIN, "pedal"),
        "trash bin": (LIVING_BIN, "grasp"),
        "compost bin": (DINING_BIN, "lift"),
    }
    far = {"bottle": [5, 2], "fruit": [5, 2], "papers": [5, 2], "plates": [5, 3]}
    return {
        "mission": mission,
        "robot": list(robot),
        "facing": facing,
        "objects": far | objects,
        "bins": {
            name: {"at": at, "opener": opener, "open": name in opened}
            for name, (at, opener) in bins.items()
        },
        "steps": steps,
    }


def play(start, words, **options):
    """The environment after these actions, and what each step returned."""
    env = gym.make("HomeGrid-v0", **options)
    env.reset(options=start)
    return env, [env.step(ACTIONS.index(word)) for word in words.split()]
