"""The language model's readings of what the person said, and the prior that they give."""

import warnings
from collections.abc import Iterable, Sequence

import numpy as np

from maple_gym.core.arrays import Bools, Floats
from maple_gym.core.concept import Concept, Weights, named, weight_vector
from maple_gym.core.errors import InputError, MapleWarning, UnavailableError
from maple_gym.core.instructions import Example
from maple_gym.language import Context, LanguageModel, Reading
from maple_gym.preferences.feedback import check_text
from maple_gym.preferences.inference.priors import Prior, PriorContext, PriorDistribution, Reads

FAINT = 0.1  # weights within this of each other hardly move the prior
MOST_EXAMPLES = 1000
Texts = tuple[str, ...]


class LanguagePrior:
    """Reads each text once for a prior. The readings are saved, so loading needs no model."""

    def __init__(self, prior: Prior, model: LanguageModel, context: Context) -> None:
        self.prior, self.model, self.context = prior, model, context
        self.readings: dict[Texts, Reading] = {}
        self._reads: Reads = getattr(prior, "reads", "each")

    def read_instruction(self, text: str) -> None:
        """Read an instruction. No answer is at stake yet, so a failure is an error."""
        for texts in self._passages([text]):
            weights, unmet = self._read(texts)
            if unmet:
                _warn(f"No concept seems to capture {' or '.join(map(repr, unmet))}")
            elif np.ptp(weights.mean(axis=0)) < FAINT:
                labels = ", ".join(concept.label for concept in self.context.concepts)
                _warn(
                    f"The language model found no clear wish in {text!r}, so learning starts from "
                    f"a nearly flat prior. Name what matters most: {labels}."
                )

    def catch_up(self, said: Sequence[str]) -> bool:
        """Read what is unread, and say if there was any. A failure costs no answer."""
        passages, has_read = self._passages(said), False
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

    def distribution(
        self, said: Sequence[str], corrections: Sequence[str], varying: Bools, choices: int
    ) -> PriorDistribution:
        """Return the prior, given all that was `said`, of which the instruction comes first."""
        guesses = {texts: self._padded(reading) for texts, reading in self.readings.items()}
        if self._reads == "each":
            instructed = guesses.pop((said[0],), None)
            amends = [guesses.pop((text,)) for text in corrections if (text,) in guesses]
            read = instructed, list(guesses.values()), amends
        else:
            read = guesses[max(guesses, key=len)] if guesses else None, [], []
        texts = [text for text in said if text.strip()]
        return self.prior(PriorContext(self.context.concepts, varying, *read, texts, choices))

    @property
    def unmet(self) -> list[str]:
        return list(dict.fromkeys(wish for one in self.readings.values() for wish in one.unmet))

    def _passages(self, said: Sequence[str]) -> list[Texts]:
        texts = tuple(text for text in dict.fromkeys(said) if text.strip())
        if not texts or self._reads == "nothing":
            return []
        return [(text,) for text in texts] if self._reads == "each" else [texts]

    def _read(self, texts: Texts) -> Reading:
        ranges, count = self._reads == "ranges", len(self.context.concepts)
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
        """Count the concepts that were added after the reading was made."""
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
