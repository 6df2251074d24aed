"""Turn texts into embeddings with the sentence encoder of the `land` extra."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TypeAlias

import numpy as np
from blake3 import blake3
from numpy.typing import NDArray

from physics.core.errors import Refusal
from physics.core.ids import hash_value
from physics.execution.extras import require_extra

LENGTH = 4000
"""Embeddings are integers with this norm.

Its square is below 2**24, so every product of two is exact in 32-bit floats, in whatever order it
is summed, and a cached one equals a fresh one.
"""

MOST_TOKENS = 128
"""Only this many tokens of a text are encoded, since sentence encoders are trained on no more."""

LOCAL = "local@"

Embedding: TypeAlias = NDArray[np.int16]


class Encoder:
    """A sentence encoder that is loaded on first use.

    `model` is an ONNX file, or a file of weights if a `config` is given.
    """

    def __init__(
        self,
        model: Path,
        tokenizer: Path,
        config: Path | None = None,
        *,
        in_eight_bits: bool = False,
    ) -> None:
        """Hash an encoder's files to identify it, without loading the model yet.

        Refuse a file of weights if the packages that read one are not installed.
        """
        if config:
            require_extra("land", "An encoder with no ONNX file", "onnx", "safetensors")
        self.model, self.tokenizer, self._config = model, tokenizer, config
        self._in_eight_bits = in_eight_bits
        files = filter(None, (model, tokenizer, config))
        digests = [blake3().update_mmap(path).hexdigest() for path in files]
        runners = [version("onnxruntime"), version("tokenizers")]
        rounding: list[int | str] = [LENGTH, MOST_TOKENS]
        if in_eight_bits:
            rounding.append("8 bits")
        self.identity = hash_value("encoder", [digests, runners, *rounding])
        """This key comes from the files' bytes, so it is the same wherever they are kept."""
        self.local_name = LOCAL + blake3(" ".join(digests).encode()).hexdigest()
        """A bundle asks for these files by this name."""

    def embed(self, text: str) -> Embedding:
        """Return the scaled mean of a text's token vectors.

        It runs alone, so no other text affects it. Refuse if the model cannot be loaded or run.
        """
        try:
            mean = self._token_vectors(text.encode("utf-8", "replace").decode()).mean(axis=0)
        except Exception as error:  # The libraries raise many kinds, with no common base.
            cause = f"{self.model} cannot be used as a sentence encoder: {error!s:.200}"
            raise Refusal(
                cause, "Choose another encoder. docs/guides/landing.md says how."
            ) from error
        return np.asarray(np.rint(mean * (LENGTH / (np.linalg.norm(mean) or 1))), np.int16)

    def embed_all(self, texts: Sequence[str]) -> list[Embedding]:
        """Return the embedding of each text, using every core."""
        first = [self.embed(text) for text in texts[:1]]  # This loads the model, once.
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return [*first, *pool.map(self.embed, texts[1:])]

    @cached_property
    def _token_vectors(self) -> Callable[[str], NDArray[np.float32]]:
        """Load the model, and return a function from a text to the vectors of its tokens."""
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        settings = Tokenizer.from_file(self.tokenizer)
        settings.padding, settings.truncation = None, Truncation(MOST_TOKENS)
        tokenizer = settings.compile()
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # On one short text, more threads only spin.
        graph: Path | bytes = self.model
        if self._config:
            from physics.talk.landing.weights import as_graph

            graph, weights = as_graph(self.model, self._config, MOST_TOKENS, self._in_eight_bits)
            values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in weights.values()]
            options.add_external_initializers(list(weights), values)  # The session copies them.
        session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        wanted = [node.name for node in session.get_inputs()]

        def token_vectors(text: str) -> NDArray[np.float32]:
            """Tokenize a text and run the model on it."""
            ids = np.array([tokenizer.encode(text).ids], np.int64)
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            output = session.run(None, {name: inputs[name] for name in wanted})[0]
            return np.atleast_2d(np.asarray(output[0], np.float32))

        return token_vectors
