"""A preference means the same to every command."""

import json
import shlex
from pathlib import Path

import gymnasium as gym
import numpy as np
import osmnx
import pytest

from maple_gym import Concept, Feedback, InputError, Maple, MapleWarning, task_of
from maple_gym.app.arguments import parse_options
from maple_gym.workflows.advise import advise
from maple_gym.workflows.route import route
from maple_gym.workflows.saved_options import options_for
from maple_gym.workflows.teaching.views import training_command
from maple_gym.workflows.train import train
from maple_gym.wrappers import WithConcepts
from tests.farms import experiment
from tests.own import UPRIGHT

ROADS, CROP = "OSMRouting-v0", "DSSATCrop-v0"


def gravity(g=10.0):
    return WithConcepts(gym.make("Pendulum-v1", g=g), {UPRIGHT: lambda step: step.observation[0]})


gym.register("Grav-v0", gravity)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "p.json"


@pytest.fixture
def ends(town):
    """Way 7 joins them and has a toll. Way 8 goes round."""
    town.node(1, 0, 0).node(2, 400, 0).node(3, 200, 600).node(4, -100, 0).node(5, 500, 0)
    town.road(7, [1, 2], toll="yes").road(8, [1, 3, 2]).road(6, [4, 1]).road(9, [2, 5]).save()
    return town.places[4], town.places[5]


def test_a_wish_holds_on_any_map_until_it_is_taken_back(town, ends, path):
    def ways(**options):
        return route(*ends, preference=path, **options)["properties"]["osm_ways"]

    for taught_on in (town.path, "helsinki"):
        Maple(gym.make(ROADS, map=taught_on, avoid="tolls")).save(path)
        assert (ways(map=town.path), ways(map=town.path, avoid=[])) == ([6, 8, 9], [6, 7, 9])
    with pytest.warns(MapleWarning, match="has avoid=.*and this environment does not"):
        Maple.load(path, gym.make(ROADS))


def test_what_describes_a_place_stays_with_it(town, ends, path):
    Maple(gym.make(ROADS, map=town.path, bbox=(-1, -1, 1, 1), avoid="tolls")).save(path)
    assert options_for(ROADS, {"map": town.path}, path).keys() == {"map", "bbox", "avoid"}
    assert options_for(ROADS, {"map": "kotka"}, path) == {"map": "kotka", "avoid": ["tolls"]}


def test_a_relative_path_holds_in_another_folder_and_after_a_move(town, ends, monkeypatch):
    (project := town.path.parent / "project").mkdir()
    town.path.rename(project / "town.osm")
    monkeypatch.chdir(project)
    Maple(gym.make(ROADS, map="town.osm")).save("p.json")
    monkeypatch.chdir(project.parent)
    before = route(*ends, preference="project/p.json")
    project.rename("moved")
    assert route(*ends, preference="moved/p.json") == before


def test_a_graph_is_asked_for_again_and_never_looked_up_as_a_place(town, ends, path):
    graph = osmnx.graph_from_xml(town.path)
    Maple(gym.make(ROADS, map=graph)).save(path)
    assert route(*ends, preference=path, map=graph)["properties"]["length_m"] > 0
    content = json.loads(path.read_text())
    for saved in (content["environment"]["options"]["map"], str(graph)):  # as version 1 has it
        content["environment"]["options"]["map"] = saved
        path.write_text(json.dumps(content))
        with pytest.raises(InputError, match=r"MultiDiGraph as its map.*Give the map again"):
            route(*ends, preference=path)


def test_a_users_environment_keeps_its_name_and_options(path):
    env_id = f"{__name__}:Grav-v0"
    Maple(env := gym.make(env_id, g=2)).save(path)
    words = shlex.split(training_command(env_id, task_of(env), Path("p.json")))
    assert parse_options([words[words.index("--option") + 1]]) == {"g": 2}
    results = train(env_id, path.parent / "run", preference=path, steps=1)
    assert results["environment"] == {"id": "Grav-v0", "options": {"g": 2}}


@pytest.mark.usefixtures("few_seasons")
def test_advice_for_another_field_keeps_the_mode_and_weighs_an_added_concept(path, monkeypatch):
    class Dry:
        name = "dry"

        def degrees(self, statement, descriptions):
            asked.extend(descriptions)
            return np.array([len(text) % 7 / 7 for text in descriptions])

    asked = []
    monkeypatch.setattr("maple_gym.language.EncoderModel", lambda name: Dry())
    learner = Maple(gym.make(CROP, mode="all"), seed=0)
    learner.add_concept(Concept("calm", "The season is calm."))
    learner.add_concept(Concept("brief", "It is soon over."), lambda one: one.actions.sum())
    learner.save(path)
    with pytest.warns(MapleWarning, match="leaves out 'brief'"):
        advice = advise(options={"experiment": experiment(path.parent / "trial")}, preference=path)
    assert "water_mm" in advice.as_csv()
    assert ("also weighed calm" in advice.basis, bool(asked)) == (True, True)
    with pytest.raises(InputError, match="'brief', whose function no file can hold"):
        train(CROP, path.parent / "run", preference=path)


@pytest.mark.usefixtures("few_seasons")
def test_a_recommendation_is_as_good_as_all_that_was_seen_from_its_start(tmp_path):
    learner = Maple(gym.make(CROP, experiment=experiment(tmp_path), mode="all"), seed=0)
    query = learner.ask()
    planned = learner.task.plan({"grain_yield": 1}, query.first.start)
    for _ in range(4):
        learner.tell(type(query)(planned, query.second), Feedback("first"))
    best, weights = learner.recommend(planned.start), learner.weights
    seen = (planned, query.first, query.second)
    assert best.utility(weights) >= max(one.utility(weights) for one in seen) - 1e-4
