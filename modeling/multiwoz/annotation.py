"""Model-labelling the acts and bookings that MultiWOZ dialogues lack, with a tagger trained on those that have them."""

import contextlib
import re
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from manyturn import sources
from manyturn.errors import ManyturnError
from manyturn.files import read_json
from manyturn.modeling.dialogs.rows import as_dialog
from manyturn.modeling.dialogs.turns import GENERAL, bookings, gold_turns, row_domains
from manyturn.modeling.inference.checkpoint import load_checkpoint
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.corpus import make_corpus
from manyturn.modeling.training.evaluation import predict_rows
from manyturn.modeling.training.lineage import fingerprint
from manyturn.modeling.training.processes import join_processes, once
from manyturn.modeling.training.recipe import make_recipe
from manyturn.modeling.training.run import train
from manyturn.modeling.training.run_folder import RunFolder
from manyturn.multiwoz import domains_for, load_schema
from manyturn.multiwoz.ontology import DOMAINS, SEARCHABLE_DOMAINS
from manyturn.writing import write_json, write_json_lines

COLUMNS = {"acts": "system_delex", "user_acts": "user_delex"}  # and the text that each is read from
TAGGER = {
    "family": "nlu",
    "lora_rank": 16,
    "min_steps": 100,
    "passes": 1.5,
    "holdout": 0.05,
    "threshold": 0.45,
    "label_examples": 0,
    "label_swaps": 0,
    "rarity_boost": 0,
    "embedding_noise": 0,
    "head_learning_rate": 0.005,
    "per_device_train_batch_size": 16,
    "warmup_steps": 0.1,
    "bf16": "auto",
    "bf16_eval": "auto",
}
_FEWEST_EXAMPLES = 3


def label_missing(
    rows: list[Row], annotated: list[Row], columns: Sequence[str] = tuple(COLUMNS), **tagger_settings: Any
) -> list[Row]:
    """Fill in missing acts and bookings. Taggers and their labels are cached by content.

    Args:
        rows: The dialogues to label.
        annotated: Dialogues that have acts, to train a tagger on.
        columns: `acts`, `user_acts` or both. A labelled act gets its turn's domain and no value.
        **tagger_settings: Changes to the tagger's recipe.

    Returns:
        Copies of `rows`, whose `model_labelled` lists the columns that were filled in.
    """
    domains = domains_for(load_schema(tables=False))
    labelled = [{**row, "model_labelled": list(row.get("model_labelled", ()))} for row in rows]
    for column in columns:
        if not (lacking := [row for row in labelled if row[column] is None]):
            continue
        texts = sorted({_tagger_input(text) for row in lacking for text in row[COLUMNS[column]]})
        tags = _tags(_examples(annotated, column), texts, TAGGER | tagger_settings)
        for row in lacking:
            turns = zip(row[COLUMNS[column]], row_domains(as_dialog(row), domains))
            row[column] = [[_act(tag, domain) for tag in tags[_tagger_input(text)]] for text, domain in turns]
            row["model_labelled"].append(column)
    for row in labelled:
        if row["booked"] is None and row["acts"] is not None:
            booked = bookings(gold_turns(as_dialog(row), domains))
            row["booked"] = [[domain for domain in so_far if domain in SEARCHABLE_DOMAINS] for so_far in booked]
            row["model_labelled"].append("booked")
    return labelled


def _tagger_input(delexicalized: str) -> str:
    """Placeholders become plain words, alike in both styles."""
    return re.sub(r"\[(?:\w+_)?(\w+)\]", r"\1", delexicalized) or "..."


def _tag(act: Mapping[str, str]) -> str:
    """A domain that the turn itself tells is left out, so that the domains share their examples."""
    tag = f"{act['act']}_{act['slot']}"
    return tag if act["domain"] in DOMAINS else f"{act['domain']}_{tag}"


def _act(tag: str, turn_domain: str | None) -> dict[str, str]:
    *own_domain, act, slot = tag.split("_")
    domain = own_domain[0] if own_domain else turn_domain or GENERAL
    return {"domain": domain, "act": act, "slot": slot, "value": ""}


def _examples(annotated: list[Row], column: str) -> list[Row]:
    turns = [
        (_tagger_input(text), sorted(set(map(_tag, acts))))
        for row in annotated
        for text, acts in zip(row[COLUMNS[column]], row[column] or ())
        if acts
    ]
    if not turns:
        raise ManyturnError(f"no dialogue has {column} to train a tagger on")
    counts = Counter(tag for _, tags in turns for tag in tags)
    return [
        {"text": text, "intents": [tag for tag in tags if counts[tag] >= _FEWEST_EXAMPLES], "slots": []}
        for text, tags in turns
    ]


def _tags(examples: list[Row], texts: list[str], settings: dict[str, Any]) -> dict[str, list[str]]:
    folder = sources.cache_folder() / "taggers" / fingerprint([settings, *examples])
    cached = folder / f"tags-{fingerprint([{'texts': texts}])}.json"
    folder.mkdir(parents=True, exist_ok=True)
    # Separate runs wait for the first one's labels. The processes of one run make them together.
    with FileLock(folder / "lock") if join_processes() == 1 else contextlib.nullcontext():
        if not cached.exists():
            write_json(cached, _run_tagger(examples, texts, settings, folder))
    return dict(zip(texts, read_json(cached), strict=True))


def _run_tagger(examples: list[Row], texts: list[str], settings: dict[str, Any], folder: Path) -> list[list[str]]:
    recipe = make_recipe({**settings, "train_file": str(folder / "examples.jsonl")})
    once(lambda: print(f"Model-labelling the acts of {len(texts):,} turns. The labels will be cached", file=sys.stderr))
    if not RunFolder(folder / "tagger").results():
        once(lambda: print("First a tagger is trained. The notes on its examples need no action", file=sys.stderr))
        write_json_lines(folder / "examples.jsonl", examples)
        train(recipe, folder / "tagger")
    answers = predict_rows(make_corpus(recipe), load_checkpoint(folder / "tagger"), [{"text": text} for text in texts])
    return [sorted(intent["label"] for intent in answer["intents"]) for answer in answers]
