"""The `slot-prompt` carrier, whose body is a prompt. See `docs/guides/models.md`."""

import json
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

from physics.core.bundle import Bundle, Claim, Needs, Runnable
from physics.core.encoding import Json
from physics.core.errors import Refusal, Unknown
from physics.core.ids import hash_value
from physics.core.trace import Trace
from physics.execution.extras import install_command
from physics.talk.slot_prompt.dialogue import Dialogue, messages_of_trace
from physics.talk.slot_prompt.endpoints import Endpoint, connect
from physics.talk.slot_prompt.replies import Reader, schema_for
from physics.talk.slot_prompt.template import Prompt, build_prompt

_PACING = ("concurrency", "max_calls")
"""These settings change no reply, so they are left out of the key. Changing them costs no call."""


class SlotPromptCarrier:
    """A carrier that fills a prompt template from the bundle, and sends each turn to a model."""

    def claims(self, bundle: Bundle) -> list[Claim]:
        """Return the bundle's own claims, to which this carrier adds none."""
        return list(bundle.claims)

    def compile(self, bundle: Bundle) -> Runnable:
        """Return a runnable with the model's settings, the prompt and the schema of replies.

        It holds no file, and only the prose of the claims, so no predicate can reach a model.
        """
        if (model := bundle.model) is None:
            example = "model: {name: smollm2, url: 'http://127.0.0.1:11434/v1'}"
            raise Refusal("this carrier needs a model.", f"Name one, as in:\n  {example}")
        config = {
            "model": {key: value for key, value in asdict(model).items() if key not in _PACING},
            "prompt": list(build_prompt(bundle)),
            # It is text, because encoding sorts keys, and a model writes them in this order.
            "schema": json.dumps(schema_for(bundle.names)),
            "intents": hash_value("intents", bundle.names.intents),
        }
        needs = Needs(
            env=[model.url.removeprefix("$")] if model.url.startswith("$") else [],
            secrets=[model.key] if model.key else [],
            network=True,
        )
        return Runnable(bundle.carrier, bundle.entry, {}, config, needs, converses=True)

    def load(self, runnable: Runnable, folder: Path) -> None:
        """Read the runnable's settings in a worker, and set up the model's client if possible."""
        self._model = runnable.config["model"]
        self._schema = json.loads(runnable.config["schema"])
        with suppress(
            Unknown
        ):  # The body is not at fault, so each contact will be unknown instead.
            _ = self._endpoint_and_reader

    @cached_property
    def _endpoint_and_reader(self) -> tuple[Endpoint, Reader]:
        """Return the model's endpoint and the reader of replies.

        Raise `Unknown` if one is unavailable.
        """
        try:
            return connect(self._model, self._schema), Reader(self._schema)
        except ImportError as error:
            install = install_command("models")
            raise Unknown(f"{error.name} is not installed; to call models: {install}") from None

    def open(self, runnable: Runnable, given: Json) -> Dialogue:
        """Start a dialogue with the model on these fixtures."""
        return Dialogue(Prompt(*runnable.config["prompt"]), given, *self._endpoint_and_reader)

    def describe(self, runnable: Runnable, given: Json, trace: Trace | None) -> dict[str, Json]:
        """Return the prompt and the schema, or for a trace the messages of each of its calls."""
        prompt = Prompt(*runnable.config["prompt"])
        if trace is None:
            return {"prompt": prompt._asdict(), "schema": json.loads(runnable.config["schema"])}
        return {"prompts": messages_of_trace(prompt, given, trace)}
