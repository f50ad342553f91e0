"""The page's server, and the session behind it, over plain HTTP."""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from urllib.parse import urlsplit
from urllib.request import url2pathname

import gymnasium as gym
import pytest

from maple_gym import BrowserTeacher, InputError, Maple
from maple_gym.workflows.train import train


@pytest.fixture
def person(serve):
    person = serve()
    person.do("begin")
    return person


def test_only_the_printed_address_is_served_and_only_to_its_own_page(person):
    address, get, command = person.address, person.http.get, {"turn": person.view()["turn"]}
    root, token = address.rstrip("/").rsplit("/", 1)
    assert (urlsplit(address).hostname, len(token) >= 32) == ("127.0.0.1", True)
    assert get(address).headers["Content-Security-Policy"].startswith("default-src 'self'")
    for path in ("/", "/view", "/preference.json", f"/{token[:-1]}/view", f"/{token}x/", "/é/"):
        assert (reply := get(root + path)).status_code == 403
        assert token not in reply.text
    assert get(f"{address}%2e%2e/cli.py").status_code in (403, 404)
    others = ({"Host": "example.org"}, {"Origin": "http://example.org"}, {"Origin": "null"})
    for headers in (*others, {"Origin": "http://127.0.0.1:1"}):
        answer = command | {"act": "answer", "choice": "first"}
        assert person.http.post(f"{address}command", json=answer, headers=headers).status_code in (
            400,
            403,
        )
        assert not get(f"{address}preference.json", headers=headers).ok
    assert person.choices() == []


def test_oversized_and_malformed_input_is_refused(person):
    post = partial(person.http.post, f"{person.address}command")
    assert post(data=b"x" * 20_000).status_code == 413
    assert post(data=iter([b"x" * 9000] * 2)).status_code == 413
    for body in (b"", b"\xff", b"[" * 9000, b'{"turn": 2, "act": "answer", "seconds": NaN}'):
        assert post(data=body).status_code == 422
    for details in ({"text": "x" * 2001}, {"choice": "third"}, {"seconds": -1}, {"text": "\ud800"}):
        assert person.send("answer", **details).status_code == 422
    assert person.do("answer", choice="skip", text="é" * 2000)["answers"] == 1


def test_a_turn_takes_one_answer_however_many_race_for_it(person):
    send = partial(person.send, "answer", person.view()["turn"], choice="first")
    with ThreadPoolExecutor(8) as tabs:
        codes = sorted(reply.status_code for reply in tabs.map(lambda _: send(), range(8)))
    assert (codes, person.view()["answers"], send().status_code) == ([204] + [409] * 7, 1, 409)
    assert person.choices() == ["first"]


def test_an_answer_that_cannot_be_saved_is_asked_for_again(person, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    question = person.view()["question"]
    with monkeypatch.context() as disk:
        disk.setattr("os.fsync", full)
        view = person.do("answer", choice="first")
    assert (view["question"], view["answers"], person.choices()) == (question, 0, [])
    assert "No space left" in view["notices"][0]
    assert person.do("answer", choice="second")["answers"] == 1


def test_without_a_language_model_the_person_is_told_and_loses_nothing(serve, model):
    person, model.available = serve(), False
    view = person.do("begin", text="avoid walls")
    assert (view["stage"], view["notices"]) == ("instruction", ["The model is down."])
    person.do("begin")
    view = person.do("answer", choice="first", text="avoid walls")
    assert "The model is down." in view["notices"][0]
    assert person.saved()["answers"][0]["feedback"]["explanation"] == "avoid walls"


def test_undoing_and_taking_back_leave_no_trace(person):
    start, question = person.saved(), person.view()["question"]
    person.do("answer", choice="first", text="avoid walls")
    person.do("correct", text="avoid furniture")
    person.do("answer", choice="second")
    for act, details in [("undo", {}), ("withdraw", {"text": "avoid furniture"}), ("undo", {})]:
        view = person.do(act, **details)
    assert (person.saved(), view["question"]) == (start, question)
    assert person.do("undo")["notices"] == ["There is no answer to undo."]


def test_starting_again_carries_on_with_the_same_map_and_one_writer(serve):
    person = serve("OSMRouting-v0", options={"map": "kotka"}, instruction="safety")
    person.do("correct", text="scenic")
    view = person.do("answer", choice="first")
    assert "off the map" in person.do("trip", trip=[[0, 0], [1, 1]])["notices"][0]
    with pytest.raises(InputError, match=r"Another run is writing to .*taste\.json"):
        serve("OSMRouting-v0")
    person.finish()
    with pytest.raises(InputError, match="other concepts"):
        serve("HomeGrid-v0")
    again = serve("OSMRouting-v0").view()
    for key in ("question", "weights", "corrections", "command"):
        assert again[key] == view[key]
    assert "--option map=kotka" in again["command"]


def test_another_file_is_never_overwritten(serve, tmp_path):
    (tmp_path / "my taste.json").write_text("[1]")
    with pytest.raises(InputError, match="is not a file that"):
        serve()
    assert (tmp_path / "my taste.json").read_text() == "[1]"


def test_training_asks_through_the_page(serve, tmp_path, monkeypatch):
    monkeypatch.setattr("maple_gym.workflows.evaluation.STARTS", 3)
    person = serve(job=partial(train, "HomeGrid-v0", tmp_path, questions=2, steps=1, quiet=True))
    person.do("begin", text="avoid walls")
    person.do("answer", choice="first")
    assert person.do("answer", choice="second")["question"] is None
    results = person.finish()
    assert (results["instruction"], results["answers"]) == ("avoid walls", 2)


def test_it_is_a_teacher_for_any_caller_and_saves_each_answer_itself(serve, tmp_path):
    def job(page):
        learner = Maple(gym.make("HomeGrid-v0"), seed=0)
        with page(learner, tmp_path / "p.json") as teacher:
            return learner.learn(teacher, budget=9)

    person = serve(job=job)
    first = person.view()["question"]
    second = person.do("answer", choice="first")["question"]
    assert person.do("undo")["question"] == first
    assert person.do("answer", choice="second")["question"] == second
    person.do("answer", choice="equal")
    assert [told.choice for told in person.finish().feedback] == ["second", "equal"]
    assert person.choices() == ["second", "equal"]
    assert serve(job=job).view()["answers"] == 2


def test_the_browser_is_opened_without_the_token_in_its_arguments(
    env, tmp_path, monkeypatch, capsys
):
    opened = SimpleQueue()
    monkeypatch.setattr("webbrowser.open", opened.put)
    with BrowserTeacher(Maple(env), tmp_path / "p.json") as teacher:
        page = Path(url2pathname(urlsplit(opened.get(timeout=10)).path))
        assert (teacher.address in page.read_text(), page.parent.stat().st_mode & 0o77) == (True, 0)
        taken = BrowserTeacher(Maple(env), tmp_path / "q.json", port=urlsplit(teacher.address).port)
        with pytest.raises(InputError, match="cannot be used"), taken:
            pass
    assert (capsys.readouterr().out, page.exists()) == (f"{teacher.address}\n", False)


def test_a_browser_from_a_snap_is_given_a_file_in_the_home(env, tmp_path, monkeypatch):
    (tmp_path / "snap").mkdir()
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.setattr("webbrowser.open", (opened := SimpleQueue()).put)
    with BrowserTeacher(Maple(env), tmp_path / "p.json"):
        folder = Path(url2pathname(urlsplit(opened.get(timeout=10)).path)).parent
        assert (folder.parent, folder.name[0]) == (tmp_path, "m")
    assert not folder.exists()


def test_scripts_have_their_type_whatever_the_system_says(person, monkeypatch):
    monkeypatch.setattr("mimetypes.guess_type", lambda *_, **__: ("text/plain", None))
    script = re.search(r'src="([^"]+\.js)"', person.http.get(person.address).text)[1]
    reply = person.http.get(person.address + script)
    assert reply.headers["Content-Type"].startswith("text/javascript")
