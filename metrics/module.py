"""The `evaluate` face of a scorer."""

import inspect
import json
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Set
from pathlib import Path
from types import FrameType
from typing import Any

import datasets
import evaluate

from manyturn.errors import ManyturnError
from manyturn.metrics.pairing import as_list, pair
from manyturn.metrics.results import Scores
from manyturn.metrics.scorer import Scorer

_LIBRARY_OPTIONS = inspect.signature(evaluate.EvaluationModule.__init__).parameters.keys()


class ScorerModule(evaluate.Metric, ABC):
    """A scorer as an `evaluate` metric. It takes the library's arguments and the scorer's options.

    Rows that must wait for `compute` are kept as JSON, since Arrow would coerce them and reorder their keys.
    """

    @property
    @abstractmethod
    def scorer(self) -> type[Scorer]:
        """The class that does the scoring."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._options = {name: kwargs.pop(name) for name in kwargs.keys() - _LIBRARY_OPTIONS}
        self.scorer.with_options(self._options)  # the library would ignore a wrong one
        super().__init__(*args, **kwargs)
        if self.config_name != "default":
            raise ManyturnError(f"{self.scorer.name} has no config {self.config_name!r}; give its options by name")

    def _info(self) -> evaluate.MetricInfo:
        card = Path(str(sys.modules[self.scorer.__module__].__file__)).with_name("README.md")
        return evaluate.MetricInfo(
            description=self.scorer.__doc__,
            citation="",
            inputs_description=card.read_text(encoding="utf-8"),
            features=datasets.Features(predictions=datasets.Value("string"), references=datasets.Value("string")),
        )

    def add(self, *, prediction: object = None, reference: object = None) -> None:
        """Add one row's `prediction` and `reference`, to be scored by `compute`."""
        self.add_batch(predictions=[prediction], references=[reference])

    def add_batch(self, *, predictions: object = None, references: object = None) -> None:
        """Add `predictions` and `references` in any form that `compute` takes, to be scored by it."""
        pairs = pair(predictions, references, self.scorer.columns, self.scorer.bare_mappings)
        rows: list[object] = [None] * len(pairs.predictions)
        if self.scorer.columns:
            rows = [dict(zip(pairs.columns, values)) for values in zip(*pairs.columns.values())]
        if rows:
            evaluate.Metric.add_batch(self, predictions=_dump(pairs.predictions), references=_dump(rows))

    def compute(self, *, predictions: object = None, references: object = None, **options: Any) -> Scores | None:
        """Score the rows given here together with any that were added.

        Args:
            predictions: One item for each row, or a mapping from ids.
            references: A dataset, a list of its rows, or the metric's column.
            options: The metric's options. They replace those given to `evaluate.load`.

        Returns:
            The scores, or None in every process but the first.
        """
        own = self._own_options(options, _combined_metrics(inspect.currentframe()))
        scorer = self.scorer.with_options(self._options | own)
        nothing_given = predictions is None and references is None
        if self.writer is None and self.num_process == 1:
            return scorer.score([], []) if nothing_given else scorer.score(predictions, references)
        if self.writer is None and nothing_given:
            raise ManyturnError("this process added no rows")
        stored = evaluate.Metric.compute(self, predictions=predictions, references=references)
        if stored is None:
            return None
        # Scoring waits until the library has dropped its buffers, so an error leaves no rows behind.
        return scorer.score(_load(stored["predictions"]), _load(stored["references"]))

    def _compute(self, predictions: list[str], references: list[str]) -> dict[str, list[str]]:
        return {"predictions": predictions, "references": references}

    def _own_options(self, options: dict[str, Any], combined: list[evaluate.EvaluationModule]) -> dict[str, Any]:
        """`evaluate.combine` hands every keyword to every metric, so those meant for another are passed over."""

        def is_for_another(name: str) -> bool:
            return any(not isinstance(one, ScorerModule) or name in one.scorer.option_names() for one in combined)

        own_names = self.scorer.option_names()
        return {name: value for name, value in options.items() if name in own_names or not is_for_another(name)}


def _combined_metrics(frame: FrameType | None) -> list[evaluate.EvaluationModule]:
    """The metrics of the `evaluate.combine` that made this call, if one did. The library gives no other sign of it."""
    caller = frame.f_back if frame else None
    if caller and caller.f_code is evaluate.CombinedEvaluations.compute.__code__:
        return caller.f_locals["self"].evaluation_modules
    return []


def _dump(rows: list[Any]) -> list[str]:
    return [json.dumps(row, default=_plain) for row in rows]


def _load(rows: list[str]) -> list[Any]:
    return [json.loads(row) for row in rows]


def _plain(value: object) -> object:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Set):
        return sorted(value, key=str)
    return dict(value) if isinstance(value, Mapping) else as_list(value, "lists, mappings, strings and numbers")
