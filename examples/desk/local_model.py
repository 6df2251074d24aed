"""Find the language model that the story needs, or explain how to install it."""

import json
import os
from http.client import HTTPException
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from physics import Refusal
from physics.execution.extras import require_extra

NAME, URL = "smollm2:1.7b", "http://127.0.0.1:11434/v1"
"""The bundle has the same values. PHYSICS_DESK_MODEL and PHYSICS_DESK_URL replace them."""

LISTING_TIMEOUT_S = 10
"""A server has this long to list its models, which it can do without loading any."""

SETUP_INSTRUCTIONS = f"""\
With Ollama (about 3.4 GB to download):
  ollama serve &
  hf download HuggingFaceTB/SmolLM2-1.7B-Instruct --include '*.json' --include model.safetensors \\
    --local-dir SmolLM2-1.7B-Instruct
  cp {Path(__file__).with_name("Modelfile")} .
  ollama create {NAME} --quantize q8_0
For another OpenAI-compatible server with no key, set PHYSICS_DESK_URL and PHYSICS_DESK_MODEL."""


def require_model() -> tuple[str, str]:
    """Return the model's name and its server's address. Refuse if it is not being served."""
    name = os.environ.get("PHYSICS_DESK_MODEL") or NAME
    url = os.environ.get("PHYSICS_DESK_URL") or URL
    require_extra("models", "The desk", "openai", "jsonschema")
    try:
        direct = build_opener(ProxyHandler({}))  # as a worker does, which has no proxy variables
        with direct.open(f"{url.rstrip('/')}/models", timeout=LISTING_TIMEOUT_S) as response:
            served = [model["id"] for model in json.load(response)["data"] or ()]
    except (OSError, HTTPException, ValueError, LookupError, TypeError) as error:
        cause = f"The desk needs a language model, and none answers at {url}: {error}."
        raise Refusal(cause, SETUP_INSTRUCTIONS) from None
    if not {name, f"{name}:latest"} & {*served}:
        cause = f"The desk needs the model {name}; {url} has {', '.join(served) or 'none'}."
        raise Refusal(cause, SETUP_INSTRUCTIONS)
    return name, url
