"""Putting values into a user's words, so that a reader could always tell which slot each is for."""

import re
from collections.abc import Sequence

from manyturn.assistant.values import yes_and_no
from manyturn.modeling.assistant.grammar import Grammar, rules
from manyturn.modeling.assistant.roles import roles_of
from manyturn.modeling.assistant.values import Value, Values
from manyturn.modeling.tracker.belief import DONTCARE
from manyturn.schema import Service

_PAIRS = {("origin", "destination"): "route", ("start_time", "end_time"): "span"}
_PAIRS |= {(first, "end_date"): "span" for first in ("date", "start_date")}
_NEGATED = {"with": "without", "quality": "lacking"}
# Values of these roles look alike, so a bare one says nothing about its slot.
_LOOKS = {
    **dict.fromkeys(("origin", "destination", "place", "city", "address"), "place"),
    **dict.fromkeys(("count", "people", "stars", "least", "most"), "number"),
    **dict.fromkeys(("person", "recipient"), "person"),
}
_NAMED = 0.12  # how often a slot is called by its name, where it need not be


class Speaker:
    """Words one service's values.

    Args:
        service: The service.
        grammar: Has the phrases.
        places: As for `Values`.

    Attributes:
        roles: Each slot's role.
        values: Draws values.
    """

    def __init__(self, service: Service, grammar: Grammar, places: Sequence[str]) -> None:
        self.service, self.grammar, self.rng = service, grammar, grammar.rng
        self.roles = roles_of(service)
        self.values = Values(service, self.roles, grammar, places)
        self._rivals = {name: self._alike(name) for name in service.slots}

    def say(self, rule: str, slot: str, **fields: str | None) -> str:
        """A rule's wording, with the fields that speak of `slot`."""
        role = self.roles[slot]
        things = self.rng.choice(role.things) if role.things else None
        if things and fields.get("v") in ("1", "one"):
            things = "person" if things == "people" else things.removesuffix("s")
        return self.grammar.say(rule, label=self.rng.choice(role.labels), things=things, action=role.action, **fields)

    def phrase(self, value: Value) -> str:
        """Words that can follow a request, such as "for two nights"."""
        return self.say(self._rule(value), value.slot, v=value.words)

    def sentence(self, value: Value) -> str:
        """Words that can stand alone, such as "there are four of us"."""
        return self.say(f"{self._rule(value)}_sentence", value.slot, v=value.words)

    def adjective(self, value: Value) -> str | None:
        """Words that can stand before a noun, such as "4-star", if the value has any."""
        rule = f"{self._rule(value)}_adjective"
        return self.say(rule, value.slot, v=value.words) if rule in rules() else None

    def details(self, values: Sequence[Value]) -> str:
        """Several phrases in a row."""
        left, phrases = list(values), []
        by_role = {self._rule(value): value for value in values}
        for (first, second), rule in _PAIRS.items():
            if by_role.get(first) in left and by_role.get(second) in left and self.grammar.chance(0.6):
                phrases.append(self.grammar.say(rule, v=by_role[first].words, w=by_role[second].words))
                left = [value for value in left if value not in (by_role[first], by_role[second])]
        phrases += map(self.phrase, left)
        self.rng.shuffle(phrases)
        return self._joined(phrases, self.rng.choice([" ", " ", " ", ", "]))

    def statement(self, values: Sequence[Value]) -> str:
        """A message that only gives values: as sentences, as phrases, or as a terse list."""
        style = self.rng.random()
        if style < 0.2:
            return self._joined([self.terse(value) for value in values], self.rng.choice([", ", ", ", " "]))
        if style < 0.5:
            return self.details(values)
        if style < 0.7 and len(values) > 1:
            return f"{self.sentence(values[0])}{self.rng.choice([',', ''])} {self.details(values[1:])}"
        return self._joined(list(map(self.sentence, values)), self.rng.choice([". ", ", ", " and "]))

    def terse(self, value: Value) -> str:
        """The value alone if that tells its slot, and otherwise a phrase."""
        return value.words if self.is_plain(value) and _LOOKS.get(self._role(value)) != "number" else self.phrase(value)

    def is_plain(self, value: Value) -> bool:
        """Whether the value's own words tell its slot."""
        slot = self.service.slots[value.slot]
        is_worded = value.value != DONTCARE and not yes_and_no(slot) and self._role(value) not in ("named", "party")
        return is_worded and not self._rivals[value.slot]

    def question(self, slot: str) -> str:
        """Asking for a slot's value."""
        own = f"ask_{self.roles[slot].name}"
        is_alone = not any(role.name == self.roles[slot].name for name, role in self.roles.items() if name != slot)
        use_own = own in rules() and (own == "ask_with" or (is_alone and self.grammar.chance(0.5)))
        return self.say(own if use_own else "question", slot)

    def _role(self, value: Value) -> str:
        role = self.roles[value.slot].name
        return "party" if role == "people" and re.search(r"\b(?:me|myself|my)\b", value.words) else role

    def _rule(self, value: Value) -> str:
        role, own = self._role(value), self.roles[value.slot]
        if value.value == DONTCARE:
            return "any"
        if answers := yes_and_no(self.service.slots[value.slot]):
            return role if value.value == answers[0] else _NEGATED[role]
        twins = [self.roles[name] for name in self._rivals[value.slot] if self.roles[name].name == own.name]
        if role in ("count", "people") and own.things and all(twin.things != own.things for twin in twins):
            role, twins = "count" if twins else role, []
        is_unworded = role in ("count", "people") and not own.things
        return "named" if twins or is_unworded or (role != "party" and self.grammar.chance(_NAMED)) else role

    def _alike(self, name: str) -> list[str]:
        """The other slots that some intent takes with this one, and that could hold the same words."""
        intents = [intent for intent in self.service.intents.values() if name in intent.arguments]
        together = dict.fromkeys(other for intent in intents for other in intent.arguments if other != name)
        return [other for other in together if self._look(other) == self._look(name) and self._overlap(name, other)]

    def _look(self, name: str) -> str:
        role, kind = self.roles[name].name, self.service.slots[name].type
        return _LOOKS.get(role) or (role if kind == "text" else kind.removeprefix("end_"))

    def _overlap(self, name: str, other: str) -> bool:
        first, second = self.service.known_values(name), self.service.known_values(other)
        is_text = self.service.slots[name].type == "text"
        return not (is_text and first and second) or not set(first).isdisjoint(second)

    def _joined(self, parts: list[str], separator: str) -> str:
        """A comma keeps two numbers apart, and now and then "and" comes before the last part."""
        text = parts[0] if parts else ""
        for number, part in enumerate(parts[1:], 2):
            own = " and " if number == len(parts) and self.grammar.chance(0.2) else separator
            text += (", " if own == " " and text[-1:].isdigit() and part[:1].isdigit() else own) + part
        return text
