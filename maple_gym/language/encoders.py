"""The default language model: two local encoders, which judge text and write none.

Entailment finds the wishes that are stated, and those that are denied. Likeness to earlier
instructions finds the ones that are only implied.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.concept import Concept, relative_weights
from maple_gym.core.system.cache import cached_json, code_digest, digest
from maple_gym.language.embeddings import by_analogy, embed
from maple_gym.language.entailment import log_odds
from maple_gym.language.hub import DEFAULT_MODEL, identity
from maple_gym.language.interface import Context, Judgement, Precedent, Question, Reading

CLAUSE_END = re.compile(r"(?<=[.!?;])\s+|\n\s*|, (?:and|but|though|so) ")
READER = ("encoders", "entailment", "embeddings", "hub")  # the modules that a reading depends on
MOST_CLAUSES = 12  # more are read in groups
# A logistic regression of the weights, fitted on the shipped people who are marked `tune`.
STATED, IMPLIED, IMPLIED_FIRST, INTERCEPT = 0.24, 4.6, 4.7, -1.7
UNRELATED, RELATED = 0.2, 0.35  # a text's greatest cosine with a concept or an example
ON_THE_SUBJECT = 0.48  # a clause's cosine with a concept, above which that concept captures it
DENIED, NOT_WANTED = 1.0, -2.0  # log-odds
RANGE = 0.3  # either side of a weight
BESIDE_THE_POINT = -6.0  # log-odds, below which they differ only by chance
OMENS = ("There is a problem.", "It works well.")
FAINT, PLAIN, TELLING = 1.0, 3.0, 1.5  # log-odds: of no omen, of a sure one, and between two fits


class _Clause(NamedTuple):
    dismisses: bool  # as in "Never mind the view."
    unmet: bool


@dataclass(frozen=True)
class EncoderModel:
    """Implements `LanguageModel`. It loads for the first text that is not in the cache.

    Attributes:
        name: A Hugging Face model, or a folder with one, that has an "entailment" label.
    """

    name: str = DEFAULT_MODEL

    def read(self, texts: Sequence[str], context: Context, ranges: bool = False) -> Reading:
        """One guess, in which each concept has the most that any text gives it."""
        rows, unmet = zip(*(self._recall(text, context) for text in texts), strict=True)
        weights = np.max(rows, axis=0, keepdims=True)
        if ranges:
            weights = np.clip(np.vstack([weights - RANGE, weights + RANGE]), 0, 1)
        return Reading(weights, [wish for wishes in unmet for wish in wishes])

    def answerable(self, question: Question, asked: Sequence[Precedent], context: Context) -> bool:
        """Whether the two differ more than any skipped pair did, in what was called hard."""
        complaints = dict.fromkeys(one.difficulty for one in asked if one.difficulty.strip())
        skipped = [one.question for one in asked if not one.answered]
        if not (complaints and skipped):
            return True
        named = self.read(list(complaints), context).weights[0]
        return bool(max(named * question.gaps) > max(max(named * one.gaps) for one in skipped))

    def degrees(self, statement: str, descriptions: Sequence[str]) -> Floats:
        return _sigmoid(np.concatenate([log_odds(self.name, d, statement) for d in descriptions]))

    def likelier(self, hint: str, first: str, second: str, background: str) -> Judgement:
        lead = self._fit(hint, first) - self._fit(hint, second)
        return "cannot tell" if abs(lead) < TELLING else "first" if lead > 0 else "second"

    def _fit(self, hint: str, description: str) -> float:
        """Whether each follows from the other, and whether both bode well or ill.

        A symptom such as "it vibrates" entails no failure, but it does suggest a problem.
        """
        ours, theirs = (-np.diff(log_odds(self.name, t, *OMENS))[0] for t in (hint, description))
        omen = np.sign(ours) * np.interp(abs(ours), [FAINT, PLAIN], [0, 1])
        both = [log_odds(self.name, description, hint), log_odds(self.name, hint, description)]
        return float(np.maximum(both, BESIDE_THE_POINT).sum() + omen * theirs) / 2

    def _recall(self, text: str, context: Context) -> tuple[list[float], list[str]]:
        concepts = [(concept.name, concept.description) for concept in context.concepts]
        key = digest(identity(self.name), _reader(), text, concepts, list(context.examples))
        return cached_json("readings", key, partial(self._read, text, context))

    def _read(self, text: str, context: Context) -> tuple[list[float], list[str]]:
        concepts, clauses = context.concepts, _clauses(text)
        stated = self._wanted(text, concepts).mean(axis=1)
        anchors = [f"{concept.label}: {concept.description}" for concept in concepts]
        meant = [relative_weights(example.weights, concepts) for example in context.examples]
        # One at a time, so that a reading does not depend on those before it.
        heard = embed(clauses, together=1)
        known = _embedded_once([*anchors, *(one.text for one in context.examples)])
        implied = by_analogy(heard, known, np.vstack([np.eye(len(concepts)), *meant]))
        likeness = heard @ known.T  # (clauses, known)
        nearest = np.argsort(-likeness[:, : len(concepts)])[:, :3]
        kinds = [
            self._judge(clause, [concepts[k] for k in near])
            for clause, near in zip(clauses, nearest, strict=True)
        ]
        kept = np.array([not kind.dismisses for kind in kinds])
        score = -IMPLIED * implied[~kept].max(axis=0, initial=0)
        if kept.any():
            asked = STATED * stated + IMPLIED * implied[kept].max(axis=0)
            asked += IMPLIED_FIRST * implied[kept][0]  # people begin with what matters most
            relevance = np.interp(likeness[kept].max(), [UNRELATED, RELATED], [0, 1])
            score += relevance * (asked - asked.mean())
        pairs = zip(clauses, kinds, likeness[:, : len(concepts)].max(axis=1), strict=True)
        unmet = [clause for clause, kind, near in pairs if kind.unmet and near < ON_THE_SUBJECT]
        return _sigmoid(score + INTERCEPT).tolist(), unmet

    def _judge(self, clause: str, nearest: Sequence[Concept]) -> _Clause:
        denial, wish = log_odds(
            self.name,
            clause,
            f"This person does not care about {nearest[0].label}.",
            "This person says that something does not matter.",
            "This is a request.",
            "This person states a wish or gives an order.",
        ).reshape(2, 2)
        if max(*denial, *wish) < 0:
            return _Clause(dismisses=False, unmet=False)
        wanted = self._wanted(clause, nearest).max()
        dismisses = denial.max() > DENIED and wanted < 0
        return _Clause(dismisses, not dismisses and wish.max() > 0 and wanted < NOT_WANTED)

    def _wanted(self, text: str, concepts: Sequence[Concept]) -> Floats:
        """(concepts, 2) The log-odds that the text asks for each, by its name and its meaning."""
        hypotheses = (
            line
            for c in concepts
            for line in (
                f"This person cares about {c.label}.",
                f"This person wants that {c.description[:1].lower()}{c.description[1:]}",
            )
        )
        return log_odds(self.name, text, *hypotheses).reshape(-1, 2)


def _reader() -> str:
    return code_digest(*(f"language/{name}.py" for name in READER))


def _embedded_once(texts: Sequence[str]) -> Floats:
    """An environment's examples take longer than the person's words, and every process has them."""
    key = digest(_reader(), texts)
    return np.array(cached_json("embeddings", key, lambda: embed(texts, together=1).tolist()))


def _clauses(text: str) -> list[str]:
    parts = [part for part in CLAUSE_END.split(text.strip()) if part]
    size = math.ceil(len(parts) / MOST_CLAUSES)
    return [" ".join(parts[first : first + size]) for first in range(0, len(parts), size)]


def _sigmoid(x: Floats) -> Floats:
    return (1 + np.tanh(x / 2)) / 2
