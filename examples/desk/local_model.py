"""The model that the story needs, and what to do if it is not there."""

import json
import os
from http.client import HTTPException
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from physics import Refusal
from physics.execution.extras import require_extra

NAME, URL = "smollm2:1.7b", "http://127.0.0.1:11434/v1"
"""As in the bundle. PHYSICS_DESK_MODEL and PHYSICS_DESK_URL replace them."""

LISTING_S = 10
"""To list its models, for which a server loads none."""

SETTING_UP = f"""\
With Ollama (about 3.4 GB to download):
  ollama serve &
  hf download HuggingFaceTB/SmolLM2-1.7B-Instruct --include '*.json' --include model.safetensors \\
    --local-dir SmolLM2-1.7B-Instruct
  cp {Path(__file__).with_name("Modelfile")} .
  ollama create {NAME} --quantize q8_0
For another OpenAI-compatible server with no key, set PHYSICS_DESK_URL and PHYSICS_DESK_MODEL."""


def require_model() -> tuple[str, str]:
    """The name and the address of a model that is there."""
    name = os.environ.get("PHYSICS_DESK_MODEL") or NAME
    url = os.environ.get("PHYSICS_DESK_URL") or URL
    require_extra("models", "The desk", "openai", "jsonschema")
    try:
        direct = build_opener(ProxyHandler({}))  # as a worker does, which has no proxy variables
        with direct.open(f"{url.rstrip('/')}/models", timeout=LISTING_S) as response:
            served = [model["id"] for model in json.load(response)["data"] or ()]
    except (OSError, HTTPException, ValueError, LookupError, TypeError) as error:
        cause = f"The desk needs a language model, and none answers at {url}: {error}."
        raise Refusal(cause, SETTING_UP) from None
    if not {name, f"{name}:latest"} & {*served}:
        cause = f"The desk needs the model {name}; {url} has {', '.join(served) or 'none'}."
        raise Refusal(cause, SETTING_UP)
    return name, url
