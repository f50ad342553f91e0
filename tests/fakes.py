import numpy as np

from maple_gym import UnavailableError
from maple_gym.language import Reading


class KeywordModel:
    """Gives full weight to the concepts that a text names, and finds "ice cream" unmet."""

    name = "keywords"
    available = True

    def read(self, texts, context, ranges=False):
        if not self.available:
            raise UnavailableError("The model is down.")
        text = " ".join(texts)
        row = np.array([float(concept.label in text) for concept in context.concepts])
        rows = [0.7 * row, 0.7 * row + 0.3] if ranges else [row]
        return Reading(np.array(rows), ["ice cream"] * ("ice cream" in text))

    def answerable(self, question, asked, context):
        return True

    def likelier(self, hint, first, second, background):
        return "cannot tell"

    def degrees(self, statement, descriptions):
        return np.array([float(statement.split()[-1] in text) for text in descriptions])
