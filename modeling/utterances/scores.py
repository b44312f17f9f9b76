"""Intent and slot figures in one result."""

from typing import Any

from manyturn.metrics.multilabel_f1.scoring import MultiLabelScorer
from manyturn.metrics.slot_f1.scoring import SlotScorer
from manyturn.modeling.inference.rows import Row


def intent_and_slot_scores(predictions: list[Any], rows: list[Row], with_slots: bool = True) -> dict[str, Any]:
    scores = MultiLabelScorer().score(predictions, rows)
    if with_slots and any(row["slots"] for row in rows):
        slots = SlotScorer().score(predictions, rows)
        scores |= {f"slot_{name}": slots[name] for name in ("f1", "precision", "recall")}
        scores |= {"per_slot": slots["per_slot"], "signature": f"{scores['signature']} {slots['signature']}"}
    return scores
