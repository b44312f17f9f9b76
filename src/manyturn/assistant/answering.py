"""Answering questions about a row, a finished transaction or the choices for a slot."""

import re

from rapidfuzz import fuzz, process

from manyturn.assistant.draft import Draft
from manyturn.assistant.memory import NO_PREFERENCE, Memory
from manyturn.assistant.naming import is_price
from manyturn.assistant.rows import MOST_NAMESAKES, Rows, key_slot
from manyturn.assistant.values import spoken, yes_and_no
from manyturn.assistant.wording import listing
from manyturn.assistant.words import names_in_part
from manyturn.schema.database import Record, rules_out

_MOST_CHOICES = 12
_ALIKE = 75  # per cent
_SEVERAL = re.compile(r"(?i)\b(?:total|altogether|all|both|[2-9]|\d\d|two|three|four|five|six|seven|eight|nine|ten)\b")


class Answers:
    """Adds facts to a reply.

    Args:
        draft: The reply.
        rows: Those of the service under discussion.
        memory: The conversation.
        offered: The row that the reply itself offers, if any.
    """

    def __init__(self, draft: Draft, rows: Rows, memory: Memory, offered: Record | None = None) -> None:
        self.draft, self.rows, self.service, self.wording = draft, rows, draft.service, draft.wording
        self.topic, self.subject, self.key = memory.topic, memory.turn.subject, key_slot(draft.service)
        self.offered = offered or {}
        self.offer = offered or memory.topic.offer or {}
        self.message = memory.recent[-1] if memory.recent else ""

    def answer(self, slots: list[str]) -> None:
        """Tell each slot's value, or say that it is not known."""
        rows = self._rows_in_question() if slots else []
        by_label = {self.wording.label(slot): slot for slot in slots}  # two bounds may read one cell
        for slot in by_label.values():
            cells = list(dict.fromkeys(row.get(slot, "") for row in rows))
            if rows and all(cells) and len(cells) <= _MOST_CHOICES:
                may_mislead = is_price(self.service.slots[slot]) and self._may_mean_a_total()
                if self._is_in_the_offer(slot, rows) and not may_mislead:
                    self.draft.act("inform", slot, cells[0])
                else:
                    self._tell(slot, cells, rows[0][str(self.key)])
                if may_mislead:
                    self.draft.say("no_total")
            elif value := self._remembered(slot):
                self._tell(slot, [value], None)
            elif rows or not self.tell_choices(slot):
                self.draft.say("not_known", description=self.wording.noun(slot))

    def tell_choices(self, name: str, constraints: Record | None = None) -> bool:
        """Say a slot's values if they are few. With `constraints`, they are those of the rows that meet them."""
        slot = self.service.slots[name]
        if slot.bound or yes_and_no(slot) or name not in self.service.state_slots:
            return False
        values = self.service.known_values(name)
        if constraints and self.rows.exist:
            rows = self.rows.query(constraints, MOST_NAMESAKES)
            cells = (row[name] for row in rows if row.get(name))
            values = tuple(dict.fromkeys(cells)) if len(rows) < MOST_NAMESAKES else ()
        if 1 < len(values) <= _MOST_CHOICES:
            self.draft.say("choices", values=listing(values, "and"))
            return True
        return False

    def tell_matches(self) -> None:
        """Say the names of the rows that meet the constraints, or how many there are if that is too many."""
        constraints = {slot: value for slot, value in self.topic.values.items() if slot != self.key}
        rows = self.rows.query(constraints, MOST_NAMESAKES)
        names = list(dict.fromkeys(row[str(self.key)] for row in rows))
        if len(names) > _MOST_CHOICES or len(rows) == MOST_NAMESAKES:
            self.draft.say("count", count=self.rows.count(constraints))
        elif len(names) > 1:
            self.draft.say("choices", values=listing(names, "and"))
        elif names and self.offer.get(str(self.key)) == names[0]:
            self.draft.say("no_more")

    def suggestion(self, name: str, words: str) -> str | None:
        """The known value of a slot that `words` are probably a slip for, or a part of."""
        values = self.service.known_values(name)
        near = process.extract(words, values, scorer=fuzz.ratio, processor=str.lower, score_cutoff=_ALIKE, limit=2)
        if near:
            return near[0][0] if len(near) == 1 or near[0][1] > near[1][1] else None
        longer = [value for value in values[:MOST_NAMESAKES] if names_in_part(value, words)]
        return longer[0] if len(longer) == 1 else None

    def _is_in_the_offer(self, slot: str, rows: list[Record]) -> bool:
        """Whether the reply goes on to give this very cell."""
        is_shown = self.wording.label(slot) in map(self.wording.label, self.offered)
        return is_shown and all(self.offered.items() <= row.items() for row in rows)

    def _may_mean_a_total(self) -> bool:
        """Whether the user wants several of something, so that one price could pass for that of them all."""
        values, traits = self.rows.values, self.wording.traits
        counts = [value for slot, value in values.items() if slot in traits and traits[slot].counted]
        return any(count.isdigit() and int(count) > 1 for count in counts) or bool(_SEVERAL.search(self.message))

    def _tell(self, slot: str, values: list[str], row: str | None) -> None:
        self.draft.sentences.append(self.wording.fact(slot, listing(values, "or"), row))
        for value in values:
            self.draft.act("inform", slot, value)

    def _remembered(self, name: str) -> str | None:
        """What the user said for a slot, or what the last transaction gave back."""
        slot, value = self.service.slots[name], self.rows.values.get(name)
        if name not in self.service.state_slots:
            value = (self.topic.finished or {}).get(name)
        return spoken(slot, value) if value and value != NO_PREFERENCE and not slot.column else None

    def _rows_in_question(self) -> list[Record]:
        """The rows that "it" may be. There are several only where they share a name."""
        key, offer = self.key or "", self.offer
        name = next(filter(rules_out, (self.subject or "", self.rows.values.get(key, ""), offer.get(key, ""))), None)
        if name is None or not self.rows.exist:
            return []
        rows = self.rows.query({key: name}, limit=MOST_NAMESAKES)
        chosen = [row for row in rows if offer.items() <= row.items()] if offer else []
        return chosen or self.rows.query(self.rows.values | {key: name}, limit=MOST_NAMESAKES) or rows
