"""Build an ONNX graph for an encoder that is published as weights alone.

Hugging Face's own loader would bring in PyTorch, and cannot be installed beside `tokenizers` 1.
"""

import json
from itertools import starmap
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, parser
from safetensors.numpy import load_file

Weights: TypeAlias = dict[str, NDArray[Any]]

BLOCK = 128
"""In 8 bits, this many numbers share a scale.

One scale for a layer would be set by a few outliers.
"""

_IN_A_LAYER = {
    "bert": "attention.self.query attention.self.key attention.self.value attention.output.dense"
    " attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm",
    "mpnet": "attention.attn.q attention.attn.k attention.attn.v attention.attn.o"
    " attention.LayerNorm intermediate.dense output.dense output.LayerNorm",
}
"""Each architecture has these names for the parts of `_LAYER`, in the order of `_PARTS`."""
_PARTS = "query key value mix settle widen narrow finish".split()

_GRAPH = """<ir_version: 10, opset_import: ["" : 20, "com.microsoft" : 1]>
encoder (int64[1, tokens] input_ids) => (float[1, tokens, {width}] x_{layers})
<int64[4] heads = {{1, -1, {heads}, {head_width}}}, int64[3] whole = {{1, -1, {width}}},
 int64[1] zero = {{0}}, int64[1] rows = {{1}}, int64[1] columns = {{2}}, float scale = {{{scale}}}>
{{
    length = Shape <start = 1> (input_ids)
    looked_up = Gather(words, input_ids)
    places = Slice(positions, zero, length, zero)
    placed = Add(looked_up, places)
    x_0 = LayerNormalization <epsilon = {epsilon}> (placed, start_weight, start_bias)
    some_rows = Slice(distances, zero, length, rows)
    apart = Slice(some_rows, zero, length, columns)
    {body}
}}"""
_LAYER = """
    q0# = MatMul(x#, query#_weight)    q1# = Add(q0#, query#_bias)    q2# = Reshape(q1#, heads)
    k0# = MatMul(x#, key#_weight)      k1# = Add(k0#, key#_bias)      k2# = Reshape(k1#, heads)
    v0# = MatMul(x#, value#_weight)    v1# = Add(v0#, value#_bias)    v2# = Reshape(v1#, heads)
    q# = Transpose <perm = [0, 2, 1, 3]> (q2#)
    k# = Transpose <perm = [0, 2, 3, 1]> (k2#)
    v# = Transpose <perm = [0, 2, 1, 3]> (v2#)
    met# = MatMul(q#, k#)    scaled# = Mul(met#, scale)    leaning# = Add(scaled#, apart)
    attention# = Softmax(leaning#)    seen# = MatMul(attention#, v#)
    by_token# = Transpose <perm = [0, 2, 1, 3]> (seen#)    joined# = Reshape(by_token#, whole)
    m0# = MatMul(joined#, mix#_weight)    m1# = Add(m0#, mix#_bias)    m2# = Add(m1#, x#)
    y# = LayerNormalization <epsilon = {epsilon}> (m2#, settle#_weight, settle#_bias)
    w0# = MatMul(y#, widen#_weight)       w1# = Add(w0#, widen#_bias)     w2# = Gelu(w1#)
    n0# = MatMul(w2#, narrow#_weight)     n1# = Add(n0#, narrow#_bias)    n2# = Add(n1#, y#)
    x_{next} = LayerNormalization <epsilon = {epsilon}> (n2#, finish#_weight, finish#_bias)
"""


def as_graph(
    file: Path, config_file: Path, most_tokens: int, in_eight_bits: bool
) -> tuple[bytes, Weights]:
    """Return a graph from one text's token ids to their vectors, and the weights that it uses."""
    config = json.loads(config_file.read_bytes())
    kind = [config.get(key) for key in ("model_type", "hidden_act", "position_embedding_type")]
    if kind[0] not in _IN_A_LAYER or kind[1] != "gelu" or kind[2] not in (None, "absolute"):
        raise ValueError("only plain BERT and MPNet are read from weights; export it to ONNX")
    width, heads = config["hidden_size"], config["num_attention_heads"]
    layers, epsilon = config["num_hidden_layers"], float(config["layer_norm_eps"])
    body = (_LAYER.format(epsilon=epsilon, next=n + 1).replace("#", f"_{n}") for n in range(layers))
    text = _GRAPH.format(
        width=width,
        heads=heads,
        head_width=width // heads,
        scale=(width // heads) ** -0.5,
        layers=layers,
        epsilon=epsilon,
        body="".join(body),
    )
    model = parser.parse_model(text)
    weights = _graph_weights(load_file(file), config, most_tokens)
    if in_eight_bits:
        for node in model.graph.node:
            if node.op_type == "MatMul" and node.input[1] in weights:
                _quantize(node, weights)
    for name, array in weights.items():
        model.graph.initializer.add(
            name=name,
            dims=array.shape,
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
            data_location=TensorProto.EXTERNAL,
        ).external_data.add(key="location", value="memory")
    return model.SerializeToString(), weights


def _quantize(product: NodeProto, weights: Weights) -> None:
    """Quantize a matrix product and its weights to 8 bits in place, which halves its time."""
    name = product.input[1]
    rows, columns = weights[name].shape
    blocks = weights[name].T.reshape(columns, rows // BLOCK, BLOCK)
    scales = abs(blocks).max(axis=2, keepdims=True).clip(min=1e-30) / 127
    weights[name] = np.ascontiguousarray(np.rint(blocks / scales) + 128, np.uint8)
    weights[f"{name}_scales"] = scales.ravel()
    product.op_type, product.domain = "MatMulNBits", "com.microsoft"
    product.input.append(f"{name}_scales")
    sizes = {"K": rows, "N": columns, "bits": 8, "block_size": BLOCK, "accuracy_level": 4}
    product.attribute.extend(starmap(helper.make_attribute, sizes.items()))


def _graph_weights(checkpoint: Weights, config: dict[str, Any], most_tokens: int) -> Weights:
    """Return a BERT or MPNet checkpoint's weights with the names and shapes that the graph uses."""
    positions = checkpoint["embeddings.position_embeddings.weight"]
    if config["model_type"] == "bert":
        positions = positions + checkpoint["embeddings.token_type_embeddings.weight"][0]
        distances = np.zeros((1, most_tokens, most_tokens), np.float32)
    else:
        positions = positions[config["pad_token_id"] + 1 :]
        by_bucket = checkpoint["encoder.relative_attention_bias.weight"]
        distances = by_bucket[_buckets(most_tokens)].transpose(2, 0, 1)
    words = checkpoint["embeddings.word_embeddings.weight"]
    weights = {"words": words, "positions": positions, "distances": distances}
    parts = {"start": "embeddings.LayerNorm"}
    for n in range(config["num_hidden_layers"]):
        stored = (f"encoder.layer.{n}.{name}" for name in _IN_A_LAYER[config["model_type"]].split())
        parts.update(zip((f"{part}_{n}" for part in _PARTS), stored, strict=True))
    for part, name in parts.items():
        weights[f"{part}_weight"] = checkpoint[f"{name}.weight"].T
        weights[f"{part}_bias"] = checkpoint[f"{name}.bias"]
    return {name: np.ascontiguousarray(array, np.float32) for name, array in weights.items()}


def _buckets(tokens: int) -> NDArray[np.intp]:
    """Return MPNet's bucket of relative position for every pair of tokens.

    It tells 16 distances apart in each direction: eight exactly, and eight on a logarithmic scale.
    """
    ahead = np.arange(tokens) - np.arange(tokens)[:, None]
    edges = np.r_[1:8, 8 * 2 ** (np.arange(8) / 2)]
    return np.asarray(np.where(ahead > 0, 16, 0) + np.searchsorted(edges, abs(ahead), side="right"))
