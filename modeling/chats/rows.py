"""Open-domain dialogues, and what a model predicts for them."""

from typing import NotRequired, TypedDict

from manyturn.modeling.inference.rows import Row


class ChatRow(TypedDict):
    """A dialogue that is only what was said.

    Attributes:
        dialog_id: Its id in the benchmark or the file, or else its position.
        utterances: The turns, in order. Each after the first is a reply.
        stranger: Another dialogue's utterances, in rows that are to be scored. None if there is no other.
    """

    dialog_id: str
    utterances: list[str]
    stranger: NotRequired[list[str] | None]


class ReplyPrediction(TypedDict):
    """A model's reply at one turn, and how it scores the recorded reply.

    Attributes:
        response: The model's own reply.
        loss: The recorded reply's negative log-likelihood, in nats.
        right_tokens: How many of its tokens were the likeliest.
        tokens: How many tokens it has.
        bytes: Its length in UTF-8.
        loss_out_of_context: Its loss after the stranger's utterances.
    """

    response: str
    loss: float
    right_tokens: int
    tokens: int
    bytes: int
    loss_out_of_context: NotRequired[float]


def plain_spacing(text: str) -> str:
    """The text as a model reads it: without space at its ends, and with ordinary spaces for non-breaking ones."""
    return text.strip().replace("\N{NO-BREAK SPACE}", " ").replace("\N{NARROW NO-BREAK SPACE}", " ")


def text_only(row: Row) -> ChatRow:
    """A benchmark's row without its labels. MultiWOZ's `user` and `system` columns become alternate utterances."""
    if "utterances" in row:
        utterances = row["utterances"]
    else:
        utterances = [text for exchange in zip(row["user"], row["system"]) for text in exchange]
    return {"dialog_id": row["dialog_id"], "utterances": utterances}


def with_strangers(rows: list[ChatRow]) -> list[ChatRow]:
    """Give each dialogue another's utterances, as the wrong context that shows whether the right one is used."""
    if len(rows) == 1:
        return [{**rows[0], "stranger": None}]
    distance = len(rows) // 2  # neighbours are often about the same thing
    return [{**row, "stranger": rows[index - distance]["utterances"]} for index, row in enumerate(rows)]
