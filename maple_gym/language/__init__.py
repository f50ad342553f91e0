"""Asking a language model."""

from maple_gym.language.chat import LOCAL, ChatModel
from maple_gym.language.embeddings import embed
from maple_gym.language.encoders import EncoderModel
from maple_gym.language.hub import DEFAULT_MODEL, download
from maple_gym.language.interface import (
    Context,
    Judgement,
    LanguageModel,
    Precedent,
    Question,
    Reading,
)
from maple_gym.language.server import KNOWN

__all__ = [
    "DEFAULT_MODEL",
    "ChatModel",
    "Context",
    "EncoderModel",
    "Judgement",
    "LanguageModel",
    "Precedent",
    "Question",
    "Reading",
    "fetch",
    "model_named",
]


def fetch(name: str) -> bool:
    """Put a model's files into Hugging Face's cache, and say whether it has any."""
    model = model_named(name)
    if not isinstance(model, ChatModel):
        model.degrees("It is here.", ["It is here."])
        embed(["It is here."])
    elif not model.is_remote:
        download(name.split(":", 1)[1])
    return not (isinstance(model, ChatModel) and model.is_remote)


def model_named(name: str) -> LanguageModel:
    """A chat model if the name has one of `ChatModel`'s forms, and else an entailment model."""
    prefixes = (*LOCAL, *(f"{maker}:" for maker in KNOWN))
    return ChatModel(name) if name.startswith(prefixes) or "://" in name else EncoderModel(name)
