"""HTML around text that is never itself read as HTML, and the style of it."""

import html
import re
from collections.abc import Iterable, Sequence

STYLE = """
.gradio-container { width: 100% !important; max-width: 1280px !important; margin: 0 auto; }
.column { gap: 8px !important; }
.html-container { padding: 0 !important; }
.text p { margin: 0 0 4px !important; overflow-wrap: anywhere; }
.text h3 { margin: 14px 0 6px !important; font-size: var(--text-lg) !important; overflow-wrap: anywhere; }
.text .quiet { color: var(--block-title-text-color) !important; }
.text pre { overflow-x: auto; }
/* A shadow at the right edge says that there is more. At the end, a patch that scrolls with the table covers it. */
.scrolls {
    overflow-x: auto; margin-bottom: 8px;
    background:
        linear-gradient(var(--body-background-fill), var(--body-background-fill)) right / 16px 100% no-repeat local,
        linear-gradient(to left, #8888, transparent) right / 16px 100% no-repeat scroll;
}
.scrolls table { width: 100%; margin: 0 !important; border: 0 !important; }
.scrolls tr { border: 0 !important; border-bottom: 1px solid var(--border-color-primary) !important; }
.scrolls th, .scrolls td {
    padding: 4px 8px !important; border: 0 !important; text-align: left; vertical-align: top;
    white-space: pre-line; word-break: normal; overflow-wrap: break-word;
}
.scrolls.rows td { white-space: nowrap; }
.scrolls tr.marked { background: #f9731622; box-shadow: inset 3px 0 var(--color-accent); }
.scrolls.stacks td:first-child { white-space: nowrap; }
.transcript .md { white-space: pre-wrap; overflow-wrap: anywhere; font-size: var(--text-md); }
.transcript .message-row { margin-top: 6px !important; margin-bottom: 6px !important; }
.notice p { margin: 0 !important; min-height: 1.5em; }
.text .refusal { color: #b91c1c !important; font-weight: 600; }
.dark .text .refusal { color: #fca5a5 !important; }
.examples { gap: 6px !important; }
.examples button {
    flex: 0 1 auto !important; width: auto !important; min-width: 0 !important; text-align: left; font-weight: 400;
}
@media (max-width: 700px) {
    .tabs { margin: 0 -18px; width: auto !important; }
    .scrolls.stacks thead, .scrolls.stacks td:empty { display: none !important; }
    .scrolls.stacks table, .scrolls.stacks tbody, .scrolls.stacks tr, .scrolls.stacks td { display: block; }
    .scrolls.stacks td::before { content: attr(data-heading) ": "; font-weight: 600; }
}
"""


def paragraph(text: str, lead: str = "", kind: str = "") -> str:
    """A paragraph of `text`, after a `lead` in bold. `kind` is a class of the style, such as `quiet`."""
    start = f"<strong>{html.escape(lead)}</strong> " if lead else ""
    return f'<p class="{kind}">{start}{html.escape(text)}</p>'


def prose(text: str, lead: str = "") -> str:
    """As `paragraph`, for the package's own `text`, in which backticks mark code."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", paragraph(text, lead))


def heading(title: str) -> str:
    """The `title` of a part of a tab."""
    return f"<h3>{html.escape(title)}</h3>"


def table(
    title: str,
    headers: Sequence[str],
    rows: Iterable[Sequence[object]],
    empty: str = "",
    kind: str = "",
    marked: Iterable[int] = (),
) -> str:
    """A table under a heading. One that is too wide scrolls, also from the keyboard.

    Args:
        title: The heading.
        headers: The columns' names.
        rows: The cells.
        empty: What to say in place of a table without rows.
        kind: `rows` keeps each cell on one line, and `stacks` puts the cells below each other on a phone.
        marked: The positions of the rows that stand out.
    """
    names, marked = [html.escape(name) for name in headers], set(marked)
    lines = []
    for position, row in enumerate(rows):
        cells = "".join(f'<td data-heading="{name}">{_breakable(cell)}</td>' for name, cell in zip(names, row))
        lines.append(f'<tr class="marked">{cells}</tr>' if position in marked else f"<tr>{cells}</tr>")
    if not lines:
        return heading(title) + paragraph(empty, kind="quiet")
    head = "".join(f'<th scope="col">{name}</th>' for name in names)
    return (
        f'{heading(title)}<div class="scrolls {kind}" role="region" aria-label="{html.escape(title)}" tabindex="0">'
        f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(lines)}</tbody></table></div>"
    )


def _breakable(cell: object) -> str:
    """A long name may wrap after an underscore."""
    return re.sub(r"(?<=\w{12}_)", "<wbr>", html.escape(str(cell)))
