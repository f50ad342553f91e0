"""Asking a language model."""

from maple_gym.language.chat import LOCAL, ChatModel
from maple_gym.language.encoders import EncoderModel
from maple_gym.language.hub import DEFAULT_MODEL
from maple_gym.language.interface import Context, LanguageModel, Precedent, Question, Reading
from maple_gym.language.server import KNOWN

__all__ = [
    "DEFAULT_MODEL",
    "ChatModel",
    "Context",
    "EncoderModel",
    "LanguageModel",
    "Precedent",
    "Question",
    "Reading",
    "model_named",
]


def model_named(name: str) -> LanguageModel:
    """A chat model if the name has one of `ChatModel`'s forms, and else an entailment model."""
    prefixes = (*LOCAL, *(f"{maker}:" for maker in KNOWN))
    return ChatModel(name) if name.startswith(prefixes) or "://" in name else EncoderModel(name)
