"""The replies that a memory network chooses among. They belong to the benchmark, not to the checkpoint."""

import functools
from collections.abc import Iterable

from manyturn.loaders.dialog_babi.resources import read_candidates, read_knowledge_base
from manyturn.loaders.splits import load_splits
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.memn2n.configuration_memn2n import MemN2NConfig


class Benchmark:
    """Reads a benchmark's candidates and knowledge base when they are first needed.

    Args:
        dataset: Its name.
        config: Its task, or `generated` for simulated dialogues, which have neither published file.
        data_dir: The folder with its files, if not the usual one.
    """

    def __init__(self, dataset: str, config: str | None, data_dir: str | None) -> None:
        self.dataset, self.config, self.data_dir = dataset, config, data_dir
        self.is_simulated = config == "generated"

    @classmethod
    def of_model(cls, config: MemN2NConfig, data_dir: str | None = None) -> "Benchmark":
        """The benchmark that a model was trained on, read from `data_dir` or its usual place."""
        dataset, name = config.benchmark or ("permuted_babi", None)
        return cls(str(dataset), name, data_dir)

    def candidates_for(self, rows: Iterable[Row]) -> list[str]:
        """The published list, then the answers in `rows` that it lacks."""
        answers = sorted({answer for row in rows for valid in row["answers"] for answer in valid})
        return list(dict.fromkeys([*([] if self.is_simulated else read_candidates(self.data_dir)), *answers]))

    @functools.cached_property
    def all_candidates(self) -> list[str]:
        """Those for scoring: every split's answers are among them."""
        splits = load_splits(self.dataset, self.config, data_dir=self.data_dir).values()
        return self.candidates_for(row for split in splits for row in split.select_columns("answers").to_list())

    @functools.cached_property
    def facts(self) -> list[str]:
        """The lines of the knowledge base."""
        return [] if self.is_simulated else read_knowledge_base(self.data_dir)
