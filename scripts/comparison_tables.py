"""A comparison of systems as text, Markdown, LaTeX or CSV."""

import csv
import io
import re
from collections.abc import Callable

from tabulate import tabulate

from manyturn.metrics.bootstrap import Comparison, Standing
from manyturn.scripts import output

_LEVEL = 0.05
_LEGEND = "95% intervals are in brackets. A star marks a difference from the first system at Holm-corrected p < 0.05."
_CSV_HEADINGS = (
    "figure",
    "system",
    "value",
    "low",
    "high",
    "difference",
    "difference_low",
    "difference_high",
    "p_value",
    "holm_p_value",
)


def _text(names: list[str], comparison: Comparison) -> str:
    rows = [
        [figure if index == 0 else "", name, *standing]
        for figure, standings in comparison.items()
        for index, (name, standing) in enumerate(zip(names, standings))
    ]
    return output.table(rows, ["figure", "system", *Standing._fields])


def _csv(names: list[str], comparison: Comparison) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_CSV_HEADINGS)
    for figure, standings in comparison.items():
        for name, one in zip(names, standings):
            bounds = one.difference_interval or (None, None)
            inert = re.sub(r"(^|[;\t\r\n])(?=\s*[=+@-])", r"\1'", name)  # or a spreadsheet would see a formula
            writer.writerow(
                [figure, inert, one.value, *one.interval, one.difference, *bounds, one.p_value, one.holm_p_value]
            )
    return text.getvalue().rstrip("\n")


def _markdown(names: list[str], comparison: Comparison) -> str:
    escaped = [re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(name.split())) for name in names]
    return f"{_paper_table(escaped, comparison, 'pipe')}\n\n{_LEGEND}"


def _latex(names: list[str], comparison: Comparison) -> str:
    table = _paper_table([" ".join(name.split()) for name in names], comparison, "latex_booktabs")
    # A bracket or a star that opens a row would be read as part of the line break before it.
    table = re.sub(r"(?m)^ (?=[\[*])", " {}", table)
    table = table.replace("|", r"\textbar{}")  # which LaTeX's default font would print as a dash
    return f"% {_LEGEND}\n{table}"


def _paper_table(names: list[str], comparison: Comparison, style: str) -> str:
    """A row for each system and a column for each figure."""
    columns = [list(map(_cell, standings)) for standings in comparison.values()]
    rows = list(zip(names, *columns))
    return tabulate(rows, ["system", *comparison], style, disable_numparse=True)


def _cell(standing: Standing) -> str:
    low, high = map(output.format_value, standing.interval)
    differs = standing.holm_p_value is not None and standing.holm_p_value < _LEVEL
    return f"{output.format_value(standing.value)}{'*' if differs else ''} [{low}, {high}]"


FORMATS: dict[str, Callable[[list[str], Comparison], str]] = {
    "text": _text,
    "markdown": _markdown,
    "latex": _latex,
    "csv": _csv,
}
