"""An utterance's intents and highlighted slots."""

import html
import json
from typing import Any

import gradio

from manyturn.errors import ManyturnError
from manyturn.scripts.demo_pages.markup import table


def add(model: Any) -> None:
    """Add the page for an NLU pipeline to the current tab."""
    line = gradio.Textbox(label="Utterance", submit_btn=True)

    def label(text: str) -> str:
        try:
            found = model(text)
        except ManyturnError as error:
            raise gradio.Error(html.escape(str(error)), print_exception=False) from None
        intents = [(one["label"], f"{one['score']:.2f}") for one in found["intents"]]
        slots = [(one["slot"], one["text"], json.dumps(one["value"], ensure_ascii=False)) for one in found["slots"]]
        tables = table("Intents", ("intent", "score"), intents) + table("Slots", ("slot", "text", "value"), slots)
        return f'<p style="font-size:1.3em">{_highlighted(text, found["slots"])}</p>{tables}'

    line.submit(label, line, gradio.HTML(elem_classes="labels"), show_progress="minimal")


def _highlighted(text: str, slots: list[dict[str, Any]]) -> str:
    """A slot that overlaps an earlier one is left to the table."""
    marked, end = "", 0
    for slot in sorted(slots, key=lambda slot: slot["start"]):
        if slot["start"] >= end:
            marked += f"{html.escape(text[end : slot['start']])}<mark>{html.escape(slot['text'])}</mark>"
            end = slot["end"]
    return marked + html.escape(text[end:])
