"""Reading and scoring labelled utterances: a fold of NLU++, or the user's own files."""

import contextlib
import functools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

from manyturn.errors import ManyturnError
from manyturn.loaders.nlupp import load_ontology
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.corpus import Corpus, Scored, Scores
from manyturn.modeling.utterances.errors import Outcome
from manyturn.modeling.utterances.labels import Prediction, as_utterances, without_intents
from manyturn.modeling.utterances.recipe import UtteranceRecipe
from manyturn.modeling.utterances.scores import intent_and_slot_scores
from manyturn.nlu.columns import Columns
from manyturn.nlu.lexicon import Lexicon
from manyturn.nlu.ontology import Ontology
from manyturn.nlu.utterances import UnreadableTextError, Utterance, UtteranceFile, read_utterance_file, unify_spelling
from manyturn.nlu.values import NLUPP_REFERENCE_TIME

# Settings were chosen on NLU++'s files before this one, so the others are also scored alone.
_FIRST_UNTUNED_FILE = 4


class UtteranceCorpus(Corpus[UtteranceRecipe]):
    """Utterances with any number of intents and slots."""

    datasets = ("nlupp",)
    row_name = "utterance"
    fewest_to_split = 5

    def __init__(self, recipe: UtteranceRecipe) -> None:
        super().__init__(recipe)
        self.remarks: list[str] = []
        """What the files that were read hold besides their rows."""
        self.lexicon = Lexicon()
        """The synonyms and lookup tables of `train_file`, once it is read."""
        self._places: dict[str, str] = {}

    def read_references(self, path: str | Path) -> list[Row]:
        # A file to score need not have the headings that were named for training.
        return cast(list[Row], self._read(path, "test", Columns.from_settings(self.recipe, required=False)).rows)

    def _read(self, path: str | Path, split: str, columns: Columns) -> UtteranceFile:
        file = read_utterance_file(path, columns, split)
        for choice in file.choices:
            print(choice, file=sys.stderr)
        self.remarks += file.remarks
        for row, place in zip(file.rows, file.places):
            self._places.setdefault(row["text"], place)
        return file

    def read_own_files(self) -> tuple[list[Row], list[Row]]:
        recipe, given = self.recipe, self.given_ontology
        file = self._read(str(recipe.train_file), "train", Columns.from_settings(recipe))
        if "test" in file.other_splits and recipe.holdout and not recipe.eval_file:
            recipe.eval_file = f"{recipe.train_file}#test"
        self.lexicon, training = file.lexicon, cast(list[Row], file.rows)
        test = self.read_references(recipe.eval_file) if recipe.eval_file else []
        both = cast(list[Row], unify_spelling(as_utterances(training + test), [*given.intents, *given.slots]))
        for row in both:
            row.pop("id", None)  # ids are no part of what is learnt, nor of a split's fingerprint
        training, test = both[: len(training)], both[len(training) :]
        if not any(row["intents"] or row["slots"] for row in training):
            raise ManyturnError("; ".join([f"{self.recipe.train_file}: no row has an intent or a slot", *self.remarks]))
        return training, test

    def place(self, text: str) -> str:
        """Where the first row with this `text` stands in the user's files, or else the name of the data."""
        return self._places.get(text) or str(self.recipe.train_file or self.recipe.dataset)

    @contextlib.contextmanager
    def naming_places(self) -> Iterator[None]:
        try:
            yield
        except UnreadableTextError as error:
            raise ManyturnError(f"{self.place(error.text)}: {error}") from None

    def row_key(self, row: Row) -> str:
        return "".join(filter(str.isalnum, row["text"].casefold())) or row["text"]

    @functools.cached_property
    def given_ontology(self) -> Ontology:
        """What the recipe's `ontology` file holds."""
        return Ontology.from_file(self.recipe.ontology) if self.recipe.ontology else Ontology()

    def ontology(self) -> Ontology:
        """The labels to learn: the benchmark's, or those of the user's training file and ontology."""
        if self.recipe.dataset is not None:
            return load_ontology(self.recipe.domain, self.recipe.data_dir)
        # A label that only the hold-out has is still one that the user wants.
        found, given = Ontology.from_rows(as_utterances(self.own_rows())), self.given_ontology
        return Ontology(found.intents | given.intents, found.slots | given.slots)

    def prediction_options(self) -> dict[str, Any]:
        return {"reference_time": NLUPP_REFERENCE_TIME if self.recipe.dataset else None}

    def main_metric(self) -> str:
        has_intents = self.recipe.dataset or any(row["intents"] for row in self.own_splits["train"])
        return "f1" if has_intents else "slot_f1"

    def own_rows(self) -> list[Row]:
        """Every row of `train_file`, whether it is trained on or held out."""
        return self.own_splits["train"] + ([] if self.recipe.eval_file else self.own_splits.get("test", []))

    def references(self, predictions: list[Prediction], rows: list[Row]) -> list[Utterance]:
        """`rows` as `predictions` are compared with them: spelt as the model spells, and with no out-of-scope label."""
        utterances = as_utterances(rows)
        if "file" in rows[0]:  # NLU++
            return utterances
        intents = [intent["label"] for prediction in predictions for intent in prediction.candidates]
        slots = [slot["slot"] for prediction in predictions for slot in prediction["slots"]]
        return unify_spelling(without_intents(utterances, predictions[0].out_of_scope), intents + slots)

    def outcomes(self, scored: Scored) -> list[Outcome]:
        """Each of the `scored` rows beside its prediction, with its place in the user's files."""
        references = self.references(scored.predictions, scored.rows)
        return [Outcome(row, one, self.place(row["text"])) for row, one in zip(references, scored.predictions)]

    def score(self, predictions: list[Prediction], rows: list[Row]) -> Scores:
        references = self.references(predictions, rows)
        scores = intent_and_slot_scores(predictions, references, self.recipe.finds_slots)
        untuned = [index for index, row in enumerate(rows) if row.get("file", 0) >= _FIRST_UNTUNED_FILE]
        if untuned:
            predicted, gold = [predictions[index] for index in untuned], [references[index] for index in untuned]
            figures = intent_and_slot_scores(predicted, gold, self.recipe.finds_slots)
            scores |= {f"{name}_files_4_to_19": figures[name] for name in ("f1", "slot_f1") if name in figures}
        return scores
