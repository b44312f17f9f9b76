"""What a model got wrong: its failed rows, the labels that it confuses, and the labels that it doubts."""

from collections import Counter
from dataclasses import dataclass

from manyturn.modeling.utterances.labels import Prediction
from manyturn.nlu.utterances import Utterance

_LEAST_DOUBT = 0.9


@dataclass
class Outcome:
    """A scored row.

    Attributes:
        row: The reference, with its labels spelt as the model spells them.
        prediction: What the model made of it.
        place: Where it stands in the user's files.
    """

    row: Utterance
    prediction: Prediction
    place: str

    @property
    def expected(self) -> set[str]:
        """The row's intents."""
        return set(self.row["intents"]) if self.prediction.has_intents else set()

    @property
    def found(self) -> set[str]:
        """The model's intents."""
        return {intent["label"] for intent in self.prediction["intents"]}

    @property
    def has_wrong_slots(self) -> bool:
        """Whether a slot's name or span differs between the two."""
        expected, found = (
            {(slot["slot"], slot["start"], slot["end"]) for slot in slots}
            for slots in (self.row["slots"], self.prediction["slots"])
        )
        return expected != found

    @property
    def doubt(self) -> float:
        """From -1 to 1: how sure the model is of an intent that the row lacks, and not of one that it has."""
        scores = {intent["label"]: intent["score"] for intent in self.prediction.candidates}
        other = max((score for label, score in scores.items() if label not in self.expected), default=0.0)
        if not self.prediction.single_intent:
            return other
        return other - max((scores.get(label, 0.0) for label in self.expected), default=0.0)

    @property
    def looks_mislabelled(self) -> bool:
        """Whether the model is so sure of another intent that the label is worth a second look."""
        return self.expected != self.found and self.doubt >= _LEAST_DOUBT


def likely_mislabelled(outcomes: list[Outcome]) -> list[Outcome]:
    """Those of `outcomes` that look mislabelled, the most doubtful first."""
    return sorted((one for one in outcomes if one.looks_mislabelled), key=lambda one: one.doubt, reverse=True)


def confusions(outcomes: list[Outcome]) -> Counter[tuple[str | None, str | None]]:
    """How often, among `outcomes`, each `(expected, found)` pair of intents is confused. None stands for no intent."""
    counts: Counter[tuple[str | None, str | None]] = Counter()
    for outcome in outcomes:
        missed: list[str | None] = [*sorted(outcome.expected - outcome.found)]
        added: list[str | None] = [*sorted(outcome.found - outcome.expected)]
        if missed or added:
            counts.update((expected, found) for expected in missed or [None] for found in added or [None])
    return counts
