"""Decide which sentence encoder to use, and find or download its files."""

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
"""After a name on the hub, this suffix asks for the weights, to be rounded to 8 bits here."""
DEFAULT = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"
"""The default runs in 32 bits, because what its 8-bit files give varies with the batch."""

_PACKAGES = ("onnxruntime", "tokenizers", "huggingface_hub")
_TOKENIZER = "tokenizer.json"
_GRAPH, _WEIGHTS = ("onnx/model.onnx", _TOKENIZER), ("model.safetensors", _TOKENIZER, "config.json")
"""A model may be published in either of these two forms."""
_NAME_ANOTHER = "It is named under `encoder` in names.yaml."
_CHOICES = (
    f"Set {VARIABLE} to a folder that holds {_TOKENIZER} and model.onnx, or to `{NONE}` to land"
    " by spelling alone."
)


def chosen_encoder(named: str = "") -> Encoder | None:
    """Return the encoder that the bundle names, or else PHYSICS_ENCODER's, or else the default.

    Return None if the choice is `none`, or if nothing is chosen and the `land` extra is missing. An
    encoder that is asked for and is unavailable is an error, since landing without it gives other
    answers. An encoder on Hugging Face is downloaded if necessary.
    """
    choice = os.environ.get(VARIABLE, "")
    is_installed = all(map(find_spec, _PACKAGES))
    if (named or choice) == NONE or not (named or choice or is_installed):
        return None
    if not is_installed:
        source, undo = ("names.yaml", "Remove `encoder`") if named else (VARIABLE, "Unset it")
        cause = f"{source} names an encoder, and the `land` extra is not installed."
        raise Refusal(cause, f"{undo}, or run: {install_command('land')}")
    if named.startswith(LOCAL):
        return _local_encoder(named, choice)
    folder = Path(choice).expanduser()
    is_a_folder = folder.is_dir() or not re.fullmatch(r"\w[\w.-]*/[\w.+-]+(@\S+)?", choice)
    if choice and is_a_folder and not named:
        return _in_folder(folder)
    return _from_the_hub(named or choice or DEFAULT, _NAME_ANOTHER if named else _CHOICES)


def _local_encoder(named: str, place: str) -> Encoder:
    """Return the encoder in a folder, and refuse unless its files have the digest that is named."""
    if place in ("", NONE):
        cause = f"names.yaml asks for the encoder {named}, and {VARIABLE} names no folder."
        raise Refusal(cause, f"Set {VARIABLE} to the folder that holds it.")
    if (encoder := _in_folder(Path(place).expanduser())).local_name != named:
        cause = f"The encoder in {place} is not the one that names.yaml asks for."
        raise Refusal(cause, f"Fetch that one. Or, to use this: encoder: {encoder.local_name}")
    return encoder


def _in_folder(folder: Path) -> Encoder:
    """Return the encoder whose ONNX file or weights are in a folder.

    Refuse if a file is missing.
    """
    plain = "model.onnx", _TOKENIZER
    form = next((form for form in (_GRAPH, plain, _WEIGHTS) if (folder / form[0]).is_file()), plain)
    paths = [folder / file for file in form]
    for path in paths:
        if not path.is_file():
            raise Refusal(f"{VARIABLE} names {folder}, and there is no {path}.", _CHOICES)
    return Encoder(*paths)


def _from_the_hub(name: str, hint: str) -> Encoder:
    """Return an encoder from Hugging Face, downloading it unless it is on this machine already.

    Refuse an invalid name, and raise `Unknown` if the download fails. Either ends with `hint`.
    """
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

    repository, _, written = name.removesuffix(EIGHT_BITS).partition("@")
    in_eight_bits = name.endswith(EIGHT_BITS)
    forms = [_WEIGHTS] if in_eight_bits else [_GRAPH, _WEIGHTS]
    revision = written or None
    errors = []
    try:
        validate_repo_id(repository)
    except ValueError as error:
        raise Refusal(f"{repository!r} cannot name an encoder: {error!s:.200}", hint) from None
    for form in forms:
        cached = [try_to_load_from_cache(repository, file, revision=revision) for file in form]
        paths = [Path(path) for path in cached if isinstance(path, str)]
        if len(paths) == len(form):
            return Encoder(*paths, in_eight_bits=in_eight_bits)
    for form in forms:
        try:
            paths = [Path(hf_hub_download(repository, file, revision=revision)) for file in form]
        except Exception as error:  # The client passes on its HTTP library's errors too.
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
