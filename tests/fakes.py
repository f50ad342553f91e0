import numpy as np

from maple_gym import UnavailableError


class KeywordModel:
    """Fully emphasizes the concepts that a text names."""

    name = "keywords"
    available = True

    def emphasis(self, text, concepts):
        if not self.available:
            raise UnavailableError("The model is down.")
        return np.array([float(concept.label in text) for concept in concepts])
