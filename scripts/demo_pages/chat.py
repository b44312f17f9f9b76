"""A conversation and its calls, with the belief and the database's matches beside it."""

import html
from typing import Any

import gradio

from manyturn.errors import ManyturnError
from manyturn.schema import Database
from manyturn.scripts.chat import call_text
from manyturn.scripts.demo_pages.markup import table
from manyturn.states import State

_MATCHES_SHOWN = 3
_BUBBLE = (
    "white-space:pre-wrap;overflow-wrap:anywhere;padding:8px 12px;margin:6px 0;border-radius:10px;width:fit-content;"
)
_STYLES = {
    "user": "margin-left:auto;background:#f9731626",
    "assistant": "background:#8882",
    "tool": "opacity:.7",
    "call": "opacity:.7;font-family:monospace",
}


def add(model: Any, db_dir: str | None) -> None:
    """Add the page for a conversation to the current tab.

    Args:
        model: A pipeline that takes messages.
        db_dir: The folder with a MultiWOZ model's database, if not the usual one.
    """
    database = model.responder.database(db_dir)
    history = gradio.State([])  # Gradio keeps one for each visitor
    with gradio.Row():
        with gradio.Column(scale=3):
            transcript = gradio.HTML(min_height=300, max_height=520, autoscroll=True, elem_classes="transcript")
            line = gradio.Textbox(label="Your message", submit_btn=True)
            reset = gradio.Button("Start again", size="sm")
        with gradio.Column(scale=2):
            belief = gradio.HTML(elem_classes="belief")

    def respond(text: str, messages: list[dict[str, Any]]) -> tuple[Any, ...]:
        if text.startswith("/tool "):
            messages = [*messages, {"role": "tool", "content": text.removeprefix("/tool ")}]
            return "", messages, _transcript(messages), gradio.skip()
        asked = [*messages, {"role": "user", "content": text}]
        try:
            reply = model(asked)
        except ManyturnError as error:
            raise gradio.Error(html.escape(str(error)), print_exception=False) from None
        calls = list(map(call_text, reply.get("calls", ())))
        messages = [*asked, {"role": "assistant", "content": reply.get("response", ""), "shown_calls": calls}]
        return "", messages, _transcript(messages), _belief(reply["state"], database) if "state" in reply else ""

    outputs = [line, history, transcript, belief]
    line.submit(respond, [line, history], outputs, show_progress="minimal")
    reset.click(lambda: ("", [], "", ""), None, outputs)


def _transcript(messages: list[dict[str, Any]]) -> str:
    bubbles = []
    for message in messages:
        bubbles += [_bubble("call", call) for call in message.get("shown_calls", ())]
        bubbles.append(_bubble(message["role"], message["content"] or "…"))
    return "".join(bubbles)


def _bubble(kind: str, text: str) -> str:
    return f'<div class="{kind}" style="{_BUBBLE}{_STYLES[kind]}">{html.escape(text)}</div>'


def _belief(state: State, database: Database | None) -> str:
    slots = [(service, slot, value) for service, own in state.items() for slot, value in own.items()]
    belief = table("Belief", ("domain", "slot", "value"), slots)
    if database is None:
        return belief
    matches = []
    for service in database.searchable:
        if service in state:
            key = database.schema.services[service].key
            first = database.query(service, state[service], limit=_MATCHES_SHOWN)
            names = ", ".join(str(row.get(key, "")) for row in first) if key else ""
            matches.append((service, database.count(service, state[service]), names))
    return belief + table("Database", ("domain", "matches", "first"), matches)
