import shutil
from importlib import import_module

import pytest

from maple_gym import InputError
from maple_gym.core.system.files import sole_writer
from maple_gym.workflows.study.config import Study
from maple_gym.workflows.study.planning import plan_runs
from tests.test_package import ROOT

pytestmark = pytest.mark.usefixtures("no_figures")
BOTH = '["mine:first", "mine:second"]'
MAPS = ROOT / "maple_gym/envs/routing/maps/data"


def test_only_what_changed_runs_again(desk):
    desk.write(BOTH).run()
    before = desk.results()
    assert desk.calls() == ["first", "first", "second", "second"]
    assert (desk.run().performed, desk.results()) == (0, before)

    desk.write(BOTH, seeds=3).run()
    assert desk.calls() == ["first", "second"]
    assert set(before.splitlines()) < set(desk.results().splitlines())

    desk.module.write_text(desk.module.read_text().replace('("second"', '("edited again"'))
    desk.add("# A remark changes nothing.")
    desk.run()
    assert desk.calls() == ["edited"] * 3

    desk.write('[{use = "mine:first", size = 2}, {use = "mine:second", name = "B"}]', seeds=3).run()
    assert desk.calls() == ["first"] * 3


def test_a_module_that_the_method_imports_is_part_of_its_source(desk):
    desk.add("def third(trial):\n    import other\n    return called(other.WORD, trial)")
    for word in ("old", "newer"):
        (desk.folder / "other.py").write_text(f"WORD = {word!r}")
        desk.write('["mine:third"]', seeds=1).run()
        assert desk.calls() == [word]


def test_a_module_that_was_imported_before_an_edit_is_read_again(desk, monkeypatch):
    desk.module = desk.module.rename(desk.folder / "early.py")
    monkeypatch.syspath_prepend(desk.folder)
    import_module("early")
    desk.module.write_text(desk.module.read_text().replace('("first"', '("edited"'))
    desk.write('["early:first"]', seeds=1).run()
    assert desk.calls() == ["edited"]


def test_a_map_beside_the_study_and_a_models_files_are_part_of_the_key(desk):
    (model := desk.folder / "model").mkdir()
    desk.write(environments='[{use = "OSMRouting-v0", map = "t.osm.pbf"}]', model=f"'{model}'")
    keys = []
    for town, weights in [("kotka", "a"), ("kotka", ""), ("helsinki", ""), ("helsinki", "bb")]:
        shutil.copy(MAPS / f"{town}.osm.pbf", desk.folder / "t.osm.pbf")
        if weights:
            (model / "weights").write_text(weights)
        keys.append(plan_runs(Study.read(desk.file), desk.folder)[0].key)
    assert (keys[0] == keys[1], len(set(keys))) == (True, 3)


def test_a_damaged_run_is_done_again(desk):
    desk.write().run()
    before, file = desk.results(), next((desk.out / "runs").iterdir())
    file.write_bytes(file.read_bytes()[:200])
    assert (desk.run().performed, desk.results()) == (1, before)


@pytest.mark.parametrize("first", [0, 1])
def test_shards_share_out_the_runs_and_the_last_reports(desk, first):
    desk.write(BOTH, seeds=4).run("whole")
    shards = [desk.run(shard=(first + k, 3)) for k in range(3)]
    assert sorted(one.performed for one in shards) == [2, 3, 3]
    assert [bool(one.left) for one in shards] == [True, True, False]
    assert desk.results() == desk.results("whole")


def test_a_folder_that_is_not_this_studys_alone_is_refused(desk):
    with pytest.raises(InputError, match="holds other files"):
        desk.write().run(".")
    with sole_writer(desk.out), pytest.raises(InputError, match="Another run is writing"):
        desk.run()
    desk.run()
    desk.file = desk.file.rename(desk.folder / "another.toml")
    with pytest.raises(InputError, match=r"holds the results of study\.toml"):
        desk.run()
