"""Long runs of actions in a preference file: each stands once, as Base64, under its digest.

As JSON's numbers they take five times the room, and some hundred times as long to write.
"""

import base64
import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from maple_gym.core.arrays import Records
from maple_gym.core.trajectory import Start, Trajectory

MOST_INLINE = 256  # numbers
Table = dict[str, bytes]  # by digest, an array as a JSON object

_packed: WeakKeyDictionary[Trajectory, tuple[Start, Any, Table]] = WeakKeyDictionary()


def packed(trajectory: Trajectory, table: Table) -> tuple[Start, Any]:
    """Return its start and its actions, with digests for the long runs, which join the `table`."""
    if trajectory not in _packed:  # since every answer saves the whole file again
        own: Table = {}
        _packed[trajectory] = _start(trajectory.start, own), _actions(trajectory.actions, own), own
    start, actions, own = _packed[trajectory]
    table.update(own)
    return start, actions


def unpacked(start: Start, actions: Any, arrays: Mapping[str, Records]) -> tuple[Start, Records]:
    """Undo `packed`. A digest that is not among the `arrays` is a `KeyError`."""
    if "earlier_start" in start:
        earlier, rows = unpacked(start["earlier_start"], start["earlier_actions"], arrays)
        start = {"earlier_start": earlier, "earlier_actions": rows.tolist()}
    return start, arrays[actions] if isinstance(actions, str) else np.array(actions)


def with_table(document: str, table: Table) -> Iterator[bytes]:
    """Yield a JSON object in pieces, with the table as its last key."""
    yield document.removesuffix("\n}").encode() + b',\n "arrays": {'
    for number, (name, entry) in enumerate(table.items()):
        yield f'{"," * bool(number)}\n  "{name}": '.encode()
        yield entry
    yield b"\n }\n}\n"


def parse(text: bytes) -> tuple[Any, dict[str, Records]]:
    """Read a file of any version, and return its content and its table of arrays.

    Version 1 has every run inline. Long ones move to the table as they are met, or a large file
    would fill the memory with Python's numbers.
    """
    moved: dict[str, Records] = {}

    def move_actions(part: dict[str, Any]) -> dict[str, Any]:
        if "task_reward" in part and isinstance(part.get("actions"), list):
            rows = np.array(part["actions"])
            if rows.size > MOST_INLINE and rows.dtype.kind in "biuf":
                part["actions"] = name = str(len(moved))
                moved[name] = rows
        return part

    content = json.loads(text, object_hook=move_actions)
    table = content.pop("arrays", {}) if isinstance(content, dict) else {}
    return content, moved | {name: _decoded(name, table) for name in list(table)}


def _start(start: Start, table: Table) -> Start:
    if "earlier_start" not in start:
        return start
    earlier, rows = start["earlier_start"], np.array(start["earlier_actions"])
    return {"earlier_start": _start(earlier, table), "earlier_actions": _actions(rows, table)}


def _actions(rows: Records, table: Table) -> Any:
    if rows.size <= MOST_INLINE and np.isfinite(rows).all():  # JSON has no NaN
        return rows.tolist()
    header = json.dumps({"dtype": rows.dtype.str, "shape": rows.shape}).encode()
    name = _digest(rows)
    table[name] = b'%s, "base64": "%s"}' % (header[:-1], base64.b64encode(rows.tobytes()))
    return name


def _decoded(name: str, table: Any) -> Records:
    try:
        entry = table.pop(name)
        rows = np.frombuffer(base64.b64decode(entry["base64"]), entry["dtype"])
        rows = rows.reshape(entry["shape"])
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(f"the array {name!r:.40} cannot be read") from error
    if _digest(rows) != name or rows.dtype.kind not in "biuf" or not rows.ndim:
        raise ValueError(f"the array {name!r:.40} fails its checksum")
    return rows


def _digest(rows: Records) -> str:
    layout = f"{rows.dtype.str}{rows.shape}".encode()
    return hashlib.sha256(layout + rows.tobytes()).hexdigest()[:32]
