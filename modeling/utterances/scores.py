"""Intent and slot figures in one result."""

import statistics
from typing import Any

from manyturn.metrics.multilabel_f1.scoring import MultiLabelScorer
from manyturn.metrics.slot_f1.scoring import SlotScorer
from manyturn.modeling.utterances.labels import Prediction
from manyturn.nlu.utterances import Utterance


def intent_and_slot_scores(
    predictions: list[Prediction], rows: list[Utterance], with_slots: bool = True
) -> dict[str, Any]:
    """The figures of `multilabel_f1` and, under names that begin with `slot_`, those of `slot_f1`.

    Those of a single-intent model begin with its accuracy, and a model without intents has no figures for them.

    Args:
        predictions: An answer for each row.
        rows: The references, which spell their labels as the model does.
        with_slots: Whether the model finds slots. Beside intents, they are scored only if some row has one.
    """
    scores: dict[str, Any] = {}
    signatures = []
    # A prompted model's answers are plain mappings, with any number of intents.
    is_ours = isinstance(predictions[0], Prediction)
    if has_intents := not is_ours or predictions[0].has_intents:
        scores = MultiLabelScorer().score(predictions, rows)
        signatures.append(scores["signature"])
        if is_ours and predictions[0].single_intent:
            scores = {"accuracy": scores["exact_match"], **_single_intent_figures(predictions, rows), **scores}
    if not has_intents or (with_slots and any(row["slots"] for row in rows)):
        slots = SlotScorer().score(predictions, rows)
        scores |= {f"slot_{name}": slots[name] for name in ("f1", "precision", "recall")}
        scores["per_slot"] = slots["per_slot"]
        signatures.append(slots["signature"])
    return scores | {"signature": " ".join(signatures)}


def _single_intent_figures(predictions: list[Prediction], rows: list[Utterance]) -> dict[str, float]:
    in_scope = [(prediction, row) for prediction, row in zip(predictions, rows) if row["intents"]]
    out_of_scope = [prediction for prediction, row in zip(predictions, rows) if not row["intents"]]
    figures = {}
    if in_scope:
        figures["in_scope_accuracy"] = statistics.fmean(
            one.intents_at(0) == set(row["intents"]) for one, row in in_scope
        )
        figures["in_scope_rejected"] = statistics.fmean(not one["intents"] for one, _ in in_scope)
    if out_of_scope:
        figures["out_of_scope_recall"] = statistics.fmean(not one["intents"] for one in out_of_scope)
    if in_scope and out_of_scope:
        inside = [_best_score(one) for one, _ in in_scope]
        figures["out_of_scope_auroc"] = _auroc(inside, list(map(_best_score, out_of_scope)))
    return figures


def _best_score(prediction: Prediction) -> float:
    return prediction.candidates[0]["score"] if prediction.candidates else 0.0


def _auroc(higher: list[float], lower: list[float]) -> float:
    """How often one of the first scores is above one of the second. A tie counts as half."""
    from scipy.stats import mannwhitneyu

    return float(mannwhitneyu(higher, lower, method="asymptotic").statistic) / (len(higher) * len(lower))
