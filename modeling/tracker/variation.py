"""Training batches in which the schema, the dialogues and the previous states all vary.

A tracker that is to serve new schemas must not be able to learn any one of them by heart.
"""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from manyturn.modeling.tracker.annotation import Dialog, Turn
from manyturn.modeling.tracker.batches import BatchMaker
from manyturn.modeling.tracker.belief import Belief, Held
from manyturn.modeling.tracker.configuration_tracker import TrackerConfig
from manyturn.modeling.tracker.known_values import KnownValues, Mention, yes_or_no
from manyturn.modeling.tracker.queries import IS_CLOSED, IS_MARKED, Queries, parts_of, plain_name, query_text
from manyturn.modeling.tracker.rewording import Reworder
from manyturn.modeling.tracker.words import Exchange, ExchangeReader
from manyturn.schema import Service

_ONLY_NAME, _ONLY_DESCRIPTION = 0.15, 0.15
_UNLISTED = 0.1  # the share of known values that are hidden, so that the user's own words are still taken
_TABLE_SHOWN, _STAND_IN_TABLE_SHOWN = 0.85, 0.3
_UNUSED_SERVICE_KEPT = 0.35
_NAMES_WITHOUT_DIGITS = 0.8  # of a slot's values, for it to be like a table's column
_SHORTEST_SCRAMBLED_WORD = 4


@dataclass
class Rates:
    """How often each variation is made. `TrackerRecipe` describes them."""

    value_swaps: float
    bare_answers: float
    changes_of_mind: float
    state_mistakes: float
    word_scrambles: float


@dataclass
class Source:
    """Training dialogues with their services.

    Attributes:
        dialogs: The dialogues.
        services: Each service, by name.
        rewordings: Other wordings of a service, with its intents and slots in the same order.
    """

    dialogs: list[Dialog]
    services: dict[str, Service]
    rewordings: dict[str, list[Service]]


class VariedBatchMaker(BatchMaker):
    """The data collator for training. An example is a seed and a dialogue's number, so any process can make its batch.

    Args:
        config: The model's.
        reader: Its tokenizer.
        sources: What to train on. Dialogues are numbered through all of them.
        rates: How much to vary.
    """

    def __init__(self, config: TrackerConfig, reader: ExchangeReader, sources: Sequence[Source], rates: Rates) -> None:
        super().__init__(config, reader)
        self.rates, self.rng = rates, random.Random()
        self.dialogs = [dialog for source in sources for dialog in source.dialogs]
        self.services = {name: service for source in sources for name, service in source.services.items()}
        self.peers = {name: list(source.services) for source in sources for name in source.services}
        self.wordings = {
            name: [service, *source.rewordings.get(name, ())]
            for source in sources
            for name, service in source.services.items()
        }
        self.reworder = Reworder(self.dialogs, self.services)
        self.queries = {
            name: self._with_stand_in_tables(Queries.of(service)) for name, service in self.services.items()
        }
        vocabulary = reader.tokenizer.get_vocab()
        self.vocabulary_size = reader.tokenizer.get_vocab_size()
        self.plain_words = sorted(number for word, number in vocabulary.items() if _is_plain_word(word))
        self.stranger_draw = 0.0
        self.shown: dict[str, Queries] = {}
        self.hidden: dict[tuple[str, str, str], bool] = {}

    def __call__(self, examples: list[tuple[int, int]]) -> dict[str, Any]:
        """One batch."""
        self.rng.seed(examples[0][0])
        self.hidden, self.stranger_draw = defaultdict(self._draw_unlisted), self.rng.random()
        dialogs = [self._varied_dialog(self.dialogs[number]) for _, number in examples]
        names = dict.fromkeys(name for dialog in dialogs for name in dialog.services)
        self.shown = {name: self._varied_service(name) for name in names}
        batch = self.batch(dialogs, list(self.shown.values()))
        self._scramble_words(batch)
        return batch

    def shown_belief(self, belief: Belief, turn: Turn) -> Belief:
        """Now and then with a value forgotten or in the wrong slot, or with the wrong intent."""
        rng, rate, shown = self.rng, self.rates.state_mistakes, belief.copy()
        for (service, slot), held in belief.values.items():
            if service in (turn.concerned or ()) and rng.random() < rate:
                del shown.values[service, slot]
                other = rng.choice(self.services[service].state_slots)
                if rng.random() < 0.5 and self._could_hold(service, other, held.value):
                    shown.values[service, other] = held
        for service, held in belief.intents.items():
            if service in (turn.concerned or ()) and rng.random() < rate:
                shown.intents[service] = Held(rng.choice(list(self.services[service].intents)), held.turn)
        return shown

    def mentions(self, service: Queries, exchanges: Sequence[Exchange]) -> list[list[Mention]]:
        """Only those of slots whose values are shown in this batch, and not of hidden values."""
        marked = {slot for slot, query in service.slots.items() if service.flags[query, IS_MARKED]}
        return [
            [one for one in found if one.slot in marked and not self.hidden[service.service, one.slot, one.value]]
            for found in super().mentions(service, exchanges)
        ]

    def _draw_unlisted(self) -> bool:
        return self.rng.random() < _UNLISTED

    def _could_hold(self, service: str, slot: str, value: str) -> bool:
        listed = self.services[service].slots[slot].values
        return value in listed if listed else not yes_or_no(value) and not value.isdigit()

    def _with_stand_in_tables(self, queries: Queries) -> Queries:
        """Where a slot of names has no table, the values that it takes in training stand in for one."""
        service = self.services[queries.service]
        wordings = KnownValues.wordings_of(service)
        for slot in service.state_slots:
            values = self.reworder.pools.get((service.name, slot), [])
            names = [value for value in values if not any(map(str.isdigit, value))]
            if not wordings[slot] and len(names) > _NAMES_WITHOUT_DIGITS * len(values):
                wordings[slot] = [(name, name) for name in names]
        return replace(queries, known=KnownValues(wordings))

    def _varied_dialog(self, dialog: Dialog) -> Dialog:
        rng, rates = self.rng, self.rates
        dialog = self.reworder.with_other_values(dialog, rates.value_swaps, rng)
        dialog = self.reworder.with_bare_answers(dialog, rates.bare_answers, rng)
        if rng.random() < rates.changes_of_mind:
            dialog = self.reworder.with_change_of_mind(dialog, rng)
        used = {
            service for turn in dialog.turns for service in (*(turn.concerned or ()), *(key[0] for key in turn.state))
        }
        # A service that the dialogue is not about teaches the tracker to leave such services alone.
        peers = self.peers[dialog.services[0]]
        stranger = peers[int(self.stranger_draw * len(peers))]
        is_unrelated = plain_name(stranger) not in map(plain_name, dialog.services)
        offered = [*dialog.services, stranger] if is_unrelated else dialog.services
        services = [name for name in offered if name in used or rng.random() < _UNUSED_SERVICE_KEPT]
        return Dialog(services or dialog.services, dialog.turns)

    def _varied_service(self, name: str) -> Queries:
        rng, queries, texts = self.rng, self.queries[name], []
        for parts in zip(*map(parts_of, self.wordings[name])):
            label, description, draw = rng.choice(parts).name, rng.choice(parts).description, rng.random()
            if draw < _ONLY_DESCRIPTION and description:
                texts.append(description)
            else:
                texts.append(query_text(label, "" if draw > 1 - _ONLY_NAME else description))
        flags, with_values = queries.flags.copy(), queries.known.by_word
        for slot, query in queries.slots.items():
            if not flags[query, IS_CLOSED] and slot in with_values:
                flags[query, IS_MARKED] = rng.random() < (
                    _TABLE_SHOWN if flags[query, IS_MARKED] else _STAND_IN_TABLE_SHOWN
                )
        choices = [
            (query, value)
            for query, value in queries.choices
            if flags[query, IS_MARKED] and (yes_or_no(value) or not self.hidden[name, queries.names[query], value])
        ]
        return replace(queries, texts=texts, flags=flags, choices=choices)

    def _scramble_words(self, batch: dict[str, Any]) -> None:
        """Put random words in place of some that name slots, everywhere, so that only their matching tells."""
        services, rng = batch["services"], self.rng
        distinctive = set(services["query_ids"][services["rarities"] >= 0.5].tolist()).intersection(self.plain_words)
        chosen = [word for word in sorted(distinctive) if rng.random() < self.rates.word_scrambles]
        replacements = torch.arange(self.vocabulary_size)
        replacements[chosen] = torch.tensor(rng.choices(self.plain_words, k=len(chosen)), dtype=torch.long)
        for arrays, name in (
            (batch, "input_ids"),
            (batch, "value_ids"),
            (services, "query_ids"),
            (services, "choice_ids"),
        ):
            arrays[name] = torch.where(arrays[name] < 0, arrays[name], replacements[arrays[name]])


def _is_plain_word(token: str) -> bool:
    word = token.lstrip("▁Ġ")
    return word.isascii() and word.isalpha() and len(word) >= _SHORTEST_SCRAMBLED_WORD
