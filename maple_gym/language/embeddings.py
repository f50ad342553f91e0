"""Embed texts as vectors, and regress on them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.language.hub import EMBEDDING_MODEL, ENCODING, device, memory_guard, pretrained

MAX_CACHED_TEXTS = 20_000
RIDGE = 0.5  # λ
PHRASE_END = re.compile(r"[,.;] | and | by ")

_vectors: dict[str, Floats] = {}


def embed(texts: Sequence[str], batch_size: int = 16) -> Floats:
    """Return the mean of each text's token vectors at unit length, as (texts, dimensions).

    A vector's last digits depend on the texts that share its batch.
    """
    import torch

    if len(_vectors) > MAX_CACHED_TEXTS:
        _vectors.clear()
    new = sorted(dict.fromkeys(t for t in texts if t not in _vectors), key=len)  # for less padding
    for first in range(0, len(new), batch_size):
        with memory_guard(EMBEDDING_MODEL):
            (tokenizer, model), some = _load(device()), new[first : first + batch_size]
            batch = tokenizer(some, **ENCODING).to(model.device)
            with torch.inference_mode():
                tokens = model(**batch).last_hidden_state * batch.attention_mask[..., None]
        sums = tokens.sum(dim=1)
        _vectors.update(zip(some, torch.nn.functional.normalize(sums).cpu().numpy(), strict=True))
    return np.array([_vectors[text] for text in texts], np.float64)


def ridge_regression(features: Floats, known: Floats, values: Floats) -> Floats:
    """Predict xXᵀ(XXᵀ + λI)⁻¹(y − ȳ) for each row x, with x and X = `known` centred on X's mean."""
    centre = known.mean(axis=0)
    basis = known - centre
    gram = basis @ basis.T + RIDGE * np.eye(len(known))
    return (features - centre) @ basis.T @ np.linalg.solve(gram, values - values.mean(axis=0))


def resemblance(texts: Sequence[str], good: Sequence[str], bad: Sequence[str]) -> Floats:
    """Score each text about 1 if it is like the `good` ones, and about 0 if like the `bad`.

    Texts are compared phrase by phrase, since one telling detail is lost in a whole text's vector.
    """
    phrases = [PHRASE_END.split(text) for text in (*good, *bad, *texts)]
    count = len(good) + len(bad)
    embed([phrase for some in phrases for phrase in some])  # in full batches
    landmarks = embed([phrase for some in phrases[:count] for phrase in some])
    similarity = np.array([(embed(some) @ landmarks.T).max(axis=0) for some in phrases])
    labels = np.repeat([1.0, 0.0], [len(good), len(bad)])
    return labels.mean() + ridge_regression(similarity[count:], similarity[:count], labels)


@lru_cache(maxsize=1)
def _load(where: str) -> tuple[Any, Any]:
    model = pretrained("AutoModel", EMBEDDING_MODEL)
    return pretrained("AutoTokenizer", EMBEDDING_MODEL), model.to(where)
