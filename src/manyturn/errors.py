"""The error that a user's mistake raises, and helpers that word it."""

import difflib
import reprlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class ManyturnError(ValueError):
    """Bad input, with a one-line message that names the place."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` in front of any `ManyturnError` raised inside."""
    try:
        yield
    except ManyturnError as error:
        raise ManyturnError(f"{place}: {error}") from None


def wrong_type(expected: str, found: object) -> ManyturnError:
    """The error to raise for a value of the wrong kind.

    Args:
        expected: The words that follow "expected", such as "a list of messages".
        found: The value, which is shown cut short.
    """
    return ManyturnError(f"expected {expected}, got {reprlib.repr(found)}")


def unknown(kind: str, name: object, known: Iterable[str]) -> ManyturnError:
    """The error to raise for a name that is not known. It suggests the closest, or else lists a few choices.

    Args:
        kind: What was named, such as "split".
        name: The name that was given.
        known: The names that would have done.
    """
    choices = sorted(known)
    if close := difflib.get_close_matches(str(name), choices, n=1):
        hint = f"; did you mean {close[0]!r}?"
    else:
        hint = f"; choose from {', '.join(choices)}" if len(choices) <= 20 else ""
    return ManyturnError(f"unknown {kind} {name!r}{hint}")
