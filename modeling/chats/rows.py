"""Open-domain dialogues from a benchmark or from the user's chat messages."""

import random
from pathlib import Path
from typing import Any

from manyturn.errors import ManyturnError, located, wrong_type
from manyturn.files import read_records
from manyturn.modeling.inference.messages import read_messages, spoken_turns

Row = dict[str, Any]
_HELD_OUT_SHARE = 0.05


def read_dialogs(path: str | Path) -> list[Row]:
    """Each record has chat `messages`, or plain `utterances`."""
    rows = []
    for index, (place, record) in enumerate(read_records(path)):
        with located(place):
            if "messages" in record:
                utterances = spoken_turns(read_messages(record["messages"]))
            elif "utterances" not in record:
                raise ManyturnError(f"no key 'messages' or 'utterances'; it has {', '.join(record)}")
            elif not isinstance(utterances := record["utterances"], list) or {*map(type, utterances)} - {str}:
                raise wrong_type("utterances to be a list of strings", utterances)
            if len(utterances) < 2:
                raise ManyturnError("a dialogue needs an utterance and a reply")
        rows.append({"dialog_id": str(record.get("dialog_id", record.get("id", index))), "utterances": utterances})
    return rows


def own_splits(train_file: str, eval_file: str | None, seed: int) -> dict[str, list[Row]]:
    """No dialogue is both trained on and scored, even if it is repeated."""
    rows = read_dialogs(train_file)
    wordings = list(dict.fromkeys(map(_wording, rows)))
    if eval_file:
        trained = set(wordings)
        test = [row for row in read_dialogs(eval_file) if _wording(row) not in trained]
    else:
        held_out = set(random.Random(seed).sample(wordings, max(1, round(_HELD_OUT_SHARE * len(wordings)))))
        test = [row for row in rows if _wording(row) in held_out]
        rows = [row for row in rows if _wording(row) not in held_out]
    if not rows or not test:
        raise ManyturnError(f"{eval_file or train_file}: training and scoring need different dialogues")
    return {"train": rows, "test": test}


def text_only(row: Row) -> Row:
    exchanges = zip(row.get("user", ()), row.get("system", ()))  # MultiWOZ's columns
    return {
        "dialog_id": row["dialog_id"],
        "utterances": row.get("utterances", [text for pair in exchanges for text in pair]),
    }


def with_strangers(rows: list[Row]) -> list[Row]:
    """Give each dialogue another's utterances, as the wrong context that shows whether the right one is used."""
    half = len(rows) // 2
    return [{**row, "stranger": rows[index - half]["utterances"] if half else None} for index, row in enumerate(rows)]


def _wording(row: Row) -> str:
    return " ".join(" ".join(row["utterances"]).casefold().split())
