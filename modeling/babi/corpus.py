"""Reading and scoring bAbI dialogues."""

import difflib
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from manyturn.errors import ManyturnError, located, unknown
from manyturn.files import read_records
from manyturn.metrics.multi_answer_acc.scoring import MultiAnswerScorer
from manyturn.modeling.babi.lines import BabiRow, dialog_lines, dialog_texts, plain_line
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.corpus import Corpus, Scores
from manyturn.modeling.training.recipe import Recipe

R = TypeVar("R", bound=Recipe)


class BabiCorpus(Corpus[R]):
    """Dialogues with one or several valid replies at each turn."""

    datasets = datasets_with_validation = ("permuted_babi", "dialog_babi")

    def read_references(self, path: str | Path) -> list[Row]:
        return read_rows(path)

    def row_key(self, row: Row) -> str:
        return "\n".join(plain_line(text) for _, _, text in dialog_texts(cast(BabiRow, row)))

    def main_metric(self) -> str:
        return "per_dialog"

    def score(self, predictions: list[list[str]], rows: list[Row]) -> Scores:
        return MultiAnswerScorer().score(predictions, rows)


class _Dialog(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    dialog_id: str
    user: list[str] = Field(min_length=1)
    answers: list[list[str]]
    facts: list[list[str]] | None = None


def read_rows(path: str | Path) -> list[Row]:
    """The dialogues in a JSON file whose records have `user`, `answers` and, optionally, `facts`."""
    rows = []
    for index, (place, record) in enumerate(read_records(path)):
        with located(place):
            rows.append(_checked({"dialog_id": record.get("id", index), **record}))
    return rows


def _checked(record: dict[str, Any]) -> Row:
    for key in record.keys() - _Dialog.model_fields.keys():
        if "facts" not in record and difflib.get_close_matches(key.lower(), ["facts"], cutoff=0.8):
            raise unknown("key", key, _Dialog.model_fields)
    try:
        row = _Dialog.model_validate(record).model_dump()
    except ValidationError as error:
        problem = error.errors()[0]
        raise ManyturnError(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}") from None
    row["facts"] = row["facts"] or [[] for _ in row["user"]]
    if not len(row["user"]) == len(row["answers"]) == len(row["facts"]) or not all(row["answers"]):
        raise ManyturnError("user, answers and facts need one item per turn, and each turn an answer")
    dialog_lines(cast(BabiRow, row))  # refuses one that is too long now, while its place is known
    return row
