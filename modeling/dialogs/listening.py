"""SimpleTOD and DAMD as an assistant's ears: what they are given to read, and what is made of their beliefs."""

import functools
import re
from collections import Counter
from collections.abc import Sequence

from manyturn.assistant import Tracked
from manyturn.assistant.assistant import History
from manyturn.assistant.memory import TrackedAct
from manyturn.assistant.rows import slots_taken, transactions
from manyturn.assistant.values import yes_and_no
from manyturn.assistant.words import find_said, is_said, names_in_part
from manyturn.modeling.dialogs.grounding import TimeMention, likeness, time_mentions
from manyturn.modeling.dialogs.turns import BOOKING_ACTS, PredictedTurn
from manyturn.nlu.values import whole_number
from manyturn.schema import Domains, Service, Slot
from manyturn.schema.database import rules_out
from manyturn.schema.lexicalization import Lexicalizer
from manyturn.states import State

PLACEHOLDER = re.compile(r"\[(\w+)\]")
_LONGEST_TIME = 7  # words, as in "a quarter past six in the evening"
_BEFORE_A_TIME = re.compile(r"(?i)\b(?:at|by|after|before|around) $")
_COUNTED = re.compile(r"(?i)[ -](?:star|people|person|night|day|ticket|of)")
_REFERS_BACK = re.compile(r"(?i)\b(?:same|there|between|both)\b")
_NUMBER_WORD = re.compile(r"(?i)\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)\b")


def in_figures(text: str) -> str:
    """A message with its times and numbers as MultiWOZ's users wrote them, which is all that its models can copy.

    >>> in_figures("a table for nine at 7pm")
    'a table for 9 at 19:00'
    """
    for mention in reversed(_times_said(text)):
        text = f"{text[: mention.start]}{mention.time}{text[mention.end :]}"
    return _NUMBER_WORD.sub(lambda word: str(whole_number(word[0].lower())), text)


class Listening:
    """Turns what a model wrote into what an assistant takes from a tracker.

    Args:
        services: The assistant's, by name.
        domains: Those of the model's schema.
        lexicalizers: By service. They say which slot a placeholder stands for.
    """

    def __init__(self, services: dict[str, Service], domains: Domains, lexicalizers: dict[str, Lexicalizer]) -> None:
        self.services, self.domains, self.lexicalizers = services, domains, lexicalizers

    def tracked(self, history: History, turns: Sequence[PredictedTurn], index: int) -> Tracked:
        """A tracker's output for the turn at `index`, given the model's `turns` for the whole `history`."""
        text, turn = history[index][1], turns[index]
        before = turns[index - 1]["state"] if index else {}
        state = self._in_users_words(turn["state"], before, text)
        acted_in = (act["domain"] for act in turn.get("acts", ()) if act["domain"] in self.services)
        guess = self.domains.of_turn(text, turn["state"], before) or next(acted_in, "")
        guess = _best_borne_out(guess, state, text)
        named = self.domains.named_in(text)
        is_sure = not before or self._has_own_words(guess, state.get(guess, {}), text)
        # With no service given, the assistant stays with the one that it is on.
        name = next((one for one in (guess if is_sure else None, named) if one in self.services), None)
        acts = [TrackedAct(domain=own, act="inform", slot=slot) for own in state for slot in state[own]]
        for own in self.services:
            acts += [TrackedAct(domain=own, act="request", slot=slot) for slot in self._slots_answered(own, turn)]
        if name and name == named and name != next(reversed(before), None):
            acts.append(TrackedAct(domain=name, act="inform_intent", slot=""))
        meant = name or guess
        intent = _intent(self.services[meant], turn) if meant in self.services else None
        return Tracked(state=state, service=name, intents={meant: intent} if intent else {}, acts=acts)

    def _slots_answered(self, name: str, turn: PredictedTurn) -> list[str]:
        """The slots that the model took the user to be asking for: those that it tells, unless to describe an offer."""
        service = self.services[name]
        placeholders = PLACEHOLDER.findall(turn.get("response", ""))
        told = [slot for slot in map(self.lexicalizers[name].slot_of, placeholders) if slot in service.slots]
        return [slot for slot in told if slot not in service.state_slots] if service.key in told else told

    def _has_own_words(self, name: str, heard: dict[str, str], text: str) -> bool:
        """Whether `text` has a `heard` value that only this service can take. "In the west" starts no new task."""
        shared = {slot for other, service in self.services.items() if other != name for slot in service.slots}
        said = [slot for slot, words in heard.items() if is_said(words, text)]
        return any(slot not in shared or slot == self.services[name].key for slot in said)

    def _in_users_words(self, state: State, before: State, text: str) -> State:
        """The values that are new or said again, since these models often bring back or change an old one."""
        heard: State = {}
        for name, values in state.items():
            for slot, value in values.items():
                is_new = value != before.get(name, {}).get(slot)
                if words := _words_for(self.services[name].slots[slot], value, is_new, text):
                    heard.setdefault(name, {})[slot] = words
        return {name: _without_doubles(self.services[name], values, text) for name, values in heard.items()}


def _best_borne_out(guess: str, heard: State, text: str) -> str:
    """Where a model changed several services at once, the `guess` yields to one with more of its values in `text`."""
    said = {name: sum(is_said(words, text) for words in values.values()) for name, values in heard.items()}
    return max([guess, *said], key=said.__getitem__) if guess in said else guess


def _without_doubles(service: Service, values: dict[str, str], text: str) -> dict[str, str]:
    """Without words that fill several slots, as a taxi's two ends may, more often than `text` has them."""
    texts = Counter(words for slot, words in values.items() if not service.slots[slot].values and rules_out(words))
    return {slot: words for slot, words in values.items() if texts[words] <= max(text.lower().count(words.lower()), 1)}


def _words_for(slot: Slot, value: str, is_new: bool, text: str) -> str | None:
    if slot.type == "time" and rules_out(value):
        said = {mention.time: text[mention.start : mention.end] for mention in _times_said(text)}
        # The model is right about which slot a time fills far more often than about its digits.
        if nearest := max(said, key=lambda time: likeness(time, value), default=None):
            return said[nearest] if is_new or nearest == value else None
    if slot.type == "text" and (found := find_said(value, text)):  # the same number may now count something else
        return found[0]
    if slot.values and slot.type == "text" and rules_out(value) and not yes_and_no(slot):
        return value if names_in_part(value, text) else None  # they make up areas and prices
    is_open = slot.type == "text" and not slot.values and rules_out(value)
    if is_open and not (names_in_part(value, text) or _REFERS_BACK.search(text)):
        return None  # for a name that they cannot copy, they write one from earlier on
    return value if is_new else None


@functools.lru_cache(1024)
def _times_said(text: str) -> list[TimeMention]:
    mentions = []
    for clause in re.finditer(r"[^,;!?]+", text):  # "for two, seven pm" is not 14:07
        for mention in time_mentions(clause[0], _LONGEST_TIME):
            start, end = clause.start() + mention.start, clause.start() + mention.end
            if mention.is_clear or (_BEFORE_A_TIME.search(text, 0, start) and not _COUNTED.match(text, end)):
                mentions.append(mention._replace(start=start, end=end))
    return mentions


def _intent(service: Service, turn: PredictedTurn) -> str | None:
    """The transaction that the model claims to have made or has values for, and otherwise a search."""
    filled = turn["state"].get(service.name, {}).keys()
    only_booked = slots_taken(service, transactional=True) - slots_taken(service, transactional=False) - {service.key}
    claims = any(act["domain"] == service.name and act["act"] in BOOKING_ACTS for act in turn.get("acts", ()))
    bookings = transactions(service)
    searches = [name for name in service.intents if name not in bookings]
    names = (bookings if claims or filled & only_booked else searches) or list(service.intents)
    return max(names, key=lambda name: len(filled & set(service.intents[name].arguments)), default=None)
