"""Reading and scoring open-domain dialogues."""

import itertools
import math
from collections import Counter
from pathlib import Path
from typing import Any

from manyturn.metrics.response_quality.scoring import ResponseQualityScorer
from manyturn.modeling.chats import rows as open_domain
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.corpus import Corpus, Split


class ChatCorpus(Corpus[Any]):
    """Dialogues that are only utterances. The recipe is also the decoding setting, and has `describe`."""

    datasets = ("dailydialog", "korean_chatbot", "aihub_emotion", "aihub_sns", "multiwoz")
    datasets_with_validation = ("dailydialog", "korean_chatbot", "multiwoz")
    lower_is_better = ("perplexity", "bits_per_byte", "top_reply_share")

    def load_split(self, split: str) -> Split:
        loaded = super().load_split(split)
        rows = [row for row in map(open_domain.text_only, loaded.rows) if len(row["utterances"]) > 1]
        return Split(rows if split == "train" else open_domain.with_strangers(rows), loaded.source, loaded.license)

    def read_references(self, path: str | Path) -> list[Row]:
        return open_domain.with_strangers(open_domain.read_dialogs(path))

    def read_own_files(self) -> tuple[list[Row], list[Row]]:
        recipe = self.recipe
        training = open_domain.read_dialogs(recipe.train_file)
        return training, open_domain.read_dialogs(recipe.eval_file) if recipe.eval_file else []

    def row_key(self, row: Row) -> str:
        return " ".join(" ".join(row["utterances"]).casefold().split())

    def distinct_keys(self, rows: list[Row]) -> list[str]:
        return list(dict.fromkeys(map(self.row_key, rows)))

    def prediction_options(self) -> dict[str, Any]:
        return {"setting": self.recipe}

    def main_metric(self) -> str:
        return "perplexity"

    def score(self, predictions: list[Any], rows: list[Row]) -> dict[str, Any]:
        turns = list(itertools.chain(*predictions))
        total = {name: sum(turn[name] for turn in turns) for name in turns[0] if name != "response"}
        scores = {
            "perplexity": math.exp(total["loss"] / total["tokens"]),
            "token_accuracy": total["right_tokens"] / total["tokens"],
            "bits_per_byte": total["loss"] / math.log(2) / max(total["bytes"], 1),
            "top_reply_share": max(Counter(turn["response"] for turn in turns).values()) / len(turns),
        }
        if "loss_out_of_context" in total:
            scores["context_gain"] = 1 - math.exp((total["loss"] - total["loss_out_of_context"]) / total["tokens"])
        return {**scores, **ResponseQualityScorer().score(predictions, rows), "setting": self.recipe.describe()}
