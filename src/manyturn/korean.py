"""Korean morphemes, from MeCab-ko."""

import functools
from typing import Any

from manyturn.errors import ManyturnError


def morpheme_starts(text: str) -> list[int]:
    """Where a morpheme starts inside a word. The text is found again by search, so no character is ever lost."""
    starts, end = [], 0
    for morpheme in _analyzer().morphs(text):
        if (start := text.find(morpheme, end)) >= 0:
            is_inside_word = start > 0 and not text[start - 1].isspace()
            if is_inside_word:
                starts.append(start)
            end = start + len(morpheme)
    return starts


def mark_morphemes(text: str, mark: str) -> str:
    """`text` with `mark` between the morphemes of each word."""
    starts = morpheme_starts(text)
    return mark.join(text[start:end] for start, end in zip([0, *starts], [*starts, len(text)]))


@functools.cache
def _analyzer() -> Any:
    try:
        from mecab import MeCab
    except ImportError:
        raise ManyturnError(
            "splitting morphemes needs MeCab-ko; install manyturn's `korean` extra, on Python 3.11 or 3.12"
        ) from None
    return MeCab()
