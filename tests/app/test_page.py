"""The teaching page in a real Chromium."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from maple_gym import Maple
from maple_gym.app.cli import app

MARKUP = "<img src=x onerror=alert(1)><b>"
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def visit(browser):
    """No page may raise an error, or ask anything of another address."""

    def visit(address, **options):
        page = browser.new_context(**options).new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda sent: sent.url.startswith(address) or faults.append(sent.url))
        page.goto(address)
        pages.append(page)
        return page

    faults, pages = [], []
    yield visit
    for page in pages:
        page.context.close()
    assert faults == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def saved(page, count):
    expect(page.locator("#count")).to_have_text(re.compile(f"^{count} answer"))
    expect(page.locator("#finish")).to_have_attribute("aria-disabled", "false")


def test_a_whole_conversation_on_a_map(serve, visit, env, tmp_path, monkeypatch):
    person = serve("OSMRouting-v0")
    page = visit(person.address)
    page.get_by_label("What do you want?").fill(f"safety {MARKUP}")
    press(page, "Start")
    expect(page.locator("#summary")).to_contain_text("care most about safety")
    expect(page.locator("#words")).to_contain_text(MARKUP)
    assert page.locator("#pictures img").evaluate("image => image.naturalWidth") == 840

    descriptions = page.locator(".description").all_inner_texts()
    shown = page.locator("#contrasts tr", has_text="safety").locator("td").all_inner_texts()
    press(page, "Second")
    saved(page, 1)
    query, _ = Maple.load(person.path, env).answers[0]
    risks = [float(text.strip("✓ ")) for text in shown]
    assert risks == pytest.approx([t.amounts["safety"] for t in (query.first, query.second)], 0.01)
    assert "✓" in shown[risks.index(min(risks))]
    press(page, "Undo")
    saved(page, 0)
    assert page.locator(".description").all_inner_texts() == descriptions

    for count, (name, why) in enumerate(
        [("First", "less time"), ("Second", ""), ("About equal", ""), ("Can’t tell", "alike")], 1
    ):
        page.get_by_label("Say why").fill(why)
        press(page, name)
        saved(page, count)
    told = Maple.load(person.path, env).feedback
    assert [(one.choice, one.explanation, one.difficulty) for one in told] == [
        ("first", "less time", ""),
        ("second", "", ""),
        ("equal", "", ""),
        ("skip", "", "alike"),
    ]
    assert all(0 < one.seconds < 60 for one in told)

    before = person.saved()["weights"]["scenic"]
    page.get_by_label("Correct it in words").fill("scenic")
    press(page, "Tell it")
    expect(page.locator("#words li")).to_have_count(2)
    weight = person.saved()["weights"]["scenic"]
    assert weight > before + 0.1
    expect(page.locator("#weights tr", has_text="scenic")).to_contain_text(f"{weight:.2f}")

    press(page, "Pick your own trip")
    advice, overview = page.locator("#advice").inner_text(), page.locator("#overview")
    size = overview.bounding_box()["width"]
    for x, y in ((0.4, 0.3), (0.6, 0.7)):
        overview.click(position={"x": x * size, "y": y * size})
    north, south = (float(page.input_value(end).split(",")[0]) for end in ("#from", "#to"))
    assert 60.18 > north > south > 60.16
    press(page, "Show this trip")
    expect(page.locator("#advice")).not_to_have_text(advice)
    saved(page, 4)
    turn = person.view()["turn"]
    for button, turns in (("Cancel", 0), ("Use the example", 1)):
        press(page, "Pick your own trip")
        page.fill("#from", "")
        press(page, button)
        expect(page.locator("#trip")).to_be_hidden()
        saved(page, 4)
        assert person.view()["turn"] == turn + turns
    expect(page.locator("#advice")).to_have_text(advice)

    press(page, "Good enough")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download it").click()
    assert json.loads(download.value.path().read_text()) == person.saved()
    command = shlex.split(page.locator("#command").inner_text())
    press(page, "Finish")
    assert person.job.result(60).weights == pytest.approx(person.saved()["weights"])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("maple_gym.workflows.evaluation.STARTS", 3)
    app([*command[1:], "--steps", "1"], standalone_mode=False)
    assert (tmp_path / "runs/my taste/policy.zip").exists()


def test_the_robot_by_keyboard_alone_on_a_phone(serve, visit):
    person = serve("HomeGrid-v0")
    page = visit(person.address, viewport={"width": 360, "height": 640})
    expect(page.locator("#request")).to_be_focused()
    page.keyboard.press("Enter")
    saved(page, 0)
    replays = page.locator("#pictures img")
    expect(replays).to_have_count(2)
    expect(replays.first).not_to_have_css("object-position", "0px 0%")
    for count, key in enumerate("12es", 1):
        page.keyboard.press(key)
        saved(page, count)
    page.keyboard.press("u")
    saved(page, 3)
    for key in ("Tab", "Tab", *"1 e", "Enter", "s"):  # keys are only text while a reason is typed
        page.keyboard.press(key)
    saved(page, 4)
    assert person.choices() == ["first", "second", "equal", "skip"]
    assert person.saved()["answers"][-1]["feedback"]["difficulty"] == "1 e"
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    for key in ("Shift+Tab", "Enter", "Tab", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert len(person.job.result(60).answers) == 4


def test_no_answer_is_lost_or_repeated(visit, tmp_path):
    def started():
        command = [sys.executable, "-m", "maple_gym", "teach", "HomeGrid-v0", "--no-open"]
        server = subprocess.Popen([*command, "--out", path], stdout=subprocess.PIPE, text=True)
        servers.append(server)
        return server.stdout.readline().strip()

    path, servers = tmp_path / "taste.json", []
    try:
        page = visit(address := started())
        press(page, "Start")
        saved(page, 0)
        page.get_by_role("button", name="First").hover()
        for clicks in (1, 2):  # the second comes after the next question has
            page.mouse.down(click_count=clicks)
            page.mouse.up(click_count=clicks)
            saved(page, 1)
        other = visit(address)
        saved(other, 1)
        press(other, "Second")
        saved(page, 2)
        descriptions = page.locator(".description").all_inner_texts()
        page.reload()
        saved(page, 2)
        assert page.locator(".description").all_inner_texts() == descriptions
        servers[0].kill()
        expect(page.get_by_role("status")).to_contain_text("The server has stopped")

        page = visit(started())
        saved(page, 2)
        assert page.locator(".description").all_inner_texts() == descriptions
        press(page, "Good enough")
        press(page, "Finish")
        assert servers[1].wait(60) == 0
    finally:
        for server in servers:
            server.kill()
            server.communicate()
    answers = json.loads(path.read_text())["answers"]
    assert [answer["feedback"]["choice"] for answer in answers] == ["first", "second"]


def test_a_streets_name_is_only_text(serve, visit, monkeypatch):
    monkeypatch.setattr("maple_gym.envs.routing.route.Route.in_words", lambda self: MARKUP)
    person = serve("OSMRouting-v0")
    person.do("begin")
    page = visit(person.address)
    for part in ("#description-first", "#advice"):
        expect(page.locator(part)).to_have_text(MARKUP)


@pytest.mark.usefixtures("few_seasons")
@pytest.mark.parametrize("env_id", ["DSSATCrop-v0", "tests.own:Line-v0"])
def test_seasons_and_a_users_own_environment(serve, visit, env_id):
    person = serve(env_id)
    page = visit(person.address)
    press(page, "Start")
    press(page, "First")
    saved(page, 1)
    for picture in ("#pictures img", "#recommendation"):
        page.wait_for_selector(picture)
        assert page.locator(picture).evaluate("i => i.decode().then(() => i.naturalWidth)") > 500
    expect(page.locator("#pick")).to_be_hidden()
    assert (person.choices(), env_id in person.view()["command"]) == (["first"], True)
