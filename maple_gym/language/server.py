"""Ask a chat model behind OpenAI's interface: OpenAI's own, Ollama, vLLM or any other."""

import os
import re
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import urlsplit

from maple_gym.core.errors import InputError, UnavailableError, first_line, root_cause
from maple_gym.language.prompts import Messages

OPENAI = "https://api.openai.com/v1"
PROVIDERS = {"openai": OPENAI, "ollama": "http://localhost:11434/v1"}
ADDRESS = re.compile(r"https?://([\w.-]+|\[[0-9a-f:]+\])(:\d{1,5})?(/[\w./%:~-]*)?", re.ASCII)
LOOPBACK = ("localhost", "127.0.0.1", "::1")
RETRIES = 2  # by the client, with back-off, of timeouts, lost connections, 408, 409, 429 and 5xx
# The client adds headers from OPENAI_ORG_ID, OPENAI_CUSTOM_HEADERS and more. Others get only these.
HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}
CUT_OFF = ("length", "content_filter", "abort")  # values of `finish_reason`; the last is vLLM's

_refusing_max_tokens: set["Server"] = set()


@dataclass(frozen=True)
class Server:
    model: str
    url: str

    @classmethod
    def named(cls, name: str) -> Self:
        """Parse "openai:MODEL", "ollama:MODEL" or "MODEL@URL". Errors never repeat an address."""
        model, at, rest = name.partition("@http")
        maker, _, made = name.partition(":")
        model, url = (model, f"http{rest}".rstrip("/")) if at else (made, PROVIDERS.get(maker, ""))
        if not (model and url):
            raise InputError(
                "Name a chat model as openai:MODEL, ollama:MODEL, MODEL@http://HOST:PORT/v1, "
                "chat:MODEL or chat-4bit:MODEL."
            )
        if not ADDRESS.fullmatch(url):
            raise InputError(
                "A server's address must be like http://HOST:PORT/v1. It is saved, so it may hold "
                "no password or query: put the key in MAPLE_GYM_API_KEY."
            )
        return cls(model, url)

    def complete(
        self, messages: Messages, temperature: float, max_tokens: int, timeout: float
    ) -> str | None:
        """Return the reply, or None if the server cut it off.

        Servers ignore `n` and `response_format` without a word, so neither is used.
        """
        import openai

        key = self._key()
        request: Any = {"model": self.model, "messages": messages, "temperature": temperature}
        try:
            with self._client(key, timeout) as client:
                choice = self._completion(client, request, max_tokens).choices[0]
            reply, is_whole = choice.message.content or "", choice.finish_reason not in CUT_OFF
        except openai.OpenAIError as error:
            lost = isinstance(error, openai.APIConnectionError)
            cause = _redact(key, root_cause(error) if lost else first_line(error))[:300]
            # The cause is left behind, because a server may quote the key in it.
            raise UnavailableError(
                f"{self.url} did not answer for {self.model!r} ({cause})."
            ) from None
        except (AttributeError, LookupError, TypeError, ValueError):  # the client checks no reply
            raise UnavailableError(
                f"{self.url} did not reply as OpenAI's interface does. Most addresses end in /v1."
            ) from None
        return _redact(key, str(reply)) if is_whole else None

    def _completion(self, client: Any, request: dict[str, Any], max_tokens: int) -> Any:
        """Request a completion, with the limit on tokens under the name that this server wants.

        Reasoning models refuse `max_tokens` and say so, whereas a server that does not know
        `max_completion_tokens` ignores it. So the old name goes first, except to OpenAI.
        """
        import openai

        if self.url != OPENAI and self not in _refusing_max_tokens:
            try:
                return client.chat.completions.create(**request, max_tokens=max_tokens)
            except openai.BadRequestError as error:
                if "max_completion_tokens" not in str(error):
                    raise
                _refusing_max_tokens.add(self)
        return client.chat.completions.create(**request, max_completion_tokens=max_tokens)

    def _key(self) -> str:
        if self.url != OPENAI:
            return os.environ.get("MAPLE_GYM_API_KEY", "").strip()
        if not (key := os.environ.get("OPENAI_API_KEY", "").strip()):
            raise UnavailableError(f"Set OPENAI_API_KEY to use OpenAI's {self.model!r}.")
        return key

    def _client(self, key: str, timeout: float) -> Any:
        """Make a client that follows no redirect, and uses no proxy to reach this machine."""
        import openai

        def keep_plain(request: Any) -> None:
            for header in set(request.headers) - HEADERS:
                del request.headers[header]
            if key:
                request.headers["authorization"] = f"Bearer {key}"

        http = openai.DefaultHttpxClient(
            follow_redirects=False,
            trust_env=urlsplit(self.url).hostname not in LOOPBACK,
            event_hooks={"request": [] if self.url == OPENAI else [keep_plain]},
        )
        return openai.OpenAI(
            api_key=key or "none",
            base_url=self.url,
            timeout=timeout,
            max_retries=RETRIES,
            http_client=http,
        )


def _redact(key: str, text: str) -> str:
    return text.replace(key, "<key>") if key else text
