"""The base of the answering side of a family."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from manyturn.modeling.inference.network import Network
from manyturn.modeling.inference.rows import Answer

if TYPE_CHECKING:
    from manyturn.modeling.inference.checkpoint import Checkpoint
    from manyturn.schema import Database


class Responder:
    """Runs a model, for a pipeline or for scoring. A pipeline keeps its responder, which may therefore cache.

    Args:
        checkpoint: The model, already on its device, and its tokenizer.
    """

    thread_safe: ClassVar[bool] = False
    """Unless this is set, the pipelines let one thread at a time use the model."""

    reads_tool_messages: ClassVar[bool] = False
    """Whether the model is given its search results as `tool` messages."""

    def __init__(self, checkpoint: "Checkpoint") -> None:
        self.model, self.tokenizer = checkpoint.model, checkpoint.tokenizer
        if not isinstance(self.model, Network):  # a bundle does without torch
            from manyturn.modeling.inference.fast_products import use_fast_products

            use_fast_products(self.model)

    def database(self, db_dir: str | None = None) -> "Database | None":
        """The tables that the model searches, if it has any, for the demo to show their matches."""
        return None

    # Declared as attributes, so that each family can name its own options as keyword parameters.
    answer: Callable[..., list[Answer]]
    """`answer(inputs, **options)`: the pipeline's output for each of its checked inputs."""

    predict: Callable[..., list[Any]]
    """`predict(rows, **options)`: one prediction per row, as its corpus scores them. The corpus gives the options."""
