"""An utterance's intents and highlighted slots."""

import calendar
import functools
from collections.abc import Mapping
from typing import Any

import gradio

from manyturn.errors import ManyturnError
from manyturn.modeling.utterances.labels import FilledSlot
from manyturn.scripts.demo_pages import parts
from manyturn.scripts.demo_pages.markup import paragraph, table
from manyturn.scripts.demo_pages.models import Served
from manyturn.scripts.demo_pages.utterance_examples import utterance_examples
from manyturn.scripts.typed_lines import read_line


def add(demo: gradio.Blocks, served: Served) -> None:
    """Add the page for an NLU model to the current tab of the `demo`."""
    model = served.pipeline
    config = model.responder.model.config
    intents = getattr(config, "intents", None) or {}
    slots = (getattr(config, "slots", None) or {}) if getattr(model.responder, "finds_slots", True) else {}
    parts.introduction(*_introduction(len(intents), len(slots), getattr(config, "single_intent", False)))
    box = gradio.Textbox(label="Utterance", submit_btn="Label it", max_lines=4)
    examples = parts.example_buttons("Click an example to label it:")
    notice = parts.notice()
    colours = dict.fromkeys(slots, "blue")  # some of Gradio's own put white on yellow
    marked = gradio.HighlightedText(
        label="What it read", color_map=colours, interactive=False, visible=False, elem_classes="marked"
    )
    found = parts.text_block(name="labels")
    known_intents = [(name, entry.get("description", "")) for name, entry in intents.items()]
    known_slots = [(name, entry["type"], entry.get("description", "")) for name, entry in slots.items()]
    parts.about(
        served.family,
        table("Intents that it knows", ("intent", "description"), known_intents, "None.")
        + table("Slots that it knows", ("slot", "type", "description"), known_slots, "None."),
    )

    def label(typed: str) -> tuple[str, Any, str]:
        try:
            text = read_line(model, typed or "")["content"]
            answer = model(text)
        except ManyturnError as error:
            return parts.refusal(str(error)), gradio.update(visible=False), ""
        scored = [(one["label"], f"{one['score']:.0%}") for one in answer["intents"]]
        filled = [(one["slot"], one["text"], value_text(one["value"])) for one in answer["slots"]]
        tables = table("Intents", ("intent", "score"), scored, "None is likely enough.") if intents or scored else ""
        tables += table("Slots", ("slot", "words", "value"), filled, "None was found.") if slots or filled else ""
        return paragraph(""), gradio.update(value=_pieces(text, answer["slots"]), visible=True), tables

    shown = [notice, marked, found]
    box.submit(label, box, shown, trigger_mode="always_last", **parts.QUIET)
    for example in examples:
        example.click(None, example, box, js="text => text").then(label, example, shown, **parts.QUIET)
    tried = functools.cache(lambda: utterance_examples(model, intents, slots) or [str(served.family.example)])
    demo.load(lambda: parts.show_examples(tried()), None, examples, **parts.QUIET)


def value_text(value: object) -> str:
    """A slot's value in words.

    >>> value_text({"type": "absolute", "from": {"hour": 19, "minute": 0}, "to": {"hour": 21, "minute": 30}})
    'from 19:00 to 21:30'
    >>> value_text({"day": 12, "month": 3, "year": 2027}), value_text({"amount": 1250.0, "currency": "GBP"})
    ('12 March 2027', '1,250 GBP')
    """
    match value:
        case None:
            return "(no one value)"
        case {"day": day, "month": int(month), "year": year}:
            return f"{day} {calendar.month_name[month]} {year}"
        case {"hour": hour, "minute": minute}:
            return f"{hour:02}:{minute:02}"
        case {"amount": amount, "currency": currency}:
            number = f"{amount:,.2f}".removesuffix(".00")
            return f"{number} (no currency given)" if currency == "ambiguous" else f"{number} {currency}"
        case {"from": start, "to": end}:
            return f"from {value_text(start)} to {value_text(end)}"
        case {"days": length}:
            return "1 day" if length == 1 else f"{length:g} days"
        case {"minutes": length}:
            return "1 minute" if length == 1 else f"{length:g} minutes"
        case {"type": "periodic"}:
            return "a period that recurs"
        case {"type": "ambiguous"}:
            return "a vague period"
        case Mapping():
            return ", ".join(f"{key} {value_text(one)}" for key, one in value.items())
    return str(value)


def _introduction(intents: int, slots: int, is_single: bool) -> tuple[str, str]:
    jobs = []
    if intents:
        how_many = "which one" if is_single else "which"
        jobs.append(f"says {how_many} of its {intents} intents the writer has (an intent is what somebody wants)")
    if slots:
        jobs.append(f"marks the words that fill any of its {slots} slots (a slot is a detail, such as a date)")
    what = f"A model that reads one message and {', and '.join(jobs) or 'labels it'}."
    limits = (
        'It makes no replies, remembers no earlier message, and knows only the labels under "More about this model".'
    )
    return what, limits if slots else f"{limits} It finds no details such as dates."


def _pieces(text: str, slots: list[FilledSlot]) -> list[tuple[str, str | None]]:
    """A slot that overlaps an earlier one is left to the table."""
    pieces: list[tuple[str, str | None]] = []
    end = 0
    for slot in sorted(slots, key=lambda slot: slot["start"]):
        if slot["start"] >= end:
            pieces += [(text[end : slot["start"]], None), (slot["text"], slot["slot"])]
            end = slot["end"]
    return [piece for piece in (*pieces, (text[end:], None)) if piece[0]]
