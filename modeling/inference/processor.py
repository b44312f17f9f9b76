"""The base of every family's processor."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Self

from manyturn import registry
from manyturn.modeling.inference.rows import Batch, Row


class Processor(ABC):
    """Turns rows into a model's inputs. It is the stock `Trainer`'s `data_collator`, and its `processing_class`.

    All that it learns lives in the config and the tokenizer, so it is saved with the model. It must be picklable, for
    a data loader's workers.

    Args:
        config: The model's configuration.
        tokenizer: The model's tokenizer.
    """

    def __init__(self, config: Any, tokenizer: Any) -> None:
        self.config, self.tokenizer = config, tokenizer

    @abstractmethod
    def __call__(self, rows: list[Row]) -> Batch:
        """One batch, with labels, from plain rows of the family's datasets."""

    @classmethod
    def from_pretrained(cls, name: str | Path, **options: Any) -> Self:
        """The processor of a checkpoint. Called on this base class, it finds the family's own.

        Args:
            name: A run folder or a Hub id.
            **options: The Hub's options, such as `revision`, and any further arguments of the processor.
        """
        from transformers import AutoConfig, AutoTokenizer

        from manyturn.modeling.inference.checkpoint import HUB_OPTIONS, family_of

        hub = {key: options.pop(key) for key in HUB_OPTIONS if key in options}
        chosen: Any = registry.family(family_of(name, **hub)).processor_class if cls is Processor else cls
        return chosen(AutoConfig.from_pretrained(name, **hub), AutoTokenizer.from_pretrained(name, **hub), **options)

    def save_pretrained(self, folder: str | Path) -> None:
        """Write the tokenizer into `folder`. The model writes the config."""
        self.tokenizer.save_pretrained(folder)
