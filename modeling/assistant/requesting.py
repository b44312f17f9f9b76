"""Asking for an intent, with any of its values, in the schema's words and in others."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from manyturn.modeling.assistant.speaking import Speaker
from manyturn.modeling.assistant.values import Value
from manyturn.modeling.tracker.queries import plain_name
from manyturn.schema import Intent

_VERBS = {
    "search_verb": r"find|search(?: for)?|look (?:for|up)|browse|discover",
    "booking_verb": r"book|reserve|order|arrange|schedule|hire|rent|buy|purchase",
    "cancelling_verb": r"cancel",
    "changing_verb": r"change|move|reschedule",
}
_SENTENCE = re.compile(r"(?i)(?:i|we|my|can|could|is|are|do|does|wh\w+|how|please|any|hi|hello|there|it)\b|.*\?$")
_ARTICLE = re.compile(r"(?:(?:an?|the|some|my) )?")
_CLAUSE = re.compile(
    r" (?:that|which|by|based on|at|in|for|with|from|between|on|of (?:your )?choice|to (?:the|an?\w*))\b.*"
)
_LONGEST_TASK = 14  # words


class Task(NamedTuple):
    """An intent as the words that follow "to". `verbs` is the rule with others like its `verb`, if there is one."""

    verb: str
    thing: str
    verbs: str | None


def _task(phrase: str) -> Task:
    phrase = " ".join(phrase.rstrip(".!").split()[:_LONGEST_TASK])
    for rule, verbs in _VERBS.items():
        if found := re.match(rf"(?i)({verbs}) (.+)", phrase):
            return Task(found[1].lower(), found[2], rule)
    verb, _, thing = phrase.partition(" ")
    return Task(verb.lower(), thing, None)


class Requester:
    """Words the requests for one intent.

    Args:
        speaker: Its service's.
        intent: The intent.
        is_only_service: Whether the schema has no other service, so that less needs saying.
    """

    def __init__(self, speaker: Speaker, intent: Intent, is_only_service: bool) -> None:
        self.speaker, self.intent, self.is_only_service = speaker, intent, is_only_service
        self.grammar, self.rng, service = speaker.grammar, speaker.rng, speaker.service
        self.others = [other for other in service.intents.values() if other is not intent]
        examples = [example for example in intent.examples if not self._has_values(example)]
        self.sentences = [example for example in examples if _SENTENCE.match(example)]
        phrases = [
            intent.description or plain_name(intent.name),
            *(one for one in examples if one not in self.sentences),
        ]
        self.tasks = [_task(phrase) for phrase in phrases]
        self.tasks += [task._replace(thing=_CLAUSE.sub("", task.thing)) for task in self.tasks]
        first = self.tasks[0]
        self.is_wish = first.verbs == "search_verb" or (first.verbs == "booking_verb" and not self._is_searched(first))
        if first.verbs in ("search_verb", "booking_verb") and not any(self._is_like(other) for other in self.others):
            noun = plain_name(service.name)
            self.tasks.append(first._replace(thing=noun if noun.endswith("s") else f"a {noun}"))

    def request(self, values: Sequence[Value]) -> str:
        """A message that asks for the intent and gives `values`."""
        if values and self._values_tell(values) and self.grammar.chance(0.15):
            return self.speaker.statement(values)
        now = [value for value in values if self.grammar.chance(0.8)]
        if self.sentences and self.grammar.chance(min(0.15 * len(self.sentences), 0.4)):
            opening, now = self.rng.choice(self.sentences), []
        else:
            opening = self._sentence(now)
        later = [value for value in values if value not in now]
        return f"{opening.rstrip('.')}. {self.speaker.statement(later)}".replace("?.", "?") if later else opening

    def for_the_offer(self, values: Sequence[Value]) -> str:
        """A message that asks for this transaction on the row that was just offered."""
        task = self.rng.choice(self.tasks)
        thing = self.grammar.say("it") if task.verbs and self.grammar.chance(0.6) else task.thing
        return self._worded("request", values, task=f"{self._verb(task)} {thing}")

    def _sentence(self, values: list[Value]) -> str:
        task, left = self.rng.choice(self.tasks), list(values)
        name = next((value for value in values if self.speaker.roles[value.slot].name == "name"), None)
        if name and task.verbs == "search_verb" and len(values) == 1:
            return self.grammar.say("about_name", v=name.words, thing=task.thing)
        if name and task.verbs and self.grammar.chance(0.4):
            left.remove(name)
            return self._worded("request", left, task=f"{self._verb(task)} {name.words}")
        thing = self._described(task.thing, left) if task.verbs else task.thing
        if self.is_wish and task.verbs and self.grammar.chance(0.55):
            return self._worded("wish", left, thing=thing)
        return self._worded("request", left, task=f"{self._verb(task)} {thing}")

    def _described(self, thing: str, left: list[Value]) -> str:
        """`thing` with the values that can stand before it or in its place, which are taken out of `left`."""
        article = _ARTICLE.match(thing)[0]  # type: ignore[index]
        noun, before = thing.removeprefix(article), []
        for value in list(left):
            role = self.speaker.roles[value.slot]
            if role.things and role.things[-1] == noun.split()[-1] and role.name in ("count", "people"):
                if value.words.isalnum() and self.grammar.chance(0.7):  # "three tickets"
                    article = f"{value.words} "
                    left.remove(value)
            elif self.grammar.chance(0.6) and (adjective := self.speaker.adjective(value)):
                is_its_kind = re.search(r"\b(?:kind|type)\b", " ".join(role.labels))
                if is_its_kind and noun in thing and self.grammar.chance(0.4):
                    noun = adjective
                else:
                    before.append(adjective)
                left.remove(value)
        words = " ".join([*before, noun])
        return self.grammar.say("one_of", v=words) if article in ("a ", "an ") else article + words

    def _worded(self, rule: str, values: Sequence[Value], **fields: str) -> str:
        return self.grammar.say(rule if values else f"plain_{rule}", details=self.speaker.details(values), **fields)

    def _verb(self, task: Task) -> str:
        return self.grammar.say(task.verbs) if task.verbs and self.grammar.chance(0.5) else task.verb

    def _values_tell(self, values: Sequence[Value]) -> bool:
        slots = {value.slot for value in values}
        is_this_service = self.is_only_service or self.speaker.service.key in slots
        return is_this_service and not any(slots.issubset(other.arguments) for other in self.others)

    def _is_searched(self, task: Task) -> bool:
        """Whether "I need" and this object could as well ask for a search."""
        searches = [other.description.lower() for other in self.others if not other.transactional]
        return any(task.thing.split()[-1] in description for description in searches)

    def _is_like(self, other: Intent) -> bool:
        return _task(other.description or plain_name(other.name)).verbs == self.tasks[0].verbs

    def _has_values(self, example: str) -> bool:
        """An example's values are not labelled, so it would teach the tracker to pass over them."""
        service, words = self.speaker.service, f" {plain_name(example)} "
        known = (value for slot in service.state_slots for value in service.known_values(slot))
        synonyms = (one for slot in service.slots.values() for others in slot.synonyms.values() for one in others)
        is_typed = re.search(r"\d|day\b|tomorrow|tonight| (?:two|three|four|five|six) ", words)
        return bool(is_typed) or any(f" {plain_name(value)} " in words for value in (*known, *synonyms))
