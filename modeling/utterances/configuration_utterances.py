"""What the configurations of all three NLU models have."""

from typing import Any

from manyturn.modeling.inference.configuration_backbone import BackboneConfig


class UtteranceConfig(BackboneConfig):
    """The labels that an NLU model knows.

    Args:
        threshold: The probability from which an intent counts as found.
        single_intent: Whether an utterance has at most one intent.
        out_of_scope: The labels that stand for no intent in rows to train on or to score.
        intents: Each intent's entry in the ontology, by name.
        slots: Each slot's entry, with its `type`, by name.
    """

    threshold: float = 0.5
    single_intent: bool = False
    out_of_scope: list[str] | None = None
    intents: dict[str, dict[str, Any]] | None = None
    slots: dict[str, dict[str, Any]] | None = None

    @property
    def intent_names(self) -> list[str]:
        """In the order of the logits. Saving sorts a mapping's keys, so the order is alphabetical."""
        return sorted(self.intents or ())

    @property
    def slot_names(self) -> list[str]:
        """In the order of the span scores, which is alphabetical."""
        return sorted(self.slots or ())
