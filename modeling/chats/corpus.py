"""Reading and scoring open-domain dialogues."""

import functools
import math
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from manyturn.loaders.splits import load_splits
from manyturn.metrics.response_quality.scoring import ResponseQualityScorer
from manyturn.modeling.chats.reading import read_dialogs
from manyturn.modeling.chats.rows import ChatRow, ReplyPrediction, text_only, with_strangers
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.corpus import Corpus, Scores, Split

_AIHUB = ("aihub_emotion", "aihub_sns")
_VALIDATION_AS_TEST = (
    "AIHub publishes no test split, so the test scores are those of its Validation files, "
    "which play no part in training."
)


class ChatCorpus(Corpus[Any]):
    """Dialogues that are only utterances. The recipe is also the decoding setting, and has `describe`."""

    datasets = ("dailydialog", "korean_chatbot", *_AIHUB, "multiwoz")
    lower_is_better = ("perplexity", "bits_per_byte", "top_reply_share")

    def load_split(self, split: str) -> Split:
        """The dialogues that have a reply. Those to be scored come with their strangers."""
        loaded = super().load_split(split)
        rows = [row for row in map(text_only, loaded.rows) if len(row["utterances"]) > 1]
        return replace(loaded, rows=_as_rows(rows if split == "train" else with_strangers(rows)))

    def load_benchmark_split(self, split: str) -> Split:
        """A split of the recipe's `dataset`. For AIHub's corpora as published, `test` is their Validation files."""
        if split == "test" and self._scores_on_validation:
            print(_VALIDATION_AS_TEST, file=sys.stderr)
            validation = super().load_benchmark_split("validation")
            return replace(validation, source=f"{validation.source} (validation split)")
        return super().load_benchmark_split(split)

    @property
    def datasets_with_validation(self) -> tuple[str, ...]:  # type: ignore[override]
        """The recipe's dataset, if this copy of it has a validation split that does not give the final scores."""
        may_steer = "validation" in self._split_names and not self._scores_on_validation
        return (self.recipe.dataset,) if may_steer else ()

    @property
    def _scores_on_validation(self) -> bool:
        return self.recipe.dataset in _AIHUB and "test" not in self._split_names and "validation" in self._split_names

    @functools.cached_property
    def _split_names(self) -> set[str]:
        recipe = self.recipe
        if recipe.dataset not in self.datasets:
            return set()
        return set(load_splits(recipe.dataset, recipe.dataset_config(), **recipe.dataset_options()))

    def read_references(self, path: str | Path) -> list[Row]:
        """The dialogues of a user's file, ready to be scored."""
        return _as_rows(with_strangers(read_dialogs(path)))

    def read_own_files(self) -> tuple[list[Row], list[Row]]:
        """The dialogues of `train_file`, and those of `eval_file` if there is one."""
        recipe = self.recipe
        training = read_dialogs(recipe.train_file)
        replies = sum(len(row["utterances"]) - 1 for row in training)
        print(f"{recipe.train_file}: {len(training):,} dialogues with {replies:,} replies", file=sys.stderr)
        test = read_dialogs(recipe.eval_file) if recipe.eval_file else []
        return _as_rows(training), _as_rows(test)

    def row_key(self, row: Row) -> str:
        """All that is said, whatever its case and spacing."""
        return " ".join(" ".join(row["utterances"]).casefold().split())

    def distinct_keys(self, rows: list[Row]) -> list[str]:
        """In the order of the file."""
        return list(dict.fromkeys(map(self.row_key, rows)))

    def prediction_options(self) -> dict[str, Any]:
        """The recipe says how to decode."""
        return {"setting": self.recipe}

    def main_metric(self) -> str:
        """Perplexity, which does not depend on the luck of sampling."""
        return "perplexity"

    def notes(self, rows: list[Row]) -> list[str]:
        """What a reader of the card must know about the data."""
        notes = super().notes(rows)
        if "test" in self.recipe.eval_splits and self._scores_on_validation:
            notes.append(_VALIDATION_AS_TEST)
        return notes

    def score(self, predictions: list[list[ReplyPrediction]], rows: list[Row]) -> Scores:
        """How likely the recorded replies are, and the quality of the model's own.

        Args:
            predictions: For each dialogue, one for every utterance after its first.
            rows: The dialogues.
        """
        turns = [turn for dialog in predictions for turn in dialog]
        loss = sum(turn["loss"] for turn in turns)
        tokens = sum(turn["tokens"] for turn in turns)
        size = sum(turn["bytes"] for turn in turns)
        scores = {
            "perplexity": math.exp(loss / tokens),
            "token_accuracy": sum(turn["right_tokens"] for turn in turns) / tokens,
            "bits_per_byte": loss / math.log(2) / max(size, 1),
            "top_reply_share": max(Counter(turn["response"] for turn in turns).values()) / len(turns),
        }
        if all("loss_out_of_context" in turn for turn in turns):
            loss_out_of_context = sum(turn["loss_out_of_context"] for turn in turns)
            scores["context_gain"] = 1 - math.exp((loss - loss_out_of_context) / tokens)
        return {**scores, **ResponseQualityScorer().score(predictions, rows), "setting": self.recipe.describe()}


def _as_rows(dialogs: list[ChatRow]) -> list[Row]:
    """The shared code takes rows of any kind, and the type checker takes no `TypedDict` for a `dict`."""
    return cast(list[Row], dialogs)
