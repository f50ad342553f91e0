"""A part that a method's settings name as `module:name` counts as the method's own code does."""

import pytest

from maple_gym import InputError

pytestmark = pytest.mark.usefixtures("no_figures")
KEYS = ("prior", "likelihood", "source", "rule", "loss", "reward_model")
METHOD = f"""
from pkgutil import resolve_name

def third(trial, {", ".join(f"{key}: str = ''" for key in KEYS)}):
    return called(resolve_name({" or ".join(KEYS)})(), trial)
"""


@pytest.fixture
def parts(desk):
    """The file of parts, which the method's own module does not import."""
    desk.add(METHOD)
    return desk.folder / "parts.py"


def calls_after_a_run(desk, **options):
    assert desk.run(**options).failed == 0
    return desk.calls()


@pytest.mark.parametrize("key", KEYS)
def test_an_edit_reruns_only_the_method_that_uses_the_edited_part(desk, parts, key):
    one, two = (f'{{use = "mine:third", name = "{n}", {key} = "parts:{n}"}}' for n in "ab")
    desk.write(f"[{one}, {two}]", seeds=1)
    parts.write_text("def a(): return 'a'\ndef b(): return 'b'\n")
    assert calls_after_a_run(desk) == ["a", "b"]
    parts.write_text("def a(): return 'a'  # A remark.\ndef b(): return 'edited'\n")
    assert calls_after_a_run(desk) == ["edited"]
    assert calls_after_a_run(desk) == []


@pytest.mark.parametrize("jobs", [1, 2])
def test_what_a_part_imports_and_reads_is_part_of_the_run(desk, parts, jobs):
    parts.write_text(
        "from pathlib import Path\n"
        "import shared\n"
        "WORD = Path(__file__).with_name(''.join(['wo', 'rd.txt'])).read_text()\n"
        "def closest(): return shared.WORD + WORD\n"
    )
    desk.write('[{use = "mine:third", rule = "parts:closest"}]', seeds=1)
    for code, data, calls in [("a", "x", 1), ("a", "x", 0), ("bb", "x", 1), ("bb", "y", 1)]:
        (desk.folder / "shared.py").write_text(f"WORD = {code!r}")
        (desk.folder / "word.txt").write_text(data)
        assert calls_after_a_run(desk, jobs=jobs) == [code + data] * calls


def test_a_part_may_be_a_member_of_a_class_in_a_package(desk, parts):
    (desk.folder / "lab").mkdir()
    desk.write('[{use = "mine:third", rule = "lab.rules:Rules.closest"}]', seeds=1)
    for word in ("old", "newer"):
        (desk.folder / "lab/rules.py").write_text(f"class Rules:\n  def closest(): return {word!r}")
        assert calls_after_a_run(desk) == [word]


def test_a_missing_module_is_refused_and_an_address_is_only_a_setting(desk, parts):
    with pytest.raises(InputError, match=r"There is no parts\.py beside the study"):
        desk.write('[{use = "mine:third", rule = "parts:closest"}]').run()
    desk.add("def fourth(trial, source): return called(source, trial)")
    desk.write('[{use = "mine:fourth", source = "file:///data"}]', seeds=1)
    assert calls_after_a_run(desk) == ["file:///data"]
