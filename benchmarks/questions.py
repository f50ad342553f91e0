"""What words and questions buy, on all three environments: `[report|tune] [PICTURE.png]`.

Every method meets the same people, who talk and skip as in the paper. A skip costs a question.
"""

import os
import sys
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from multiprocessing import get_context
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

from maple_gym import Maple, MapleWarning, Method, SimulatedTeacher, task_of
from maple_gym.core.concept import named, weight_vector
from maple_gym.core.drawing import LINES
from maple_gym.workflows.metrics import SuccessRates, Yardstick

ENVIRONMENTS = {"OSMRouting-v0": {}, "HomeGrid-v0": {}, "DSSATCrop-v0": {"mode": "all"}}
RESAMPLES = 2000


class Condition(NamedTuple):
    method: str | Method = "default"
    words: str = "natural"  # or "clear", "none" or "opposite"; the last two give no explanations
    budget: int = 30
    dense: bool = False  # a person who cares about everything, in random amounts
    examples: bool = True


CONDITIONS = {
    "B-REX": Condition("b-rex"),
    "published": Condition("published"),
    "published, clear": Condition("published", "clear"),
    "published, no oracle": Condition("published-no-oracle"),
    "default": Condition(),
    "default, clear": Condition(words="clear"),
    "default, no words": Condition(words="none"),
    "default, opposite": Condition(words="opposite", budget=15),
    "default, fixed pool": Condition(Method(source="pool")),
    "default, no examples": Condition(budget=0, examples=False),
    "B-REX, dense": Condition("b-rex", "none", dense=True),
    "default, dense": Condition(words="none", dense=True),
}
COUNTED = ("published", "published, no oracle", "default")  # for the success rates


@cache
def place(env_id: str) -> tuple[gym.Env, Yardstick]:
    env = gym.make(env_id, **ENVIRONMENTS[env_id])
    held_out = gym.make(env_id, **ENVIRONMENTS[env_id], **task_of(env).held_out)
    return env, Yardstick.of(task_of(held_out))


def opposite(true: np.ndarray, labels: list[str], rng: np.random.Generator) -> str:
    least, next_least, *_, most = (labels[k] for k in np.lexsort((rng.random(len(true)), true)))
    return f"What matters most is {least} and {next_least}. I do not care about {most}."


def converse(env_id: str, split: str, seed: int, name: str) -> dict[str, Any]:
    (env, yardstick), condition = place(env_id), CONDITIONS[name]
    task, rng = task_of(env), np.random.default_rng(seed)
    task.instructions = shipped = type(task).instructions
    person = getattr(shipped, split)[seed]
    others = tuple(
        other for other in shipped.tune if other is not person
    )  # never their own example
    task.instructions = replace(shipped, tune=others)
    if not condition.examples:
        task.instructions = replace(shipped, tune=(), more_examples=())
    if condition.dense:
        sizes = np.abs(rng.normal(size=len(task.concepts)))
        person = replace(person, weights=named(sizes, task.concepts))
    true = weight_vector(person.weights, task.concepts)
    teacher = SimulatedTeacher.as_in_paper(task, person, seed)
    text = getattr(person, condition.words, "")
    if not text:
        teacher.explain = 0
    if condition.words == "opposite":
        text = opposite(true, [concept.label for concept in task.concepts], rng)

    learner = Maple(env, text, seed=seed, method=condition.method)
    counter, steps, result = SuccessRates(learner, teacher), [], {}
    for count in range(condition.budget + 1):
        learner.learn(counter if name in COUNTED else teacher, min(count, 1))
        weights, (low, high) = learner.weights, np.transpose(list(learner.intervals().values()))
        held = (low - 1e-6 <= true) & (true <= high + 1e-6)
        answered = sum(told.choice != "skip" for told in learner.feedback) / max(count, 1)
        measures = yardstick.accuracy(weights, true), yardstick.cosine_distance(weights, true)
        steps.append((*measures, held.mean(), held[true > 0].mean(), answered))
        if count == 5:
            result["cost"] = yardstick.cost_difference(weights, true)
    curves = ("accuracy", "cosine", "held", "held above 0", "answered")
    return result | counter.rates | dict(zip(curves, np.transpose(steps), strict=True))


def meet(env_id: str, split: str, seed: int) -> dict[str, dict[str, Any]]:
    warnings.simplefilter("ignore", MapleWarning)
    return {name: converse(env_id, split, seed, name) for name in CONDITIONS}


class Sample:
    """Some people's results."""

    def __init__(self, people: list[dict[str, dict[str, Any]]]) -> None:
        self._columns = {
            (name, key): np.array([person[name].get(key, np.nan) for person in people])
            for name in CONDITIONS
            for key in {key for person in people for key in person[name]}
        }
        self._draws = np.random.default_rng(0).integers(len(people), size=(RESAMPLES, len(people)))

    def mean(self, name: str, key: str) -> np.ndarray:
        return np.nanmean(self._columns[name, key], axis=0)

    def figure(self, statistic: Callable[..., float], form: str) -> str:
        """With a 95% bootstrap interval over the people."""
        again = [
            statistic(lambda *column, rows=rows: np.nanmean(self._columns[column][rows], axis=0))
            for rows in self._draws
        ]
        low, high = np.quantile(again, [0.025, 0.975], method="nearest")
        return f"{statistic(self.mean):{form}} ({low:{form}} to {high:{form}})"


def to_reach(name: str, rival: str) -> tuple[Callable[..., float], str]:
    def questions(mean: Callable[..., np.ndarray]) -> float:
        there = mean(name, "accuracy") >= mean(rival, "accuracy")[30]
        return there.argmax() if there.any() else np.inf

    return questions, ".0f"


def at(name: str, key: str, count: Any = (), form: str = ".0%") -> tuple[Callable[..., float], str]:
    return lambda mean: mean(name, key)[count], form


def ratio(name: str, rival: str, key: str, count: Any = ()) -> tuple[Callable[..., float], str]:
    return lambda mean: mean(name, key)[count] / mean(rival, key)[count], ".2f"


def opposite_less_none(mean: Callable[..., np.ndarray]) -> float:
    return mean("default, opposite", "accuracy")[15] - mean("default, no words", "accuracy")[15]


FIGURES = {
    **{
        f"{name} reaches {rival} at 30": to_reach(name, rival)
        for name, rival in [
            ("default", "B-REX"),
            ("default, clear", "B-REX"),
            ("default, no words", "B-REX"),
            ("default, dense", "B-REX, dense"),
            ("default", "published"),
            ("default, clear", "published, clear"),
        ]
    },
    "cost difference at 5, over B-REX's": ratio("default", "B-REX", "cost"),
    "the same for published": ratio("published", "B-REX", "cost"),
    "answered of 10": at("default", "answered", 10),
    "answered of 30": at("default", "answered", 30),
    **{
        f"prior's cosine distance over the flat one's: {name}": ratio(name, "B-REX", "cosine", 0)
        for name in ("default", "default, clear", "default, no examples")
    },
    "accuracy at 15, opposite less no words": (opposite_less_none, "+.1%"),
    **{
        f"{key} at {count}: {name}": at(name, key, count)
        for name, key in [
            ("default", "held"),
            ("default", "held above 0"),
            ("default, dense", "held"),
        ]
        for count in (10, 30)
    },
    **{
        f"{rate}: {name}": at(name, rate, form=".2f")
        for name in COUNTED
        for rate in ("QSR", "OQSR")
    },
    **{rate: at("published", rate, form=".2f") for rate in ("AQSR", "Y0", "Y1")},
}


def draw(samples: dict[str, Sample], path: str) -> None:
    figure = Figure(figsize=(10, 3.3), layout="constrained")
    for axes, env_id in zip(figure.subplots(1, 3, sharey=True), ENVIRONMENTS, strict=True):
        shown = ("default", "default, no words", "published", "B-REX")
        for name, colour, style in zip(shown, LINES, ("-", "--", "-.", ":"), strict=False):
            axes.plot(100 * samples[env_id].mean(name, "accuracy"), style, color=colour, label=name)
        axes.set(title=env_id, xlabel="questions")
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("accuracy on unseen pairs, %")
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def study(split: str) -> dict[str, list[dict[str, dict[str, Any]]]]:
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(min(os.cpu_count() or 1, 4), get_context("spawn")) as workers:
        counts = {e: len(getattr(task_of(gym.make(e)).instructions, split)) for e in ENVIRONMENTS}
        runs = {e: [workers.submit(meet, e, split, k) for k in range(n)] for e, n in counts.items()}
        return {env_id: [run.result() for run in some] for env_id, some in runs.items()}


def show(people: dict[str, list[dict[str, dict[str, Any]]]], picture: str | None) -> None:
    samples = {env_id: Sample(some) for env_id, some in people.items()}
    samples["pooled"] = Sample([person for some in people.values() for person in some])
    print(" | ".join(["", *samples]))
    for title, (statistic, form) in FIGURES.items():
        print(" | ".join([title, *(sample.figure(statistic, form) for sample in samples.values())]))
    print("\nAccuracy, and cosine distance, after 0, 5, 10 and 30 questions:")
    for name, condition in CONDITIONS.items():
        counts = [count for count in (0, 5, 10, 30) if count <= condition.budget]
        cells = (
            " ".join(f"{value:{form}}" for value in sample.mean(name, key)[counts])
            for key, form in (("accuracy", ".1%"), ("cosine", ".2f"))
            for sample in samples.values()
        )
        print(" | ".join([name, *cells]))
    if picture:
        draw(samples, picture)


def main(split: str = "report", picture: str | None = None) -> None:
    show(study(split), picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
