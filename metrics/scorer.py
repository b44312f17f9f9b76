"""The base of every metric: pair the rows, check and count each, then turn the summed counts into figures."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

import numpy as np

from manyturn import __version__
from manyturn.errors import ManyturnError, unknown, wrong_type
from manyturn.garbage import collection_paused
from manyturn.metrics.pairing import Pairs, as_list, map_located, pair

T = TypeVar("T")
ALLOW_PARTIAL = "score the dialogues and leading turns that are present"


@dataclass
class Tally:
    """Counts that add up over rows, so that any resample of the rows can be scored without rereading them."""

    counts: Any  # [rows, statistics], dense or sparse; zeros for a row that was not scored
    figures: Callable[[np.ndarray], dict[str, float]]  # from the column sums
    details: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)  # found in the data, and part of the signature
    turns: list[int] | None = None  # how many of each row's turns were scored, where that can be fewer than all

    def scored_rows(self) -> np.ndarray:
        return np.flatnonzero(self.counts.sum(axis=1))


@dataclass(frozen=True)
class Scorer(ABC):
    """A subclass's fields are the metric's options."""

    name: ClassVar[str]
    columns: ClassVar[tuple[str, ...]]  # those it reads; the first alone can serve as `references`. Empty for none
    benchmark: ClassVar[str]

    def __post_init__(self) -> None:
        for setting in dataclasses.fields(self):
            value = getattr(self, setting.name)
            if setting.type is bool and not isinstance(value, bool):
                raise wrong_type(f"{setting.name} to be True or False", value)

    @classmethod
    def option_names(cls) -> list[str]:
        return [setting.name for setting in dataclasses.fields(cls)]

    @classmethod
    def with_options(cls, options: dict[str, Any]) -> "Scorer":
        for name in options.keys() - cls.option_names():
            raise unknown(f"{cls.name} option", name, cls.option_names())
        return cls(**options)

    @abstractmethod
    def count(self, pairs: Pairs) -> Tally: ...

    @abstractmethod
    def protocol(self) -> dict[str, Any]:
        """The settings that the signature names."""

    def needed_columns(self) -> tuple[str, ...]:
        """Fewer than `columns` where the options make a costly one needless."""
        return self.columns

    def read_own_format(self, path: str) -> dict[str, Any] | None:
        """Predictions by id, if the file is in a format of this metric's own."""
        return None

    @collection_paused()
    def tally(self, predictions: Any, references: Any = None) -> Tally:
        pairs = pair(predictions, references, self.needed_columns())
        if all(prediction is None for prediction in pairs.predictions):
            raise ManyturnError("there is nothing to score")
        return self.count(pairs)

    def report(self, tally: Tally) -> dict[str, Any]:
        settings = {**self.protocol(), **tally.settings, "manyturn": __version__}
        words = {name: ("no", "yes")[value] if isinstance(value, bool) else value for name, value in settings.items()}
        signature = "|".join([self.name, *(f"{name}:{value}" for name, value in words.items())])
        return {**tally.figures(tally.counts.sum(axis=0)), **tally.details, "signature": signature}

    def score(self, predictions: Any, references: Any = None) -> dict[str, Any]:
        return self.report(self.tally(predictions, references))

    def each_row(self, pairs: Pairs, read: Callable[..., T]) -> list[T]:
        """Call `read(prediction, *reference columns)` on every row, naming the row in any error."""
        absent = [None] * len(pairs.predictions)
        return pairs.each(read, pairs.predictions, *(pairs.columns.get(name, absent) for name in self.columns))


def each_turn(read: Callable[..., T], *columns: Iterable[Any]) -> list[T]:
    """Call `read` on each turn of a dialogue's parallel `columns`, naming the turn in any error."""
    return map_located(read, columns, "turn {}".format)


def predicted_turns(prediction: Any, expected: int, allow_partial: bool | None = None) -> list[Any]:
    """A dialogue's predictions, one per turn. `allow_partial` is None for a metric without that option."""
    turns = [] if prediction is None else as_list(prediction, "a list with one prediction per turn")
    if len(turns) == expected or (allow_partial and len(turns) < expected):
        return turns
    problem = "no prediction" if prediction is None else f"{len(turns)} turns predicted, but it has {expected}"
    if allow_partial is False and len(turns) < expected:
        problem += "; allow_partial=True (--allow-partial) scores what is present"
    raise ManyturnError(problem)


def missing_parts(scored: Iterable[int], expected: Iterable[int]) -> dict[str, Any]:
    """How much a partial score leaves out, from each dialogue's scored and expected number of turns."""
    turns = list(zip(scored, expected))
    return {
        "missing_dialogs": sum(have == 0 for have, _ in turns),
        "missing_turns": sum(want - have for have, want in turns),
    }


def option(default: Any, summary: str) -> Any:
    """A scorer's field that is also a flag of `manyturn score`."""
    return field(default=default, metadata={"help": summary})


def ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else 0.0


def f1_figures(correct: float, predicted: float, gold: float) -> dict[str, float]:
    return {
        "f1": ratio(2 * correct, predicted + gold),
        "precision": ratio(correct, predicted),
        "recall": ratio(correct, gold),
    }
