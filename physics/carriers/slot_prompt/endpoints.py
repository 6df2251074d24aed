"""Calling a model through its maker's client. Whatever keeps an answer away is `Unknown`."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from physics.carriers.meter import meter
from physics.model.encoding import Json
from physics.model.errors import Unknown
from physics.model.words import cut

CONNECT_S = 10
"""To open a connection. Waiting for the answer is bounded by the bundle's `wall_s`."""

COMPLAINT_CHARACTERS = 300
NO_KEY = "none"
"""Without some key, a client would look for one in the environment and on the disk."""


class Answer(NamedTuple):
    raw: str
    """The model's text; or, if there is none, all that the endpoint sent."""
    problem: str = ""


class Endpoint(ABC):
    """The client retries, with backoff. It follows no redirect, which could take the key along."""

    _library: Any
    _client: Any

    def __init__(self, model: Json, schema: Json) -> None:
        self._model = model
        self._schema = schema
        self._url = _variable(model["url"][1:], "url") if model["url"][0] == "$" else model["url"]
        self._key = _variable(model["key"], "key") if model["key"] else NO_KEY
        # A variable's value may hold a password, and what is said of a failure is printed.
        self._shown = f"{model['name']} at {model['url']}"

    def _open(self, library: Any, client: Any) -> Any:
        self._library = library
        return client(
            base_url=self._url,
            api_key=self._key,
            max_retries=self._model["retries"],
            timeout=library.Timeout(None, connect=CONNECT_S),
            http_client=library.DefaultHttpxClient(follow_redirects=False),
        )

    def ask(self, messages: Sequence[Json]) -> Answer:
        # A lone surrogate can be stored, and cannot be sent.
        sendable = [
            {**m, "content": m["content"].encode(errors="replace").decode()} for m in messages
        ]
        fields = {
            **self._fields(),
            "temperature": self._model["temperature"],
            **self._model["extra"],
        }
        try:
            body = self._post(sendable, {k: v for k, v in fields.items() if v is not None})
        except self._library.APIStatusError as error:
            said = " ".join(self._without_key(error.response.text).split())
            complaint = f"{error.status_code} {cut(said, COMPLAINT_CHARACTERS)}".rstrip(". ")
            raise Unknown(f"{self._shown} answered {complaint}") from None
        except self._library.APIError as error:
            raise Unknown(f"{self._shown} cannot be reached ({error.__cause__ or error})") from None
        meter["calls"] += 1
        try:
            sent = json.loads(body)
            if sent.get("error") and not sent.keys() & {"choices", "content"}:
                said = cut(self._without_key(json.dumps(sent["error"])), COMPLAINT_CHARACTERS)
                raise Unknown(f"{self._shown} answered 200 with the error {said}")
            answer = self._read(sent)
            if isinstance(answer.raw, str):
                return answer._replace(raw=self._without_key(answer.raw))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            pass
        text = self._without_key(body.decode(errors="surrogateescape"))
        return Answer(text, "holds no text of the model's")

    def _without_key(self, text: str) -> str:
        """Before anything is cut or parsed, which could leave a part that nothing would find."""
        for spelling in (self._key, self._key.replace("/", "\\/")) if self._model["key"] else ():
            text = text.replace(spelling, f"[secret {self._model['key']}]")
        return text

    @abstractmethod
    def _fields(self) -> dict[str, Json]:
        """Those of a request that the bundle's `extra` can replace, or remove with null."""

    @abstractmethod
    def _post(self, messages: Sequence[Json], fields: dict[str, Json]) -> bytes: ...

    @abstractmethod
    def _read(self, body: Json) -> Answer: ...


class OpenAI(Endpoint):
    """Chat completions, as Ollama, vLLM, llama.cpp and most hosts also speak them."""

    def __init__(self, model: Json, schema: Json) -> None:
        import openai

        super().__init__(model, schema)
        self._client = self._open(openai, openai.OpenAI).chat.completions.with_raw_response

    def _fields(self) -> dict[str, Json]:
        # OpenAI's reasoning models refuse the older name, and some other servers know no other.
        is_newer = urlsplit(self._url).hostname == "api.openai.com"
        form = {"name": "reply", "strict": True, "schema": self._schema}
        return {
            "max_completion_tokens" if is_newer else "max_tokens": self._model["max_tokens"],
            "response_format": {"type": "json_schema", "json_schema": form},
        }

    def _post(self, messages: Sequence[Json], fields: dict[str, Json]) -> bytes:
        name = self._model["name"]
        return bytes(self._client.create(model=name, messages=messages, extra_body=fields).content)

    def _read(self, body: Json) -> Answer:
        _count(body, "prompt_tokens", "completion_tokens")
        choice = body["choices"][0]
        return Answer(choice["message"]["content"], _unfinished(choice.get("finish_reason")))


class Anthropic(Endpoint):
    def __init__(self, model: Json, schema: Json) -> None:
        import anthropic

        super().__init__(model, schema)
        self._client = self._open(anthropic, anthropic.Anthropic).messages.with_raw_response

    def _fields(self) -> dict[str, Json]:
        return {"output_config": {"format": {"type": "json_schema", "schema": self._schema}}}

    def _post(self, messages: Sequence[Json], fields: dict[str, Json]) -> bytes:
        response = self._client.create(
            model=self._model["name"],
            max_tokens=self._model["max_tokens"],
            system=messages[0]["content"],
            messages=messages[1:],
            extra_body=fields,
        )
        return bytes(response.http_response.content)

    def _read(self, body: Json) -> Answer:
        _count(body, "input_tokens", "output_tokens")
        text = "".join(block["text"] for block in body["content"] if block["type"] == "text")
        return Answer(text, _unfinished(body.get("stop_reason")))


def connect(model: Json, schema: Json) -> Endpoint:
    endpoint = Anthropic if model["protocol"] == "anthropic" else OpenAI
    return endpoint(model, schema)


def _variable(name: str, setting: str) -> str:
    value = os.environ.get(name, "").strip()
    if not value:
        raise Unknown(f"the variable {name}, which `model.{setting}` names, is not set")
    if not (value.isascii() and value.isprintable()) or (setting == "url" and not _is_url(value)):
        raise Unknown(f"the variable {name} does not hold a {setting}")
    return value


def _is_url(text: str) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _count(body: Json, read: str, written: str) -> None:
    usage = body.get("usage") or {}
    for ours, theirs in (("input_tokens", read), ("output_tokens", written)):
        if isinstance(usage.get(theirs), int):
            meter[ours] += usage[theirs]


def _unfinished(reason: Json) -> str:
    if reason in ("length", "max_tokens", "model_context_window_exceeded"):
        return "was cut off by `model.max_tokens`, or by the model's context"
    return f"was stopped ({reason})" if reason in ("refusal", "content_filter") else ""
