"""A stored run is reused only while all that it read is as it was."""

import json

import pytest

from maple_gym.workflows.bench import bench
from maple_gym.workflows.study.inputs import installed_version

pytestmark = pytest.mark.usefixtures("no_figures")
NAME = "''.join(['wo', 'rd.txt'])"  # which no search of the source would find
READERS = {
    "when it runs": f"def word(): return (HERE / {NAME}).read_text()",
    "when it is imported": f"WORD = (HERE / {NAME}).read_text()\ndef word(): return WORD",
    "once": f"import functools\n@functools.cache\ndef word(): return (HERE / {NAME}).read_text()",
    "in a thread": (
        "from concurrent.futures import ThreadPoolExecutor\n"
        f"def word(): return ThreadPoolExecutor().submit((HERE / {NAME}).read_text).result()"
    ),
    "in another program": (
        "import subprocess\n"
        "def word(): return subprocess.check_output(['cat', HERE / 'word.txt'], text=True)"
    ),
}


@pytest.mark.parametrize("how", READERS)
def test_a_file_that_the_method_reads_is_part_of_its_run(desk, how):
    desk.add(f"{READERS[how]}\ndef third(trial): return called(word(), trial)")
    desk.write('["mine:third", "b-rex"]')
    for word, performed in [("old", 4), ("old", 0), ("new", 2), ("new", 0)]:
        (desk.folder / "word.txt").write_text(word)
        assert (desk.run().performed, set(desk.calls())) == (
            performed,
            {word} if performed else set(),
        )


def test_a_new_file_in_a_folder_that_it_lists_counts_and_its_own_files_do_not(desk):
    (data := desk.folder / "data").mkdir()
    desk.add(
        "def third(trial):\n"
        "    (HERE / 'cache.txt').write_text(os.urandom(8).hex())\n"
        "    (HERE / 'cache.txt').read_text()\n"
        "    return called(len(os.listdir(HERE / 'data')), trial)"
    )
    desk.write('["mine:third"]').run()
    assert (desk.run().performed, desk.calls()) == (0, ["0", "0"])
    (data / "more").touch()
    assert (desk.run().performed, desk.calls()) == (2, ["1", "1"])


@pytest.mark.parametrize(("change", "performed"), [("{}+cpu", 0), ("{}.post1", 2)])
def test_a_run_is_done_again_after_an_upgrade(desk, monkeypatch, capsys, change, performed):
    desk.write().run()
    monkeypatch.setattr(
        "maple_gym.workflows.bench.installed_version",
        lambda name: (change if name == "scipy" else "{}").format(installed_version(name)),
    )
    assert bench(desk.file, desk.out, jobs=1).performed == performed
    assert ("2 must be done again, because scipy is" in capsys.readouterr().err) == bool(performed)


def test_a_changed_digit_or_a_file_under_another_runs_name_is_not_believed(desk):
    desk.write().run()
    before, (one, other) = desk.results(), (desk.out / "runs").iterdir()
    one.write_text(one.read_text().replace('"accuracy":0.', '"accuracy":8.'))
    assert json.loads(one.read_text())["scores"][0]["metrics"]["accuracy"] > 8
    assert (desk.run().performed, desk.results()) == (1, before)
    one.write_bytes(other.read_bytes())
    assert (desk.run().performed, desk.results()) == (1, before)
