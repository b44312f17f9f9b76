"""Reading and scoring task-oriented dialogues."""

import functools
import statistics
from collections import Counter
from pathlib import Path
from typing import Any

from manyturn.errors import ManyturnError
from manyturn.files import read_records
from manyturn.metrics.inform_success_bleu.scoring import InformSuccessBleuScorer
from manyturn.metrics.joint_goal_accuracy.scoring import JointGoalScorer
from manyturn.modeling.dialogs.recipe import DialogRecipe
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.multiwoz.annotation import label_missing
from manyturn.modeling.training.corpus import Corpus, Split
from manyturn.multiwoz import Database

_NEEDED_COLUMNS = ("dialog_id", "user", "system", "system_delex", "state")
_OPTIONAL_COLUMNS = ("goal", "reference", "acts", "user_acts", "booked")
_OFFICIAL_TRAINING_DIALOGS = 8437  # 2.2's count; the other versions have one more


class DialogCorpus(Corpus[DialogRecipe]):
    """Validation dialogues are trained on, less the last `held_out`, which are the split `validation`."""

    datasets = datasets_with_validation = ("multiwoz",)

    @functools.cached_property
    def database(self) -> Database:
        return Database.load(self.recipe.db_dir, self.recipe.data_dir)

    def load_benchmark_split(self, split: str) -> Split:
        recipe, loaded = self.recipe, super().load_benchmark_split(split)
        if split == "validation" and recipe.held_out is not None:
            loaded.rows = self._validation()[1]
        elif split == "train":
            self.training_dialogs = len(loaded.rows)
            loaded = loaded.first(recipe.train_limit)
            # A stray dialogue without acts, as the official split has, just trains its other segments.
            mostly_lacks_acts = sum(row["acts"] is None for row in loaded.rows) > len(loaded.rows) / 2
            if recipe.label_missing_acts and recipe.writes_responses and mostly_lacks_acts:
                columns = ["acts", "user_acts"] if recipe.other_actions else ["acts"]
                loaded.rows = label_missing(loaded.rows, self._validation()[0], columns)
            loaded.rows += self._validation()[0] if recipe.held_out is not None else []
        return loaded

    def _validation(self) -> tuple[list[Row], list[Row]]:
        rows = super().load_benchmark_split("validation").rows
        trained = max(len(rows) - (self.recipe.held_out or 0), 0)
        return rows[:trained], rows[trained:]

    def read_references(self, path: str | Path) -> list[Row]:
        rows = []
        for place, record in read_records(path):
            if missing := [column for column in _NEEDED_COLUMNS if not record.get(column)]:
                raise ManyturnError(f"{place}: no {missing[0]!r}; rows need the columns of the multiwoz dataset")
            turns = [record[column] for column in _NEEDED_COLUMNS[1:]]
            if not all(isinstance(column, list) and len(column) == len(turns[0]) for column in turns):
                raise ManyturnError(f"{place}: {', '.join(_NEEDED_COLUMNS[1:])} must be lists with one item per turn")
            rows.append(dict.fromkeys(_OPTIONAL_COLUMNS) | record)
        return rows

    def row_key(self, row: Row) -> str:
        return " ".join(" ".join(row["user"]).casefold().split())

    def prediction_options(self) -> dict[str, Any]:
        return {"setting": self.recipe, "database": self.database}

    def main_metric(self) -> str:
        return "combined" if self.recipe.dataset and self.recipe.writes_responses else "joint_goal_accuracy"

    def score(self, predictions: list[Any], rows: list[Row]) -> dict[str, Any]:
        recipe, turns = self.recipe, [turn for dialog in predictions for turn in dialog]
        scores = JointGoalScorer().score(predictions, rows)
        if "response" in turns[0] and all(row["goal"] and row["reference"] for row in rows):
            scorer = InformSuccessBleuScorer(db_dir=recipe.db_dir, data_dir=recipe.data_dir, require_placeholders=False)
            end_to_end = scorer.score(predictions, rows)
            domains = {name: scores["per_domain"].get(name, {}) | own for name, own in end_to_end["per_domain"].items()}
            signature = f"{scores['signature']} {end_to_end['signature']}"
            scores |= {**end_to_end, "per_domain": domains, "signature": signature}
        alternatives = [turn["alternatives"] for turn in turns if "alternatives" in turn]
        return {
            **scores,
            "setting": "|".join([*recipe.describe_decoding(), f"offer_bonus:{recipe.offer_bonus:g}"]),
            "malformed_turns": sum("malformed" in turn for turn in turns),
            "malformed_segments": dict(Counter(segment for turn in turns for segment in turn.get("malformed", ()))),
            **(diversity(alternatives) if alternatives else {}),
        }

    def notes(self, rows: list[Row]) -> list[str]:
        if self.recipe.dataset is None:
            return []
        notes = []
        if self.training_dialogs < _OFFICIAL_TRAINING_DIALOGS:
            notes.append(
                f"The training split was not the official one: it had {self.training_dialogs:,} of its dialogues."
            )
        if self.recipe.held_out is not None:
            notes.append(f"The validation split was trained on too, less its last {self.recipe.held_out} dialogues.")
        if unmarked := sum(row["reference"] is None for row in rows):
            notes.append(
                f"{unmarked:,} training dialogues had no spans, so their placeholders come from value matching."
            )
        if labelled := sum(bool(row.get("model_labelled")) for row in rows):
            notes.append(
                f"The acts and booking outcomes of {labelled:,} training dialogues are model-labelled, "
                "by a tagger trained on validation dialogues."
            )
        return notes


def diversity(turns: list[list[dict[str, Any]]]) -> dict[str, float]:
    """The mean number of distinct act types, and of distinct slots, among a turn's alternatives.

    >>> diversity([[{"acts": [{"act": "inform", "slot": "area"}]}, {"acts": [{"act": "bye", "slot": "none"}]}]])
    {'act_diversity': 2.0, 'slot_diversity': 1.0}
    """
    return {
        f"{part}_diversity": statistics.fmean(
            len({act[part] for choice in choices for act in choice["acts"]} - {"none"}) for choices in turns
        )
        for part in ("act", "slot")
    }
