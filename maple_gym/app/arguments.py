"""These functions parse the command line's `name=value` lists and shards."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from maple_gym.core.errors import InputError


def parse_weights(text: str | None) -> dict[str, float] | None:
    if text is None:
        return None
    weights, items = {}, filter(str.strip, text.split(","))
    for name, value in _pairs(items, "first_concept=2,second_concept=1").items():
        try:
            weights[name] = float(value)
        except ValueError:
            raise InputError(f"The weight of {name!r} is {value!r}; give a number.") from None
    return weights


def parse_options(items: Iterable[str]) -> dict[str, Any]:
    """Read each `name=value`, taking the value as JSON where it parses and otherwise as text."""
    options: dict[str, Any] = _pairs(items, "size=8")
    for name, value in options.items():
        with suppress(ValueError):
            options[name] = json.loads(value)
    return options


def parse_shard(text: str) -> tuple[int, int]:
    if not (numbers := re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)):
        raise InputError(f"The shard {text!r} is not I/N. Write, for example, 3/8.")
    return int(numbers[1]), int(numbers[2])


def _pairs(items: Iterable[str], example: str) -> dict[str, str]:
    pairs = {}
    for item in items:
        name, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise InputError(f"{item!r} is not name=value. Write, for example, {example}.")
        if name.lower() in pairs:
            raise InputError(f"{name!r} is given twice.")
        pairs[name.lower()] = value
    return pairs
