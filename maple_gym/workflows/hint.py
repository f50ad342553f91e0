"""Estimate dynamics from CSV files and a hint. The problem is a machine's by default."""

from pathlib import Path

import numpy as np

from maple_gym.core.system.files import PathLike, check_new
from maple_gym.envs.maintenance import machine
from maple_gym.hints import Dynamics, Histories, Problem, Trait, learn_dynamics
from maple_gym.hints.em import Noise
from maple_gym.hints.problem import PSEUDOCOUNT
from maple_gym.language import DEFAULT_MODEL, LanguageModel

PRICES = (1.0, -2.0, -8.0)  # of a step's full output, a maintenance, and a step failed
IMPLAUSIBLE = 0.001  # the pseudocount of mending by itself, or of being worn by maintenance


def _maintenance() -> Problem:
    wear = np.arange(len(machine.STATES))
    running, repair = np.eye(len(machine.ACTIONS))[:, :, None, None]
    fails = wear == machine.FAILED
    worse = wear - wear[:, None]  # (states, next states)
    return Problem(
        {str(number): state for number, state in enumerate(machine.STATES)},
        machine.ACTIONS,
        dict(zip(machine.ACTIONS, (machine.AMOUNTS @ PRICES).T.tolist(), strict=True)),
        background="A machine wears as it runs until it fails, and maintenance may restore it.",
        traits=[
            Trait(running * wear, "It wears out quickly.", "It stays in good condition for long."),
            Trait(running * fails, "It breaks down often.", "It rarely breaks down."),
            Trait(repair * (wear > 0), "Repairs often fail to fix it.", "Repairs work well on it."),
        ],
        pseudocounts=np.where([worse >= 0, worse <= 0], PSEUDOCOUNT, IMPLAUSIBLE),
    )


MAINTENANCE = _maintenance()


def hint(
    histories: PathLike,
    current: PathLike | None = None,
    text: str = "",
    *,
    problem: PathLike | None = None,
    plot: PathLike | None = None,
    model: str | LanguageModel = DEFAULT_MODEL,
    noise: Noise = "learned",
    kappa: float | None = None,
    seed: int = 0,
) -> Dynamics:
    """Estimate one system's dynamics from CSV files of histories and the remark `text`.

    Every trajectory in the file `current` is this system's. `plot` names a new PNG file.
    """
    if plot is not None:
        check_new(Path(plot), [".png"])
    mdp = MAINTENANCE if problem is None else Problem.read(Path(problem))
    own = Histories.of(mdp, []) if current is None else Histories.read(mdp, Path(current))
    others = Histories.read(mdp, Path(histories))
    found = learn_dynamics(mdp, others, own, text, model=model, noise=noise, kappa=kappa, seed=seed)
    if plot is not None:
        found.save(plot)
    return found
