"""Changing a topic: what new values bring with them, and what they outdate."""

import re
from datetime import date

from manyturn.assistant import cues
from manyturn.assistant.grounding import Grounding
from manyturn.assistant.memory import NO_PREFERENCE, Turn
from manyturn.assistant.rows import MOST_NAMESAKES, key_slot, slots_taken, transactions
from manyturn.nlu.values import DATE_TYPES
from manyturn.schema.database import Record

_LONGEST_UNSAID_STAY = 300  # days


class Updater:
    """Changes one service's topic, in place.

    Args:
        grounding: The message that changes it, as read for that service.
    """

    def __init__(self, grounding: Grounding) -> None:
        self.grounding, self.database = grounding, grounding.database
        self.service, self.topic = grounding.service, grounding.topic
        self.key = key_slot(self.service)
        self.searched = slots_taken(self.service, transactional=False)
        self.booked = slots_taken(self.service, transactional=True)

    def is_transacting(self) -> bool:
        """Whether a transaction is under way."""
        return self.topic.intent in transactions(self.service)

    def swapped(self) -> Record:
        """The values of a start and an end, the other way round."""
        ends = self._ends()
        return dict(zip(ends, (self.topic.values[slot] for slot in reversed(ends))))

    def take(self, stated: Record, intent: str | None, accepts: bool = False) -> Turn:
        """Take in new values and an intent, and the offered row if the user goes on with it."""
        topic, before = self.topic, dict(self.topic.values)
        stated = self._for_its_own_slots(stated, intent or topic.intent)
        topic.unclear = {
            slot: words for slot, words in topic.unclear.items() if stated and slot != self.grounding.asked
        }
        for slot, words in stated.items():
            topic.unclear.pop(slot, None)
            if value := self.grounding.value(slot, words):
                topic.values[slot] = value
            else:
                topic.unclear[slot] = words
                if slot == self.key or slot in self.booked:  # the old value must not be booked in its place
                    topic.values.pop(slot, None)
        for ends in (self._ends(), self.grounding.spotter.hours or ()):  # nobody goes from Ely to Ely, or from 4 to 4
            if len({topic.values.get(slot) for slot in ends}) == 1:
                for slot in set(ends) - stated.keys():
                    topic.values.pop(slot, None)
        self._doubt_a_backward_stay(stated)
        was_transacting = self.is_transacting()
        if intent != topic.intent and self.grounding.names.undoes(intent):  # "cancel that" is about what was just done
            needed = self.service.intents[str(intent)].required
            earlier = {slot: value for slot, value in (topic.finished or {}).items() if slot in needed}
            topic.values = {slot: value for slot, value in earlier.items() if slot not in stated} | topic.values
        is_going_on = topic.offer and not was_transacting and stated.keys() & (self.booked - self.searched - {self.key})
        if intent in (None, topic.intent) and is_going_on and not stated.keys() & self.searched:
            intent = self._likeliest_intent(stated)
        topic.intent = intent or topic.intent or self._likeliest_intent(stated)
        changed = [slot for slot in stated if topic.values.get(slot) != before.get(slot) or slot in topic.unclear]
        self._forget_outdated(changed, stated, is_new_search=was_transacting and not self.is_transacting())
        if accepts or self.is_transacting():
            self._choose_row()
        return Turn()

    def reopen(self, slots: list[str]) -> Turn:
        """The user has said which values are wrong, or that they no longer matter."""
        if cues.has_no_preference(self.grounding.text):
            return self.take(dict.fromkeys(slots, NO_PREFERENCE), None)
        for slot in slots:
            del self.topic.values[slot]
            self.topic.unclear[slot] = ""
        self.topic.offer = None
        return Turn()

    def another(self, position: int | None) -> Turn:
        """Give up the chosen row, for the match at `position` or else for the next."""
        topic = self.topic
        self._unsettle()
        name = topic.values.pop(self.key or "", NO_PREFERENCE)
        if name != NO_PREFERENCE and not any(offer[str(self.key)] == name for offer in topic.offers):
            topic.offers = (*topic.offers, {str(self.key): name})
        return Turn("another", position=position)

    def pick(self, position: int, stated: Record, intent: str | None) -> Turn:
        """Take "the second" as the second row offered or, if there has been no second, as the second match."""
        stated = {
            slot: words for slot, words in stated.items() if slot != self.key and cues.position(words, False) is None
        }
        if position >= len(self.topic.offers) or (position < 0 and len(self.topic.offers) == 1):
            self.topic.offer = None
            self.take(stated, intent)
            return self.another(position)
        self._unsettle()
        self.topic.offer = self.topic.offers[position]
        self.topic.values.pop(self.key or "", None)
        return self.take(stated, intent, accepts=True)

    def _for_its_own_slots(self, stated: Record, intent: str | None) -> Record:
        """A day or a time that was heard for another transaction's slot goes to this one's, if it has only one."""
        if intent not in transactions(self.service):
            return stated
        slots, arguments, moved = self.service.slots, self.service.intents[str(intent)].arguments, {}
        for name, words in stated.items():
            own = [slot for slot in arguments if slots[slot].type == slots[name].type]
            is_astray = name not in (*arguments, *self.searched) and slots[name].type in ("time", *DATE_TYPES)
            moved[own[0] if is_astray and len(own) == 1 and own[0] not in stated else name] = words
        return moved

    def _doubt_a_backward_stay(self, stated: Record) -> None:
        """Ask again for a last day that is before the first, or that follows it only by being taken as next year's."""
        grounding, values = self.grounding, self.topic.values
        start, end = grounding.spotter.stay or ("", "")
        first, last = values.get(start, ""), values.get(end, "")
        if not all(re.fullmatch(r"\d{4}-\d\d-\d\d", day) for day in (first, last)):
            return
        days = (date.fromisoformat(last) - date.fromisoformat(first)).days
        is_next_year = end in stated and not re.search(rf"(?i){last[:4]}|year|months|weeks", grounding.text)
        if days < 0 or (days > _LONGEST_UNSAID_STAY and is_next_year):
            said = [grounding.words(span) for span in grounding.spans if span.slot == end]
            self.topic.unclear[end] = said[-1] if said else stated.get(end, "")
            del values[end]

    def _ends(self) -> list[str]:
        """The filled slots for where something goes from and to, or none."""
        traits, slots = self.grounding.traits, self.service.slots
        ends = [slot for slot in self.topic.values if traits[slot].end and slots[slot].type == "text"]
        return ends if sorted(str(traits[slot].end) for slot in ends) == ["from", "to"] else []

    def _forget_outdated(self, changed: list[str], stated: Record, is_new_search: bool) -> None:
        topic, searched, booked = self.topic, self.searched, self.booked
        constraints = [slot for slot in changed if self.service.slots[slot].column or slot in searched]
        topic.settled -= stated.keys()
        if constraints or is_new_search:
            self._unsettle()
        if self.key in changed:
            if topic.offer and topic.offer.get(self.key) != topic.values.get(self.key):
                topic.offer = None
            # Naming a row overrules the earlier constraints that it does not meet.
            for slot in (searched - booked - stated.keys()) & topic.values.keys():
                both = {name: topic.values[name] for name in (slot, self.key) if name in topic.values}
                if len(both) > 1 and self.service.table and not self.database.count(self.service.name, both):
                    del topic.values[slot]
        elif is_new_search or (constraints and not (self.is_transacting() and booked.issuperset(constraints))):
            topic.offers, topic.offer = (), None
            if self.key not in stated:
                topic.values.pop(self.key or "", None)
        elif constraints:  # the name stands, but it may now mean another of the rows that share it
            topic.offer = None

    def _choose_row(self) -> None:
        """Fill in what is settled by the offered row, and by the rows that have the chosen name."""
        topic = self.topic
        self._settle(topic.offer or {})
        if self.service.table and topic.values.get(self.key or "", NO_PREFERENCE) != NO_PREFERENCE:
            rows = self.database.query(self.service.name, topic.values, limit=MOST_NAMESAKES)
            if 0 < len(rows) < MOST_NAMESAKES:
                self._settle({slot: cell for slot, cell in rows[0].items() if all(row[slot] == cell for row in rows)})

    def _settle(self, cells: Record) -> None:
        topic = self.topic
        needed = {slot for name in transactions(self.service) for slot in self.service.intents[name].required}
        for slot, cell in cells.items():
            is_open = topic.values.get(slot, NO_PREFERENCE) == NO_PREFERENCE and slot not in topic.unclear
            if is_open and (slot == self.key or slot in needed) and (value := self.grounding.exact_value(slot, cell)):
                topic.values[slot] = value
                topic.settled |= {slot} - {str(self.key)}

    def _unsettle(self) -> None:
        for slot in self.topic.settled:
            self.topic.values.pop(slot, None)
        self.topic.settled = frozenset()

    def _likeliest_intent(self, stated: Record) -> str | None:
        """The intent that takes the most of the slots, and a search before a transaction."""
        undoes = self.grounding.names.undoes
        intents = sorted(self.service.intents.values(), key=lambda intent: (intent.transactional, undoes(intent.name)))
        best = max(intents, key=lambda intent: len(stated.keys() & set(intent.arguments)), default=None)
        searches = [intent for intent in intents if not intent.transactional and stated.keys() & set(intent.required)]
        if stated.keys() == {self.key} and cues.is_question(self.grounding.text) and not intents[0].transactional:
            return intents[0].name  # to ask about a row is not to book it
        if searches and self.key not in stated and not self.topic.offer:  # there is no row to book yet
            best = searches[0] if best is None or best.transactional else best
        return best.name if best and stated else None
