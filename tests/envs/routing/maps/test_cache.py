import gc
import subprocess
import sys

import gymnasium as gym
import pytest

from maple_gym import MapleWarning, task_of
from maple_gym.envs.routing.maps import compile as compiler


@pytest.fixture
def compilations(monkeypatch, empty_cache):
    calls, real = [], compiler.compile_map
    monkeypatch.setattr(compiler, "compile_map", lambda *args: calls.append(1) or real(*args))
    return calls


def concepts_of(path):
    gc.collect()  # so that no earlier environment holds the map in memory
    return task_of(gym.make("OSMRouting-v0", map=path)).concepts


def test_the_cache_goes_by_content_and_not_by_name(town, compilations):
    first = concepts_of(town.grid(3, 3).save())
    assert concepts_of(town.path.rename(town.path.with_name("moved.osm"))) == first
    assert len(compilations) == 1
    assert concepts_of(town.node(99, 0, 0, amenity="fuel").save()) != first


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-99], lambda b: b[:200] + b"!" + b[201:]]
)
def test_a_damaged_entry_is_compiled_again(town, compilations, empty_cache, damage):
    first = concepts_of(town.grid(3, 3).save())
    (entry,) = empty_cache.rglob("*.npz")
    entry.write_bytes(damage(entry.read_bytes()))
    assert [concepts_of(town.path), concepts_of(town.path), len(compilations)] == [first, first, 2]


def test_a_cache_that_cannot_be_written_only_costs_time(town, empty_cache):
    empty_cache.write_text("a file where the folder should be")
    with pytest.warns(MapleWarning, match="not cached"):
        assert town.grid(3, 3).ways(1, 3) == [102, 203]


def test_of_processes_that_start_together_one_compiles(empty_cache):
    code = (
        "import sys, gymnasium, maple_gym; env = gymnasium.make('OSMRouting-v0');"
        "print('osmium' in sys.modules, env.reset(seed=0)[0].sum())"
    )
    runs = [
        subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) for _ in range(6)
    ]
    compiled, results = zip(*(run.communicate()[0].split() for run in runs), strict=True)
    assert (compiled.count(b"True"), len(set(results))) == (1, 1)
