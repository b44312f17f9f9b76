"""A metric's result: a plain dictionary to every user, which `Trainer.log_metrics` can also print."""

from collections.abc import Sized
from typing import Any


def _summary(table: Sized) -> str:
    return f"({len(table)} rows)"


class _Paddable(Sized):
    """`Trainer.log_metrics` pads each value to a width, which a plain dictionary or list refuses."""

    def __format__(self, spec: str) -> str:
        return format(_summary(self), spec) if spec else str(self)


class Breakdown(dict[str, Any], _Paddable):
    """Figures by name, such as `per_domain`."""


class Listing(list[Any], _Paddable):
    """Records, such as `failures`."""


class _BriefBreakdown(Breakdown):
    __str__ = _summary


class _BriefListing(Listing):
    __str__ = _summary


class Scores(dict[str, Any]):
    """The figures, the breakdowns and the `signature`."""

    def copy(self) -> "Scores":
        """An equal copy whose tables show as one line.

        `Trainer.log_metrics` prints a copy, and makes every line as wide as the text of its longest value.
        """
        return Scores({name: _as_table(value, _BriefBreakdown, _BriefListing) for name, value in self.items()})


def as_scores(content: dict[str, Any]) -> Scores:
    """Figures and tables by name, as a metric's result."""
    return Scores({name: _as_table(value, Breakdown, Listing) for name, value in content.items()})


def _as_table(value: object, for_dict: type[Breakdown], for_list: type[Listing]) -> object:
    if isinstance(value, dict):
        return for_dict(value)
    return for_list(value) if isinstance(value, list) else value
