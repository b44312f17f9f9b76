"""Rating sheets: one CSV for each rater, written blank and read back filled in."""

import csv
import io
import itertools
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TypedDict

from manyturn.errors import ManyturnError
from manyturn.tables import read_table
from manyturn.workbooks import WORKBOOK_SUFFIXES
from manyturn.writing import check_output, write_text

QUESTIONS = ("sensible", "specific")
_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)
_ANSWERS = {
    **dict.fromkeys(("1", "1.0", "y", "yes", "true", "예", "네"), True),
    **dict.fromkeys(("0", "0.0", "n", "no", "false", "아니오", "아니요"), False),
    "": None,
}


class Rating(TypedDict):
    """One rater's answers about one reply."""

    sensible: bool
    specific: bool


def write_sheet(path: str | Path, items: Iterable[tuple[str, list[str], str]]) -> None:
    """Write a blank sheet. Every cell starts with a label, so none is a formula or a date.

    Args:
        path: Where to write. A file that exists may hold ratings, and is never replaced.
        items: For each row, an id, the utterances before the reply, and the reply.
    """
    check_output(path, kind=None)
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerow(("id", "context", "reply", *QUESTIONS))
    for name, context, reply in items:
        lines = [f"{'AB'[turn % 2]}: {_inert(said)}" for turn, said in enumerate([*context, reply])]
        writer.writerow((f"#{_inert(name)}", "\n".join(lines[:-1]), lines[-1], "", ""))
    write_text(path, "\ufeff" + text.getvalue())  # without the mark, Excel garbles Korean


def holds_sheets(path: Path) -> bool:
    """Whether `path` is a sheet or a folder, and not a file of predictions."""
    return path.is_dir() or path.suffix.lower() in _SUFFIXES


def read_sheets(path: Path) -> dict[str, list[Rating]]:
    """Each reply's ratings, from the sheet or the folder at `path`. A rater may skip a row that another rated."""
    sheets = sorted(one for one in path.glob("[!.~]*") if one.suffix.lower() in _SUFFIXES) if path.is_dir() else [path]
    if not sheets:
        raise ManyturnError(f"{path} has no CSV sheets or workbooks")
    for first, second in itertools.combinations(sheets, 2):
        if first.stem == second.stem:  # saving a sheet as a workbook leaves both, and its rater would count twice
            raise ManyturnError(f"{first} and {second.name} seem to be one rater's sheet; remove one of them")
    ratings: dict[str, list[Rating]] = {}
    first_seen: dict[str, tuple[str, list[str]]] = {}
    for sheet in sheets:
        own = set()
        for place, row in read_table(sheet, {name: (name,) for name in ("id", "reply", *QUESTIONS)}):
            name, words = row["id"].lower(), row["reply"].lower().split()
            if not name or name in own:
                raise ManyturnError(f"{place}: the id {name!r} is blank or appears twice")
            if first_seen.setdefault(name, (place, words))[1] != words:
                raise ManyturnError(f"{place}: the reply is not the one at {first_seen[name][0]}")
            own.add(name)
            ratings.setdefault(name, []).extend(_rating(place, row))
    if unrated := [name for name in ratings if not ratings[name]]:
        raise ManyturnError(f"{first_seen[unrated[0]][0]}: nobody has rated this reply ({len(unrated)} in all)")
    return ratings


def _rating(place: str, row: dict[str, str]) -> list[Rating]:
    for name in QUESTIONS:
        if row[name].lower() not in _ANSWERS:
            raise ManyturnError(f"{place}: {name} is {row[name]!r}; write yes or no, or 1 or 0")
    sensible, specific = (_ANSWERS[row[name].lower()] for name in QUESTIONS)
    if sensible is specific is None:
        return []
    if sensible is None or (sensible and specific is None):
        raise ManyturnError(f"{place}: {'sensible' if sensible is None else 'specific'} is blank")
    return [{"sensible": sensible, "specific": bool(specific)}]


def _inert(text: str) -> str:
    """A spreadsheet set to another separator would start a new cell after one, so no formula may follow it."""
    return re.sub(r"""([;,|])[ "]*(?=[=+@-])""", r"\1 '", " ".join(text.split()))
