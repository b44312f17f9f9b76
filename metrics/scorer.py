"""The base of every metric: pair the rows, check and count each, then turn the summed counts into figures."""

import dataclasses
import difflib
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

import numpy as np

from manyturn import __version__
from manyturn.errors import ManyturnError, unknown, wrong_type
from manyturn.garbage import collection_paused
from manyturn.metrics.pairing import Pairs, as_list, map_located, pair
from manyturn.metrics.results import Scores, as_scores
from manyturn.states import name_key

T = TypeVar("T")
Settings = dict[str, str | int | float | bool]  # what a signature names
ALLOW_PARTIAL = "score the dialogues and leading turns that are present"


@dataclass
class Tally:
    """Counts that add up over rows, so that any resample of the rows can be scored without rereading them.

    Attributes:
        counts: A dense or sparse array, [rows, statistics], with zeros for a row that was not scored.
        figures: Gives the figures from the sums of any rows' counts.
        details: Further keys of the result, such as breakdowns.
        settings: What the signature names that was found in the data.
        turns: How many of each row's turns were scored, for a metric that can score fewer than all.
        remarks: Looks for signs that the predictions and the references follow different conventions.
    """

    counts: Any
    figures: Callable[[np.ndarray], dict[str, float]]
    details: dict[str, Any] = field(default_factory=dict)
    settings: Mapping[str, str | int | float | bool] = field(default_factory=dict)
    turns: list[int] | None = None
    remarks: Callable[[], Iterable[str]] = tuple

    def scored_rows(self) -> np.ndarray:
        """The positions of the rows that count."""
        return np.flatnonzero(self.counts.sum(axis=1))


@dataclass(frozen=True)
class Scorer(ABC):
    """A metric without `evaluate`. A subclass's fields are the metric's options.

    Attributes:
        name: The name in `evaluate.load` and in the signature.
        columns: The references' columns that it reads, or none. The first alone can serve as `references`.
        benchmark: The dataset that `manyturn score` takes references from by default.
        answer_key: The key of a pipeline's answer that is this metric's prediction, if there is one.
        bare_mappings: Whether an item of the first column may itself be a mapping.
    """

    name: ClassVar[str]
    columns: ClassVar[tuple[str, ...]]
    benchmark: ClassVar[str]
    answer_key: ClassVar[str | None] = None
    bare_mappings: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for setting in dataclasses.fields(self):
            value = getattr(self, setting.name)
            if setting.type is bool and not isinstance(value, bool):
                raise wrong_type(f"{setting.name} to be True or False", value)
            choices = setting.metadata.get("choices")
            if choices and value != setting.default and value not in choices:
                raise unknown(setting.name, value, choices)

    @classmethod
    def option_names(cls) -> list[str]:
        """The names of the metric's options."""
        return [setting.name for setting in dataclasses.fields(cls)]

    @classmethod
    def with_options(cls, options: Mapping[str, Any]) -> "Scorer":
        """A scorer with these `options`. One that the metric does not have is an error."""
        for name in options.keys() - cls.option_names():
            if not cls.option_names():
                raise ManyturnError(f"{cls.name} has no options, so it cannot take {name!r}")
            raise unknown(f"{cls.name} option", name, cls.option_names())
        return cls(**options)

    @abstractmethod
    def count(self, pairs: Pairs) -> Tally:
        """Check and count every row of `pairs`."""

    @abstractmethod
    def protocol(self) -> Settings:
        """The settings that the signature names."""

    def needed_columns(self) -> tuple[str, ...]:
        """Fewer than `columns` where the options make a costly one needless."""
        return self.columns

    def read_own_format(self, path: str) -> dict[str, Any] | None:
        """Predictions by id, if the file at `path` is in a format of this metric's own."""
        return None

    @collection_paused()
    def tally(self, predictions: object, references: object = None, turns: Sequence[int] | None = None) -> Tally:
        """Pair, check and count the rows.

        Args:
            predictions: One item for each row, or a mapping from ids.
            references: A dataset, a list of its rows, or its column `columns[0]`.
            turns: With `allow_partial`, the most turns to score of each row.
        """
        pairs = pair(predictions, references, self.needed_columns(), self.bare_mappings)
        lacking = [index for index, prediction in enumerate(pairs.predictions) if prediction is None]
        if len(lacking) == len(pairs.predictions):
            raise ManyturnError("there is nothing to score")
        if lacking and "allow_partial" not in self.option_names():
            raise ManyturnError(f"{pairs.place(lacking[0])}: no prediction ({len(lacking)} in all)")
        if turns is not None:
            pairs.predictions = [self.first_turns(*row) if row[1] else None for row in zip(pairs.predictions, turns)]
        return self.count(pairs)

    def first_turns(self, prediction: object, count: int) -> object:
        """A row's `prediction` for only its first `count` turns."""
        return as_list(prediction, "a list with one prediction per turn")[:count]

    def report(self, tally: Tally) -> Scores:
        """A tally's figures, its details and the `signature`."""
        settings = {**self.protocol(), **tally.settings, "manyturn": __version__}
        signature = "|".join([self.name, *(f"{name}:{_word(value)}" for name, value in settings.items())])
        return as_scores({**tally.figures(tally.counts.sum(axis=0)), **tally.details, "signature": signature})

    def score(self, predictions: object, references: object = None) -> Scores:
        """The `report` of the `tally` of these predictions and references."""
        return self.report(self.tally(predictions, references))

    def each_row(self, pairs: Pairs, read: Callable[..., T]) -> list[T]:
        """Call `read(prediction, *reference columns)` on every row, naming the row in any error."""
        return pairs.each(read, pairs.predictions, *map(pairs.column, self.columns))


def _word(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value


def each_turn(read: Callable[..., T], *columns: Iterable[Any]) -> list[T]:
    """Call `read` on each turn of a dialogue's parallel `columns`, naming the turn in any error."""
    return map_located(read, columns, "turn {}".format)


def predicted_turns(prediction: object, expected: int, allow_partial: bool | None = None) -> list[Any]:
    """A dialogue's predictions, one per turn.

    Args:
        prediction: What the user gave for the dialogue, or None.
        expected: How many turns it has.
        allow_partial: Whether fewer will do. None for a metric without that option.
    """
    turns = [] if prediction is None else as_list(prediction, "a list with one prediction per turn")
    if len(turns) == expected or (allow_partial and len(turns) < expected):
        return turns
    problem = "no prediction" if prediction is None else f"{len(turns)} turns predicted, but it has {expected}"
    if allow_partial is False and len(turns) < expected:
        problem += "; allow_partial=True (--allow-partial) scores what is present"
    raise ManyturnError(problem)


@functools.lru_cache(256)
def refuse_misspelt_keys(keys: tuple[object, ...], meaningful: tuple[str, ...]) -> None:
    """A turn may have `keys` of its own, but not one that seems meant for a `meaningful` one that it lacks."""
    for lacking in (name for name in meaningful if name not in keys):
        for key in (key for key in keys if key not in meaningful):
            written, meant = name_key(str(key)), name_key(lacking)
            if meant in written or difflib.get_close_matches(written, [meant], cutoff=0.8):
                raise ManyturnError(f"unknown key {key!r}; did you mean {lacking!r}?")


def missing_parts(scored: Iterable[int], expected: Iterable[int]) -> dict[str, int]:
    """How much a partial score leaves out, from each dialogue's `scored` and `expected` number of turns."""
    turns = list(zip(scored, expected))
    return {
        "missing_dialogs": sum(have == 0 < want for have, want in turns),
        "missing_turns": sum(want - have for have, want in turns),
    }


def option(default: object, summary: str, choices: Iterable[str] = ()) -> Any:
    """A scorer's field that is also a flag of `manyturn score`.

    Args:
        default: Its value when it is not given.
        summary: The flag's help.
        choices: The only values allowed, if there is such a list.
    """
    return field(default=default, metadata={"help": summary, "choices": tuple(choices)})


def sum_by_row(counts: np.ndarray, turns: Sequence[int]) -> np.ndarray:
    """Sum `counts`, [all turns, statistics], into [rows, statistics], given each row's number of `turns`."""
    sums = np.zeros((len(turns), counts.shape[1]))
    np.add.at(sums, np.repeat(np.arange(len(turns)), turns), counts)
    return sums


def ratio(part: float, whole: float) -> float:
    """`part` over `whole`, and 0 where the whole is nothing."""
    return float(part / whole) if whole else 0.0


def f1_figures(correct: float, predicted: float, gold: float) -> dict[str, float]:
    """F1, precision and recall from the numbers of `correct`, `predicted` and `gold` items."""
    return {
        "f1": ratio(2 * correct, predicted + gold),
        "precision": ratio(correct, predicted),
        "recall": ratio(correct, gold),
    }
