"""Call a model through its maker's client. Whatever prevents an answer raises `Unknown`."""

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from physics.carriers.meter import meter
from physics.core.encoding import Json
from physics.core.errors import Unknown
from physics.core.words import truncate
from physics.talk.slot_prompt.narrowing import count_unions, narrow_schema, restore_reply
from physics.talk.slot_prompt.replies import parse_reply

CONNECT_S = 10
"""This limits opening a connection. Waiting for the answer is bounded by the bundle's `wall_s`."""

COMPLAINT_CHARACTERS = 300
NO_KEY = "none"
"""Without some key, a client would look for one in the environment and on the disk."""

MOST_UNIONS = 16
"""Anthropic refuses a schema that has more unions than this."""

_CUT_OFF = ("length", "max_tokens", "model_context_window_exceeded")
_SERVER_FAULTS = ("abort", "aborted", "error", "insufficient_system_resource", "server_timeout")
"""These reasons to stop say nothing of the prompt."""

_is_too_complex = re.compile("grammar is too large|too complex|compilation", re.IGNORECASE).search
_fenced = re.compile(r"\s*```(?:json)?\n(.*)```\s*", re.DOTALL).fullmatch


class Answer(NamedTuple):
    """What a model returned, with the reason if it cannot be read as a reply."""

    raw: str
    """This is the model's text or, if there is none, all that the endpoint sent."""
    problem: str = ""


class Endpoint(ABC):
    """The base of clients for one model's API.

    The client retries with backoff. It follows no redirect, which could take the key along.
    """

    _library: Any
    _client: Any
    _normal_stops: tuple[str | None, ...]
    """A reply is read only if the model stopped for one of these reasons."""

    def __init__(self, model: Json, schema: Json) -> None:
        """Take a model's settings and the schema of replies, and read its URL and key.

        Raise `Unknown` if a variable that should hold either is unset or malformed.
        """
        self._model = model
        self._schema = schema
        self._temperature = model["temperature"]
        self._url = _variable(model["url"][1:], "url") if model["url"][0] == "$" else model["url"]
        self._key = _variable(model["key"], "key") if model["key"] else NO_KEY
        # A variable's value may hold a password, and what is said of a failure is printed.
        self._display_name = f"{model['name']} at {model['url']}"

    def _open(self, library: Any, client: Any) -> Any:
        """Create a library's client with this model's address, key and retries."""
        self._library = library
        return client(
            base_url=self._url,
            api_key=self._key,
            max_retries=self._model["retries"],
            timeout=library.Timeout(None, connect=CONNECT_S),
            http_client=library.DefaultHttpxClient(follow_redirects=False),
        )

    def ask(self, messages: Sequence[Json]) -> Answer:
        """Make one metered call, and return the model's answer with the key redacted.

        Raise `Unknown` if the endpoint cannot be reached or reports an error. A reply that is cut
        off or has no text is returned, with its `problem`.
        """
        # A lone surrogate can be stored, and cannot be sent.
        sendable = [
            {**m, "content": m["content"].encode(errors="replace").decode()} for m in messages
        ]
        try:
            body = self._send(sendable)
        except self._library.APIStatusError as error:
            message = " ".join(self._without_key(error.response.text).split())
            complaint = f"{error.status_code} {truncate(message, COMPLAINT_CHARACTERS)}".rstrip(
                ". "
            )
            raise Unknown(f"{self._display_name} answered {complaint}") from None
        except self._library.APIError as error:
            raise Unknown(
                f"{self._display_name} cannot be reached ({error.__cause__ or error})"
            ) from None
        meter["calls"] += 1
        try:
            response = json.loads(body)
            if response.get("error") and not response.keys() & {"choices", "content"}:
                message = truncate(
                    self._without_key(json.dumps(response["error"])), COMPLAINT_CHARACTERS
                )
                raise Unknown(f"{self._display_name} answered 200 with the error {message}")
            answer = self._read(response)
            if isinstance(answer.raw, str):
                return answer._replace(raw=self._without_key(answer.raw))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            pass
        text = self._without_key(body.decode(errors="surrogateescape"))
        return Answer(text, "holds no text of the model's")

    def reply_in(self, raw: str) -> Json:
        """Parse the model's text into a reply in the shape of the bundle's schema."""
        return parse_reply(raw)

    def _send(self, messages: Sequence[Json]) -> bytes:
        """Post a request and return the response's body.

        If the endpoint refuses a default, try again without it.
        """
        while True:
            fields = {**self._fields(), "temperature": self._temperature, **self._model["extra"]}
            try:
                return self._post(messages, {k: v for k, v in fields.items() if v is not None})
            except self._library.BadRequestError as error:
                if not self._drop_refused_default(error.response.text):
                    raise

    def _drop_refused_default(self, complaint: str) -> bool:
        """Drop for good a default that the endpoint has refused, and return whether there was one.

        No list of what each model accepts could stay true. A temperature of 0 only asks for replies
        that repeat, and a click checks that for itself.
        """
        if "temperature" in complaint.lower() and self._temperature == 0:
            self._temperature = None
            return True
        return False

    def _answer(self, text: str, reason: Json) -> Answer:
        """Return an answer for the model's text and reason to stop.

        A server's fault raises `Unknown`.
        """
        if reason in self._normal_stops:
            return Answer(text)
        if reason in _SERVER_FAULTS:
            raise Unknown(f"{self._display_name} gave up on its reply ({reason})")
        if reason in _CUT_OFF:
            return Answer(text, "was cut off by `model.max_tokens`, or by the model's context")
        shown = truncate(self._without_key(str(reason or "no reason given")), COMPLAINT_CHARACTERS)
        return Answer(text, f"was stopped ({shown})")

    def _without_key(self, text: str) -> str:
        """Redact the API key.

        Do this before truncating or parsing, which could leave a part of it.
        """
        if not self._model["key"]:
            return text
        for spelling in (self._key, self._key.replace("/", "\\/")):
            text = text.replace(spelling, f"[secret {self._model['key']}]")
        return text

    @abstractmethod
    def _fields(self) -> dict[str, Json]:
        """Return a request's fields that the bundle's `extra` can replace, or remove with null."""

    @abstractmethod
    def _post(self, messages: Sequence[Json], fields: dict[str, Json]) -> bytes:
        """Send one request, and return the body of the response."""

    @abstractmethod
    def _read(self, body: Json) -> Answer:
        """Meter the tokens of a parsed response, and return its answer."""


class OpenAI(Endpoint):
    """A client for chat completions, which Ollama, vLLM, llama.cpp and most hosts also offer."""

    # Other servers pass on their engine's own word, or give none.
    _normal_stops = ("stop", "eos", "eos_token", "end_turn", "stop_sequence", "", None)

    def __init__(self, model: Json, schema: Json) -> None:
        """Import the `openai` library, and create a client for the model's address and key."""
        import openai

        super().__init__(model, schema)
        self._client = self._open(openai, openai.OpenAI).chat.completions.with_raw_response
        self._limit = token_limit_field(self._url)

    def _fields(self) -> dict[str, Json]:
        """Return the limit on tokens and the strict schema of the response."""
        form = {"name": "reply", "strict": True, "schema": self._schema}
        return {
            self._limit: self._model["max_tokens"],
            "response_format": {"type": "json_schema", "json_schema": form},
        }

    def _drop_refused_default(self, complaint: str) -> bool:
        """Switch to the token limit's newer name if asked to, or drop another default.

        Return whether anything changed, so that the request is worth sending again.
        """
        if "max_completion_tokens" in complaint and self._limit == "max_tokens":
            self._limit = "max_completion_tokens"  # This is OpenAI's model, at another address.
            return True
        return super()._drop_refused_default(complaint)

    def _post(self, messages: Sequence[Json], fields: dict[str, Json]) -> bytes:
        """Request a chat completion, and return the body of the response."""
        name = self._model["name"]
        return bytes(self._client.create(model=name, messages=messages, extra_body=fields).content)

    def _read(self, body: Json) -> Answer:
        """Meter the tokens of a chat completion, and return its first choice."""
        _meter_tokens(body, "prompt_tokens", "completion_tokens")
        choice = body["choices"][0]
        return self._answer(choice["message"]["content"], choice.get("finish_reason"))


class Anthropic(Endpoint):
    """A client for Anthropic's Messages API, which limits the complexity of a schema."""

    _normal_stops = ("end_turn", "stop_sequence")

    def __init__(self, model: Json, schema: Json) -> None:
        """Create a client with the `anthropic` library, and narrow a schema of many unions."""
        import anthropic

        super().__init__(model, schema)
        self._client = self._open(anthropic, anthropic.Anthropic).messages.with_raw_response
        self._narrowed = narrow_schema(schema) if count_unions(schema) > MOST_UNIONS else schema
        self._is_enforced = True

    def reply_in(self, raw: str) -> Json:
        """Parse the model's text, and undo the narrowing of the schema."""
        if not self._is_enforced and (fenced := _fenced(raw)):
            raw = fenced[1]
        return restore_reply(parse_reply(raw), self._schema)

    def _fields(self) -> dict[str, Json]:
        """Return the schema of the output, unless the endpoint has refused to enforce it."""
        form = {"format": {"type": "json_schema", "schema": self._narrowed}}
        return {"output_config": form if self._is_enforced else None}

    def _drop_refused_default(self, complaint: str) -> bool:
        """Stop enforcing a schema that is refused as too complex, or drop another default.

        Return whether anything changed, so that the request is worth sending again.
        """
        if _is_too_complex(complaint) and self._is_enforced:  # The limit is not published.
            self._is_enforced = False
            return True
        return super()._drop_refused_default(complaint)

    def _post(self, messages: Sequence[Json], fields: dict[str, Json]) -> bytes:
        """Request a message, with the schema in the system prompt if it is not enforced."""
        system = messages[0]["content"]
        if not self._is_enforced:
            system += f"\nYour reply must follow this JSON schema:\n{json.dumps(self._schema)}\n"
        response = self._client.create(
            model=self._model["name"],
            max_tokens=self._model["max_tokens"],
            system=system,
            messages=messages[1:],
            extra_body=fields,
        )
        return bytes(response.http_response.content)

    def _read(self, body: Json) -> Answer:
        """Meter the tokens of a message, and return its blocks of text as one answer."""
        _meter_tokens(body, "input_tokens", "output_tokens")
        text = "".join(block["text"] for block in body["content"] if block["type"] == "text")
        return self._answer(text, body.get("stop_reason"))


def connect(model: Json, schema: Json) -> Endpoint:
    """Return the endpoint for a model's protocol."""
    endpoint = Anthropic if model["protocol"] == "anthropic" else OpenAI
    return endpoint(model, schema)


def token_limit_field(url: str) -> str:
    """Return the name of the field that limits tokens at this address.

    OpenAI's reasoning models refuse the older name, and some other servers know no other.
    """
    is_openai = f".{urlsplit(url).hostname}".rstrip(".").endswith(".api.openai.com")
    return "max_completion_tokens" if is_openai else "max_tokens"


def _variable(name: str, setting: str) -> str:
    """Return the key or URL in an environment variable.

    Raise `Unknown` if it is unset or malformed.
    """
    value = os.environ.get(name, "").strip()
    if not value:
        raise Unknown(f"the variable {name}, which `model.{setting}` names, is not set")
    if not (value.isascii() and value.isprintable()) or (setting == "url" and not _is_url(value)):
        raise Unknown(f"the variable {name} does not hold a {setting}")
    return value


def _is_url(text: str) -> bool:
    """Return whether a text is an HTTP or HTTPS address with a host and a usable port."""
    try:
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _meter_tokens(body: Json, read: str, written: str) -> None:
    """Add a response's counts of input and output tokens, under these two names, to the meter."""
    usage = body.get("usage") or {}
    for counter, field in (("input_tokens", read), ("output_tokens", written)):
        if isinstance(usage.get(field), int):
            meter[counter] += usage[field]
