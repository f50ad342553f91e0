"""Texts as vectors, and what follows from their likeness."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.language.hub import EMBEDDING_MODEL, ENCODING, device, pretrained, within_memory

BATCH = 16
REMEMBERED = 20_000  # texts
RIDGE = 0.5
PHRASE_END = re.compile(r"[,.;] | and | by ")

_known: dict[str, Floats] = {}


def embed(texts: Sequence[str], together: int = BATCH) -> Floats:
    """(texts, dimensions) The mean of each one's tokens, at unit length.

    A vector's last digits depend on the texts that are taken `together` with it.
    """
    import torch

    if len(_known) > REMEMBERED:
        _known.clear()
    new = sorted(dict.fromkeys(t for t in texts if t not in _known), key=len)  # for less padding
    for first in range(0, len(new), together):
        with within_memory(EMBEDDING_MODEL):
            (tokenizer, model), some = _load(device()), new[first : first + together]
            batch = tokenizer(some, **ENCODING).to(model.device)
            with torch.inference_mode():
                tokens = model(**batch).last_hidden_state * batch.attention_mask[..., None]
        sums = tokens.sum(dim=1)
        _known.update(zip(some, torch.nn.functional.normalize(sums).cpu().numpy(), strict=True))
    return np.array([_known[text] for text in texts], np.float64)


def by_analogy(features: Floats, known: Floats, values: Floats) -> Floats:
    """By ridge regression, how far each row's value exceeds the mean of the `known` rows'."""
    centre = known.mean(axis=0)
    basis = known - centre
    gram = basis @ basis.T + RIDGE * np.eye(len(known))
    return (features - centre) @ basis.T @ np.linalg.solve(gram, values - values.mean(axis=0))


def resemblance(texts: Sequence[str], good: Sequence[str], bad: Sequence[str]) -> Floats:
    """(texts,) About 1 for those like the `good` ones, and 0 for those like the `bad`.

    Texts are compared phrase by phrase, since one telling detail is lost in a whole text's vector.
    """
    phrases = [PHRASE_END.split(text) for text in (*good, *bad, *texts)]
    count = len(good) + len(bad)
    embed([phrase for some in phrases for phrase in some])  # in full batches
    landmarks = embed([phrase for some in phrases[:count] for phrase in some])
    nearness = np.array([(embed(some) @ landmarks.T).max(axis=0) for some in phrases])
    labels = np.repeat([1.0, 0.0], [len(good), len(bad)])
    return labels.mean() + by_analogy(nearness[count:], nearness[:count], labels)


@lru_cache(maxsize=1)
def _load(where: str) -> tuple[Any, Any]:
    model = pretrained("AutoModel", EMBEDDING_MODEL)
    return pretrained("AutoTokenizer", EMBEDDING_MODEL), model.to(where)
