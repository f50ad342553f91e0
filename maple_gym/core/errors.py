"""The errors that users are meant to read: one line that names the value and the fix."""

import difflib
from collections.abc import Collection
from importlib import import_module
from numbers import Integral, Real
from types import ModuleType


class MapleError(Exception):
    """Any failure whose message is written for the user."""


class InputError(MapleError, ValueError):
    """An argument or a file cannot be used."""


class UnavailableError(MapleError, RuntimeError):
    """A download, a model or an optional package is unavailable."""


class DSSATError(MapleError, RuntimeError):
    """DSSAT failed, hung or was killed."""


class TrainingError(MapleError, FloatingPointError):
    """Training met a number that is not finite."""


class MapleWarning(UserWarning):
    """A warning that changes what a result means, such as a concept that a map lacks."""


def check_choice(kind: str, value: object, known: Collection[str]) -> None:
    """Refuse a `value` that is not among the `known` names, and offer the nearest."""
    if not (isinstance(value, str) and value in known):
        raise InputError(unknown(kind, value, known))


def unknown(kind: str, value: object, known: Collection[str]) -> str:
    """Return the message for an unknown name, with the nearest known name as a suggestion."""
    lowered = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(str(value).lower(), lowered, n=1)
    hint = f" Did you mean {lowered[nearest[0]]!r}?" if nearest else ""
    return f"Unknown {kind} {value!r}.{hint} Choose from: {', '.join(known)}."


def match_choice(kind: str, value: object, known: Collection[str]) -> str:
    """Return the known name that matches `value` in any letter case, or raise an `InputError`."""
    name = {one.lower(): one for one in known}.get(str(value).strip().lower(), value)
    check_choice(kind, name, known)
    return str(name)


def check_count(name: str, value: object, least: int) -> None:
    """Refuse a `value` that is not a whole number of at least `least`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_share(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise InputError(f"{name} must lie between 0 and 1, not {value!r}.")


def first_line(error: BaseException) -> str:
    """Return the first line of another library's error, to quote inside one of ours."""
    return printable((str(error).strip() or type(error).__name__).splitlines()[0].rstrip("."))


def printable(text: str) -> str:
    """Replace control characters, which a terminal would obey, with Python's escapes."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def root_cause(error: BaseException) -> str:
    """Return the first line of the innermost error, which a network client wraps many times."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return first_line(error)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional package, or raise an error that names the extra to install."""
    try:
        return import_module(module)
    except ImportError as error:
        raise UnavailableError(
            f"This needs {module}, which comes with the {extra!r} extra. "
            f'Run: pip install "maple-gym[{extra}]"'
        ) from error
