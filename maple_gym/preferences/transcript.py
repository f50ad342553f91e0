"""All that a person has said and done, which two runs of one conversation may each hold part of."""

from typing import NamedTuple

from maple_gym.language import Reading
from maple_gym.preferences.decisions import Decision
from maple_gym.preferences.feedback import Answer
from maple_gym.preferences.words import Texts


class Transcript(NamedTuple):
    instruction: str
    corrections: list[str]
    answers: list[Answer]
    decisions: list[Decision]
    readings: dict[Texts, Reading]

    def joined(self, earlier: "Transcript") -> "Transcript":
        """With what it lacks of the `earlier` one. It is itself if it lacks nothing."""
        known = {(query.identity, told) for query, told in self.answers}
        observed = {decision.identity for decision in self.decisions}
        answers = [(q, told) for q, told in earlier.answers if (q.identity, told) not in known]
        decisions = [one for one in earlier.decisions if one.identity not in observed]
        corrections = [text for text in earlier.corrections if text not in self.corrections]
        if not (answers or decisions or corrections) and earlier.instruction == self.instruction:
            return self
        return Transcript(
            earlier.instruction,
            self.corrections + corrections,
            self.answers + answers,
            self.decisions + decisions,
            self.readings | earlier.readings,
        )
