"""Open-domain dialogues from a benchmark or from the user's chat messages."""

from pathlib import Path

from manyturn.errors import ManyturnError, located, wrong_type
from manyturn.files import read_records
from manyturn.modeling.inference.messages import read_messages, spoken_turns
from manyturn.modeling.inference.rows import Row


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
