"""What a learner believes, for the person to check."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from maple_gym.core.arrays import Floats, Picture
from maple_gym.core.concept import Concept
from maple_gym.core.drawing import pixels_of
from maple_gym.core.system.files import write_picture
from maple_gym.preferences.feedback import Query
from maple_gym.preferences.inference.posterior import Posterior
from maple_gym.preferences.pairs import Differences, Pairs
from maple_gym.preferences.queries.pool import NOTICEABLE, Pool

NOTABLE = 0.15  # a smaller weight is not worth naming
SURE = 0.9
CONFOUNDED = 0.98  # the correlation above which two concepts cannot be told apart


@dataclass(frozen=True)
class Comparison:
    """Why `query.first` is preferred.

    Attributes:
        gains: What each concept adds to its lead, largest first; also the "task reward".
        confidence: The posterior probability that the person agrees.
    """

    query: Query
    gains: Mapping[str, float]
    confidence: float

    @classmethod
    def of(cls, query: Query, belief: Posterior) -> "Comparison":
        differences = Pairs.of([query], len(belief.concepts)).differences
        if differences.margins(belief.weights)[0] < 0:
            return cls.of(Query(query.second, query.first), belief)
        labels = [*(concept.label for concept in belief.concepts), "task reward"]
        gains = np.append(belief.weights * differences.concepts[0], differences.task_reward)
        return cls(
            query,
            {labels[k]: float(gains[k]) for k in np.argsort(-gains) if gains[k]},
            float((differences.margins(belief.samples.T) >= 0).mean()),
        )

    def __str__(self) -> str:
        first, second = self.query.first, self.query.second
        one, other, concepts = first.amounts, second.amounts, first.task.concepts
        amounts = {c.label: f" ({c.show(one[c.name], other[c.name])})" for c in concepts}
        least = max(map(abs, self.gains.values()), default=0) / 10
        good = [name + amounts.get(name, "") for name, gain in self.gains.items() if gain > least]
        bad = [name + amounts.get(name, "") for name, gain in self.gains.items() if gain < -least]
        verdict = "It finds A and B equally good."
        if good:
            verdict = (
                f"It prefers A, and is {_percent(self.confidence)} sure that you would. "
                f"A is better in {_listed(good[:3])}"
                + (f", which outweighs {_listed(bad[::-1][:2])}." if bad else ".")
            )
        return f"A: {first.task.describe(first)}\nB: {second.task.describe(second)}\n{verdict}"


@dataclass(frozen=True)
class Explanation:
    """What a learner believes and why. `print` it, or `save` its picture.

    Attributes:
        regret: What choosing by these weights is expected to lose, as a share of what choosing at
            random would.
        unlearnable: Concepts in which no two trajectories here differ.
        confounded: Pairs of concepts that rise and fall together here.
        unmet: Wishes that no concept seems to capture.
        comparison: Its reasons about one pair, or None if no two trajectories differ.
    """

    belief: Posterior
    regret: float
    unlearnable: Sequence[str]
    confounded: Sequence[tuple[str, str]]
    unmet: Sequence[str]
    comparison: Comparison | None

    @classmethod
    def of(
        cls, belief: Posterior, pool: Pool, unmet: Sequence[str], query: Query | None
    ) -> "Explanation":
        labels, gaps = [concept.label for concept in belief.concepts], pool.differences.concepts
        varies = np.abs(gaps).max(axis=0, initial=0) > NOTICEABLE
        directions = gaps * varies / np.linalg.norm(gaps, axis=0).clip(1e-9)
        twins = np.argwhere(np.triu(np.abs(directions.T @ directions) > CONFOUNDED, 1))
        if query is None and len(pool):
            query = pool[_trade_off(pool.differences, belief.weights)]
        return cls(
            belief,
            pool.regret(belief.samples, belief.weights),
            [label for label, does in zip(labels, varies, strict=True) if not does],
            [(labels[one], labels[other]) for one, other in twins],
            unmet,
            None if query is None else Comparison.of(query, belief),
        )

    @property
    def summary(self) -> str:
        """Two sentences on what the learner believes, and how surely."""
        return (
            f"{in_a_sentence(self.belief)} Choosing by these weights should get "
            f"{_percent(max(1 - self.regret, 0))} of the way from a random choice to your best."
        )

    @property
    def limits(self) -> list[str]:
        """Sentences on what the learner could not learn, and what no concept captures."""
        limits = [
            f"Here {one} and {other} rise and fall together, so answers cannot tell them apart."
            for one, other in self.confounded
        ]
        if self.unlearnable:
            names = _listed(self.unlearnable, "or")
            limits.insert(0, f"No choice here changes {names}, so no answer can show its weight.")
        return limits + [f"No concept seems to capture “{wish}”" for wish in self.unmet]

    @property
    def picture(self) -> Picture:
        from maple_gym.preferences.picture import draw_explanation, weights_chart

        if (comparison := self.comparison) is None:
            return pixels_of(weights_chart(self.belief))
        return draw_explanation(self.belief, comparison.query, comparison.gains)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture as a PNG."""
        write_picture(Path(path), self.picture)

    def __str__(self) -> str:
        belief, intervals = self.belief, self.belief.intervals(0.9)
        width = max(len(concept.label) for concept in belief.concepts)
        rows = [
            f"  {concept.label:{width}} {weight:6.2f}  "
            + "{:.2f} to {:.2f}".format(*intervals[concept.name])
            for concept, weight in _by_size(belief)
        ]
        table = "\n".join([f"  {'':{width}} weight  90% interval", *rows])
        parts = [self.summary, table, "\n".join(self.limits), str(self.comparison or "")]
        return "\n\n".join(filter(None, parts))

    __repr__ = __str__


def in_a_sentence(belief: Posterior) -> str:
    sizes = np.abs(belief.samples)
    leader, *others = (concept for concept, _ in _by_size(belief))
    index = belief.concepts.index
    chance = float((sizes.argmax(axis=1) == index(leader)).mean())
    if chance < 1.5 / len(belief.concepts) and len(belief.concepts) > 2:
        return "No concept stands out yet."
    matters = {c.label: (sizes[:, index(c)] >= NOTABLE).mean() for c in others}
    sure = [label for label, share in matters.items() if share >= SURE]
    likely = [label for label, share in matters.items() if 0.5 <= share < SURE]
    return (
        f"You seem to care most about {leader.label} ({_percent(chance)} sure)"
        + (f", and also about {_listed(sure)}" if sure else "")
        + (f", and perhaps about {_listed(likely)}." if likely else ".")
    )


def _by_size(belief: Posterior) -> list[tuple[Concept, float]]:
    pairs = zip(belief.concepts, belief.weights.tolist(), strict=True)
    return sorted(pairs, key=lambda pair: -abs(pair[1]))


def _trade_off(differences: Differences, weights: Floats) -> int:
    """Find a pair whose clear winner still gives something up, where there is one."""
    margins = differences.margins(weights)
    gains = differences.concepts * weights * np.sign(margins)[:, None]
    given_up = -gains.clip(max=0).sum(axis=1)
    return int((np.minimum(np.abs(margins), given_up) + np.abs(margins) / 100).argmax())


def _listed(items: Sequence[str], word: str = "and") -> str:
    *most, last = items
    return f"{', '.join(most)} {word} {last}" if most else last


def _percent(share: float) -> str:
    return "over 99%" if share > 0.99 else f"{share:.0%}"
