"""Filling placeholders from a search's rows."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from manyturn.schema.placeholders import CHOICE, STYLES, placeholder_name
from manyturn.schema.schema import Schema
from manyturn.states import DONTCARE

Source = Mapping[str, object]  # a row, or other values by slot
_PLACEHOLDER = re.compile(r"\[(\w+)\]")


class Lexicalizer:
    """Fills the placeholders of a reply about one service.

    Args:
        schema: The services.
        service: The one that the reply is about, or None if that is not known.
    """

    def __init__(self, schema: Schema, service: str | None) -> None:
        self.key = schema.services[service].key if service in schema.services else None
        # The reply's own service comes last, so that it settles a placeholder which others share.
        services = sorted(schema.services.values(), key=lambda one: one.name == service)
        self.slots = {
            placeholder_name(one.name, slot, style): slot
            for one in services
            for slot in (CHOICE, *one.slots)
            for style in STYLES
        }

    def fill(
        self, text: str, rows: Sequence[Source] = (), values: Source | None = None, missing: str | None = None
    ) -> str:
        """Put values in place of placeholders of either style.

        Args:
            text: A delexicalised reply. Brackets that hold no placeholder stay as they are.
            rows: The rows that it speaks of. A repeated placeholder moves on to the next one.
            values: What no row says, such as the state's slots and a booking's reference.
            missing: What a placeholder without a value becomes. With None it stays.
        """
        known = {CHOICE: len(rows), **(values or {})}
        names = sum(map(self.names_a_row, _PLACEHOLDER.findall(text)))
        uses: Counter[str] = Counter()

        def filled(match: re.Match[str]) -> str:
            slot = self.slot_of(match[1])
            if slot is None:
                return match[0]
            options = [value for row in rows[: names or None] if (value := self.value_in(row, slot))]
            if not names:  # then a repeated placeholder lists the choices: "italian, indian or thai"
                options = list(dict.fromkeys(options))
            options = options or [self.value_in(known, slot)]
            value = options[uses[slot] % len(options)]
            uses[slot] += 1
            if value:
                return _without_repeated_signs(value, text[: match.start()], text[match.end() :])
            return match[0] if missing is None else missing

        return _PLACEHOLDER.sub(filled, text)

    def slot_of(self, placeholder: str) -> str | None:
        """The slot that a placeholder stands for, or None if it is no placeholder."""
        return self.slots.get(placeholder)

    def names_a_row(self, placeholder: str) -> bool:
        """Whether a placeholder stands for a row's name."""
        return self.key is not None and self.slot_of(placeholder) == self.key

    def value_in(self, source: Source, slot: str) -> str:
        """The value of `slot` as a reply should have it, or "" if `source` does not know it."""
        value = source.get(slot)
        if not isinstance(value, str | int | float) or value == "?" or value in DONTCARE:
            return ""
        return str(value)


def _without_repeated_signs(value: str, before: str, after: str) -> str:
    """A reply such as "£[value_price]" already has the sign that the cell "£20" starts with."""
    if not value[0].isalnum() and before.endswith(value[0]):
        value = value[1:]
    if value[-1:] in ("%", "€", "£", "$") and after.startswith(value[-1]):
        value = value[:-1]
    return value
