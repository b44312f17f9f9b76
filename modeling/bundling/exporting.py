"""A model's graphs as ONNX files that share one file of weights."""

import contextlib
import functools
import hashlib
import logging
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx_ir as ir
import torch

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.bundle_files import GRAPH_SUFFIX, WEIGHTS
from manyturn.modeling.inference.network import Graph, Network
from manyturn.modeling.inference.torch_network import TorchNetwork

_OPSET = 21
_LARGEST_INLINE = 4096  # bytes. ONNX Runtime infers shapes only from constants that are in the graph's own file.
_PAGE = 4096  # a tensor that starts on one can be mapped, and is read only where it is used
_TOLERANCE = 1e-2


class _GraphModule(torch.nn.Module):
    """The exporter takes a module, and finds parameters only among its members."""

    def __init__(self, model: torch.nn.Module, graph: Graph) -> None:
        super().__init__()
        self.model = model
        self.compute = functools.partial(graph.compute)  # which may be the model, and must not be a second member

    def forward(self, inputs: dict[str, torch.Tensor]) -> tuple[torch.Tensor, ...]:
        return tuple(self.compute(**inputs).values())


def export_graphs(model: Any) -> dict[str, ir.Model]:
    """Each of the graphs of `model`, in fp32, by name."""
    return {name: _export(model, name, graph) for name, graph in model.graphs().items()}


def save_graphs(graphs: Mapping[str, ir.Model], folder: Path) -> list[str]:
    """Write `graphs` into `folder`, with each distinct tensor once, and return the names of their files."""
    offsets: dict[bytes, int] = {}
    with (folder / WEIGHTS).open("wb") as weights:
        for name, graph in graphs.items():
            saved = graph.clone()
            for value in saved.graph.initializers.values():
                tensor = value.const_value
                if tensor is None or tensor.nbytes <= _LARGEST_INLINE:
                    continue
                content = tensor.tobytes()
                digest = hashlib.sha256(content).digest()
                if digest not in offsets:
                    weights.write(bytes(-weights.tell() % _PAGE))
                    offsets[digest] = weights.tell()
                    weights.write(content)
                shape = ir.Shape(tensor.shape.numpy())
                value.const_value = ir.ExternalTensor(
                    WEIGHTS, offsets[digest], len(content), tensor.dtype, shape=shape, name=str(value.name)
                )
            (folder / f"{name}{GRAPH_SUFFIX}").write_bytes(ir.to_proto(saved).SerializeToString())
    return [f"{name}{GRAPH_SUFFIX}" for name in graphs]


def check_export(model: Any, exported: Network) -> None:
    """Refuse `exported` graphs unless they compute what `model` does, on each graph's example."""
    original = TorchNetwork(model)
    for name, graph in model.graphs().items():
        example = _example(graph)
        found = exported.run(name, **example)
        for output, expected in original.run(name, **example).items():
            if not np.allclose(found[output], expected, rtol=_TOLERANCE, atol=_TOLERANCE, equal_nan=True):
                raise ManyturnError(f"{_cannot_export(model)}: its {output} differ on ONNX Runtime")


def _export(model: Any, name: str, graph: Graph) -> ir.Model:
    example = _example(graph)
    varying = {
        key: {place: axis for place, axis in enumerate(one.axes.split()) if axis != "_"}
        for key, one in graph.inputs.items()
    }
    try:
        with _quietly(), torch.no_grad():
            exported = torch.onnx.export(
                _GraphModule(model, graph).eval(),
                kwargs={"inputs": {key: torch.tensor(array) for key, array in example.items()}},
                input_names=list(example),
                output_names=list(TorchNetwork(model).run(name, **example)),
                dynamic_shapes={"inputs": varying},
                opset_version=_OPSET,
                verbose=False,
            ).model
    except torch.onnx.OnnxExporterError as error:
        raise ManyturnError(f"{_cannot_export(model)}: {str(error.__cause__ or error).splitlines()[0]}") from error
    _forget_source(exported)
    return exported


def _example(graph: Graph) -> dict[str, np.ndarray]:
    return {name: one.example for name, one in graph.inputs.items()}


def _forget_source(model: ir.Model) -> None:
    """The exporter notes where each operation was in the source, with this machine's paths."""
    model.graph.metadata_props.clear()
    for node in model.graph.all_nodes():
        node.metadata_props.clear()


def _cannot_export(model: Any) -> str:
    return f"a model on {model.config.backbone} cannot be exported to ONNX"


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of its own insides, about which a user can do nothing."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
