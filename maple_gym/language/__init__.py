"""Ask a language model what a person's words mean."""

from typing import Any

from maple_gym.core.errors import InputError
from maple_gym.language.chat import LOCAL_PREFIXES, ChatModel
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
from maple_gym.language.server import PROVIDERS

__all__ = ["DEFAULT_MODEL", "ChatModel", "EncoderModel", "fetch", "model_named"]
__all__ += ["Context", "Judgement", "LanguageModel", "Precedent", "Question", "Reading"]


def fetch(name: str) -> bool:
    """Put a model's files into Hugging Face's cache, and say whether it has any."""
    model = model_named(name)
    if not isinstance(model, ChatModel):
        model.degrees("It is here.", ["It is here."])
        embed(["It is here."])
    elif not model.is_remote:
        download(name.split(":", 1)[1])
    return not (isinstance(model, ChatModel) and model.is_remote)


def model_named(name: str | LanguageModel, **settings: Any) -> LanguageModel:
    """Return a chat model if the name has one of its forms, and otherwise an entailment model.

    The `settings` are `ChatModel`'s. A model in place of a name is returned as it is.
    """
    if not isinstance(name, str):
        return name
    if name.startswith((*LOCAL_PREFIXES, *(f"{one}:" for one in PROVIDERS))) or "://" in name:
        return ChatModel(name, **settings)
    if settings:
        raise InputError(f"{next(iter(settings))} is for a chat model, and {name!r} is not one.")
    return EncoderModel(name)
