"""Ask a chat model, validate its replies, ask again if need be, and cache them."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
from pydantic import ValidationError

from maple_gym.core.arrays import Floats
from maple_gym.core.errors import InputError, UnavailableError, check_count
from maple_gym.core.system.cache import cached_json, digest, entry
from maple_gym.language import local, prompts
from maple_gym.language.interface import Context, Judgement, Precedent, Question, Reading
from maple_gym.language.prompts import Messages
from maple_gym.language.server import Server

T = TypeVar("T")
ATTEMPTS = 3  # at each sample
LOCAL_PREFIXES = ("chat:", "chat-4bit:")


@dataclass(frozen=True)
class ChatModel:
    """A `LanguageModel` that prompts a chat model, on a server or in this process.

    Attributes:
        name: "openai:MODEL", "ollama:MODEL", "MODEL@URL" for any other server with OpenAI's
            interface, or "chat:MODEL" or "chat-4bit:MODEL" to run it here with `transformers`.
        samples: How many guesses at the weights to ask for.
        max_tokens: The longest reply, a reasoning model's thoughts included.
        timeout: The seconds for which a server may be silent.
        cached_only: Use the replies on disk, and never the model.
    """

    name: str
    samples: int = 5
    temperature: float = 1.0
    max_tokens: int = 1024
    timeout: float = 60.0
    cached_only: bool = False

    def __post_init__(self) -> None:
        check_count("samples", self.samples, 1)
        check_count("max_tokens", self.max_tokens, 1)
        if not (self.temperature >= 0 and self.timeout > 0):
            raise InputError("temperature must be at least 0, and timeout above 0.")
        if self.is_remote:
            Server.named(self.name)

    @property
    def is_remote(self) -> bool:
        return not self.name.startswith(LOCAL_PREFIXES)

    def read(self, texts: Sequence[str], context: Context, ranges: bool = False) -> Reading:
        parse = partial(_parse_reading, names=[c.name for c in context.concepts], ranges=ranges)
        readings = self._ask(prompts.for_weights(texts, context, ranges), parse, self.samples)
        rows = np.array([reading.weights for reading in readings])
        # Only the person's own words are passed on, so that a reply can put nothing on a screen.
        wishes = [w for w in readings[0].unmet if w.strip() and any(w in text for text in texts)]
        return Reading(rows.mean(axis=0) if ranges else rows[:, 0], list(dict.fromkeys(wishes)))

    def answerable(self, question: Question, asked: Sequence[Precedent], context: Context) -> bool:
        prompt = prompts.for_oracle(question, asked, context)
        return self._ask(prompt, prompts.Answerability.model_validate_json)[0].answerable

    def degrees(self, statement: str, descriptions: Sequence[str]) -> Floats:
        asks = (prompts.for_degree(statement, description) for description in descriptions)
        return np.array([self._ask(p, prompts.Degree.model_validate_json)[0].degree for p in asks])

    def likelier(self, hint: str, first: str, second: str, background: str) -> Judgement:
        prompt = prompts.for_comparison(hint, first, second, background)
        return self._ask(prompt, prompts.Comparison.model_validate_json)[0].likelier

    def _ask(self, messages: Messages, parse: Callable[[str], T], samples: int = 1) -> list[T]:
        """Return the samples that could be parsed, or raise `UnavailableError` if none could."""
        results, faulty, fault = [], [], ""
        for sample in range(samples):
            for attempt in range(ATTEMPTS):
                prompt = prompts.for_retry(messages, attempt, fault) if attempt else messages
                try:
                    results.append(parse(_extract_json(self._reply(prompt, sample))))
                    break
                except _UnusableReplyError as error:
                    fault = str(error)
                except ValidationError as error:
                    fault = error.errors()[0]["msg"]
                faulty.append(entry("replies", self._key(prompt, sample)))
        if results:
            return results
        for path in faulty:  # or the model would never get another chance
            with suppress(OSError):
                path.unlink()
        raise UnavailableError(
            f"The language model {self.name!r} gave no usable reply in {len(faulty)} tries "
            f"({fault}). Choose a larger model, or raise max_tokens (--max-tokens) for one that "
            "reasons first."
        )

    def _reply(self, messages: Messages, sample: int) -> str | None:
        """Return a reply, or None if it was cut off. Both are cached, so a rerun asks alike."""
        key = self._key(messages, sample)
        return cached_json("replies", key, partial(self._complete, messages, int(key[:8], 16)))

    def _complete(self, messages: Messages, seed: int) -> str | None:
        if self.cached_only:
            raise UnavailableError(
                f"No reply of {self.name!r} is cached for this. To ask it, name it as the model."
            )
        request = messages, self.temperature, self.max_tokens
        if self.is_remote:
            return Server.named(self.name).complete(*request, self.timeout)
        kind, model = self.name.split(":", 1)
        return local.complete(model, kind == "chat-4bit", *request, seed)

    def _key(self, messages: Messages, sample: int) -> str:
        """Digest a request as JSON, which escapes alike in every version of Python."""
        settings = [self.name, float(self.temperature), self.max_tokens]
        return digest(json.dumps([*settings, messages, sample]))


class _UnusableReplyError(Exception):
    pass


def _extract_json(reply: str | None) -> str:
    """Cut the JSON object out of any thoughts, code fences and pleasantries around it."""
    if reply is None or "<think>" in (answer := reply.rpartition("</think>")[2]):
        raise _UnusableReplyError("it was cut off before its end")
    if not 0 <= answer.find("{") < answer.rfind("}"):
        raise _UnusableReplyError("it holds no JSON object")
    return answer[answer.find("{") : answer.rfind("}") + 1]


def _parse_reading(text: str, names: Sequence[str], ranges: bool) -> Reading:
    """Parse a reply's weights or ranges. A concept that it leaves out counts as 0."""
    reply = (prompts.Ranges if ranges else prompts.Weights).model_validate_json(text)
    if not reply.weights.keys() <= set(names):
        raise _UnusableReplyError("it names a concept that is not in the list")
    rows = np.zeros((1 + ranges, len(names)))
    for name, value in reply.weights.items():
        rows[:, names.index(name)] = value
    return Reading(np.sort(rows, axis=0), reply.unmet)
