"""The `evaluate` face of a scorer."""

import json
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Set
from pathlib import Path
from typing import Any

import datasets
import evaluate

from manyturn import registry
from manyturn.errors import ManyturnError
from manyturn.metrics.pairing import as_list, pair
from manyturn.metrics.scorer import Scorer


class ScorerModule(evaluate.Metric, ABC):
    """Rows that must wait for `compute` are kept as JSON, since Arrow would coerce them and reorder their keys."""

    @property
    @abstractmethod
    def scorer(self) -> type[Scorer]: ...

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._options = {name: kwargs.pop(name) for name in self.scorer.option_names() if name in kwargs}
        super().__init__(*args, **kwargs)

    def _info(self) -> evaluate.MetricInfo:
        card = Path(str(sys.modules[self.scorer.__module__].__file__)).with_name("README.md")
        return evaluate.MetricInfo(
            description=self.scorer.__doc__,
            citation="",
            inputs_description=card.read_text(encoding="utf-8"),
            features=datasets.Features(predictions=datasets.Value("string"), references=datasets.Value("string")),
        )

    def add(self, *, prediction: Any = None, reference: Any = None) -> None:
        """Add one row, to be scored by `compute`."""
        self.add_batch(predictions=[prediction], references=[reference])

    def add_batch(self, *, predictions: Any = None, references: Any = None) -> None:
        """Add several rows, to be scored by `compute`."""
        pairs = pair(predictions, references, self.scorer.columns)
        rows: list[Any] = [dict(zip(pairs.columns, values)) for values in zip(*pairs.columns.values())]
        rows = rows if self.scorer.columns else [None] * len(pairs.predictions)
        if rows:
            evaluate.Metric.add_batch(self, predictions=_dump(pairs.predictions), references=_dump(rows))

    def compute(self, *, predictions: Any = None, references: Any = None, **options: Any) -> dict[str, Any] | None:
        """Score the rows given here together with any that were added."""
        scorer = self._scorer_for(options)
        if self.writer is None and self.num_process == 1:
            return scorer.score(*(([], []) if predictions is references is None else (predictions, references)))
        if self.writer is None and predictions is references is None:
            raise ManyturnError("this process added no rows")
        stored = evaluate.Metric.compute(self, predictions=predictions, references=references)
        # Scoring waits until the library has dropped its buffers, so an error leaves no rows behind.
        return stored and scorer.score(*([json.loads(row) for row in stored[side]] for side in stored))

    def _compute(self, predictions: list[str], references: list[str]) -> dict[str, list[str]]:
        return {"predictions": predictions, "references": references}

    def _scorer_for(self, options: dict[str, Any]) -> Scorer:
        # `evaluate.combine` hands every keyword to every metric.
        if foreign := options.keys() - self.scorer.option_names():
            foreign &= {option for name in registry.METRICS for option in registry.scorer_class(name).option_names()}
        return self.scorer.with_options({**self._options, **{k: v for k, v in options.items() if k not in foreign}})


def _dump(rows: list[Any]) -> list[str]:
    return [json.dumps(row, default=_plain) for row in rows]


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Set):
        return sorted(value, key=str)
    return dict(value) if isinstance(value, Mapping) else as_list(value, "lists, mappings, strings and numbers")
