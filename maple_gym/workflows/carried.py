"""The options that a saved preference carries over from where it was taught."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from maple_gym.core.concept import Weights
from maple_gym.core.errors import InputError

ELSEWHERE = {"map", "experiment"}  # most other options say something of the one that they went with
NEVER = {"executable"}  # anybody may have written the file


def options_for(
    env_id: str, given: Mapping[str, Any] | None, preference: str | os.PathLike[str] | None
) -> dict[str, Any]:
    """The preference's, under those `given`. Naming a map or an experiment drops all of its."""
    if preference is None or ELSEWHERE & set(given or ()):
        return dict(given or {})
    from maple_gym.preferences.saved import SavedPreference  # loads SciPy

    home = SavedPreference.read(Path(preference)).environment
    saved = home.options if home.id.lower() == env_id.lower() else {}
    return {name: value for name, value in saved.items() if name not in NEVER} | dict(given or {})


def check_either(weights: Weights | None, preference: object) -> None:
    if weights is not None and preference is not None:
        raise InputError("Give weights or a preference, not both.")
