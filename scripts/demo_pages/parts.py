"""The components that several tabs have."""

from collections.abc import Sequence
from typing import Any

import gradio

from manyturn.modeling.inference.family import Family
from manyturn.scripts.demo_pages.markup import paragraph, prose

MOST_EXAMPLES = 4
QUIET: dict[str, Any] = {"show_progress": "hidden", "concurrency_limit": None, "api_visibility": "private"}
"""The options of an event that covers nothing while it runs, and keeps no other visitor waiting."""


def text_block(content: str = "", name: str = "") -> gradio.HTML:
    """A place for what `markup` makes, with `name` as a further class."""
    return gradio.HTML(content, elem_classes=["text", name] if name else ["text"], js_on_load=None)


def notice() -> gradio.HTML:
    """A line that says what became of the last message, which a screen reader reads out."""
    template = '<div role="status">${value}</div>'
    return gradio.HTML(paragraph(""), html_template=template, elem_classes=["text", "notice"], js_on_load=None)


def introduction(what: str, limits: str) -> None:
    """Open a tab with `what` its model is, and its `limits`."""
    text_block(paragraph(what, "What it is.") + paragraph(limits, "What it cannot do."), "introduction")


def about(family: Family, details: str = "") -> None:
    """Close a tab with `details` of its model, and what the cards of its `family` say."""
    with gradio.Accordion("More about this model", open=False):
        text_block("".join(map(prose, [*family.description.split("\n\n"), family.limits])) + details, "about")


def example_buttons(label: str) -> list[gradio.Button]:
    """Buttons under a `label`, for `show_examples` to fill. `gradio.Examples` would forget them at a restart."""
    text_block(paragraph(label, kind="quiet"))
    with gradio.Row(elem_classes="examples"):
        return [gradio.Button("", size="md", visible=False) for _ in range(MOST_EXAMPLES)]


def show_examples(examples: Sequence[str]) -> list[dict[str, Any]]:
    """The updates that put the first `examples` on the buttons, and hide the others."""
    shown = [gradio.update(value=text, visible=True, interactive=True) for text in examples[:MOST_EXAMPLES]]
    return shown + [gradio.update(visible=False) for _ in range(MOST_EXAMPLES - len(shown))]


def refusal(reason: str) -> str:
    """Why a visitor's words were not taken."""
    return paragraph(f"Not sent: {reason}.", kind="refusal")
