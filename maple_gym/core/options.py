"""What every environment's dataclass of options needs."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from maple_gym.core.errors import check_choice

SPLITS = ("train", "test")


def check_known(given: Iterable[str], options: Any) -> None:
    for name in given:
        check_choice("option", name, [field.name for field in fields(options)])


def changed_as_json(options: Any) -> dict[str, Any]:
    """Those that differ from the defaults."""
    return {
        field.name: list(value) if isinstance(value, tuple) else _plain(value)
        for field in fields(options)
        if (value := getattr(options, field.name)) != field.default
    }


def names_in(value: Any, padding: str | None = None) -> list[str]:
    """In lower case, from a collection or from text with commas as a command line gives it."""
    items = value if isinstance(value, list | tuple | set | frozenset) else str(value).split(",")
    return [name for item in items if (name := str(item).strip(padding).lower())]


def _plain(value: Any) -> float | str:
    return value if isinstance(value, int | float) else str(value)
