"""Printing results."""

import json
from typing import Any

from tabulate import tabulate


def print_json(content: object) -> None:
    """Print `content` as one line of JSON."""
    print(json.dumps(content, ensure_ascii=False))


def print_scores(scores: dict[str, Any]) -> None:
    """Print the figures in `scores` with their spread, then each breakdown as a table, then the signature."""
    intervals, spread = scores.get("intervals", {}), scores.get("std", {})
    figures, tables = [], []
    for name, value in scores.items():
        if name in ("intervals", "std", "signature"):
            continue
        if name in intervals:
            figures.append([name, format_value(value), f"95% interval {format_value(intervals[name])}"])
        elif not isinstance(value, dict | list):
            figures.append([name, format_value(value), f"± {format_value(spread[name])}" if name in spread else ""])
        elif value and isinstance(value, list):
            tables.append(table([list(row.values()) for row in value], list(value[0])))
        elif value:
            tables.append(breakdown(name, value))
    print("\n\n".join([table(figures), *tables, scores["signature"]]))


def breakdown(title: str, entries: dict[str, Any]) -> str:
    """A table of `entries`, each a number or a mapping of figures, with `title` over their names."""
    first = next(iter(entries.values()))
    if isinstance(first, dict):
        columns = list(dict.fromkeys(key for entry in entries.values() for key in entry))
        return table([[name, *map(entry.get, columns)] for name, entry in entries.items()], [title, *columns])
    return table([list(entry) for entry in entries.items()], [title, ""])


def table(rows: list[list[Any]], headers: list[str] | None = None) -> str:
    """`rows` as aligned text, under `headers` if there are any."""
    cells = [[format_value(cell) for cell in row] for row in rows]
    return tabulate(cells, headers or (), "simple" if headers else "plain", disable_numparse=True)


def format_value(value: object) -> str:
    """A figure, an interval or a list as a table shows it."""
    if isinstance(value, list):
        is_interval = bool(value) and isinstance(value[0], float)
        return (" to " if is_interval else ", ").join(map(format_value, value))
    if isinstance(value, float):
        return f"{value:.4f}" if abs(value) <= 1 else f"{value:.2f}"
    return "" if value is None else str(value)
