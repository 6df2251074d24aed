"""Which sentence encoder is meant, and where its files are."""

import os
import re
from importlib.util import find_spec
from pathlib import Path

from physics.core.errors import Refusal, Unknown
from physics.execution.extras import install_command
from physics.talk.landing.encoder import LOCAL, Encoder

VARIABLE = "PHYSICS_ENCODER"
NONE = "none"
EIGHT_BITS = "+8bit"
"""After a name on the hub, it asks for the weights, to be rounded here."""
DEFAULT = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"
"""In 32 bits: what the 8-bit files give for a text varies with its batch."""

_PACKAGES = ("onnxruntime", "tokenizers", "huggingface_hub")
_TOKENIZER = "tokenizer.json"
_GRAPH, _WEIGHTS = ("onnx/model.onnx", _TOKENIZER), ("model.safetensors", _TOKENIZER, "config.json")
"""The two forms in which one model may be published."""
_NAME_ANOTHER = "It is named under `encoder` in names.yaml."
_CHOICES = (
    f"Set {VARIABLE} to a folder that holds {_TOKENIZER} and model.onnx, or to `{NONE}` to land"
    " by spelling alone."
)


def chosen_encoder(named: str = "") -> Encoder | None:
    """The one that the bundle has `named`; else the environment's; else any default.

    One that is wanted and cannot be had is an error, since landing without it gives other answers.
    """
    choice = os.environ.get(VARIABLE, "")
    is_installed = all(map(find_spec, _PACKAGES))
    if (named or choice) == NONE or not (named or choice or is_installed):
        return None
    if not is_installed:
        who, undo = ("names.yaml", "Remove `encoder`") if named else (VARIABLE, "Unset it")
        cause = f"{who} names an encoder, and the `land` extra is not installed."
        raise Refusal(cause, f"{undo}, or run: {install_command('land')}")
    if named.startswith(LOCAL):
        return _known_by(named, choice)
    folder = Path(choice).expanduser()
    is_a_folder = folder.is_dir() or not re.fullmatch(r"\w[\w.-]*/[\w.+-]+(@\S+)?", choice)
    if choice and is_a_folder and not named:
        return _in_folder(folder)
    return _from_the_hub(named or choice or DEFAULT, _NAME_ANOTHER if named else _CHOICES)


def _known_by(named: str, place: str) -> Encoder:
    if place in ("", NONE):
        cause = f"names.yaml asks for the encoder {named}, and {VARIABLE} names no folder."
        raise Refusal(cause, f"Set {VARIABLE} to the folder that holds it.")
    if (encoder := _in_folder(Path(place).expanduser())).local_name != named:
        cause = f"The encoder in {place} is not the one that names.yaml asks for."
        raise Refusal(cause, f"Fetch that one. Or, to use this: encoder: {encoder.local_name}")
    return encoder


def _in_folder(folder: Path) -> Encoder:
    plain = "model.onnx", _TOKENIZER
    form = next((form for form in (_GRAPH, plain, _WEIGHTS) if (folder / form[0]).is_file()), plain)
    for path in (paths := [folder / file for file in form]):
        if not path.is_file():
            raise Refusal(f"{VARIABLE} names {folder}, and there is no {path}.", _CHOICES)
    return Encoder(*paths)


def _from_the_hub(name: str, hint: str) -> Encoder:
    """Files that were downloaded before are used without asking the network."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

    repository, _, written = name.removesuffix(EIGHT_BITS).partition("@")
    in_eight_bits = name.endswith(EIGHT_BITS)
    forms = [_WEIGHTS] if in_eight_bits else [_GRAPH, _WEIGHTS]
    revision, errors = written or None, []
    try:
        validate_repo_id(repository)
    except ValueError as error:
        raise Refusal(f"{repository!r} cannot name an encoder: {error!s:.200}", hint) from None
    for form in forms:
        kept = [try_to_load_from_cache(repository, file, revision=revision) for file in form]
        if len(paths := [Path(each) for each in kept if isinstance(each, str)]) == len(form):
            return Encoder(*paths, in_eight_bits=in_eight_bits)
    for form in forms:
        try:
            paths = [Path(hf_hub_download(repository, file, revision=revision)) for file in form]
        except Exception as error:  # the client passes on those of its HTTP library too
            errors.append(error)
        else:
            return Encoder(*paths, in_eight_bits=in_eight_bits)
    files = " or ".join(form[0] for form in forms)
    reason = str(errors[0].__cause__ or errors[0]).strip().partition("\n")[0]
    raise Unknown(
        f"The encoder {repository} is not on this machine, and its {files}"
        f" could not be fetched from Hugging Face: {reason:.200}",
        f"Try again with a connection, or choose another encoder. {hint}",
    ) from errors[0]
