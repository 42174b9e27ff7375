"""Asking a server with OpenAI's chat interface, and explaining its faults."""

import os
from typing import Any
from urllib.parse import urlsplit

from supertopics.core.errors import InputError, import_extra
from supertopics.core.options import spell
from supertopics.core.terminal import shown

KEY_VARIABLE, TIMEOUT_VARIABLE = "OPENAI_API_KEY", "SUPERTOPICS_LLM_TIMEOUT"
_TIMEOUT_SECONDS = 60
# The library waits between these as long as the server asks, or else up to 8 seconds.
_RETRIES = 4
_ANSWER_TOKENS, _REASONING_TOKENS = 80, 4000
# A shorter key is a local server's placeholder, and could be part of an ordinary word.
_SHORTEST_SECRET = 8

Messages = list[dict[str, str]]


class LanguageModel:
    """One model on one server. The key is read from the environment, and shown nowhere."""

    def __init__(self, url: str, model: str) -> None:
        self.address, self.model = _shown_address(url), model
        if not model.strip():
            raise InputError(f"{spell('llm_model')} must name one of the server's models.")
        self._openai = import_extra("openai", extra="llm", needed_for="Asking a language model")
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds a character that no key has. Set it again.")
        self._timeout = _timeout()
        # The library insists on a key, which local servers ignore.
        self._client = self._openai.OpenAI(
            base_url=url, api_key=self._key or "none", timeout=self._timeout, max_retries=0
        )
        self._most_tokens: int | None = _ANSWER_TOKENS

    def ask(self, messages: Messages, temperature: float) -> str:
        """The reply's text, which is blank if there is none."""
        try:
            choice = self._complete(messages, temperature).choices[0]
            reply = choice.message.content or ""
        except self._openai.APIError as error:
            # Not chained: a server may repeat the key in its complaint.
            raise InputError(self._explained(error)) from None
        except (AttributeError, IndexError, KeyError, TypeError, ValueError):
            reply = None
        if not isinstance(reply, str):
            raise InputError(
                f"{self.address} answered, but not with a chat completion. Give the base address "
                "of an OpenAI-compatible server, which usually ends in /v1."
            )
        still_thinking = not reply.strip() or ("<think>" in reply and "</think>" not in reply)
        cut_off = getattr(choice, "finish_reason", None) == "length"
        if still_thinking and cut_off and self._most_tokens == _ANSWER_TOKENS:
            self._most_tokens = _REASONING_TOKENS
            return self.ask(messages, temperature)
        return self._without_key(reply.rpartition("</think>")[2])

    def close(self) -> None:
        """Give up the connection."""
        self._client.close()

    def _complete(self, messages: Messages, temperature: float) -> Any:
        request: dict[str, Any] = {"model": self.model, "messages": messages}
        if self._most_tokens:
            request |= {"max_tokens": self._most_tokens, "temperature": temperature}
        try:
            return self._client.chat.completions.create(**request)
        except self._openai.BadRequestError:
            if not self._most_tokens:
                raise
            self._most_tokens = None  # OpenAI's reasoning models refuse both settings.
            return self._complete(messages, temperature)
        # A busy server is tried again. One that is down or silent isn't worth the wait.
        except (self._openai.RateLimitError, self._openai.InternalServerError):
            patient = self._client.with_options(max_retries=_RETRIES)
            return patient.chat.completions.create(**request)

    def _explained(self, error: Any) -> str:
        if isinstance(error, self._openai.APITimeoutError):
            return (
                f"{self.address} did not answer within {self._timeout:g} seconds. Try again, "
                f"choose a faster model, or set {TIMEOUT_VARIABLE} to more seconds."
            )
        if isinstance(error, self._openai.APIConnectionError):
            return (
                f"Cannot connect to {self.address}. Check that the server is running, and the "
                f"address in {spell('llm')}."
            )
        status = getattr(error, "status_code", None)
        key_mend = f"{'Check' if self._key else 'Set'} the key in {KEY_VARIABLE}."
        mends = {
            401: key_mend,
            403: key_mend,
            404: f"Check {spell('llm_model')}, and that the address ends in /v1.",
            429: "It is limiting the rate of requests, or the quota is spent. Try again later.",
        }
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        complaint = shown(self._without_key(str(said or error)), width=200)
        mend = mends.get(status or 0, f"Check {spell('llm_model')} and the server's log.")
        return f"{self.address} answered with HTTP {status}: {complaint}. {mend}"

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "…") if len(self._key) >= _SHORTEST_SECRET else text


def _shown_address(url: str) -> str:
    """Without the password or query that it may hold."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable():
        raise InputError(f"{spell('llm')} takes an address such as http://localhost:8080/v1.")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def _timeout() -> float:
    given = os.environ.get(TIMEOUT_VARIABLE) or str(_TIMEOUT_SECONDS)
    if not (given.replace(".", "", 1).isdecimal() and float(given) > 0):
        raise InputError(f"{TIMEOUT_VARIABLE} must be a number of seconds; got {shown(given)}.")
    return float(given)
