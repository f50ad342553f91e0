"""Tags, with the meanings that the OpenStreetMap wiki gives them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from maple_gym.envs.routing.maps.rules import road_of, speed_limit


@pytest.mark.parametrize(
    ("value", "kmh"),
    [
        ("50", 50),
        ("30 mph", 48.28),
        ("25mph", 40.23),
        ("60 km/h", 60),
        ("none", 130),
        ("walk", 6),
        ("de:urban", 50),
        ("de:zone30", 30),
        ("de:zone:20", 20),
        ("90;30; 50", 30),
        ("variable", None),
        ("signals", None),
        ("0", None),
        ("", None),
    ],
)
def test_speed_limits(value, kmh):
    assert speed_limit(value) == pytest.approx(kmh, abs=0.01)


@pytest.mark.parametrize(
    ("tags", "speeds"),
    [
        ({}, (30, 30)),
        ({"oneway": "yes"}, (30, 0)),
        ({"oneway": "-1"}, (0, 30)),
        ({"oneway": "yes", "oneway:motorcar": "no"}, (30, 30)),
        ({"junction": "roundabout"}, (30, 0)),
        ({"highway": "motorway"}, (100, 0)),
        ({"highway": "motorway", "oneway": "no"}, (100, 100)),
        ({"highway": "primary", "maxspeed": "variable"}, (65, 65)),
        ({"maxspeed": "DE:urban", "maxspeed:backward": "20"}, (50, 20)),
        ({"maxspeed": "80", "surface": "gravel"}, (30, 30)),
        ({"access": "no", "motor_vehicle": "yes"}, (30, 30)),
        ({"vehicle": "no", "motorcar": "destination"}, (30, 30)),
    ],
)
def test_directions_and_speeds(tags, speeds):
    assert road_of({"highway": "residential"} | tags)[:2] == speeds


@pytest.mark.parametrize(
    "tags",
    [
        {"access": "private"},
        {"access": "yes", "vehicle": "no"},
        {"motor_vehicle": "yes", "motorcar": "no"},
        {"motor_vehicle": "agricultural;forestry"},
        {"area": "yes"},
        {"highway": "construction", "construction": "primary"},
        {"highway": "footway"},
        {"oneway": "reversible"},
    ],
)
def test_closed_to_cars(tags):
    assert road_of({"highway": "residential"} | tags) is None


def test_a_list_of_lanes_counts_as_its_narrowest():
    assert road_of({"highway": "primary", "lanes": "2; 3; 2"}).lanes_each_way == 1


@given(st.text(), st.text())
def test_any_text_gives_a_drivable_speed(maxspeed, lanes):
    assert 1 <= road_of({"highway": "primary", "maxspeed": maxspeed, "lanes": lanes})[0] <= 130
