"""A conversation, with the belief and the database's matches beside it."""

import html
from typing import Any

import gradio

from manyturn.errors import ManyturnError
from manyturn.modeling.dialogs.corpus import DialogCorpus
from manyturn.multiwoz import Database
from manyturn.multiwoz.ontology import SEARCHABLE_DOMAINS
from manyturn.scripts.demo_pages.markup import table

_MATCHES_SHOWN = 3
_BUBBLE = (
    "white-space:pre-wrap;overflow-wrap:anywhere;padding:8px 12px;margin:6px 0;border-radius:10px;width:fit-content;"
)
_STYLES = {"user": "margin-left:auto;background:#f9731626", "assistant": "background:#8882", "tool": "opacity:.7"}


def add(model: Any, db_dir: str | None) -> None:
    database = Database.load(db_dir) if issubclass(model.family.corpus_class, DialogCorpus) else None
    history = gradio.State([])  # Gradio keeps one for each visitor
    with gradio.Row():
        with gradio.Column(scale=3):
            transcript = gradio.HTML(min_height=300, max_height=520, autoscroll=True, elem_classes="transcript")
            line = gradio.Textbox(label="Your message", submit_btn=True)
            reset = gradio.Button("Start again", size="sm")
        with gradio.Column(scale=2, visible=database is not None):
            belief = gradio.HTML(elem_classes="belief")

    def respond(text: str, messages: list[dict[str, str]]) -> tuple[Any, ...]:
        if text.startswith("/tool "):
            messages = [*messages, {"role": "tool", "content": text.removeprefix("/tool ")}]
            return "", messages, _transcript(messages), gradio.skip()
        asked = [*messages, {"role": "user", "content": text}]
        try:
            reply = model(asked)
        except ManyturnError as error:
            raise gradio.Error(html.escape(str(error)), print_exception=False) from None
        messages = [*asked, {"role": "assistant", "content": reply["response"]}]
        return "", messages, _transcript(messages), _belief(reply["state"], database) if database else ""

    outputs = [line, history, transcript, belief]
    line.submit(respond, [line, history], outputs, show_progress="minimal")
    reset.click(lambda: ("", [], "", ""), None, outputs)


def _transcript(messages: list[dict[str, str]]) -> str:
    return "".join(
        f'<div class="{one["role"]}" style="{_BUBBLE}{_STYLES[one["role"]]}">{html.escape(one["content"] or "…")}</div>'
        for one in messages
    )


def _belief(state: dict[str, dict[str, str]], database: Database) -> str:
    slots = [(domain, *pair) for domain, own in state.items() for pair in own.items()]
    matches = [
        (domain, len(venues), ", ".join(str(one.get("name") or one.get("trainid")) for one in venues[:_MATCHES_SHOWN]))
        for domain in SEARCHABLE_DOMAINS
        if domain in state
        for venues in [database.query(domain, state[domain])]
    ]
    return table("Belief", ("domain", "slot", "value"), slots) + table(
        "Database", ("domain", "matches", "first"), matches
    )
