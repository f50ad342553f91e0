"""What the learner needs of a language model."""

from collections.abc import Sequence
from typing import Protocol

from maple_gym.core.arrays import Floats
from maple_gym.core.concept import Concept


class LanguageModel(Protocol):
    @property
    def name(self) -> str: ...

    def emphasis(self, text: str, concepts: Sequence[Concept]) -> Floats:
        """How strongly the text asks for each concept, from 0 to 1.

        Text that asks for none of them gives zeros. Raises `UnavailableError` if the model cannot
        be had.
        """
