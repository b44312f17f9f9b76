"""Reading and scoring labelled utterances: a fold of NLU++, or the user's own files."""

import contextlib
import functools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

from manyturn.errors import ManyturnError
from manyturn.loaders.nlupp import load_ontology
from manyturn.modeling.inference.checkpoint import saved_config
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.corpus import Corpus, Scored, Scores
from manyturn.modeling.utterances.errors import Outcome
from manyturn.modeling.utterances.labels import Prediction, as_utterances
from manyturn.modeling.utterances.recipe import UtteranceRecipe
from manyturn.modeling.utterances.scores import intent_and_slot_scores
from manyturn.nlu.columns import NAMING_HINT, Columns
from manyturn.nlu.label_rules import LabelRules, cells_to_keep_whole
from manyturn.nlu.labels import label_key, label_parts, read_labels
from manyturn.nlu.lexicon import Lexicon
from manyturn.nlu.ontology import Ontology
from manyturn.nlu.utterances import (
    UnreadableTextError,
    Utterance,
    UtteranceFile,
    count_labels,
    read_utterance_file,
    spelling_remarks,
    unify_spelling,
)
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
        self._parts_of_whole: dict[str, list[str]] = {}
        self._references_without_intents: str | Path | None = None

    def read_references(self, path: str | Path) -> list[Row]:
        # A file to score need not have the headings that were named for training.
        file = self._read(path, "test", Columns.from_settings(self.recipe, required=False))
        self._references_without_intents = path if file.lacks_intents else None
        return cast(list[Row], file.rows)

    def _require_intents_to_score(self) -> None:
        if path := self._references_without_intents:
            raise ManyturnError(f"{path}: no row has 'intents' to score the model's by; {NAMING_HINT}")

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
        if any(row["intents"] for row in training):
            self._require_intents_to_score()
        rules = LabelRules(out_of_scope=(), whole=self._whole_labels(file))
        labelled, known = rules.applied(file.rows), [*given.intents, *given.slots]
        self.remarks += spelling_remarks(labelled)
        labelled = unify_spelling(labelled, known)
        scored = unify_spelling(rules.applied(as_utterances(test)), [*count_labels(labelled), *known])
        both = cast(list[Row], labelled + scored)
        for row in both:
            row.pop("id", None)  # ids are no part of what is learnt, nor of a split's fingerprint
        training, test = both[: len(training)], both[len(training) :]
        if not any(row["intents"] or row["slots"] for row in training):
            raise ManyturnError("; ".join([f"{self.recipe.train_file}: no row has an intent or a slot", *self.remarks]))
        return training, test

    def _whole_labels(self, file: UtteranceFile) -> tuple[str, ...]:
        """The labels with a separator in them. What is made of the cells that have one is remarked on."""
        recipe, cells = self.recipe, file.split_cells
        earlier = saved_config(recipe.init_from).get("intents") if recipe.init_from and cells else None
        known = [*(earlier or ()), *self.given_ontology.intents]
        labellings = [row["intents"] for row in file.rows]
        whole = cells_to_keep_whole(cells, labellings, known, recipe.single_intent)
        kept = set(map(label_parts, whole))
        for cell in whole:
            if cell not in known:
                self._parts_of_whole[label_key(cell)] = read_labels(cell)
                self.remarks.append(f"{cell!r} is read as one intent; single_intent=false splits it")
        doubtful = cells_to_keep_whole(cells, labellings, known, single_intent=True)
        if split := [cell for cell in doubtful if label_parts(cell) not in kept]:
            self.remarks.append(
                f"{split[0]!r} is read as several intents ({len(split):,} such in all); "
                "to keep such a name whole, list it in an ontology or set single_intent=true"
            )
        return tuple(whole)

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
        # It is for the model to say which cells are one label, as it may have been trained on their parts.
        return unify_spelling(predictions[0].label_rules().applied(map(self._split, utterances)), intents + slots)

    def _split(self, row: Utterance) -> Utterance:
        parts = [part for name in row["intents"] for part in self._parts_of_whole.get(label_key(name), [name])]
        return {**row, "intents": parts}

    def about_predictions(self, predictions: list[Prediction], rows: list[Row]) -> list[dict[str, Any]]:
        """Its text, by which `score` notices a wrong pairing, and the model's rules for labels."""
        stated = predictions[0].label_rules().stated()
        return [{"text": row["text"], **stated} for row in rows]

    def outcomes(self, scored: Scored) -> list[Outcome]:
        """Each of the `scored` rows beside its prediction, with its place in the user's files."""
        references = self.references(scored.predictions, scored.rows)
        return [Outcome(row, one, self.place(row["text"])) for row, one in zip(references, scored.predictions)]

    def score(self, predictions: list[Prediction], rows: list[Row]) -> Scores:
        if predictions[0].has_intents:
            self._require_intents_to_score()
        references = self.references(predictions, rows)
        scores = intent_and_slot_scores(predictions, references, self.recipe.finds_slots)
        untuned = [index for index, row in enumerate(rows) if row.get("file", 0) >= _FIRST_UNTUNED_FILE]
        if untuned:
            predicted, gold = [predictions[index] for index in untuned], [references[index] for index in untuned]
            figures = intent_and_slot_scores(predicted, gold, self.recipe.finds_slots)
            scores |= {f"{name}_files_4_to_19": figures[name] for name in ("f1", "slot_f1") if name in figures}
        return scores
