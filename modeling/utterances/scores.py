"""Intent and slot figures in one result."""

from typing import Any

from manyturn.metrics.multilabel_f1.scoring import MultiLabelScorer
from manyturn.metrics.slot_f1.scoring import SlotScorer
from manyturn.modeling.inference.rows import Row


def intent_and_slot_scores(predictions: list[Any], rows: list[Row], with_slots: bool = True) -> dict[str, Any]:
    """The figures of `multilabel_f1` and, under names that begin with `slot_`, those of `slot_f1`.

    Args:
        predictions: An answer for each row.
        rows: The references.
        with_slots: Whether the model finds slots. They are scored only if some row has one.
    """
    scores = MultiLabelScorer().score(predictions, rows)
    if with_slots and any(row["slots"] for row in rows):
        slots = SlotScorer().score(predictions, rows)
        scores |= {f"slot_{name}": slots[name] for name in ("f1", "precision", "recall")}
        scores |= {"per_slot": slots["per_slot"], "signature": f"{scores['signature']} {slots['signature']}"}
    return scores
