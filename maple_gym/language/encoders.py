"""The default language model is two local encoders, which judge text and write none.

Entailment finds the wishes that are stated, and those that are denied. Similarity to earlier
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
from maple_gym.language.embeddings import embed, ridge_regression
from maple_gym.language.entailment import log_odds
from maple_gym.language.hub import DEFAULT_MODEL, model_digest
from maple_gym.language.interface import Context, Judgement, Precedent, Question, Reading

CLAUSE_END = re.compile(r"(?<=[.!?;])\s+|\n\s*|, (?:and|but|though|so) ")
MODULES = ("encoders", "entailment", "embeddings", "hub")  # the code that a reading depends on
MAX_CLAUSES = 12  # more are read in groups
# A logistic regression of the weights, fitted on the shipped people who are marked `tune`.
STATED, IMPLIED, IMPLIED_FIRST, INTERCEPT = 0.24, 4.6, 4.7, -1.7
UNRELATED, RELATED = 0.2, 0.35  # a text's greatest cosine with a concept or an example
CAPTURED = 0.48  # a clause's cosine with a concept, above which that concept captures it
DENIED, NOT_WANTED = 1.0, -2.0  # log-odds
HALF_RANGE = 0.3  # either side of a weight
NOISE_FLOOR = -6.0  # log-odds, below which two entailment scores differ only by chance
SENTIMENTS = ("There is a problem.", "It works well.")
NEUTRAL, CERTAIN = 1.0, 3.0  # the log-odds at which a hint's sentiment counts for 0, and for 1
MIN_MARGIN = 1.5  # the log-odds by which one description must fit a hint better than the other


class _ClauseKind(NamedTuple):
    dismisses: bool  # as in "Never mind the view."
    unmet: bool


@dataclass(frozen=True)
class EncoderModel:
    """A `LanguageModel` of two local encoders, which load for the first text that is not cached.

    Attributes:
        name: A Hugging Face model, or a folder with one, that has an "entailment" label.
    """

    name: str = DEFAULT_MODEL

    def read(self, texts: Sequence[str], context: Context, ranges: bool = False) -> Reading:
        """Return one guess, in which each concept has the most weight that any text gives it."""
        rows, unmet = zip(*(self._read_cached(text, context) for text in texts), strict=True)
        weights = np.max(rows, axis=0, keepdims=True)
        if ranges:
            weights = np.clip(np.vstack([weights - HALF_RANGE, weights + HALF_RANGE]), 0, 1)
        return Reading(weights, [wish for wishes in unmet for wish in wishes])

    def answerable(self, question: Question, asked: Sequence[Precedent], context: Context) -> bool:
        """Say whether the pair differs more than any skipped pair did, in what was called hard."""
        complaints = dict.fromkeys(one.difficulty for one in asked if one.difficulty.strip())
        skipped = [one.question for one in asked if not one.answered]
        if not (complaints and skipped):
            return True
        named = self.read(list(complaints), context).weights[0]
        return bool(max(named * question.gaps) > max(max(named * one.gaps) for one in skipped))

    def degrees(self, statement: str, descriptions: Sequence[str]) -> Floats:
        return _sigmoid(np.concatenate([log_odds(self.name, d, statement) for d in descriptions]))

    def likelier(self, hint: str, first: str, second: str, background: str) -> Judgement:
        margin = self._fit(hint, first) - self._fit(hint, second)
        return "cannot tell" if abs(margin) < MIN_MARGIN else "first" if margin > 0 else "second"

    def _fit(self, hint: str, description: str) -> float:
        """Score whether each text entails the other, and whether their sentiments agree.

        A symptom such as "it vibrates" entails no failure, but it does suggest a problem.
        """
        said, seen = (-np.diff(log_odds(self.name, t, *SENTIMENTS))[0] for t in (hint, description))
        sentiment = np.sign(said) * np.interp(abs(said), [NEUTRAL, CERTAIN], [0, 1])
        both = [log_odds(self.name, description, hint), log_odds(self.name, hint, description)]
        return float(np.maximum(both, NOISE_FLOOR).sum() + sentiment * seen) / 2

    def _read_cached(self, text: str, context: Context) -> tuple[list[float], list[str]]:
        concepts = [(concept.name, concept.description) for concept in context.concepts]
        key = digest(model_digest(self.name), _code_version(), text, concepts, [*context.examples])
        return cached_json("readings", key, partial(self._read, text, context))

    def _read(self, text: str, context: Context) -> tuple[list[float], list[str]]:
        """Return the weights σ(b + r(a − ā) − d), and the clauses that no concept captures.

        a is what the text states or implies, r how relevant the text is, and d what it dismisses.
        """
        concepts, clauses = context.concepts, _clauses(text)
        stated = self._wanted(text, concepts).mean(axis=1)
        anchors = [f"{concept.label}: {concept.description}" for concept in concepts]
        meant = [relative_weights(example.weights, concepts) for example in context.examples]
        # One at a time, so that a reading does not depend on those before it.
        vectors = embed(clauses, batch_size=1)
        known = _embed_cached([*anchors, *(one.text for one in context.examples)])
        implied = ridge_regression(vectors, known, np.vstack([np.eye(len(concepts)), *meant]))
        cosines = vectors @ known.T  # (clauses, known)
        nearest = np.argsort(-cosines[:, : len(concepts)])[:, :3]
        kinds = [
            self._classify(clause, [concepts[k] for k in near])
            for clause, near in zip(clauses, nearest, strict=True)
        ]
        kept = np.array([not kind.dismisses for kind in kinds])
        score = -IMPLIED * implied[~kept].max(axis=0, initial=0)
        if kept.any():
            asked = STATED * stated + IMPLIED * implied[kept].max(axis=0)
            asked += IMPLIED_FIRST * implied[kept][0]  # people begin with what matters most
            relevance = np.interp(cosines[kept].max(), [UNRELATED, RELATED], [0, 1])
            score += relevance * (asked - asked.mean())
        pairs = zip(clauses, kinds, cosines[:, : len(concepts)].max(axis=1), strict=True)
        unmet = [clause for clause, kind, near in pairs if kind.unmet and near < CAPTURED]
        return _sigmoid(score + INTERCEPT).tolist(), unmet

    def _classify(self, clause: str, nearest: Sequence[Concept]) -> _ClauseKind:
        denial, wish = log_odds(
            self.name,
            clause,
            f"This person does not care about {nearest[0].label}.",
            "This person says that something does not matter.",
            "This is a request.",
            "This person states a wish or gives an order.",
        ).reshape(2, 2)
        if max(*denial, *wish) < 0:
            return _ClauseKind(dismisses=False, unmet=False)
        wanted = self._wanted(clause, nearest).max()
        dismisses = denial.max() > DENIED and wanted < 0
        return _ClauseKind(dismisses, not dismisses and wish.max() > 0 and wanted < NOT_WANTED)

    def _wanted(self, text: str, concepts: Sequence[Concept]) -> Floats:
        """Return the log-odds that the text asks for each concept, by label and by description."""
        hypotheses = []
        for concept in concepts:
            wish = concept.description[:1].lower() + concept.description[1:]
            hypotheses.append(f"This person cares about {concept.label}.")
            hypotheses.append(f"This person wants that {wish}")
        return log_odds(self.name, text, *hypotheses).reshape(-1, 2)


def _code_version() -> str:
    return code_digest(*(f"language/{name}.py" for name in MODULES))


def _embed_cached(texts: Sequence[str]) -> Floats:
    """Embed texts through the disk cache, since every process needs the same many examples."""
    key = digest(_code_version(), texts)
    return np.array(cached_json("embeddings", key, lambda: embed(texts, batch_size=1).tolist()))


def _clauses(text: str) -> list[str]:
    parts = [part for part in CLAUSE_END.split(text.strip()) if part]
    size = math.ceil(len(parts) / MAX_CLAUSES)
    return [" ".join(parts[first : first + size]) for first in range(0, len(parts), size)]


def _sigmoid(x: Floats) -> Floats:
    return (1 + np.tanh(x / 2)) / 2
