"""A conversation, with examples of what to say next, and what the model made of it beside it."""

import html
from collections.abc import Sequence
from typing import Any

import gradio

from manyturn import sources
from manyturn.errors import ManyturnError
from manyturn.scripts.demo_pages import browser, parts
from manyturn.scripts.demo_pages.conversations import Conversations, Turn
from manyturn.scripts.demo_pages.guides import Guide, guide_for
from manyturn.scripts.demo_pages.markup import paragraph
from manyturn.scripts.demo_pages.models import Served

_PATIENCE = 0.4  # seconds that the server waits for a reply before it shows the message without one
_POLL = 0.3  # seconds


def add(demo: gradio.Blocks, served: Served) -> None:
    """Add the page for a model that takes messages to the current tab of the `demo`."""
    guide, model = guide_for(served), served.identity
    conversations = Conversations(sources.cache_folder() / "demo", model, guide.read, guide.respond)
    parts.introduction(guide.what(), guide.limits())
    with gradio.Row():
        with gradio.Column(scale=3):
            transcript = gradio.Chatbot(
                label="Conversation",
                show_label=False,
                autoscroll=False,
                placeholder="Click an example below, or type.",
                height="clamp(240px, 100vh - 390px, 520px)",
                render_markdown=False,
                latex_delimiters=[],
                allow_tags=False,
                group_consecutive_messages=False,
                buttons=[],
                feedback_options=None,
                elem_classes="transcript",
            )
            notice = parts.notice()
            box = gradio.Textbox(
                label="Your message", submit_btn="Send", max_lines=4, elem_id=model, elem_classes="message-box"
            )
            examples = parts.example_buttons("Click an example to send it:")
        with gradio.Column(scale=2):
            start_again = gradio.Button("Start again", size="md")
            panel = parts.text_block(guide.panel([]), "panel")
    parts.about(served.family, guide.details())
    receipt, nudge = gradio.JSON(visible=False), gradio.Textbox(visible="hidden")
    poll = gradio.Timer(_POLL, active=False)

    def refresh(kept: dict[str, Any]) -> list[Any]:
        page = browser.Page.model_validate(kept)
        if page.model != model:  # the page is from an earlier server on this port
            return [_receipt(page, []) | {"reload": True}, *[gradio.skip()] * (len(outputs) - 1)]
        for secret in page.ended:
            conversations.get(secret).end()
        try:
            turns = conversations.get(page.secret).receive(page.outbox, _PATIENCE)
        except ManyturnError as error:
            raise gradio.Error(html.escape(str(error)), print_exception=False) from None
        answered, waits = [turn for turn in turns if turn.reply], any(turn.waits for turn in turns)
        return [
            _receipt(page, turns),
            _transcript(guide, turns),
            _notice(page, turns),
            guide.panel(answered),
            gradio.update(active=waits),
            *(
                [gradio.update(interactive=False) for _ in examples]
                if waits
                else parts.show_examples(guide.examples(answered))
            ),
        ]

    # The browser alone handles what the visitor does, and then nudges the one event that paints the tab. That runs one
    # at a time and never writes to the box, so a late reply can neither undo "Start again" nor erase what was typed.
    box.submit(None, [box, receipt], [box, notice, nudge], js=browser.call("send", model))
    for example in examples:
        example.click(None, [example, receipt], [notice, nudge], js=browser.call("click", model))
    gradio.on([start_again.click, transcript.clear], None, None, [box, nudge], js=browser.call("startAgain", model))
    demo.load(None, None, box, js=browser.call("restore", model))
    outputs = [receipt, transcript, notice, panel, poll, *examples]
    gradio.on(
        [demo.load, nudge.change, poll.tick],
        refresh,
        receipt,
        outputs,
        js=browser.call("request", model),
        trigger_mode="always_last",
        **parts.QUIET,
    ).success(None, receipt, box, js=browser.call("settle", model))


def _receipt(page: browser.Page, turns: Sequence[Turn]) -> dict[str, Any]:
    """The outbox is settled as a whole, so that a refusal stays on show while another message is awaited."""
    sent = {one.id for one in page.outbox}
    settled = [] if any(turn.waits for turn in turns) else [turn for turn in turns if turn.id in sent]
    return {
        "settled": [turn.id for turn in settled],
        "refused": [turn.id for turn in settled if turn.refusal],
        "last": next((turn.id for turn in reversed(turns) if turn.reply), ""),
        "ended": page.ended,
    }


def _notice(page: browser.Page, turns: Sequence[Turn]) -> str:
    sent = {one.id for one in page.outbox}
    if refusals := [turn.refusal for turn in turns if turn.refusal and turn.id in sent]:
        return parts.refusal(refusals[-1])
    return paragraph("Waiting for the reply…" if any(turn.waits for turn in turns) else "", kind="quiet")


def _transcript(guide: Guide, turns: Sequence[Turn]) -> list[dict[str, Any]]:
    bubbles = []
    for position, turn in enumerate(turns):
        if turn.refusal:
            continue
        if turn.role != "user":
            title = "Search results" if turn.role == "tool" else "The system's part, as you typed it"
            bubbles.append(_bubble("assistant", turn.content, title))
            continue
        bubbles.append(_bubble("user", turn.content or "(silence)"))
        if turn.reply:
            bubbles += [_bubble("assistant", call, "Call") for call in turn.reply.calls]
            bubbles.append(_bubble("assistant", guide.words(turn.reply, turns[:position])))
    return bubbles


def _bubble(role: str, text: str, title: str | None = None) -> dict[str, Any]:
    # Even without Markdown, the component reads its content as HTML.
    return {
        "role": role,
        "content": html.escape(text, quote=False),
        **({"metadata": {"title": title}} if title else {}),
    }
