"""Rating sheets: one CSV for each rater, written blank and read back filled in."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from manyturn.errors import ManyturnError
from manyturn.tables import read_table
from manyturn.writing import write_text

QUESTIONS = ("sensible", "specific")
_SUFFIXES = (".csv", ".tsv")
_ANSWERS = {
    **dict.fromkeys(("1", "1.0", "y", "yes", "true", "예", "네"), True),
    **dict.fromkeys(("0", "0.0", "n", "no", "false", "아니오", "아니요"), False),
    "": None,
}


def write_sheet(path: str | Path, items: Iterable[tuple[str, list[str], str]]) -> None:
    """`items` are an id, a context and a reply. Every cell starts with a label, so none is a formula or a date."""
    if Path(path).exists():
        raise ManyturnError(f"{path} exists and may hold ratings; choose another name")
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerow(("id", "context", "reply", *QUESTIONS))
    for name, context, reply in items:
        lines = [f"{'AB'[turn % 2]}: {_inert(said)}" for turn, said in enumerate([*context, reply])]
        writer.writerow((f"#{_inert(name)}", "\n".join(lines[:-1]), lines[-1], "", ""))
    write_text(path, "\ufeff" + text.getvalue())  # without the mark, Excel garbles Korean


def holds_sheets(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in _SUFFIXES


def read_sheets(path: Path) -> dict[str, list[dict[str, Any]]]:
    """Each reply's ratings, from a sheet or a folder of them. A rater may skip a row that another has rated."""
    sheets = sorted(one for one in path.glob("[!.~]*") if one.suffix.lower() in _SUFFIXES) if path.is_dir() else [path]
    if not sheets:
        raise ManyturnError(f"{path} has no CSV sheets")
    ratings: dict[str, list[dict[str, Any]]] = {}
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


def _rating(place: str, row: dict[str, str]) -> list[dict[str, Any]]:
    for name in QUESTIONS:
        if row[name].lower() not in _ANSWERS:
            raise ManyturnError(f"{place}: {name} is {row[name]!r}; write yes or no, or 1 or 0")
    sensible, specific = (_ANSWERS[row[name].lower()] for name in QUESTIONS)
    if sensible is specific is None:
        return []
    if sensible is None or (sensible and specific is None):
        raise ManyturnError(f"{place}: {QUESTIONS[bool(sensible)]} is blank")
    return [{"sensible": sensible, "specific": bool(specific)}]


def _inert(text: str) -> str:
    """A spreadsheet set to another separator would start a new cell after one, so no formula may follow it."""
    return re.sub(r"""([;,|])[ "]*(?=[=+@-])""", r"\1 '", " ".join(text.split()))
