"""Asking a language model."""

from maple_gym.language.entailment import DEFAULT_MODEL, EntailmentModel
from maple_gym.language.interface import LanguageModel

__all__ = ["DEFAULT_MODEL", "EntailmentModel", "LanguageModel"]
