"""`BrowserTeacher` serves a teaching session to a browser on this machine."""

import html
import secrets
import socket
import tempfile
import threading
import time
import webbrowser
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import uvicorn

from maple_gym.app.server import make_app
from maple_gym.core.errors import InputError
from maple_gym.core.system.files import PathLike
from maple_gym.core.system.scratch import scratch_folder
from maple_gym.preferences.learner import Maple
from maple_gym.workflows.teaching.session import TeachingSession

LOOPBACK = "127.0.0.1"
LAST_VIEW_SECONDS = 0.3  # for the page to fetch its last view


class BrowserTeacher(TeachingSession):
    """This teacher is a person at a page, which it serves inside a `with` block.

    It prints the page's address, on `port` or else a free one, and saves every answer to `path`.
    Call `give()` for the whole conversation, or hand it to anything that takes a teacher.
    """

    def __init__(
        self,
        learner: Maple,
        path: PathLike,
        *,
        port: int = 0,
        open_browser: bool = True,
        env_id: str | None = None,
    ) -> None:
        super().__init__(learner, path, env_id)
        self._port, self._opens = port, open_browser

    def __enter__(self) -> Self:
        token = secrets.token_urlsafe(24)
        with ExitStack() as stack:
            try:
                listener = stack.enter_context(socket.create_server((LOOPBACK, self._port)))
            except OSError as error:
                message = f"The port {self._port} cannot be used ({error.strerror}). Name another."
                raise InputError(message) from error
            self.address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/{token}/"
            self._serve(stack, listener, token)
            print(self.address, flush=True)
            if self._opens:
                # A browser from a snap has its own /tmp, and reads no hidden folder of the home.
                where = Path.home() if (Path.home() / "snap").is_dir() else scratch_folder()
                private = tempfile.TemporaryDirectory(prefix="maple-gym-page-", dir=where)
                self._open(Path(stack.enter_context(private)))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._stack:
            if failure is None:
                self.channel.post(stage="ended", busy="Finished.", closed=True)
                time.sleep(LAST_VIEW_SECONDS)

    def _serve(self, stack: ExitStack, listener: socket.socket, token: str) -> None:
        # An access log would hold the token.
        config = uvicorn.Config(
            make_app(self.channel, self.path, token),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=1,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        stack.callback(self.channel.close)

    def _open(self, private: Path) -> None:
        """Open the page through a file, since other users can read a browser's arguments."""
        page = private / "maple-gym.html"
        refresh = f'<meta http-equiv="refresh" content="0; url={html.escape(self.address)}">'
        page.write_text(f"<!doctype html>{refresh}", encoding="utf-8")
        # A browser that runs in the terminal would keep `open` from returning.
        threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
