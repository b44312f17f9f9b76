"""Opening a bundle. Nothing here imports torch or transformers."""

from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from tokenizers import Tokenizer

from manyturn.files import read_json
from manyturn.modeling.inference.answering import Answerer
from manyturn.modeling.inference.bundle_files import CONFIG, GRAPH_SUFFIX, TOKENIZER, check_files, read_manifest
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.onnx_network import OnnxNetwork


class Bundle(Answerer):
    """A bundle, which is called as its checkpoint's pipeline is. `manyturn.load` describes the arguments.

    Attributes:
        manifest: The content of its `bundle.json`.
        model: Its graphs, with the checkpoint's `config`.
    """

    def __init__(
        self,
        folder: str | Path,
        task: str | None = None,
        threads: int | None = None,
        batch_size: int | None = None,
        **options: Any,
    ) -> None:
        folder = Path(folder).expanduser()
        self.manifest = manifest = read_manifest(folder)
        check_files(folder, manifest["files"])
        checkpoint = open_files(folder, manifest["files"], threads)
        self.task, self.batch_size, self.default_options = task or manifest["task"], batch_size, options
        self.model, self.responder = checkpoint.model, checkpoint.responder(self.task)
        self.check_options(options)
        self.check_schema()


def open_files(folder: Path, files: Iterable[str], threads: int | None = None) -> Checkpoint:
    """What stands for a checkpoint's model and tokenizer in a responder.

    Args:
        folder: The bundle.
        files: The names of its files.
        threads: As for `OnnxNetwork`.
    """
    folder = folder.resolve()
    config = SimpleNamespace(**read_json(folder / CONFIG), name_or_path=str(folder))
    network = OnnxNetwork(config, [folder / name for name in files if name.endswith(GRAPH_SUFFIX)], threads)
    tokenizer = SimpleNamespace(backend_tokenizer=Tokenizer.from_file(str(folder / TOKENIZER)), **config.special_tokens)
    return Checkpoint(network, tokenizer)
