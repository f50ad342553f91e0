"""Every way to name a map."""

import bz2
import gzip
import hashlib
import json
import multiprocessing
import sys
from urllib.parse import parse_qs

import gymnasium as gym
import networkx as nx
import osmium
import osmnx
import pytest

from maple_gym import InputError, MapleWarning, UnavailableError, task_of
from maple_gym.app.cli import app
from maple_gym.envs.routing.maps import named
from maple_gym.workflows.route import route
from tests.towns import METRES_PER_DEGREE


def make(map, **options):
    return gym.make("OSMRouting-v0", map=map, **options)


def saved_as(town, name):
    path, xml = town.path.with_name(name), town.save().read_bytes()
    if name.lower().endswith(".pbf"):
        with osmium.SimpleWriter(osmium.io.File(path, "pbf")) as writer:
            osmium.apply(town.path, writer)
    else:
        path.write_bytes({".gz": gzip.compress, ".bz2": bz2.compress}.get(path.suffix, bytes)(xml))
    return path


FILES = ["a.osm", "a.osm.gz", "a.osm.bz2", "a.osm.pbf", "A.PBF"]


@pytest.mark.parametrize("name", FILES)
def test_file_formats(town, name):
    path = saved_as(town.grid(3, 3), name)
    assert route(town.places[1], town.places[3], map=str(path))["properties"]["osm_ways"] == [
        102,
        203,
    ]


@pytest.mark.parametrize("name", FILES)
def test_a_path_outside_the_code_page_is_read_as_windows_must(town, name, monkeypatch):
    path = saved_as(town.grid(3, 3), f"東京 {name}")
    monkeypatch.setattr("maple_gym.envs.routing.maps.osm_file.OPENS_ANY_PATH", False)
    assert route(town.places[1], town.places[3], map=path)["properties"]["osm_ways"] == [102, 203]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("kept", [0, 0.5, 0.97])
def test_a_truncated_file_is_refused(town, name, kept):
    path = saved_as(town.grid(5, 5), name)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match="truncated"):
        make(path)


@pytest.mark.parametrize("first_id", [1, -3])
def test_any_order_and_an_editors_negative_ids(town, first_id):
    a, b, c = range(first_id, first_id + 3)
    town.node(c, 400, 0).node(a, 0, 0).node(b, 200, 150).road(-7, [a, b, c])
    path = town.save(order=("relation", "way", "node"))
    assert route(town.places[a], town.places[c], map=path)["properties"]["length_m"] == 500


@pytest.mark.parametrize("name", ["gone.osm.pbf", "gone.pfb", "maps/gone", "./gone"])
def test_a_missing_file_is_not_taken_for_a_place(name):
    with pytest.raises(InputError, match="does not exist"):
        make(name)


def test_a_map_without_roads(town):
    for change in (lambda: town, lambda: town.node(1, 0, 0).node(2, 9, 9).road(1, [1, 2], "steps")):
        with pytest.raises(InputError, match="no road that a car may drive on"):
            make(change().save())


def test_a_box_keeps_its_roads_and_the_stations_just_outside(town):
    town.grid(9, 9).node(99, 900, 900, amenity="fuel").restrict("no_left_turn", 102, 2, 212)
    box = [metres / METRES_PER_DEGREE for metres in (-10, -10, 410, 410)]
    road_map = make(town.save(), bbox=box).unwrapped.simulator.world.map
    assert (len(road_map.lonlat), len(road_map.ways.osm_id) < 144) == (9, True)
    assert (len(road_map.fuel), len(road_map.restrictions)) == (1, 1)
    with pytest.raises(InputError, match=r"no road .* inside bbox"):
        make(town.path, bbox=(5, 5, 6, 6))


@pytest.fixture
def downloadable(server, town, monkeypatch, empty_cache):
    body = saved_as(town.grid(3, 3), "a.pbf").read_bytes()
    entry = named.Download("owner/name", "commit", "porto.pbf", hashlib.sha256(body).hexdigest())
    monkeypatch.setattr(named, "HOST", server.url)
    monkeypatch.setitem(named.DOWNLOADS, "porto", entry)
    return body


def test_a_named_map_is_downloaded_once(server, downloadable, capsys):
    server.replies["/owner/name/commit/porto.pbf"] = (200, downloadable)
    assert task_of(make("porto")).concepts == task_of(make("Porto")).concepts
    assert len(server.requests) == 1
    assert "100%" in capsys.readouterr().err


def test_download_fetches_what_a_study_needs(server, downloadable, tmp_path, monkeypatch, capsys):
    server.replies["porto.pbf"], models = (200, downloadable), []
    monkeypatch.setattr("maple_gym.workflows.download.fetch", lambda name: not models.append(name))
    (study := tmp_path / "study.toml").write_text(
        'methods = "eus"\nmodel = "mine"\nenvironments = {use = "OSMRouting-v0", map = "porto"}'
    )
    app(["download", str(study), "--map", "porto"], standalone_mode=False)
    assert capsys.readouterr().out.count("Ready") == 3
    server.replies.clear()
    assert (task_of(make("porto")).id, len(server.requests), models) == (
        "OSMRouting-v0",
        1,
        ["mine"],
    )


@pytest.mark.parametrize(("reply", "cause"), [((503, b""), "503"), ((200, b"other"), "SHA256")])
def test_a_failed_download_is_named_and_not_kept(server, downloadable, empty_cache, reply, cause):
    server.replies["porto.pbf"] = reply
    with pytest.raises(UnavailableError, match=f"Could not download the map 'porto'.*{cause}"):
        make("porto")
    assert not list(empty_cache.rglob("*.pbf"))


@pytest.mark.parametrize("name", named.DOWNLOADS)
def test_checksums_are_those_of_the_real_files(real_map, name):
    file = real_map(f"{name}.osm.pbf".replace("portland", "portland-central"))
    assert hashlib.sha256(file.read_bytes()).hexdigest() == named.DOWNLOADS[name].sha256


@pytest.fixture
def geocoder(server, monkeypatch, empty_cache):
    monkeypatch.setattr(osmnx.settings, "nominatim_url", server.url)
    monkeypatch.setattr(osmnx.settings, "overpass_url", server.url)
    monkeypatch.setattr("time.sleep", lambda seconds: None)

    def knows(east, north):
        ring = [[0, 0], [east, 0], [east, north], [0, north], [0, 0]]
        place = {"geojson": {"type": "Polygon", "coordinates": [ring]}, "importance": 1}
        place |= {"boundingbox": [0, north, 0, east], "lat": 0, "lon": 0}
        server.replies["/search"] = (200, json.dumps([place]).encode())

    knows(0.02, 0.005)
    return knows


def test_a_place_is_fetched_once_with_its_stations_and_restrictions(
    server, geocoder, town, empty_cache
):
    town.grid(3, 3).node(99, 50, 50, amenity="fuel").restrict("no_left_turn", 102, 2, 212)
    server.replies["/interpreter"] = (200, town.save().read_bytes())
    road_map = make("St. Mary, Utopia").unwrapped.simulator.world.map
    make("st. mary,  utopia")
    assert (len(road_map.fuel), len(road_map.restrictions), len(server.requests)) == (1, 1, 2)
    query = parse_qs(server.requests[1][1])["data"][0]
    assert all(part in query for part in ("restriction", "charging_station", "landuse", "waterway"))
    corners = [float(number) for number in query.split('poly:"')[1].split('"')[0].split()]
    assert max(corners[::2]) < 0.01 < max(corners[1::2]), "Overpass takes latitude first"
    (entry,) = empty_cache.rglob("*.osm.gz")
    entry.write_bytes(entry.read_bytes()[:-9])
    assert len(make("St. Mary, Utopia").unwrapped.simulator.world.map.fuel) == 1
    assert len(server.requests) == 4, "a damaged copy is fetched again"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((200, b"<osm><remark> runtime error: Query timed out </remark></osm>"), "timed out"),
        ((200, b"<osm><node"), "not whole"),
        ((429, b""), "429"),
    ],
)
def test_a_partial_reply_is_not_taken_for_the_place(server, geocoder, empty_cache, reply, cause):
    server.replies["/interpreter"] = reply
    with pytest.raises(UnavailableError, match=cause):
        make("Utopia")
    assert not list(empty_cache.rglob("*.osm.gz"))


def test_an_unknown_or_huge_place_is_refused(server, geocoder):
    geocoder(2, 2)
    with pytest.raises(InputError, match="over the 2,500 km²"):
        make("Texas")
    server.replies["/search"] = (200, b"[]")
    with pytest.raises(InputError, match=r"named map \(.*baltimore.*no such place"):
        make("baltimor")


@pytest.mark.parametrize("status", [403, 503])
def test_a_geocoder_that_refuses_is_not_taken_for_an_unknown_place(server, geocoder, status):
    server.replies["/search"] = (status, b"[]")
    with pytest.raises(UnavailableError, match=str(status)):
        make("Utopia")


def test_workers_with_a_cold_cache_fetch_a_place_once(server, geocoder, town):
    server.replies["/interpreter"] = (200, town.grid(3, 3).save().read_bytes())
    workers = [
        multiprocessing.get_context("fork").Process(target=make, args=["Utopia"]) for _ in range(4)
    ]
    for act in ("start", "join"):
        for worker in workers:
            getattr(worker, act)()
    assert ([worker.exitcode for worker in workers], len(server.requests)) == ([0] * 4, 2)


def test_a_missing_extra_is_named(monkeypatch, empty_cache):
    monkeypatch.setitem(sys.modules, "osmnx", None)
    with pytest.raises(UnavailableError, match=r"pip install \"maple-gym\[osmnx\]\""):
        make("Utopia")


@pytest.mark.parametrize("form", ["graph", "projected", "graphml"])
def test_an_osmnx_graph_gives_osmnxs_own_shortest_paths(town, tmp_path, form):
    town.grid(4, 4).node(50, 300, 130).road(1, [2, 50, 13], oneway="yes")
    graph = osmnx.graph_from_xml(town.save())
    osmnx.save_graphml(graph, tmp_path / "town.graphml")
    forms = {"graph": graph, "projected": osmnx.project_graph(graph)}
    for origin, destination in ((2, 13), (13, 2), (11, 33)):
        with pytest.warns(MapleWarning, match="no stations, land use, water or turn restrictions"):
            ours = route(
                town.places[origin],
                town.places[destination],
                map=forms.get(form, tmp_path / "town.graphml"),
            )
        theirs = nx.shortest_path_length(graph, origin, destination, weight="length")
        assert ours["properties"]["length_m"] == pytest.approx(theirs, abs=0.1)


def test_broken_graphml_is_refused(tmp_path):
    (tmp_path / "a.graphml").write_text("<graphml><graph")
    with pytest.raises(InputError, match="truncated"):
        make(tmp_path / "a.graphml")


@pytest.mark.parametrize(
    ("name", "megabytes", "bbox", "message"),
    [
        ("land.osm.pbf", 301, None, "300 MB. Cut a town from it with bbox"),
        ("land.osm.pbf", 6001, (0, 0, 1, 1), "6,000 MB. Take a smaller extract"),
        ("land.graphml", 1001, (0, 0, 1, 1), "1,000 MB"),
    ],
)
def test_a_map_over_the_limit_is_refused_unread(tmp_path, name, megabytes, bbox, message):
    with (tmp_path / name).open("wb") as file:
        file.truncate(megabytes * 10**6)  # a hole, which takes no room
    with pytest.raises(InputError, match=message):
        gym.make("OSMRouting-v0", map=tmp_path / name, bbox=bbox)
    (tmp_path / name).unlink()
