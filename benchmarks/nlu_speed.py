"""Training against SetFit, and prediction against the question-answering baseline, on one encoder and fold in fp32.

Usage: nlu_speed.py [BACKBONE]. Needs the `benchmarks` extra.
"""

import sys
import tempfile

import datasets
import setfit
from timing import seconds, side_by_side

from manyturn.modeling.training.builder import make_builder
from manyturn.modeling.training.recipe import make_recipe, read_settings
from manyturn.modeling.training.trainer import make_trainer, training_arguments
from manyturn.modeling.utterances.labels import multi_hot
from manyturn.scripts.train import RECIPES

BACKBONE = sys.argv[1] if sys.argv[1:] else "sentence-transformers/all-MiniLM-L6-v2"
SETTINGS = {"backbone": BACKBONE, "bf16": False, "save_strategy": "no"}

recipes = [make_recipe(read_settings(RECIPES[name]) | SETTINGS) for name in ("nlupp", "nlupp-qa")]
ours, qa = (make_builder(recipe) for recipe in recipes)
rows, texts = ours.corpus.load_split("train").rows, [row["text"] for row in ours.corpus.load_split("test").rows[:64]]
folder = tempfile.TemporaryDirectory()


def train_ours() -> None:
    make_trainer(ours, ours.build(rows), rows, training_arguments(ours.recipe, folder.name)).train()


def train_setfit() -> None:
    labels = multi_hot(rows, sorted({intent for row in rows for intent in row["intents"]})).astype(int).tolist()
    examples = datasets.Dataset.from_dict({"text": [row["text"] for row in rows], "label": labels})
    model = setfit.SetFitModel.from_pretrained(BACKBONE, multi_target_strategy="one-vs-rest")
    arguments = setfit.TrainingArguments(folder.name, num_iterations=20, save_strategy="no", report_to="none")
    setfit.Trainer(model, arguments, examples).train()


# How long a pass takes does not depend on the weights, so these models need no training.
checkpoints = {builder: builder.build(rows) for builder in (ours, qa)}
for size in (1, len(texts)):
    times = [
        seconds(
            lambda t=builder, n=size: checkpoints[t].responder().answer(texts[:n]),
            1 if size > 1 and builder is qa else 5,
        )
        for builder in checkpoints
    ]
    side_by_side(f"predicting {size} utterances", times[0], "question answering", times[1])
side_by_side(f"training on {len(rows)} utterances", seconds(train_ours), "SetFit", seconds(train_setfit))
