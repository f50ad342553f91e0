"""Judge whether one sentence follows from another, by natural language inference."""

from functools import lru_cache
from typing import Any

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.errors import UnavailableError
from maple_gym.language.hub import DEFAULT_MODEL, ENCODING, device, memory_guard, pretrained


@lru_cache(maxsize=4096)
def log_odds(model_name: str, premise: str, *hypotheses: str) -> Floats:
    """Return log p − log(1 − p) for each hypothesis, where p = P(the premise entails it)."""
    import torch

    with memory_guard(model_name):
        tokenizer, model, entailment = _load(model_name, device())
        pairs = tokenizer([premise] * len(hypotheses), list(hypotheses), **ENCODING)
        with torch.inference_mode():
            logits = model(**pairs.to(model.device)).logits.cpu().double().numpy()
    return logits[:, entailment] - np.logaddexp.reduce(np.delete(logits, entailment, 1), axis=1)


@lru_cache(maxsize=1)
def _load(name: str, where: str) -> tuple[Any, Any, int]:
    labels = {label.lower(): k for k, label in pretrained("AutoConfig", name).id2label.items()}
    if "entailment" not in labels:
        raise UnavailableError(
            f"The model {name!r} has no 'entailment' label. If it is a chat model, name it as "
            f"'chat:{name}'. Otherwise name an inference model, such as {DEFAULT_MODEL}."
        )
    # The default model is stored as float16, which is four times slower on a CPU.
    model = pretrained("AutoModelForSequenceClassification", name, dtype="float32")
    return pretrained("AutoTokenizer", name), model.to(where), labels["entailment"]
