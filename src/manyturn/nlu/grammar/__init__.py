"""A grammar of English slot values. Importing this package registers its rules; each is compiled on first use."""

from manyturn.nlu.grammar import (
    counts,
    date_ranges,
    days,
    holidays,
    lengths,
    moments,
    money,
    named_periods,
    numbers,
    periods,
    time_ranges,
    times,
)

__all__ = [
    "counts",
    "date_ranges",
    "days",
    "holidays",
    "lengths",
    "moments",
    "money",
    "named_periods",
    "numbers",
    "periods",
    "time_ranges",
    "times",
]
