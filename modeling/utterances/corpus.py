"""Reading and scoring labelled utterances: a fold of NLU++, or the user's own files."""

import itertools
from pathlib import Path
from typing import Any

from manyturn.errors import ManyturnError
from manyturn.loaders.nlupp import load_ontology
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.corpus import Corpus
from manyturn.modeling.utterances.recipe import UtteranceRecipe
from manyturn.modeling.utterances.scores import intent_and_slot_scores
from manyturn.nlu.ontology import Ontology
from manyturn.nlu.utterances import read_utterances, unify_spelling
from manyturn.nlu.values import NLUPP_REFERENCE_TIME

_FIRST_UNTUNED_FILE = 4


class UtteranceCorpus(Corpus[UtteranceRecipe]):
    """Utterances with any number of intents and slots."""

    datasets = ("nlupp",)
    row_name = "utterance"
    fewest_to_split = 5

    def read_references(self, path: str | Path) -> list[Row]:
        return read_utterances(path)

    def read_own_files(self) -> tuple[list[Row], list[Row]]:
        recipe = self.recipe
        given = Ontology.from_file(recipe.ontology) if recipe.ontology else Ontology()
        training, test = super().read_own_files()
        both = unify_spelling([*training, *test], [*given.intents, *given.slots])
        for row in both:
            row.pop("id", None)  # ids are no part of what is learnt, nor of a split's fingerprint
        training, test = both[: len(training)], both[len(training) :]
        if not any(row["intents"] or row["slots"] for row in training):
            raise ManyturnError(f"{recipe.train_file}: no row has an intent or a slot")
        return training, test

    def row_key(self, row: Row) -> str:
        return "".join(filter(str.isalnum, row["text"].casefold())) or row["text"]

    def ontology(self, rows: list[Row]) -> Ontology:
        if self.recipe.dataset is not None:
            return load_ontology(self.recipe.domain, self.recipe.data_dir)
        given = Ontology.from_file(self.recipe.ontology) if self.recipe.ontology else Ontology()
        # A label that only the hold-out has is still one that the user wants.
        found = Ontology.from_rows(rows if self.recipe.eval_file else itertools.chain(*self.own_splits.values()))
        return Ontology(found.intents | given.intents, found.slots | given.slots)

    def prediction_options(self) -> dict[str, Any]:
        return {"reference_time": NLUPP_REFERENCE_TIME if self.recipe.dataset else None}

    def main_metric(self) -> str:
        has_intents = self.recipe.dataset or any(row["intents"] for row in self.own_splits["train"])
        return "f1" if has_intents else "slot_f1"

    def score(self, predictions: list[Any], rows: list[Row]) -> dict[str, Any]:
        if "file" not in rows[0]:  # the user's own references, which may spell a label their own way
            named = [[one["label"] for one in p["intents"]] + [one["slot"] for one in p["slots"]] for p in predictions]
            rows = unify_spelling(rows, itertools.chain(*named))
        scores = intent_and_slot_scores(predictions, rows, self.recipe.finds_slots)
        untuned = [index for index, row in enumerate(rows) if row.get("file", 0) >= _FIRST_UNTUNED_FILE]
        if untuned:
            predicted, gold = ([side[index] for index in untuned] for side in (predictions, rows))
            figures = intent_and_slot_scores(predicted, gold, self.recipe.finds_slots)
            scores |= {f"{name}_files_4_to_19": figures[name] for name in ("f1", "slot_f1") if name in figures}
        return scores
