import json
import threading
from concurrent.futures import Future
from functools import partial

import pytest
import requests

from maple_gym import BrowserTeacher
from maple_gym.workflows.teach import teach
from tests.fakes import KeywordModel


class Person:
    """This person uses the page's server over plain HTTP."""

    def __init__(self, address, job=None, path=None):
        self.address, self.job, self.path = address, job, path
        self.http = requests.Session()
        self.http.trust_env = False

    def view(self):
        """Return the next view in which it is the person's turn, or the session's last."""
        view = {"version": "", "busy": True, "stage": ""}
        while view["busy"] and view["stage"] != "ended":
            assert not (self.job and self.job.done()), self.job.result()
            view = self.http.get(f"{self.address}view?after={view['version']}", timeout=30).json()
        return view

    def send(self, act, turn=None, **details):
        command = {"turn": self.view()["turn"] if turn is None else turn, "act": act} | details
        return self.http.post(f"{self.address}command", json=command, timeout=30)

    def do(self, act, **details):
        assert self.send(act, **details).status_code == 204
        return self.view()

    def finish(self):
        self.send("finish")
        return self.job.result(60)

    def saved(self):
        return json.loads(self.path.read_text())

    def choices(self):
        return [answer["feedback"]["choice"] for answer in self.saved()["answers"]]


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr("maple_gym.language.EncoderModel", lambda name: model)
    return (model := KeywordModel())


@pytest.fixture
def serve(tmp_path, model):
    """Run `teach`, or another job that takes a `page`, in a thread, and return its `Person`."""

    def serve(env_id="HomeGrid-v0", job=None, **options):
        opened, done = Future(), Future()

        class Page(BrowserTeacher):
            def __enter__(self):
                opened.set_result(super().__enter__())
                return self

        def work():
            run = job or partial(teach, env_id, tmp_path / "my taste.json", **options)
            try:
                done.set_result(run(page=partial(Page, open_browser=False, env_id=env_id)))
            except BaseException as error:
                for future in (done, opened):
                    future.done() or future.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        people.append(Person(opened.result(60).address, done, opened.result().path))
        return people[-1]

    people = []
    yield serve
    for person in people:
        if not person.job.done() and person.view()["stage"] == "instruction":
            person.do("begin")
        if not person.job.done() and person.view()["stage"] != "ended":
            person.finish()
