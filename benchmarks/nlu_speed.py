"""The one-pass model beside SetFit and question answering, on one encoder and NLU++'s `low` regime.

It prints the intent F1 and the training time of the first two, and the time that each of the three takes to predict.
All compute in bf16 where the hardware has it, or with --fp32 in that.
Ours goes without its keywords, which the others cannot use. Needs the `benchmarks` extra.
"""

import argparse
import statistics
import tempfile
import warnings
from collections import defaultdict
from functools import partial

import datasets
import setfit
import torch
from timing import seconds, side_by_side
from transformers import set_seed

from manyturn.metrics.multilabel_f1.scoring import MultiLabelScorer
from manyturn.modeling.inference.checkpoint import Checkpoint, load_checkpoint
from manyturn.modeling.inference.hardware import best_device, use_bf16
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.training.builder import Builder, make_builder
from manyturn.modeling.training.evaluation import predict_rows
from manyturn.modeling.training.recipe import make_recipe, read_settings
from manyturn.modeling.training.trainer import make_trainer, training_arguments
from manyturn.modeling.utterances.labels import multi_hot
from manyturn.scripts.train import RECIPES

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("backbone", nargs="?", default="sentence-transformers/all-MiniLM-L6-v2")
parser.add_argument("--domain", choices=("banking", "hotels"), default="banking")
parser.add_argument("--folds", nargs="+", type=int, default=[4, 5, 6])
parser.add_argument("--fp32", action="store_true")
args = parser.parse_args()

DEVICE = best_device()
IN_BF16 = not args.fp32 and use_bf16("auto", DEVICE)
folder = tempfile.TemporaryDirectory()
warnings.filterwarnings("ignore", "Label .* is present in all training examples")


def builder_of(recipe: str, fold: int, **settings: object) -> Builder:
    shared = {"backbone": args.backbone, "domain": args.domain, "fold": fold, "save_strategy": "no"}
    shared |= {"bf16": False, "bf16_eval": False} if args.fp32 else {}
    return make_builder(make_recipe(read_settings(RECIPES[recipe]) | shared | settings))


def train_ours(builder: Builder, rows: list[Row]) -> None:
    set_seed(builder.recipe.seed)
    checkpoint = builder.build(rows)
    make_trainer(builder, checkpoint, rows, training_arguments(builder.recipe, folder.name)).train()
    builder.save(checkpoint, folder.name)


def train_setfit(model: setfit.SetFitModel, rows: list[Row], names: list[str]) -> None:
    labels = multi_hot(rows, names).astype(int).tolist()
    examples = datasets.Dataset.from_dict({"text": [row["text"] for row in rows], "label": labels})
    arguments = setfit.TrainingArguments(folder.name, num_iterations=20, save_strategy="no", report_to="none")
    # A cached cast would keep the first step's weights.
    with torch.autocast(DEVICE.type, torch.bfloat16, IN_BF16, cache_enabled=False):
        setfit.Trainer(model, arguments, examples).train()
    model.model_body.to(torch.bfloat16 if IN_BF16 else torch.float32)


def setfit_f1(model: setfit.SetFitModel, rows: list[Row], names: list[str]) -> float:
    flags = model.predict([row["text"] for row in rows], use_labels=False).tolist()
    found = [{"intents": [name for name, flag in zip(names, row) if flag]} for row in flags]
    return MultiLabelScorer().score(found, rows)["f1"]


def compare_predicting(ours: Checkpoint, peer: setfit.SetFitModel, rows: list[Row]) -> None:
    qa_builder = builder_of("nlupp-qa", args.folds[0])
    qa = qa_builder.build(rows)  # how long a pass takes does not depend on the weights, so it needs no training
    predict_rows(qa_builder.corpus, qa, rows[:1])  # which gives it the others' device and precision
    for size in (1, 64):
        what, texts = f"predicting {size} utterances", [row["text"] for row in rows[:size]]
        our_time = seconds(partial(ours.responder().answer, texts), 5)
        side_by_side(what, our_time, "SetFit", seconds(partial(peer.predict, texts), 5))
        qa_time = seconds(partial(qa.responder().answer, texts), 5 if size == 1 else 1)
        side_by_side(what, our_time, "question answering", qa_time)


scores, times = defaultdict(list), defaultdict(list)
for fold in args.folds:
    builder = builder_of("nlupp", fold, nlupp_keywords=False)
    training, test = (builder.corpus.load_split(name).rows for name in ("train", "test"))
    times["manyturn"].append(seconds(partial(train_ours, builder, training)))
    ours = load_checkpoint(folder.name)
    figures = builder.corpus.score(predict_rows(builder.corpus, ours, test), test)
    scores["manyturn, intents"].append(figures["f1"])
    scores["manyturn, slots"].append(figures["slot_f1"])

    # Each intent is absent from most rows, so a head that is not balanced would hardly ever give one.
    peer = setfit.SetFitModel.from_pretrained(
        args.backbone, multi_target_strategy="one-vs-rest", head_params={"class_weight": "balanced"}
    )
    names = ours.model.config.intent_names
    times["SetFit"].append(seconds(partial(train_setfit, peer, training, names)))
    scores["SetFit, intents"].append(setfit_f1(peer, test, names))
    print(f"fold {fold}:", {name: round(100 * values[-1], 1) for name, values in scores.items()}, flush=True)
    if fold == args.folds[0]:
        compare_predicting(ours, peer, test)

for name, values in scores.items():
    spread = f" ± {100 * statistics.stdev(values):.1f}" if len(values) > 1 else ""
    print(f"{name}: F1 {100 * statistics.fmean(values):.1f}{spread}")
side_by_side("training a fold", statistics.fmean(times["manyturn"]), "SetFit", statistics.fmean(times["SetFit"]))
