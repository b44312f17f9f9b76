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
    return ManyturnError(f"expected {expected}, got {reprlib.repr(found)}")


def unknown(kind: str, name: object, known: Iterable[str]) -> ManyturnError:
    choices = sorted(known)
    if close := difflib.get_close_matches(str(name), choices, n=1):
        hint = f"; did you mean {close[0]!r}?"
    else:
        hint = f"; choose from {', '.join(choices)}" if len(choices) <= 20 else ""
    return ManyturnError(f"unknown {kind} {name!r}{hint}")
