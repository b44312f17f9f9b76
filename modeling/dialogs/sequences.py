"""The text that SimpleTOD and DAMD read and write. For SimpleTOD, one turn is

    <|user|> ...<|system|> ...<|user|> ...<|belief|> bikes-area north bikes-day friday<|endofbelief|> bikes=3
    <|action|> bikes-inform-shop bikes-request-riders<|response|> [value_shop] has some. how many?<|endofresponse|>

Each segment is tokenised on its own, so a prompt's tokens are always a prefix of the training tokens.
"""

import functools
import math
import re
from collections.abc import Iterator

from manyturn.modeling.dialogs.rows import DialogRow
from manyturn.modeling.dialogs.turns import GENERAL, NO_SLOT, TELLING_ACTS, Act, gold_turns
from manyturn.modeling.multiwoz.codes import without_codes
from manyturn.modeling.multiwoz.figures import with_plain_figures
from manyturn.multiwoz import is_multiwoz
from manyturn.schema import Database, Domains
from manyturn.states import ABSENT, State

USER, SYSTEM, BELIEF, END_BELIEF = "<|user|>", "<|system|>", "<|belief|>", "<|endofbelief|>"
ACTION, RESPONSE, END_RESPONSE = "<|action|>", "<|response|>", "<|endofresponse|>"
TAGS = (USER, SYSTEM, BELIEF, END_BELIEF, ACTION, RESPONSE, END_RESPONSE)
UNMENTIONED = "not mentioned"

_MOST_MATCHES_AT_LEVEL = (0, 1, 3, math.inf)
_NOTHING_TO_SEARCH = len(_MOST_MATCHES_AT_LEVEL)
MATCH_LEVELS = _NOTHING_TO_SEARCH + 1

_MOST_MATCHES_COUNTED = 3


class Notation:
    """Writes and reads the segments of a turn, under one schema.

    Args:
        domains: Those of the schema.

    >>> from manyturn.schema import Schema
    >>> notation = Notation(Domains(Schema.from_dict({"Bike hire": {"slots": {"pick-up day": "when"}}})))
    >>> notation.belief_text({"Bike hire": {"pick-up day": "friday"}})
    ' bike_hire-pick_up_day friday'
    >>> notation.parse_belief(_)
    ({'Bike hire': {'pick-up day': 'friday'}}, True)
    """

    def __init__(self, domains: Domains) -> None:
        self.domains, self.services = domains, domains.schema.services
        self._is_multiwoz = is_multiwoz(domains.schema)
        self._domain_names = {_word(name): name for name in (*domains.names, GENERAL)}
        self._slot_names = {
            (name, _word(slot)): slot for name, service in self.services.items() for slot in service.slots
        }
        self._searched_by = {name: _search_slots(domains, name) for name in self.services}
        any_domain = "|".join(self._domain_names)
        self._belief_key = re.compile(rf"(?:^| )({'|'.join(map(_word, self.services))})-(\w+)(?= |$)")
        self._act = re.compile(rf"({any_domain})-(\w+)(?:-(\w+))?")
        self.key_pattern = rf"(?:{any_domain})(?:-\w+-\w+|-\w+|=\w+)"  # a slot's name, an act or a count of matches

    @property
    def offer_endings(self) -> tuple[str, ...]:
        """How the acts end that name a row which the user could have asked for by name."""
        keys = {service.key for service in self.services.values() if service.key in service.state_slots}
        return tuple(f"-{act}-{_word(key)}" for act in TELLING_ACTS for key in keys if key)

    def utterance_text(self, normalized: str) -> str:
        """An utterance as the history shows it."""
        return " " + (with_plain_figures(without_codes(normalized)) if self._is_multiwoz else normalized)

    def belief_triples(self, state: State, with_unmentioned: bool = False) -> list[tuple[str, str, str]]:
        """A state's services, slots and values, with the slots in the schema's order.

        Args:
            state: The state.
            with_unmentioned: Also list the empty slots that each of its services is searched by.
        """
        return [
            (name, slot, slots.get(slot, UNMENTIONED))
            for name, slots in state.items()
            for slot in self.services[name].state_slots
            if slot in slots or (with_unmentioned and slot in self._searched_by[name])
        ]

    def belief_text(self, state: State, with_unmentioned: bool = False) -> str:
        """The belief segment for `belief_triples`."""
        triples = self.belief_triples(state, with_unmentioned)
        written = "".join(f" {_word(name)}-{_word(slot)} {value}" for name, slot, value in triples)
        return with_plain_figures(written) if self._is_multiwoz else written

    def parse_belief(self, text: str) -> tuple[State, bool]:
        """What can be read of a generated belief, and whether all of it could."""
        stray, *pieces = self._belief_key.split(text)
        state: State = {}
        is_sound = not stray.strip()
        for service_word, slot_word, written in zip(pieces[::3], pieces[1::3], pieces[2::3]):
            name, value = self._domain_names[service_word], written.strip()
            slot = self._slot_names.get((name, slot_word), "")
            if slot not in self.services[name].state_slots or not value or "<|" in value:
                is_sound = False
            elif value not in ABSENT:
                state.setdefault(name, {})[slot] = value
        return state, is_sound

    def database_text(self, state: State, database: Database) -> str:
        """How many rows each of the state's services has that match it."""
        counts = match_counts(state, database).items()
        return "".join(f" {_word(name)}={n if n <= _MOST_MATCHES_COUNTED else 'many'}" for name, n in counts)

    def action_text(self, acts: list[Act]) -> str:
        """The action segment: one word for each act."""
        return "".join(" " + "-".join(_word(part) for part in act if part != NO_SLOT) for act in acts)

    def parse_action(self, text: str) -> tuple[list[Act], bool]:
        """What can be read of a generated action, and whether all of it could."""
        words, acts = text.split(), []
        for match in filter(None, map(self._act.fullmatch, words)):
            domain, slot = self._domain_names[match[1]], match[3] or NO_SLOT
            acts.append(Act(domain, match[2], self._slot_names.get((domain, slot), slot)))
        return acts, len(acts) == len(words)

    def tokenizer_texts(self, rows: list[DialogRow], state_only: bool, database: Database | None) -> Iterator[str]:
        """Every segment of some dialogues, to train a tokenizer on.

        Args:
            rows: The dialogues.
            state_only: Whether the model stops after the belief.
            database: None leaves out the counts of matches.
        """
        for row in rows:
            yield from map(self.utterance_text, (*row["user"], *row["system"]))
            for turn in gold_turns(row, self.domains):
                yield self.belief_text(turn.state, with_unmentioned=state_only)
                if not state_only:
                    counts = self.database_text(turn.state, database) if database else ""
                    yield counts + self.action_text(turn.acts or [])
                    yield " " + turn.response


def match_counts(state: State, database: Database) -> dict[str, int]:
    """For each of the state's services that has a table, the number of rows that match."""
    return {name: database.count(name, slots) for name, slots in state.items() if name in database.searchable}


def match_level(state: State, domain: str | None, database: Database) -> int:
    """0 to 3 for no matching row, one, two or three, and more; 4 where there is nothing to search."""
    if domain is None or domain not in database.searchable:
        return _NOTHING_TO_SEARCH
    count = database.count(domain, state.get(domain))
    return next(level for level, most in enumerate(_MOST_MATCHES_AT_LEVEL) if count <= most)


@functools.lru_cache(2**14)
def _word(name: str) -> str:
    """A name as one lower-case word, since spaces and hyphens separate the parts of a segment."""
    return re.sub(r"\W", "_", name.lower())


def _search_slots(domains: Domains, name: str) -> frozenset[str]:
    """A service's state slots, less those that only a transaction takes if it can also be searched."""
    service = domains.schema.services[name]
    searches = [intent for intent in service.intents.values() if not intent.transactional]
    return frozenset(slot for intent in searches for slot in intent.arguments) or frozenset(service.state_slots)
