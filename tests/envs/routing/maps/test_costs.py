"""Each formula of docs/routing.md, worked by hand for one km of road."""

import math

import gymnasium as gym
import numpy as np
import pytest
import rasterio

from maple_gym import InputError, MapleWarning, task_of
from maple_gym.core.concept import TYPICAL_DIFFERENCE, random_weights
from maple_gym.workflows.route import route
from tests.towns import METRES_PER_DEGREE

KWH = 3.6e6


def one_km(town, middle=None, **tags):
    town.node(1, 0, 0).node(2, 1000, 0).node(3, 500, 0, **(middle or {}))
    return town.road(10, [1, 3, 2], **{"maxspeed": "36"} | tags)


def square(town, first, west, south, side):
    corners = [(0, 0), (side, 0), (side, side), (0, side)]
    for index, (east, north) in enumerate(corners):
        town.node(first + index, west + east, south + north)
    return [*range(first, first + 4), first]


def slope(path, grade, void=False, west=-2000):
    """A plane that rises to the east, in cells of 50 m."""
    heights = np.tile(500 + grade * (west + 25 + 50 * np.arange(120)), (40, 1))
    if void:
        heights[:, 45:55] = -32768
    cell = 50 / METRES_PER_DEGREE
    transform = rasterio.Affine(cell, 0, west / METRES_PER_DEGREE, 0, -cell, 20 * cell)
    shape = {"width": 120, "height": 40, "count": 1, "dtype": "float32"}
    with rasterio.open(path, "w", crs="EPSG:4326", transform=transform, **shape) as raster:
        raster.write(heights, 1)
    return path


def test_a_plain_street(town):
    assert one_km(town).route(1, 2)["costs"] == pytest.approx(
        {
            "time": 100 / 60,
            "speed": 1.05 - 36 / 130,
            "safety": 36 / 30,
            "scenic": 0,
            "battery_friendly": ((232 + 0.4 * 10**2) * 1000 + 250 * 100) / KWH,
            "gas_station_nearby": 0,
            "charging_station_nearby": 0,
            "human_driving_friendly": 0.7,
            "regen_friendly": 1.05,
            "autopilot_friendly": 0.95,
        },
        abs=1e-3,
    )


def test_a_stop_sign_costs_time_and_energy_only_in_the_direction_that_it_faces(town):
    one_km(town, {"highway": "stop", "direction": "forward"})
    there, back = town.route(1, 2), town.route(2, 1)
    assert (there["duration_s"], back["duration_s"]) == (104, 100)
    braked = 1640 * 10**2 / 2
    extra = there["costs"]["battery_friendly"] - back["costs"]["battery_friendly"]
    assert extra == pytest.approx((0.3 * braked + 250 * 4) / KWH, abs=2e-4)
    assert there["costs"]["regen_friendly"] == pytest.approx(1.05 - 0.7 * braked / 180e3, abs=1e-3)


def test_an_unlit_gravel_main_road(town):
    costs = one_km(town, highway="primary", surface="gravel", lit="no").route(1, 2)["costs"]
    named = [costs[name] for name in ("safety", "human_driving_friendly", "autopilot_friendly")]
    assert named == pytest.approx([3 * 1 * 2, 0.2 + 1 + 0.3, 1.05], abs=1e-3)


def test_stations_count_as_points_and_as_areas(town):
    one_km(town).node(4, 500, 0, amenity="charging_station")
    town.way(20, square(town, 100, 490, 590, 20), amenity="fuel")
    costs = town.route(1, 2)["costs"]
    assert costs["charging_station_nearby"] == pytest.approx(1.05 - math.exp(-250 / 500), abs=1e-3)
    assert costs["gas_station_nearby"] == pytest.approx(1.05 - math.exp(-650 / 500), abs=1e-3)


@pytest.mark.parametrize(("tags", "dull_km"), [({}, 0.05), ({"tunnel": "yes"}, 1.05)])
def test_a_road_deep_in_a_wood(town, tags, dull_km):
    one_km(town, **tags).way(20, square(town, 100, -1000, -1500, 3000), natural="wood")
    assert town.route(1, 2)["costs"]["scenic"] == pytest.approx(dull_km, abs=1e-3)


def test_a_road_on_an_island_is_as_far_from_the_lake_as_the_shore_is(town):
    outer = square(town, 100, -3000, -3000, 7000)
    one_km(town).way(20, outer[:3]).way(21, outer[2:]).way(22, square(town, 200, -500, -60, 2000))
    members = [("way", 20, "outer"), ("way", 21, "outer"), ("way", 22, "inner")]
    town.relation(members, type="multipolygon", natural="water")
    assert town.route(1, 2)["costs"]["scenic"] == pytest.approx(1.05 - math.exp(-1), abs=5e-3)


@pytest.mark.parametrize("void", [False, True])
def test_a_climb_loses_what_braking_cannot_get_back(town, tmp_path, void):
    nodes = range(1, 92)
    for node in nodes:
        town.node(node, 50 * node - 1550, 0)
    town.road(10, nodes, maxspeed="36")
    raster = slope(tmp_path / "hill.tif", 0.05, void)
    up, down = (town.route(*ends, elevation=raster)["costs"] for ends in ((31, 51), (51, 31)))
    resisted, lifted, standby = 272e3, 1640 * 9.81 * 50, 25e3
    assert up["battery_friendly"] == pytest.approx((resisted + 0.3 * lifted + standby) / KWH, 0.01)
    assert down["battery_friendly"] == pytest.approx((0.7 * resisted + standby) / KWH, 0.01)
    drawn = (resisted + lifted + standby) / KWH
    words = town.route(31, 51, elevation=raster)["description"]
    assert words.endswith(f"climbs 50 m and uses {drawn:.2f} kWh.")
    assert (up["regen_friendly"], down["regen_friendly"]) == pytest.approx((1.05, 0.05), abs=1e-3)


def test_a_raster_that_misses_the_map_or_part_of_it_is_reported(town, tmp_path):
    with pytest.warns(MapleWarning, match="no height for 33%"):
        one_km(town).route(1, 2, elevation=slope(tmp_path / "part.tif", 0.05, west=200))
    with pytest.raises(InputError, match="covers none"):
        town.route(1, 2, elevation=slope(tmp_path / "far.tif", 0.05, west=9000))
    with pytest.raises(InputError, match="Cannot read the elevation raster"):
        town.route(1, 2, elevation=town.path)


def test_andorras_srtm_tile_gives_the_climb_to_pas_de_la_casa(real_map):
    ends, andorra = ((42.5078, 1.5211), (42.5425, 1.7336)), real_map("andorra.osm.pbf")
    flat, hilly = (
        route(*ends, map=andorra, elevation=raster)["properties"]["costs"]["battery_friendly"]
        for raster in (None, real_map("N42E001.hgt.zip"))
    )
    climb_m = (hilly - flat) * KWH / (0.3 * 1640 * 9.81)
    assert 900 < climb_m < 1600  # from about 1,000 m to about 2,100 m


def test_a_concept_that_the_map_lacks_is_marked(task):
    assert [c.name for c in task.concepts if c.constant] == ["gas_station_nearby"]


def test_scaled_concepts_vary_about_equally_between_sensible_routes(task):
    rng = np.random.default_rng(0)
    differences = []
    for _ in range(300):
        start = task.random_start(rng)
        first, second = (task.plan(random_weights(task.concepts, rng), start) for _ in range(2))
        differences.append(first.concepts - second.concepts)
    spread = np.sqrt(np.mean(np.square(differences), axis=0)) / TYPICAL_DIFFERENCE
    spread = spread[[not concept.constant for concept in task.concepts]]
    assert spread.max() < 3 * spread.min()
    assert 0.3 < spread.mean() < 1.5


def test_scales_belong_to_the_map_and_not_to_the_trips(task):
    other = gym.make("OSMRouting-v0", trip_km=(0.1, 0.3), avoid="unpaved", split="test")
    assert task_of(other).concepts == task.concepts
