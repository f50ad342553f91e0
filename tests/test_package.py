import re
import shlex
import subprocess
import sys
from inspect import signature
from itertools import cycle
from pathlib import Path
from pkgutil import resolve_name

import gymnasium
import pytest
from stable_baselines3.common.base_class import BaseAlgorithm

import maple_gym
from maple_gym.agents import AGENTS
from maple_gym.app.cli import app
from maple_gym.workflows.teaching.channel import Channel, Command
from tests.fakes import KeywordModel
from tests.farms import csv, experiment, weather
from tests.fleets import fleet_csv

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
RELEASED = sorted(ROOT.glob("tests/saved/manual-*/*.md"))  # the examples of each release


def loaded_by(code):
    heavy = {"torch", "transformers", "numba", "osmnx", "matplotlib", "scipy"}
    script = f"import sys; {code}; print(*sys.modules)"
    return heavy & set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_heavy_libraries_load_only_when_used():
    assert loaded_by("import maple_gym, maple_gym.wrappers, maple_gym.app.cli") == set()
    learning = "import gymnasium, maple_gym; maple_gym.Maple(gymnasium.make('OSMRouting-v0')).ask()"
    assert loaded_by(learning) == {"numba", "scipy"}


def blocks_of(page):
    return re.findall(r"```\w+\n.*?```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page",
    PAGES + RELEASED,
    ids=lambda page: f"{page.parent.name}/{page.name}".removeprefix(ROOT.name),
)
def test_a_pages_examples_run_and_its_links_lead_somewhere(page, tmp_path, monkeypatch, request):
    """Python blocks share their names, and a block that begins with a file's name is that file.

    Training is cut short; other tests show that it learns.
    """
    if page in RELEASED and any(set(blocks_of(page)) <= set(blocks_of(now)) for now in PAGES):
        pytest.skip("Today's manual has these very examples, and runs them.")
    request.addfinalizer(lambda: AGENTS.pop("a2c", None))
    setup = BaseAlgorithm._setup_learn
    monkeypatch.setattr(BaseAlgorithm, "_setup_learn", lambda self, _, *rest: setup(self, 1, *rest))
    monkeypatch.setattr("maple_gym.agents.distillation.dagger.ROUNDS", 1)
    monkeypatch.setattr("maple_gym.agents.distillation.dagger.SIZES", ())
    acts = cycle([Command(turn=0, act="begin"), Command(turn=0, act="finish")])
    monkeypatch.setattr(Channel, "receive", lambda *_: next(acts))
    monkeypatch.setattr("webbrowser.open", print)
    monkeypatch.chdir(tmp_path)
    if page.name != "language.md":  # the real models take seconds for each text
        monkeypatch.setattr("maple_gym.language.EncoderModel", lambda *_: KeywordModel())
    if page.name in ("crop.md", "crop-files.md", "commands.md"):
        request.getfixturevalue("few_seasons")
        experiment(tmp_path / "trial")
        (tmp_path / "station.csv").write_text(csv(weather()))
    if page.name == "hints.md":
        (tmp_path / "fleet.csv").write_text(fleet_csv(["vibrating", "smooth"], 50))
        (tmp_path / "now.csv").write_text(fleet_csv(["vibrating"], 3))
    text, names = page.read_text(encoding="utf-8"), {}
    for block, name in re.findall(r"```\w+\n(# (\w+\.\w+)\n.*?)```", text, re.DOTALL):
        Path(name).write_text(block)
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        assert names or "import maple_gym" in block or "from maple_gym" in block, "no ids yet"
        exec(block, names)
    for command in re.findall(r"^maple-gym (.*)", text.replace("\\\n", ""), re.MULTILINE):
        monkeypatch.setattr("sys.stdin.readline", lambda: "q")
        assert not app(shlex.split(command, comments=True), standalone_mode=False)
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors_of(target), f"{name}#{anchor}"


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", ["routing", "homegrid", "crop", "maintenance"])
def test_an_environments_page_gives_its_spaces(name):
    text = (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")
    actions, observations, call = re.findall(r"^\| [\w ]+ \| `(.*)` \|$", text, re.MULTILINE)[:3]
    env = eval(call, {"gymnasium": gymnasium})
    assert (str(env.action_space), str(env.observation_space)) == (actions, observations)


def test_the_api_page_has_every_public_name_with_its_parameters():
    text = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    for title, section in re.findall(r"^## (maple_gym\S*)\n(.*?)(?=^## |\Z)", text, re.M | re.S):
        for name in getattr(resolve_name(title), "__all__", ()):
            assert re.search(rf"`{name}\b", section), f"{title}.{name}"
        for name, listed in re.findall(r"^\| `([\w.]+)\((.*?)\)`", section, re.MULTILINE):
            parameters = signature(resolve_name(f"{title}.{name}")).parameters
            assert re.findall(r"\w+", listed) == [p for p in parameters if p != "self"], name


@pytest.mark.parametrize(
    "page", ROOT.glob("tests/saved/manual-*/api.md"), ids=lambda p: p.parent.name
)
def test_every_released_name_is_there_with_its_parameters_in_order(page):
    text = page.read_text(encoding="utf-8")
    for title, section in re.findall(r"^## (\S+)\n(.*?)(?=^## |\Z)", text, re.M | re.S):
        for name, listed in re.findall(r"`([\w.]+)(?:\((.*?)\))?`", section):
            if title == "maple_gym.Maple" and not listed:
                assert hasattr(maple_gym.Maple(gymnasium.make("HomeGrid-v0")), name)
                continue
            found, released = resolve_name(f"{title}.{name}"), re.findall(r"\w+", listed)
            now = [p for p in signature(found).parameters if p != "self"] if released else []
            assert now[: len(released)] == released, name


@pytest.mark.parametrize("example", blocks_of(ROOT / "docs" / "parts.md")[:4], ids=range(4))
def test_changing_one_part_is_short_and_needs_no_private_name(example):
    assert len(example.splitlines()[1:-1]) < 25
    assert not re.search(r"\b_\w", example)


@pytest.mark.parametrize("page", ["architecture.md", "extending.md"])
def test_every_file_that_a_page_on_the_code_names_is_there(page):
    folders = ("maple_gym", "agents", "wrappers", "tests")
    files = [
        f"/{path.relative_to(ROOT).as_posix()}"
        for one in folders
        for path in (ROOT / one).rglob("*")
    ]
    for name in re.findall(
        r"`([\w/]+\.py|[\w/]+(?=/`))", (ROOT / "docs" / page).read_text("utf-8")
    ):
        assert name in folders or any(file.endswith(f"/{name}") for file in files), name
