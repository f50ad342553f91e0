"""A channel joins a teaching session to its page's server, which runs in another thread."""

import queue
import threading
from collections import OrderedDict
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from maple_gym.preferences.feedback import LONGEST_TEXT, Choice

MOST_PICTURES = 64
Point = tuple[Annotated[float, Field(ge=-90, le=90)], Annotated[float, Field(ge=-180, le=180)]]


class Command(BaseModel):
    """A command is something that the person did on the page."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    turn: int  # of the view in which they did it
    act: Literal["begin", "answer", "undo", "correct", "withdraw", "trip", "finish"]
    text: Annotated[str, Field(max_length=LONGEST_TEXT)] = (
        ""  # an instruction, correction or reason
    )
    choice: Choice = "skip"
    seconds: Annotated[float, Field(ge=0)] | None = None
    trip: tuple[Point, Point] | None = None  # an origin and a destination; None is the example


class Channel:
    """The session posts views and pictures to a channel, and the page sends commands back.

    Each turn takes one command. So a double click, or a tab that has fallen behind, does nothing.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._view: dict[str, Any] = {"version": 0, "turn": 0, "stage": "", "busy": "Starting…"}
        self._commands: queue.SimpleQueue[Command] = queue.SimpleQueue()
        self._pictures: OrderedDict[str, bytes] = OrderedDict()
        self._is_closed = False

    def post(self, **changes: Any) -> None:
        with self._changed:
            self._view = self._view | changes | {"version": self._view["version"] + 1}
            self._changed.notify_all()

    def open_turn(self, **changes: Any) -> None:
        self.post(**changes, turn=self._view["turn"] + 1, busy="")

    def send(self, command: Command) -> bool:
        """Queue the command and return True, unless its turn has already been taken."""
        with self._changed:
            if self._view["busy"] or command.turn != self._view["turn"]:
                return False
            self.post(busy="Working…", notices=[])
            self._commands.put(command)
            return True

    def receive(self, seconds: float) -> Command | None:
        try:
            return self._commands.get(timeout=seconds)
        except queue.Empty:
            return None

    def view_after(self, version: int, seconds: float) -> dict[str, Any]:
        """Return the view once it is not of this version, or as it is after `seconds`."""
        with self._changed:
            self._changed.wait_for(
                lambda: self._is_closed or self._view["version"] != version, seconds
            )
            return self._view

    def close(self) -> None:
        """End every present and future wait for a view."""
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def store_picture(self, name: str, picture: bytes) -> None:
        with self._changed:
            self._pictures[name] = picture
            if len(self._pictures) > MOST_PICTURES:
                self._pictures.popitem(last=False)

    def picture(self, name: str) -> bytes | None:
        with self._changed:
            if name in self._pictures:
                self._pictures.move_to_end(name)
            return self._pictures.get(name)
