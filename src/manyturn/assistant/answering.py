"""Answering questions about a row, a finished transaction or the choices for a slot."""

from manyturn.assistant.draft import Draft
from manyturn.assistant.memory import NO_PREFERENCE, Memory
from manyturn.assistant.rows import MOST_NAMESAKES, Rows, key_slot
from manyturn.assistant.values import spoken, yes_and_no
from manyturn.assistant.wording import listing
from manyturn.schema.database import Record, rules_out

_MOST_CHOICES = 12


class Answers:
    """Adds facts to a reply.

    Args:
        draft: The reply.
        rows: Those of the service under discussion.
        memory: The conversation.
    """

    def __init__(self, draft: Draft, rows: Rows, memory: Memory) -> None:
        self.draft, self.rows, self.service, self.wording = draft, rows, draft.service, draft.wording
        self.topic, self.subject, self.key = memory.topic, memory.turn.subject, key_slot(draft.service)

    def answer(self, slots: list[str]) -> None:
        """Tell each slot's value, or say that it is not known."""
        rows = self._rows_in_question() if slots else []
        by_label = {self.wording.label(slot): slot for slot in slots}  # two bounds may read one cell
        for slot in by_label.values():
            cells = list(dict.fromkeys(row.get(slot, "") for row in rows))
            if rows and all(cells) and len(cells) <= _MOST_CHOICES:
                self._tell(slot, cells, rows[0][str(self.key)])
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
        key, offer = self.key or "", self.topic.offer or {}
        name = next(filter(rules_out, (self.subject or "", self.rows.values.get(key, ""), offer.get(key, ""))), None)
        if name is None or not self.rows.exist:
            return []
        rows = self.rows.query({key: name}, limit=MOST_NAMESAKES)
        chosen = [row for row in rows if offer.items() <= row.items()] if offer else []
        return chosen or self.rows.query(self.rows.values | {key: name}, limit=MOST_NAMESAKES) or rows
