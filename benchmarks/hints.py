"""Measure what a hint gains on fleets with several kinds of machine: `[report|tune]`.

The hints are model-labelled. The judge's wording and constants were chosen on those under `tune`,
and with seeds from 1,000.
"""

import sys
import time
import warnings
from typing import Any

import numpy as np
from scipy import sparse

from maple_gym import MapleWarning
from maple_gym.core.bellman import value_iteration
from maple_gym.envs.maintenance.machine import ACTIONS, KINDS
from maple_gym.hints import Histories, fit_mixture, learn_dynamics
from maple_gym.hints.families import Kernels
from maple_gym.workflows.hint import MAINTENANCE

SEEDS, HISTORIES = 50, 40
HABIT = np.array([0.05, 0.1, 0.25, 0.5, 0.8])  # the recorded chance of maintenance in each state
HINTS = {
    "tune": {
        "vibrating": ["It vibrates a lot.", "It runs hot and rattles.", "The bearings are shot."],
        "smooth": ["It runs smoothly.", "Very reliable and quiet.", "It hardly vibrates."],
        "stubborn": ["Servicing doesn't seem to help.", "The mechanics never manage to fix it."],
        "mendable": ["Servicing always helps."],
    },
    "report": {
        "vibrating": [
            "It shakes badly and makes a grinding noise.",
            "This one keeps overheating.",
            "Parts wear out in no time.",
            "It's a lemon.",
            "There is a loud knocking from the motor.",
        ],
        "smooth": [
            "It purrs like a kitten.",
            "This one has never given us trouble.",
            "It stays cool and steady all day.",
            "A very durable machine.",
            "No odd noises at all.",
        ],
        "stubborn": [
            "Half the time it is just as bad after a repair.",
            "It is very hard to repair.",
            "The technician has to come back again and again.",
            "Maintenance rarely works on this one.",
            "Nobody here knows how to service it.",
        ],
        "mendable": ["One service and it is like new.", "It is easy to repair."],
    },
}
OPPOSITE = {"vibrating": "smooth", "smooth": "vibrating", "stubborn": "mendable"}
FLEETS = {  # its kinds, those that ours takes in turn, our own steps, and each history's
    "four kinds, 20 steps": (list(KINDS), list(OPPOSITE), 20, 200),
    "two kinds, 3 steps": (["vibrating", "smooth"], ["vibrating", "smooth"], 3, 200),
    "four kinds, 200 steps": (list(KINDS), list(OPPOSITE), 200, 200),
    "none like ours, 200 steps": (["ordinary", "stubborn"], ["vibrating", "smooth"], 200, 200),
    "four kinds, 20 steps, long histories": (list(KINDS), list(OPPOSITE), 20, 1000),
    "two kinds, 3 steps, long histories": (
        ["vibrating", "smooth"],
        ["vibrating", "smooth"],
        3,
        1000,
    ),
}


def recorded(kernels: Any, steps: int, rng: np.random.Generator) -> tuple[Any, Any]:
    """Return states and actions, each (steps + 1, machines), starting in good condition."""
    rows, cumulative = np.arange(len(kernels)), np.cumsum(kernels, axis=-1)
    states, actions = np.zeros((2, steps + 1, len(kernels)), np.int64)
    for step in range(steps):
        actions[step] = rng.random(len(rows)) < HABIT[states[step]]
        chances = cumulative[rows, actions[step], states[step], :-1]
        states[step + 1] = (rng.random((len(rows), 1)) >= chances).sum(axis=1)
    return states, actions


def histories(kernels: Any, steps: int, rng: np.random.Generator) -> Histories:
    states, actions = recorded(kernels, steps, rng)
    names = np.array(list(ACTIONS))[actions]
    return Histories.of(MAINTENANCE, map(zip, states.T.tolist(), names.T.tolist()))


def regret(kernel: Any, true: Any) -> float:
    """Return the value lost by planning on `kernel`, in steps of full output, from state 0."""
    reward, discount, states = MAINTENANCE.reward, MAINTENANCE.discount, np.arange(5)
    policy = value_iteration(kernel, reward, discount).argmax(axis=1)
    values = np.linalg.solve(np.eye(5) - discount * true[policy, states], reward[states, policy])
    return value_iteration(true, reward, discount)[0].max() - values[0]


def compare(fleet: str, seed: int, hints: dict[str, list[str]]) -> dict[str, list[float]]:
    """Return each method's kernel error, its regret, and its lean to the opposite kind."""
    (kinds, ours, steps, length), rng = FLEETS[fleet], np.random.default_rng(seed)
    kind, turn = ours[seed % len(ours)], seed // len(ours)
    others = histories([KINDS[kinds[k % len(kinds)]] for k in range(HISTORIES)], length, rng)
    own, true = histories([KINDS[kind]], steps, rng), KINDS[kind]
    right, wrong = (hints[k][turn % len(hints[k])] for k in (kind, OPPOSITE[kind]))
    is_ours = np.array([kinds[k % len(kinds)] == kind for k in range(HISTORIES)])
    means = Kernels(MAINTENANCE.pseudocounts).means
    kernels = {
        "own data only": means(own.counts.toarray())[0],
        "everything pooled": means(own.counts.toarray() + others.counts.sum(axis=0))[0],
        "EM, no hint": learn_dynamics(MAINTENANCE, others, own).kernel,
        "EM, the hint": learn_dynamics(MAINTENANCE, others, own, right).kernel,
        "EM, the opposite hint": learn_dynamics(MAINTENANCE, others, own, wrong).kernel,
        "uniform noise, the hint": learn_dynamics(
            MAINTENANCE, others, own, right, noise="uniform"
        ).kernel,
        "the right histories": means(own.counts.toarray() + is_ours @ others.counts)[0],
        "the true kernel": true,
    }
    away = (KINDS.get(OPPOSITE[kind], KINDS["ordinary"]) - true).ravel()
    return {
        name: [
            np.abs(k - true).sum(axis=2).mean() / 2,
            regret(k, true),
            (k - true).ravel() @ away / (away @ away),
        ]
        for name, k in kernels.items()
    }


def speed() -> None:
    rng, family = np.random.default_rng(0), Kernels(MAINTENANCE.pseudocounts)
    states, actions = recorded(list(KINDS.values()) * 2500, 1000, rng)
    cells = (actions[:-1] * 5 + states[:-1]) * 5 + states[1:]
    counts = sparse.csr_array(
        [np.bincount(column, minlength=50) for column in cells.T], dtype=float
    )
    own = histories([KINDS["vibrating"]], 20, rng).counts.sum(axis=0)
    for noise in ("learned", "uniform"):
        began = time.perf_counter()
        mixture = fit_mixture(family, own, counts, rng.uniform(0.1, 0.9, 10_000), noise)
        seconds, finite = time.perf_counter() - began, np.isfinite(mixture.totals).all()
        print(f"10,000 histories of 1,000 steps, {noise} noise: {seconds:.2f} s, finite: {finite}")


def main(split: str = "report") -> None:
    warnings.simplefilter("ignore", MapleWarning)
    seeds = range(SEEDS) if split == "report" else range(1000, 1000 + SEEDS // 2)
    for fleet in FLEETS:
        results = [compare(fleet, seed, HINTS[split]) for seed in seeds]
        print(f"{fleet} | kernel error | regret | lean")
        for name in results[0]:
            values = np.array([result[name] for result in results])
            errors = values.std(axis=0, ddof=1) / len(values) ** 0.5
            cells = (f"{m:.3f} ± {e:.3f}" for m, e in zip(values.mean(axis=0), errors, strict=True))
            print(" | ".join([f"  {name}", *cells]), flush=True)
    speed()


if __name__ == "__main__":
    main(*sys.argv[1:])
