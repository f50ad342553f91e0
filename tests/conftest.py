import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import gymnasium as gym
import pytest
import torch
from hypothesis import settings

import maple_gym
from tests.towns import Town

SHARED_MAPS = Path(__file__).parents[2] / "shared" / "maps"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MAPLE_GYM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MAPLE_GYM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def env():
    return gym.make("OSMRouting-v0")


@pytest.fixture
def task(env):
    return maple_gym.task_of(env)


@pytest.fixture
def few_seasons(monkeypatch):
    """Cuts the crop's searches short, as each season takes DSSAT 30 ms."""
    for name, value in {
        "envs.crop.advice.FITTED_SEASONS": 2,
        "envs.crop.advice.TEST_SEASONS": 5,
        "envs.crop.planner.ROUNDS": 1,
        "workflows.evaluation.STARTS_IF_SLOW": 2,
        "preferences.queries.pool.TRAJECTORIES": 10,
    }.items():
        monkeypatch.setattr(f"maple_gym.{name}", value)


@pytest.fixture
def town(tmp_path):
    return Town(tmp_path / "town.osm")


@pytest.fixture
def real_map():
    def find(name):
        if not (SHARED_MAPS / name).exists():
            pytest.skip(f"{name} is not in ../shared/maps")
        return SHARED_MAPS / name

    return find


@pytest.fixture
def server():
    """On loopback. `replies` maps a part of a path to (status, body); `requests` is its log."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            http.requests.append((self.path, sent))
            replies = (reply for part, reply in http.replies.items() if part in self.path)
            status, body = next(replies, (404, b""))
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET  # noqa: N815

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        http.replies, http.requests, http.url = {}, [], f"http://127.0.0.1:{http.server_port}"
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield http
        http.shutdown()
