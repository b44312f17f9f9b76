"""A bundle's side of the seam in `network.py`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from manyturn.errors import wrong_type
from manyturn.modeling.inference.arrays import Arrays
from manyturn.modeling.inference.network import Network

_MOST_DEFAULT_THREADS = 4  # short texts gain nothing from more
_ERRORS_ONLY = 3


class OnnxNetwork(Network):
    """Runs graphs on ONNX Runtime, on the CPU.

    Args:
        config: The values of the model's configuration, as attributes.
        files: The graphs, each named by its file.
        threads: How many one call may use. By default `OMP_NUM_THREADS`, or else the cores at hand, up to four.
    """

    def __init__(self, config: Any, files: Iterable[Path], threads: int | None = None) -> None:
        self.config = config
        options = _session_options(_default_threads() if threads is None else threads)
        self._graphs = {file.stem: _Session(file, options) for file in files}

    def run(self, graph: str, /, **inputs: np.ndarray) -> Arrays:
        return self._graphs[graph].run(inputs)


class _Session:
    def __init__(self, file: Path, options: onnxruntime.SessionOptions) -> None:
        self.session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
        self.inputs = [one.name for one in self.session.get_inputs()]  # a graph may have dropped those it does not use
        self.outputs = [one.name for one in self.session.get_outputs()]

    def run(self, inputs: Arrays) -> Arrays:
        return dict(zip(self.outputs, self.session.run(self.outputs, {name: inputs[name] for name in self.inputs})))


def _session_options(threads: int) -> onnxruntime.SessionOptions:
    if not isinstance(threads, int) or threads < 1:
        raise wrong_type("threads to be a whole number above zero", threads)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = _ERRORS_ONLY
    options.enable_mem_pattern = False  # it keeps a plan for each shape of input that it has met
    options.add_session_config_entry("session.force_spinning_stop", "1")  # so that idle threads take no CPU
    # On a CPU the fused kernel is several times slower than the two that it replaces.
    options.add_session_config_entry("optimization.disable_specified_optimizers", "SkipLayerNormFusion")
    return options


def _default_threads() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked):
        return int(asked)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_DEFAULT_THREADS)
