"""The default language model: a local one that judges whether one sentence follows from another."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.concept import Concept
from maple_gym.core.errors import UnavailableError, first_line

DEFAULT_MODEL = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
REVISIONS = {DEFAULT_MODEL: "8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8"}

# The model leans towards some hypotheses whatever it reads. These texts measure that lean.
NEUTRAL_TEXTS = ("The weather is nice.", "What is the capital of France?", "ok")
# Log-odds above the neutral texts' that count as no emphasis, and as full emphasis.
NOISE, CERTAIN = 2.0, 8.0


@dataclass(frozen=True)
class EntailmentModel:
    """A Hugging Face model, or a folder with one, that has an "entailment" label.

    It loads when it is first asked, on a GPU if there is one. The text never leaves the machine.
    """

    name: str = DEFAULT_MODEL

    def emphasis(self, text: str, concepts: Sequence[Concept]) -> Floats:
        hypotheses = tuple(line for concept in concepts for line in _hypotheses(concept))
        neutral = np.mean([_log_odds(self.name, t, hypotheses) for t in NEUTRAL_TEXTS], axis=0)
        evidence = (_log_odds(self.name, text, hypotheses) - neutral).reshape(len(concepts), -1)
        return np.clip((evidence.mean(axis=1) - NOISE) / (CERTAIN - NOISE), 0, 1)


def _hypotheses(concept: Concept) -> tuple[str, str]:
    wish = concept.description[:1].lower() + concept.description[1:]
    return f"This person cares about {concept.label}.", f"This person wants that {wish}"


@lru_cache(maxsize=256)
def _log_odds(name: str, text: str, hypotheses: tuple[str, ...]) -> Floats:
    import torch

    tokenizer, model, entailment = _load(name)
    pairs = tokenizer([text] * len(hypotheses), list(hypotheses), padding=True, return_tensors="pt")
    with torch.inference_mode():
        logits = model(**pairs.to(model.device)).logits.cpu()
    others = logits[:, torch.arange(logits.shape[1]) != entailment].logsumexp(dim=1)
    return (logits[:, entailment] - others).double().numpy()


@lru_cache(maxsize=1)
def _load(name: str) -> tuple[Any, Any, int]:
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    # A saved preference names its model, so a name must never bring code with it.
    source: dict[str, Any] = {"revision": REVISIONS.get(name, "main"), "trust_remote_code": False}
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, **source)
        # The default model is stored as float16, which is four times slower on a CPU.
        model = AutoModelForSequenceClassification.from_pretrained(
            name, dtype=torch.float32, **source
        )
    except Exception as error:  # the hub, the network, the disk and the formats share no base class
        raise UnavailableError(
            f"The language model {name!r} could not be loaded ({first_line(error)}). Connect once "
            "to download it, name a folder that holds it as the model, or go on without an "
            "instruction and learn from comparisons alone."
        ) from error
    labels = {label.lower(): index for index, label in model.config.id2label.items()}
    if "entailment" not in labels:
        raise UnavailableError(
            f"The model {name!r} has no 'entailment' label. Name a natural language inference "
            f"model, such as {DEFAULT_MODEL}."
        )
    return tokenizer, model.to("cuda" if torch.cuda.is_available() else "cpu"), labels["entailment"]
