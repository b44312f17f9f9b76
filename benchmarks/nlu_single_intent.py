"""CLINC150 from ten examples an intent: our default training, SetFit and tuned logistic regression on one encoder.

No system is shown an out-of-scope query. Each baseline's C, and whether its highest probability or its highest logit
tells what is in scope, are chosen on the validation split. Needs the `benchmarks` extra, and `data_full.json` from
https://github.com/clinc/oos-eval in $MANYTURN_DATA/clinc150.
"""

import argparse
import csv
import json
import os
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from manyturn.modeling.inference.hardware import best_device, use_bf16

BACKBONE = "sentence-transformers/all-MiniLM-L6-v2"
SYSTEMS = ("manyturn", "logistic", "setfit")
# From texts to the best intent of each, and how sure it is that each is in scope.
Classifier = Callable[[list[str]], tuple[np.ndarray, np.ndarray]]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS)
parser.add_argument("--split", choices=("val", "test"), default="test")
parser.add_argument("--shots", type=int, default=10, help="examples of each intent")
parser.add_argument("--seed", type=int, default=0, help="draws the examples, and seeds the training")
parser.add_argument("--setfit-iterations", type=int, default=5, help="pairs of each kind that SetFit draws for a row")
args = parser.parse_args()

data = json.loads(Path(os.environ["MANYTURN_DATA"], "clinc150", "data_full.json").read_text())
by_intent = defaultdict(list)
for text, intent in data["train"]:
    by_intent[intent].append(text)
rng = random.Random(args.seed)
rows = [(text, intent) for intent in sorted(by_intent) for text in rng.sample(by_intent[intent], args.shots)]
texts, intents = map(list, zip(*rows))
folder = tempfile.TemporaryDirectory()


def queries(split: str) -> list[str]:
    return [text for text, _ in data[split] + data[f"oos_{split}"]]


def figures(split: str, best: np.ndarray, confidence: np.ndarray) -> tuple[float, float]:
    """The accuracy on the queries that are in scope, and the AUROC of telling them from the others."""
    expected = [intent for _, intent in data[split]]
    is_in_scope = np.arange(len(best)) < len(expected)
    return float(np.mean(best[is_in_scope] == expected)), float(roc_auc_score(is_in_scope, confidence))


def tuned_head(encode: Callable[[list[str]], np.ndarray]) -> Classifier:
    vectors, validation = encode(texts), encode(queries("val"))
    heads = [LogisticRegression(C=c, max_iter=1000).fit(vectors, intents) for c in (1, 10, 100, 1000)]
    head = max(heads, key=lambda one: one.score(validation[: len(data["val"])], [intent for _, intent in data["val"]]))
    scores = max(
        (head.predict_proba, head.decision_function),
        key=lambda one: figures("val", head.predict(validation), one(validation).max(axis=1))[1],
    )

    def classify(inputs: list[str]) -> tuple[np.ndarray, np.ndarray]:
        encoded = encode(inputs)
        return head.predict(encoded), scores(encoded).max(axis=1)

    return classify


def train_logistic() -> Classifier:
    from sentence_transformers import SentenceTransformer

    return tuned_head(SentenceTransformer(BACKBONE).encode)


def train_setfit() -> Classifier:
    import datasets
    import setfit

    model = setfit.SetFitModel.from_pretrained(BACKBONE)
    arguments = setfit.TrainingArguments(
        folder.name, num_iterations=args.setfit_iterations, seed=args.seed, save_strategy="no", report_to="none"
    )
    device = best_device()
    # The precision that our training takes. A cached cast would keep the first step's weights.
    with torch.autocast(device.type, torch.bfloat16, use_bf16("auto", device), cache_enabled=False):
        setfit.Trainer(
            model, arguments, datasets.Dataset.from_dict({"text": texts, "label": intents})
        ).train_embeddings(texts, intents)
    return tuned_head(model.model_body.encode)


def train_manyturn() -> Classifier:
    from transformers import pipeline

    from manyturn.scripts.main import main

    file, run = Path(folder.name, "train.csv"), str(Path(folder.name, "run"))
    with file.open("w", newline="") as output:
        csv.writer(output).writerows([("text", "intent"), *rows])
    settings = [f"train_file={file}", f"backbone={BACKBONE}", "holdout=0", f"seed={args.seed}"]
    main(["train", "nlu", *settings, "--output-dir", run])
    nlu = pipeline("multi-label-nlu", model=run)

    def classify(inputs: list[str]) -> tuple[np.ndarray, np.ndarray]:
        best = [answer["intents"][0] for answer in nlu(inputs, top_k=1, threshold=0)]
        return np.array([one["label"] for one in best]), np.array([one["score"] for one in best])

    return classify


for system in args.systems:
    started = time.process_time()
    classifier = {"manyturn": train_manyturn, "logistic": train_logistic, "setfit": train_setfit}[system]()
    seconds = time.process_time() - started
    accuracy, auroc = figures(args.split, *classifier(queries(args.split)))
    print(
        f"{system}: accuracy {accuracy:.4f}, out-of-scope AUROC {auroc:.4f}, trained in {seconds:.0f} CPU s", flush=True
    )
