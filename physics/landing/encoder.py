"""The sentence encoder of the `land` extra: finding it, naming it and running it."""

import os
import re
from collections.abc import Callable
from functools import cached_property
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from blake3 import blake3
from numpy.typing import NDArray

from physics.data.errors import Refusal, Unknown
from physics.data.ids import hash_value
from physics.sandbox.extras import install_command

VARIABLE = "PHYSICS_ENCODER"
NONE = "none"
DEFAULT = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"
"""In 32 bits: what the 8-bit files give for a text varies with its batch."""

LENGTH = 4000
"""Embeddings are integers with this norm. Its square is below 2**24, so every product of two is
exact in 32-bit floats, in whatever order it is summed, and a cached one equals a fresh one."""

MOST_TOKENS = 128
"""The rest of a text is not encoded. Sentence encoders are trained on no more."""

_PACKAGES = ("onnxruntime", "tokenizers", "huggingface_hub")
_MODEL, _TOKENIZER = "onnx/model.onnx", "tokenizer.json"
_LOCAL = "local@"
_NAME_ANOTHER = "It is named under `encoder` in names.yaml."
_CHOICES = (
    f"Set {VARIABLE} to a folder that holds {_TOKENIZER} and model.onnx, or to `{NONE}` to land"
    " by spelling alone."
)


class Encoder:
    """A model that is loaded when the first text needs it."""

    def __init__(self, model: Path, tokenizer: Path) -> None:
        self.model, self.tokenizer = model, tokenizer
        digests = [blake3().update_mmap(path).hexdigest() for path in (model, tokenizer)]
        runners = [version("onnxruntime"), version("tokenizers")]
        self.identity = hash_value("encoder", [digests, runners, LENGTH, MOST_TOKENS])
        """From the files' bytes, so it is the same wherever they are kept."""
        self.local_name = _LOCAL + blake3(" ".join(digests).encode()).hexdigest()
        """What a bundle calls these two files."""

    def embed(self, text: str) -> NDArray[np.int16]:
        """The mean of the tokens' vectors. Each text runs alone, so no other can change it."""
        try:
            mean = self._token_vectors(text.encode("utf-8", "replace").decode()).mean(axis=0)
        except Exception as error:  # the two libraries raise many kinds, with no common base
            cause = f"{self.model} cannot be used as a sentence encoder: {error!s:.200}"
            raise Refusal(cause, _CHOICES) from error
        return np.asarray(np.rint(mean * (LENGTH / (np.linalg.norm(mean) or 1))), np.int16)

    @cached_property
    def _token_vectors(self) -> Callable[[str], NDArray[np.float32]]:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        settings = Tokenizer.from_file(self.tokenizer)
        settings.padding, settings.truncation = None, Truncation(MOST_TOKENS)
        tokenizer = settings.compile()
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # on one short text, more threads only spin
        session = onnxruntime.InferenceSession(self.model, options, ["CPUExecutionProvider"])
        wanted = [each.name for each in session.get_inputs()]

        def token_vectors(text: str) -> NDArray[np.float32]:
            ids = np.array([tokenizer.encode(text).ids], np.int64)
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            output = session.run(None, {name: inputs[name] for name in wanted})[0]
            return np.atleast_2d(np.asarray(output[0], np.float32))

        return token_vectors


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
    if named.startswith(_LOCAL):
        return _known_by(named, choice)
    folder = Path(choice).expanduser()
    is_a_folder = folder.is_dir() or not re.fullmatch(r"\w[\w.-]*/[\w.-]+(@\S+)?", choice)
    if choice and is_a_folder and not named:
        return _in_folder(folder)
    name, hint = named or choice or DEFAULT, _NAME_ANOTHER if named else _CHOICES
    return Encoder(*(_from_the_hub(name, file, hint) for file in (_MODEL, _TOKENIZER)))


def _known_by(named: str, place: str) -> Encoder:
    if place in ("", NONE):
        cause = f"names.yaml asks for the encoder {named}, and {VARIABLE} names no folder."
        raise Refusal(cause, f"Set {VARIABLE} to the folder that holds it.")
    if (encoder := _in_folder(Path(place).expanduser())).local_name != named:
        cause = f"The encoder in {place} is not the one that names.yaml asks for."
        raise Refusal(cause, f"Fetch that one. Or, to use this: encoder: {encoder.local_name}")
    return encoder


def _in_folder(folder: Path) -> Encoder:
    model = folder / _MODEL if (folder / _MODEL).is_file() else folder / "model.onnx"
    for path in (model, folder / _TOKENIZER):
        if not path.is_file():
            raise Refusal(f"{VARIABLE} names {folder}, and there is no {path}.", _CHOICES)
    return Encoder(model, folder / _TOKENIZER)


def _from_the_hub(name: str, file: str, hint: str) -> Path:
    """A file that was downloaded before is used without asking the network."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    repository, _, revision = name.partition("@")
    try:
        kept = try_to_load_from_cache(repository, file, revision=revision or None)
        if isinstance(kept, str):
            return Path(kept)
        return Path(hf_hub_download(repository, file, revision=revision or None))
    except Exception as error:  # the client passes on those of its HTTP library too
        reason = str(error.__cause__ or error).strip().partition("\n")[0]
        raise Unknown(
            f"The encoder {repository} is not on this machine, and its {file} could not be"
            f" fetched from Hugging Face: {reason:.200}",
            f"Try again with a connection, or choose another encoder. {hint}",
        ) from error
