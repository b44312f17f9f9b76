"""Reading and scoring bAbI dialogues."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from manyturn.errors import ManyturnError
from manyturn.files import read_records
from manyturn.metrics.multi_answer_acc.scoring import MultiAnswerScorer
from manyturn.modeling.babi.lines import dialog_lines, plain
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
        return "\n".join(" ".join(map(plain, words)) for _, _, words in dialog_lines(row))

    def main_metric(self) -> str:
        return "per_dialog"

    def score(self, predictions: list[Any], rows: list[Row]) -> Scores:
        return MultiAnswerScorer().score(predictions, rows)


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
