"""The rules of the road, on towns small enough to work out by eye."""

import gymnasium as gym
import pytest

from maple_gym import InputError


def two_roads(town, middle=None, **tags):
    """From 1 to 2: straight by way 10, which has the tags, or a long way round by way 20."""
    town.node(1, 0, 0).node(2, 1000, 0).node(3, 500, 0, **(middle or {})).node(4, 500, 3000)
    return town.road(10, [1, 3, 2], **tags).road(20, [1, 4, 2])


def crossroads(town):
    """Arms that end at 1 (south), 2 (west), 3 (north) and 4 (east) meet at 5, and 2 joins 3."""
    town.node(1, 0, -200).node(2, -200, 0).node(3, 0, 200).node(4, 300, 0).node(5, 0, 0)
    town.road(10, [1, 5]).road(20, [5, 2]).road(30, [5, 3]).road(40, [5, 4])
    return town.road(50, [3, 2])


def test_two_roads_between_the_same_junctions_stay_two(town):
    route = two_roads(town).route(1, 2)
    assert (route["osm_ways"], route["length_m"], route["duration_s"]) == ([10], 1000, 120)


@pytest.mark.parametrize(("oneway", "there", "back"), [("yes", 10, 20), ("-1", 20, 10)])
def test_one_way_streets(town, oneway, there, back):
    two_roads(town, oneway=oneway)
    assert town.ways(1, 2) + town.ways(2, 1) == [there, back]


@pytest.mark.parametrize(
    ("tags", "way"),
    [
        ({"barrier": "bollard"}, 20),
        ({"barrier": "bollard", "motor_vehicle": "yes"}, 10),
        ({"barrier": "gate"}, 10),
        ({"barrier": "gate", "access": "private"}, 20),
        ({"barrier": "toll_booth"}, 10),
    ],
)
def test_barriers(town, tags, way):
    assert two_roads(town, middle=tags).ways(1, 2) == [way]


@pytest.mark.parametrize(
    ("avoid", "tags"),
    [
        ("tolls", {"toll": "yes"}),
        ("tolls", {"middle": {"barrier": "toll_booth"}}),
        ("motorways", {"highway": "motorway"}),
        (["unpaved"], {"surface": "gravel"}),
    ],
)
def test_avoided_roads(town, avoid, tags):
    two_roads(town, **tags)
    assert town.ways(1, 2) + town.ways(1, 2, avoid=avoid) == [10, 20]


def test_a_way_is_not_joined_across_its_missing_nodes(town):
    town.node(1, 0, 0).node(2, 1000, 0).node(3, 100, 0).node(4, 500, 900).node(5, 900, 0)
    assert town.road(10, [1, 3, 999, 5, 2]).road(20, [1, 4, 2]).ways(1, 2) == [20]


@pytest.mark.parametrize(
    ("kind", "target", "tags", "ways"),
    [
        ("no_left_turn", 20, {}, [10, 30, 50]),
        ("only_straight_on", 30, {}, [10, 30, 50]),
        ("only_right_turn", 40, {}, [10, 40, 20]),  # turns round at the dead end
        ("no_right_turn", 40, {}, [10, 20]),
        ("no_left_turn", 20, {"except": "bus;bicycle"}, [10, 30, 50]),
        ("no_left_turn", 20, {"except": "psv; motorcar"}, [10, 20]),
        ("no_left_turn", 20, {"type": "restriction:hgv"}, [10, 20]),
        ("no_left_turn", 999, {}, [10, 20]),
    ],
)
def test_turn_restrictions(town, kind, target, tags, ways):
    crossroads(town).restrict(kind, 10, 5, target, **tags)
    assert town.ways(1, 2) == ways
    assert town.ways(2, 1) == [20, 10]


def test_no_u_turn_on_one_way_does_not_forbid_going_straight_on(town):
    town.node(1, 0, 0).node(2, 200, 0).node(3, 400, 0).road(10, [1, 2, 3])
    assert town.restrict("no_u_turn", 10, 2, 10).route(1, 3)["length_m"] == 400


@pytest.mark.parametrize("kind", ["no_u_turn", "only_straight_on"])
def test_a_restriction_through_ways_binds_only_those_who_came_by_its_start(town, kind):
    # A ladder with rails 1-2-3-4 and 11-12-13-14, entered from 1. The rung is 2-12.
    town.node(5, 200, -200).node(22, 200, 400).grid(4, 2).road(1, [5, 2]).road(2, [12, 22])
    town.parts["way"] = [way for way in town.parts["way"] if 'id="111"' not in way]
    town.restrict(kind, 102, [212], 1112 if kind == "no_u_turn" else 2)
    assert town.ways(5, 11) == [1, 212, 1112]
    assert town.ways(1, 22) == [102, 212, 2]
    assert town.route(1, 11)["length_m"] == 1000  # and not the forbidden 600


def test_a_car_does_not_turn_round_where_it_can_go_round_the_block(town):
    town.grid(4, 4)
    env = gym.make(
        "OSMRouting-v0", map=town.save(), origin=town.places[12], destination=town.places[34]
    )
    env.reset()
    assert env.unwrapped.action_masks().sum() == 4
    env.step(0)
    assert env.unwrapped.action_masks().sum() == 3


def test_a_road_with_no_way_back_is_offered_only_to_those_going_there(town):
    town.grid(3, 3).node(50, 1400, 200).road(1, [13, 50], oneway="yes")
    assert town.ways(12, 50) == [1213, 1]
    env = gym.make(
        "OSMRouting-v0", map=town.save(), origin=town.places[13], destination=town.places[2]
    )
    env.reset()
    assert env.unwrapped.action_masks().sum() == 3
    with pytest.raises(InputError, match=r"unreachable.*main network"):
        town.route(50, 12)


def test_a_point_beside_a_cut_off_lane_uses_the_street_next_to_it(town):
    town.grid(3, 3).node(50, 210, 20).node(51, 230, 40).road(1, [50, 51])
    assert town.ways(50, 22) == [212, 1222]


def test_a_ring_that_meets_no_other_road(town):
    town.node(1, 0, 0).node(2, 300, 0).node(3, 300, 400).road(
        10, [1, 2, 3, 1], junction="roundabout"
    )
    assert [town.route(*ends)["length_m"] for ends in ((1, 2), (2, 1))] == [300, 900]


def test_a_trip_may_start_and_end_between_junctions(town):
    town.node(1, 0, 0).node(2, 900, 0).node(3, 1200, 0).node(4, 5000, 0).road(10, [1, 2, 3, 4])
    assert town.route(2, 3)["length_m"] == 300


def test_a_junction_of_eight_roads_widens_the_action_space(town):
    town.node(9, 0, 0)
    for arm in range(1, 9):
        town.node(arm, 100 * arm - 450, 600).road(10 + arm, [9, arm])
    assert gym.make("OSMRouting-v0", map=town.save()).action_space.n == 8
    assert town.ways(1, 8) == [11, 18]
