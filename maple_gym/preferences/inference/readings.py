"""What the language model made of the things that the person said."""

import warnings
from collections.abc import Iterable, Sequence

import numpy as np

from maple_gym.core.arrays import Bools, Floats
from maple_gym.core.concept import Concept, Weights, named, weight_vector
from maple_gym.core.errors import InputError, MapleWarning, UnavailableError
from maple_gym.core.instructions import Example
from maple_gym.language import Context, LanguageModel, Reading
from maple_gym.preferences.feedback import check_text
from maple_gym.preferences.inference import priors as prior
from maple_gym.preferences.methods import Method

FAINT = 0.1  # weights within this of each other hardly move the prior
MOST_EXAMPLES = 1000
Texts = tuple[str, ...]


class Words:
    """Texts are read once, and the readings are saved: a loaded preference needs no model.

    The sparse prior reads each text alone, so that it can doubt the instruction and still believe
    the explanations. The paper's priors read all of them together.
    """

    def __init__(self, model: LanguageModel, method: Method, context: Context) -> None:
        self.model, self.method, self.context = model, method, context
        self.readings: dict[Texts, Reading] = {}

    def read_instruction(self, text: str) -> None:
        """Nothing is at stake yet, so a failure is an error."""
        for texts in self._passages(text, ()):
            weights, unmet = self._read(texts)
            if unmet:
                _warn(f"No concept seems to capture {' or '.join(map(repr, unmet))}")
            elif np.ptp(weights.mean(axis=0)) < FAINT:
                labels = ", ".join(concept.label for concept in self.context.concepts)
                _warn(
                    f"The language model found no clear wish in {text!r}, so learning starts from "
                    f"a nearly flat prior. Name what matters most: {labels}."
                )

    def catch_up(self, instruction: str, explanations: Sequence[str]) -> bool:
        """Read what is unread, and say if there was any. A failure costs no answer."""
        passages, has_read = self._passages(instruction, explanations), False
        try:
            for texts in passages:
                if texts not in self.readings or self._missing(self.readings[texts]):
                    self._read(texts)
                    has_read = True
        except UnavailableError as error:
            _warn(f"Every choice counts, and the words are kept to be read later. {error}")
        else:
            self.readings = {texts: self.readings[texts] for texts in passages}
        return has_read

    def prior(
        self, instruction: str, corrections: Sequence[str], varying: Bools, choices: int
    ) -> prior.Prior:
        signed = np.array([concept.signed for concept in self.context.concepts])
        guesses = {texts: self._padded(reading) for texts, reading in self.readings.items()}
        if self.method.prior == "sparse":
            instructed = guesses.pop((instruction,), None)
            amends = [guesses.pop((text,)) for text in corrections if (text,) in guesses]
            reasons = list(guesses.values())
            return prior.sparse(signed, varying, instructed, reasons, choices, amends)
        if not guesses:
            return prior.uniform(signed)
        latest = guesses[max(guesses, key=len)]
        match self.method.prior:
            case "cosine" | "euclidean" as distance:
                return prior.near_samples(signed, latest, distance, self.method.sharpness)
            case "ranges":
                return prior.in_ranges(latest)
            case _:
                return prior.gaussians(signed, latest)

    @property
    def unmet(self) -> list[str]:
        return list(dict.fromkeys(wish for one in self.readings.values() for wish in one.unmet))

    def _passages(self, instruction: str, explanations: Sequence[str]) -> list[Texts]:
        texts = tuple(text for text in dict.fromkeys([instruction, *explanations]) if text.strip())
        if not texts or self.method.prior == "uniform":
            return []
        return [(text,) for text in texts] if self.method.prior == "sparse" else [texts]

    def _read(self, texts: Texts) -> Reading:
        ranges, count = self.method.ranges, len(self.context.concepts)
        given, unmet = self.model.read(texts, self.context, ranges)
        weights = np.atleast_2d(np.asarray(given, np.float64))
        shape = (2 if ranges else max(len(weights), 1), count)
        if weights.shape != shape or not ((weights >= 0) & (weights <= 1)).all():
            raise UnavailableError(
                f"The language model {self.model.name!r} gave {weights.tolist()}, not rows of "
                f"{count} numbers from 0 to 1."
            )
        self.readings[texts] = Reading(weights, list(unmet))
        return self.readings[texts]

    def _missing(self, reading: Reading) -> int:
        """How many concepts were added after it was made."""
        return len(self.context.concepts) - reading.weights.shape[1]

    def _padded(self, reading: Reading) -> Floats:
        return np.pad(reading.weights, ((0, 0), (0, self._missing(reading))), "mean")


def checked_examples(
    pairs: Iterable[tuple[str, Weights]], concepts: Sequence[Concept]
) -> list[Example]:
    examples: list[Example] = []
    for pair in pairs:
        if not (isinstance(pair, tuple | list) and len(pair) == 2):
            raise InputError(f"An example is an (instruction, weights) pair, not {pair!r:.80}.")
        if len(examples) == MOST_EXAMPLES:
            raise InputError(f"The limit is {MOST_EXAMPLES:,} examples.")
        check_text("example", pair[0])
        examples.append(Example(pair[0], named(weight_vector(pair[1], concepts), concepts)))
    return examples


def _warn(message: str) -> None:
    warnings.warn(message, MapleWarning, stacklevel=4)
