"""Reading and scoring dialogues in which the system also acts and replies."""

import statistics
from collections import Counter
from typing import Any

from manyturn.metrics.inform_success_bleu.scoring import InformSuccessBleuScorer
from manyturn.modeling.dialogs.recipe import DialogRecipe
from manyturn.modeling.dialogs.scores import with_end_to_end
from manyturn.modeling.dialogs.state_corpus import StateCorpus
from manyturn.modeling.dialogs.turns import NO_SLOT, PredictedTurn, Reply
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.multiwoz.annotation import label_missing
from manyturn.modeling.training.corpus import Scores


class DialogCorpus(StateCorpus[DialogRecipe]):
    """Adds to the states what concerns acts and responses: the database, missing labels and end-to-end scores."""

    @property
    def delex(self) -> str:
        return self.recipe.delex

    def complete_training_rows(self, rows: list[Row]) -> list[Row]:
        recipe = self.recipe
        # A stray dialogue without acts, as the official split has, just trains its other segments.
        mostly_lacks_acts = sum(row["acts"] is None for row in rows) > len(rows) / 2
        if not (recipe.label_missing_acts and recipe.writes_responses and mostly_lacks_acts):
            return rows
        if recipe.schema or not any(row["acts"] for row in self.annotated_rows()):
            return rows
        return label_missing(rows, self.annotated_rows(), ["acts", "user_acts"] if recipe.other_actions else ["acts"])

    def prediction_options(self) -> dict[str, Any]:
        return {"setting": self.recipe, "database": self.database}

    def main_metric(self) -> str:
        recipe = self.recipe
        has_goals = recipe.dataset and not recipe.schema
        return "combined" if has_goals and recipe.writes_responses else super().main_metric()

    def score(self, predictions: list[list[PredictedTurn]], rows: list[Row]) -> Scores:
        recipe, turns = self.recipe, [turn for dialog in predictions for turn in dialog]
        scores = super().score(predictions, rows)
        if "response" in turns[0] and not recipe.schema and all(row["goal"] and row["reference"] for row in rows):
            scorer = InformSuccessBleuScorer(db_dir=recipe.db_dir, data_dir=recipe.data_dir, require_placeholders=False)
            scores = with_end_to_end(scores, scorer.score(predictions, rows))
        alternatives = [turn["alternatives"] for turn in turns if "alternatives" in turn]
        return {
            **scores,
            "setting": "|".join(recipe.describe_decoding()),
            "malformed_turns": sum("malformed" in turn for turn in turns),
            "malformed_segments": dict(Counter(segment for turn in turns for segment in turn.get("malformed", ()))),
            **(diversity(alternatives) if alternatives else {}),
        }

    def notes(self, rows: list[Row]) -> list[str]:
        notes = super().notes(rows)
        unmarked = sum(row["reference"] is None for row in rows)
        if unmarked and self.recipe.dataset and self.recipe.writes_responses:
            notes.append(
                f"{unmarked:,} training dialogues had no spans, so their placeholders come from value matching."
            )
        if self.recipe.schema and self.database.searchable:
            notes.append("`tables.json` holds a copy of the schema's tables, which the model replies from.")
        if labelled := sum(bool(row.get("model_labelled")) for row in rows):
            notes.append(
                f"The acts and booking outcomes of {labelled:,} training dialogues are model-labelled, "
                "by a tagger trained on validation dialogues."
            )
        return notes


def diversity(turns: list[list[Reply]]) -> dict[str, float]:
    """The mean number of distinct act types, and of distinct slots, among a turn's alternatives.

    >>> diversity([[{"acts": [{"act": "inform", "slot": "area"}]}, {"acts": [{"act": "bye", "slot": "none"}]}]])
    {'act_diversity': 2.0, 'slot_diversity': 1.0}
    """
    acts = [[act for reply in replies for act in reply["acts"]] for replies in turns]
    return {
        "act_diversity": statistics.fmean(len({act["act"] for act in own}) for own in acts),
        "slot_diversity": statistics.fmean(len({act["slot"] for act in own} - {NO_SLOT}) for own in acts),
    }
