"""Drawing varied training examples from few labelled ones."""

import random
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from manyturn.modeling.nlu.synthetic_values import Piece, make_phrase, make_value
from manyturn.modeling.utterances.label_phrases import name_forms
from manyturn.nlu.ontology import Ontology
from manyturn.nlu.slots import Slot
from manyturn.nlu.utterances import Utterance

_FURTHER_VALUE_SHARE = 0.7
_KEYWORD_SHARE = 0.5


@dataclass
class Rates:
    """How often each kind of example or change is drawn."""

    label_examples: float  # an intent's name or description, alone
    label_swaps: float  # an intent's name in the text becomes another intent's
    value_swaps: float  # slot values are replaced
    slot_phrases: float  # an utterance without slots gains a phrase with one
    synthetic_values: float  # a replacement value is made up, not taken from another row


class Augmenter:
    """An endless source of training examples.

    Args:
        rows: The labelled utterances, which are drawn in shuffled rounds.
        ontology: Their labels.
        phrases: `(intent, phrase)` pairs from the intents' names, descriptions and keywords.
        rates: How often each change is made.
        seed: Fixes the draws.
        single_intent: Whether an example may have only one intent.
    """

    def __init__(
        self,
        rows: list[Utterance],
        ontology: Ontology,
        phrases: list[tuple[str, str]],
        rates: Rates,
        seed: int,
        single_intent: bool = False,
    ):
        self.rows, self.phrases, self.rates, self.rng = rows, phrases, rates, random.Random(seed)
        self.most_phrases = 1 if single_intent else 2
        self.types = {name: slot["type"] for name, slot in ontology.slots.items()}
        self.typed_slots = sorted(name for name, kind in self.types.items() if kind != "text")
        self.forms = {
            name: name_forms(name, one.get("description", "")) for name, one in sorted(ontology.intents.items())
        }
        self.keywords = {name: intent.get("keywords") for name, intent in ontology.intents.items()}
        self.patterns = {
            name: re.compile(rf"\b(?:{'|'.join(map(re.escape, forms))})(?:s|ed|ing)?\b", re.IGNORECASE)
            for name, forms in self.forms.items()
        }
        self.is_general = {name: "general" in intent.get("domain", ()) for name, intent in ontology.intents.items()}
        self.values: defaultdict[str, list[str]] = defaultdict(list)
        for slot in (slot for row in rows for slot in row["slots"]):
            self.values[self._pool(slot["slot"])].append(slot["text"])
        self.further_values: Mapping[str, list[str]] = {}
        """Wordings for some slots that no row has, such as those of a lookup table."""
        self.queue: list[Utterance] = []

    def draw(self) -> Utterance:
        """The next example."""
        rng, rates = self.rng, self.rates
        if self.phrases and rng.random() < rates.label_examples:
            chosen = [rng.choice(self.phrases) for _ in range(rng.randint(1, self.most_phrases))]
            pieces: list[Piece] = [(" ".join(phrase for _, phrase in chosen), None)]
            intents = [intent for intent, _ in chosen]
        else:
            self.queue = self.queue or rng.sample(self.rows, len(self.rows))
            row = self.queue.pop()
            pieces, intents = _pieces(row), row["intents"]
            if rng.random() < rates.value_swaps:
                pieces = [(self._other_value(text, slot) if slot else text, slot) for text, slot in pieces]
            if rng.random() < rates.label_swaps:
                pieces, intents = self._swap_label(pieces, intents)
        if len(pieces) == 1 and self.typed_slots and rng.random() < rates.slot_phrases:
            pieces = [(pieces[0][0].rstrip(".?!"), None)]
            for text, slot in make_phrase(rng.choice(self.typed_slots), self.types, rng):
                if text:
                    pieces += [(" ", None), (text, slot)]
        return _row(pieces, intents)

    def _pool(self, slot: str) -> str:
        """Dates share their values whatever their role, and so do times."""
        kind = self.types[slot].removeprefix("end_")
        return f"<{kind}>" if kind in ("date", "time") else slot

    def _other_value(self, text: str, slot: str) -> str:
        if slot in self.further_values and self.rng.random() < _FURTHER_VALUE_SHARE:
            return self.rng.choice(self.further_values[slot])
        kind, rate = self.types[slot], self.rates.synthetic_values
        if kind == "count" and " " in text:
            rate = 0  # a made-up count is a bare number, which cannot stand for "a double room"
        elif kind in ("text", "count"):
            rate /= 2  # the grammar knows least about these
        if self.rng.random() < rate:
            return make_value(kind, self.rng)
        return self.rng.choice(self.values[self._pool(slot)])

    def _swap_label(self, pieces: list[Piece], intents: list[str]) -> tuple[list[Piece], list[str]]:
        """Turns "is there a gym" into "is there a spa", which puts rare intents into whole sentences."""
        mentions = []
        for intent in intents:
            for index, (text, slot) in enumerate(pieces):
                if slot is None:
                    mentions += [(intent, index, match) for match in self.patterns[intent].finditer(text)]
        if not mentions:
            return pieces, intents
        old, index, match = self.rng.choice(mentions)
        others = [name for name in self.forms if name not in intents and self.is_general[name] == self.is_general[old]]
        if not others:
            return pieces, intents
        new, text = self.rng.choice(others), pieces[index][0]
        keywords = self.keywords[new]
        wordings = keywords if keywords and self.rng.random() < _KEYWORD_SHARE else self.forms[new]
        swapped = text[: match.start()] + self.rng.choice(wordings) + text[match.end() :]
        mentioned_again = sum(intent == old for intent, _, _ in mentions) > 1
        kept = [intent for intent in intents if intent != old or mentioned_again]
        return [*pieces[:index], (swapped, None), *pieces[index + 1 :]], [*kept, new]


def _pieces(row: Utterance) -> list[Piece]:
    """The text, cut at its slots. One that overlaps an earlier one is left as plain text."""
    pieces: list[Piece] = []
    position = 0
    for slot in sorted(row["slots"], key=lambda slot: slot["start"]):
        if slot["start"] >= position:
            pieces += [(row["text"][position : slot["start"]], None), (slot["text"], slot["slot"])]
            position = slot["end"]
    return [*pieces, (row["text"][position:], None)]


def _row(pieces: list[Piece], intents: list[str]) -> Utterance:
    text, slots = "", []
    for words, slot in pieces:
        if slot:
            slots.append(Slot(slot=slot, text=words, start=len(text), end=len(text) + len(words), value=None))
        text += words
    return {"text": text, "intents": intents, "slots": slots}
