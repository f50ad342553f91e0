"""What the language model made of each thing that the person said."""

import warnings
from collections.abc import Sequence

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.concept import Concept
from maple_gym.core.errors import MapleWarning, UnavailableError
from maple_gym.language import EntailmentModel, LanguageModel

FAINT = 0.15  # less emphasis than this hardly moves the prior


class Words:
    """Each text is read once, and the readings are saved: a loaded preference needs no model."""

    def __init__(self, model: str | LanguageModel, concepts: Sequence[Concept]) -> None:
        self.model: LanguageModel = EntailmentModel(model) if isinstance(model, str) else model
        self.concepts = concepts
        self.readings: dict[str, list[float]] = {}

    def read_instruction(self, text: str) -> None:
        if not text.strip():
            return
        self._read(text)
        if max(self.readings[text]) < FAINT:
            labels = ", ".join(concept.label for concept in self.concepts)
            message = (
                f"The language model found no clear wish in {text!r}, so learning starts from a "
                f"nearly flat prior. Name what matters: {labels}."
            )
            warnings.warn(message, MapleWarning, stacklevel=3)

    def read_explanations(self, texts: Sequence[str]) -> bool:
        """Read those not yet read, and say if there were any. A failure costs no answer."""
        known = len(self.readings)
        try:
            for text in texts:
                if text.strip() and text not in self.readings:
                    self._read(text)
        except UnavailableError as error:
            message = f"The choice counts, and its explanation is kept to be read later. {error}"
            warnings.warn(message, MapleWarning, stacklevel=3)
        return len(self.readings) > known

    def emphases(self, texts: Sequence[str]) -> list[Floats]:
        return [np.array(self.readings[text]) for text in texts if text in self.readings]

    def _read(self, text: str) -> None:
        emphasis = np.asarray(self.model.emphasis(text, self.concepts), dtype=np.float64)
        if emphasis.shape != (len(self.concepts),) or not ((emphasis >= 0) & (emphasis <= 1)).all():
            raise UnavailableError(
                f"The language model {self.model.name!r} gave {emphasis.tolist()}, not "
                f"{len(self.concepts)} numbers from 0 to 1."
            )
        self.readings[text] = emphasis.tolist()
