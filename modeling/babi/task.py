"""What the bAbI models share: their rows, lines, words and scoring."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from manyturn.errors import ManyturnError
from manyturn.files import read_records
from manyturn.metrics.multi_answer_acc.scoring import MultiAnswerScorer
from manyturn.modeling.inference.messages import Message
from manyturn.modeling.training.recipe import Recipe
from manyturn.modeling.training.task import Row, Task

R = TypeVar("R", bound=Recipe)
SILENCE = "<SILENCE>"
PAD, ENTITY = 0, 1
USER, BOT, FACT = range(3)
MAX_TURNS, MAX_WORDS, MAX_LINE_WORDS = 500, 20_000, 500


class BabiTask(Task[R]):
    pipeline = "dialog-response"
    datasets = ("permuted_babi", "dialog_babi")
    example_input = [{"role": "user", "content": "hello"}]

    def read_references(self, path: str | Path) -> list[Row]:
        return read_rows(path)

    def score(self, predictions: list[Any], rows: list[Row]) -> dict[str, Any]:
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


def dialog_lines(row: Row) -> list[tuple[int, int, list[str]]]:
    """Each line's words, after the first turn that sees it and its speaker. The history holds first answers."""
    lines = []
    for turn, (user, facts) in enumerate(zip(row["user"], row["facts"])):
        if turn:
            lines.append((turn, BOT, row["answers"][turn - 1][0].split()))
        lines += [(turn, FACT, fact.split()) for fact in facts]
        lines.append((turn, USER, user.split()))
    lengths = [len(words) for _, _, words in lines]
    sizes = {"turns": (len(row["user"]), MAX_TURNS), "words": (sum(lengths), MAX_WORDS)}
    for what, (size, limit) in {**sizes, "words in one line": (max(lengths), MAX_LINE_WORDS)}.items():
        if size > limit:
            raise ManyturnError(f"a dialogue has {size} {what}; the bAbI models take {limit}")
    return lines


def plain(word: str) -> str:
    """The form in which words are compared."""
    return word.strip(".,!?;:").lower() or word


def word_tokenizer(words: list[str]) -> PreTrainedTokenizerFast:
    vocabulary = {word: index for index, word in enumerate(["<PAD>", "<ENTITY>", *words])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token="<ENTITY>"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<PAD>", unk_token="<ENTITY>")
