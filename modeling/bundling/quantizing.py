"""An encoder's products and word embeddings in 8 bits. The heads stay in fp32.

ONNX Runtime's own dynamic quantiser gives a whole batch one scale, so that an answer would depend on the texts beside
it. Here each token has its own.
"""

import functools
import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx_ir as ir
import torch
from onnx_ir.passes.common import RemoveUnusedNodesPass

INT8, INT8_BLOCKS, FP32 = "int8", "int8-blocks", "fp32"

_RUNTIME_DOMAIN = "com.microsoft"
_LARGEST, _ZERO = 127, 128  # of a signed byte, and as an unsigned one
# An x86 processor without VNNI adds two products of a token's byte and a weight in 16 bits, which this cannot overflow.
_LARGEST_WEIGHT = 64
_BLOCK = 32
_INT8_ARITHMETIC = 4  # MatMulNBits's `accuracy_level`
_TINY = np.float32(1e-12)  # spares a row of zeros a division by zero


def quantized(graphs: Mapping[str, ir.Model], encoder: Any, precision: str) -> dict[str, ir.Model]:
    """Copies of graphs in which an encoder is quantised.

    Args:
        graphs: From `export_graphs`.
        encoder: The torch model whose weights are to be found in them.
        precision: `INT8` has a scale for each token and each output. `INT8_BLOCKS` has one for every 32 of their
            numbers, which is slower, and closer to fp32 where a few of those are very large.
    """
    # The exporter renames weights, so they are recognised by their values.
    layers = [module for module in encoder.base_model.modules() if isinstance(module, torch.nn.Linear)]
    matrices = {_digest(layer.weight.numpy(force=True).T) for layer in layers}
    words = _digest(encoder.get_input_embeddings().weight.numpy(force=True))
    copies = {name: graph.clone() for name, graph in graphs.items()}
    for copy in copies.values():
        rewriter = _Rewriter(copy.graph)
        for node in list(copy.graph):
            if node.op_type == "Gather" and _constant_digest(node.inputs[0]) == words:
                rewriter.replace(node, rewriter.look_up)
            elif node.op_type == "MatMul" and _constant_digest(node.inputs[1]) in matrices:
                rewriter.replace(node, rewriter.multiply if precision == INT8 else rewriter.multiply_in_blocks)
        copy.opset_imports[_RUNTIME_DOMAIN] = 1
        RemoveUnusedNodesPass()(copy)
    return copies


class _Rewriter:
    """Replaces nodes of one graph."""

    def __init__(self, graph: ir.Graph) -> None:
        self.graph = graph
        self._pending: list[ir.Node] = []
        self._names = 0
        self._tokens_in_bytes = functools.cache(self._quantize_tokens)  # queries, keys and values read the same

    def replace(self, node: ir.Node, compute: Any) -> None:
        """Put `compute`, of the node's inputs, in its place."""
        result = compute(*node.inputs)
        ir.convenience.replace_nodes_and_values(self.graph, node, [node], self._pending, node.outputs, [result])
        self._pending = []

    def look_up(self, table: ir.Value, ids: ir.Value) -> ir.Value:
        rows, scales = _in_bytes(_array(table))
        found = self._node("Cast", self._node("Gather", rows, ids), to=ir.DataType.FLOAT)
        return self._node("Mul", found, self._node("Gather", scales, ids))

    def multiply(self, tokens: ir.Value, matrix: ir.Value) -> ir.Value:
        columns, scales = _in_bytes(_array(matrix).T, _LARGEST_WEIGHT)
        in_bytes, largest = self._tokens_in_bytes(tokens)
        operands = (in_bytes, columns.T, np.float32(1 / _LARGEST), scales[:, 0], np.uint8(_ZERO))
        return self._node("Mul", self._node("MatMulIntegerToFloat", *operands, domain=_RUNTIME_DOMAIN), largest)

    def multiply_in_blocks(self, tokens: ir.Value, matrix: ir.Value) -> ir.Value:
        inputs, outputs = _array(matrix).shape
        columns = np.pad(_array(matrix).T, [(0, 0), (0, -inputs % _BLOCK)])
        blocks, scales = _in_bytes(columns.reshape(outputs, -1, _BLOCK))
        unsigned = (blocks.astype(np.int16) + _ZERO).astype(np.uint8)
        sizes = {"K": inputs, "N": outputs, "bits": 8, "block_size": _BLOCK, "accuracy_level": _INT8_ARITHMETIC}
        return self._node("MatMulNBits", tokens, unsigned, scales[..., 0], domain=_RUNTIME_DOMAIN, **sizes)

    def _quantize_tokens(self, tokens: ir.Value) -> tuple[ir.Value, ir.Value]:
        """Unsigned bytes, and each token's largest magnitude."""
        largest = self._node("Add", self._node("ReduceMax", self._node("Abs", tokens), np.array([-1])), _TINY)
        shares = self._node("Div", tokens, largest)
        return self._node("QuantizeLinear", shares, np.float32(1 / _LARGEST), np.uint8(_ZERO)), largest

    def _node(self, operator: str, *operands: Any, domain: str = "", **attributes: Any) -> ir.Value:
        inputs = [one if isinstance(one, ir.Value) else self._constant(one) for one in operands]
        node = ir.node(operator, inputs, attributes, domain=domain, name=self._new_name())
        node.outputs[0].name = self._new_name()
        self._pending.append(node)
        return node.outputs[0]

    def _constant(self, array: np.ndarray) -> ir.Value:
        name = self._new_name()
        tensor = ir.tensor(np.array(array, order="C"), name=name)
        value = ir.val(name, tensor.dtype, array.shape, const_value=tensor)
        self.graph.register_initializer(value)
        return value

    def _new_name(self) -> str:
        self._names += 1
        return f"quantized_{self._names}"


def _in_bytes(weights: np.ndarray, largest: int = _LARGEST) -> tuple[np.ndarray, np.ndarray]:
    """Signed bytes up to `largest`, and the scale of each vector along the last axis."""
    scales = (np.abs(weights).max(axis=-1, keepdims=True) + _TINY) / largest
    return np.rint(weights / scales).astype(np.int8), scales


def _array(constant: Any) -> np.ndarray:
    return constant.const_value.numpy()


def _constant_digest(value: ir.Value | None) -> bytes | None:
    return _digest(_array(value)) if value is not None and value.const_value is not None else None


def _digest(array: np.ndarray) -> bytes:
    return hashlib.sha256(array.tobytes()).digest()
