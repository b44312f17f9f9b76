"""Rows in the bAbI columns from a user's file or from a conversation."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from manyturn.errors import ManyturnError
from manyturn.files import read_records
from manyturn.modeling.messages import Message
from manyturn.modeling.task import Row

SILENCE = "<SILENCE>"


class _Dialog(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    dialog_id: str
    user: list[str] = Field(min_length=1)
    answers: list[list[str]]
    facts: list[list[str]] | None = None


def read_rows(path: str | Path) -> list[Row]:
    rows = []
    for index, (place, record) in enumerate(read_records(path)):
        try:
            row = _Dialog.model_validate({"dialog_id": record.get("id", index), **record}).model_dump()
        except ValidationError as error:
            problem = error.errors()[0]
            raise ManyturnError(f"{place}: {'.'.join(map(str, problem['loc']))}: {problem['msg']}") from None
        row["facts"] = row["facts"] or [[] for _ in row["user"]]
        if not len(row["user"]) == len(row["answers"]) == len(row["facts"]) or not all(row["answers"]):
            raise ManyturnError(f"{place}: user, answers and facts need one item per turn, and each turn an answer")
        rows.append(row)
    return rows


def conversation_row(messages: list[Message]) -> Row:
    """Each line of a `tool` message is a fact. Where the user said nothing before a reply, that is a silence."""
    row: Row = {"user": [], "answers": [], "facts": []}
    words, facts = [], []
    for message in [*messages, {"role": "assistant", "content": ""}]:
        if message["role"] == "user":
            words += message["content"].split()
        elif message["role"] == "tool":
            facts += [line for line in message["content"].splitlines() if line.strip()]
        elif message["role"] == "assistant":
            row["user"].append(" ".join(words) or SILENCE)
            row["answers"].append([message["content"]])
            row["facts"].append(facts)
            words, facts = [], []
    return row
