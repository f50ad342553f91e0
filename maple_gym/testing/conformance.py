"""`check_env` runs one suite of checks on any environment that reports concepts."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym

from maple_gym.core.errors import InputError, MapleError, first_line
from maple_gym.core.stack import task_of
from maple_gym.testing import checks
from maple_gym.wrappers.factory import make_single, spec_of


class ConformanceError(MapleError, AssertionError):
    """An environment failed some checks. The message has a line for each."""


def check_env(env: str | Callable[..., gym.Env[Any, Any]], /, **options: Any) -> dict[str, str]:
    """Run every check, and return "passed" or why it was skipped, by the check's name.

    `env` is an id or a function that makes a new environment each time, and gets the `options`.
    If any check fails, a `ConformanceError` is raised.
    """
    if not (isinstance(env, str) or callable(env)):
        raise InputError(
            "check_env needs several environments. Pass an id or a function that makes one, such "
            "as env.task.fresh_env."
        )
    if isinstance(env, str):
        first = make_single(env, options)
        env = partial(gym.make, spec_of(env))  # unlike an id, a spec means the same in a worker
    else:
        first = env(**options)
    make, name = partial(env, **options), task_of(first).id
    results, failures = {}, {}
    for check in checks.CHECKS:
        try:
            skipped = check(make)
            results[check.__name__] = f"skipped: {skipped}" if skipped else "passed"
        except Exception as error:  # whatever a faulty environment raises is a finding
            failures[check.__name__] = error
    if failures:
        lines = "".join(f"\n  {check}: {first_line(error)}." for check, error in failures.items())
        summary = f"{name} fails {len(failures)} of {len(checks.CHECKS)} checks:{lines}"
        raise ConformanceError(summary) from next(iter(failures.values()))
    return results
