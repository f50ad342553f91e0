import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

from maple_gym import InputError, task_of
from maple_gym.envs.homegrid.missions import SENTENCES
from tests.homes import KITCHEN_BIN, STOVE, play, start

ID = "HomeGrid-v0"
PARTIAL = ["view", "words", "pixels"]
BLUE, ORANGE = (0, 114, 178), (230, 159, 0)


def seen(observation, begin):
    return gym.make(ID, observation=observation).reset(options=begin)[0]


def test_the_words_tell_what_stands_on_each_cell_and_its_flooring():
    begin = start("get the plates", steps=5, bottle="hand", fruit=STOVE, papers=STOVE)
    assert seen("words", begin).splitlines() == [
        "Mission: get the plates. Steps left: 95.",
        "Facing: up. Holding: bottle.",
        "Up left: tile.",
        "Up: fruit and papers on stove on tile.",
        "Up right: wood.",
        "Left: tile.",
        "Here: tile.",
        "Right: wood.",
        "Down left: countertop on tile.",
        "Down: tile.",
        "Down right: left chair on wood.",
    ]


def test_a_closed_bin_hides_what_is_in_it_and_shows_how_it_opens():
    begin = start(robot=(2, 9), facing="left", fruit=KITCHEN_BIN)
    _, (closed, opened) = play(begin, "lift pedal", observation="words")
    assert "Left: closed recycling bin on tile, pedal to open." in closed[0]
    assert "Left: fruit in open recycling bin on tile." in opened[0]


@pytest.mark.parametrize("observation", PARTIAL)
def test_a_partial_view_shows_the_nine_cells_and_nothing_else(observation):
    def same(**changes):
        place = {"robot": (2, 9), "facing": "left"}
        views = (seen(observation, start(**place | more)) for more in ({}, changes))
        return np.array_equal(*views)

    assert all(same(fruit=hidden) for hidden in ([4, 9], [2, 7], KITCHEN_BIN))
    assert not any(same(fruit=near) for near in ([3, 10], [1, 8], [2, 9], "hand"))
    assert not any([same(steps=1), same(facing="up"), same(opened=["recycling bin"])])


@pytest.mark.parametrize("observation", PARTIAL)
def test_a_partial_view_tells_every_mission_apart(observation):
    views = {np.asarray(seen(observation, start(mission))).tobytes() for mission in SENTENCES}
    assert len(views) == 38


@pytest.mark.parametrize("observation", ["flat", *PARTIAL])
def test_observations_stay_in_their_space(observation):
    envs = gym.make_vec(ID, 16, observation=observation)
    envs.reset(seed=0)
    for actions in np.random.default_rng(0).integers(10, size=(120, 16)):
        assert envs.step(actions)[0] in envs.observation_space


def test_following_the_flat_observations_progress_does_every_mission():
    envs, done = gym.make_vec(ID, 2000), np.zeros(2000, bool)
    observations, _ = envs.reset(seed=0)
    assert observations.shape == (2000, 76)
    for _ in range(60):
        observations, _, _, _, info = envs.step(observations[:, 1:11].argmax(axis=1))
        done |= info["is_success"]
    assert done.all()


def has(picture, colour, x, y):
    cell = picture[48 * y : 48 * (y + 1), 48 * x : 48 * (x + 1)]
    return bool((cell == colour).all(axis=-1).any())


def test_the_picture_has_each_path_on_its_own_cells():
    task = task_of(gym.make(ID))
    begin = start("find the fruit", robot=(6, 4), facing="right", fruit=[12, 4])
    plans = [task.plan({name: 1}, begin) for name in ("avoid_walls", "avoid_furniture")]
    picture = task.draw(plans, ["<b>$one$\n", "two"])
    assert [has(picture, BLUE, 8, y) for y in (3, 4)] == [True, False]
    assert [has(picture, ORANGE, 8, y) for y in (3, 4)] == [False, True]
    assert task.draw([plans[0], task.plan([1] * 5, start())]).shape[1] == 2 * picture.shape[1]
    with pytest.raises(InputError, match="1 labels for 2"):
        task.draw(plans, ["one"])


def test_rendering_shows_the_way_since_the_reset():
    env, _ = play(start(steps=10), "left left left", render_mode="rgb_array")
    assert [has(env.render(), BLUE, x, 7) for x in (6, 8)] == [True, False]
    env.reset(options=start())
    assert not has(env.render(), BLUE, 6, 7)


def test_a_gif_has_a_frame_for_every_state(tmp_path):
    plan = task_of(gym.make(ID)).plan([1] * 5, start())
    plan.save_gif(tmp_path / "errand.gif")
    with Image.open(tmp_path / "errand.gif") as gif:
        assert (gif.n_frames, gif.info["duration"]) == (len(plan.actions) + 1, 250)
        gif.seek(gif.n_frames - 1)
        assert np.abs(np.array(gif.convert("RGB"), int) - plan.frames()[-1]).mean() < 3
