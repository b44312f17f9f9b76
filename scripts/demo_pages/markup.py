"""HTML around text that is never itself read as HTML."""

import html
from collections.abc import Iterable
from typing import Any


def table(title: str, headers: Iterable[str], rows: Iterable[Iterable[Any]]) -> str:
    """A table under a heading, with every cell escaped."""
    lines = [_row("th", headers), *(_row("td", row) for row in rows)]
    return f'<h3>{html.escape(title)}</h3><table style="width:100%;margin-bottom:16px">{"".join(lines)}</table>'


def _row(tag: str, cells: Iterable[Any]) -> str:
    style = "text-align:left;white-space:pre-line"
    return "<tr>" + "".join(f'<{tag} style="{style}">{html.escape(str(cell))}</{tag}>' for cell in cells) + "</tr>"
