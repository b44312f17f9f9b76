"""Putting what a simulated user means into words: a real person's sentence where one fits, and else one of ours."""

import functools
import itertools
import random
import re
from collections import defaultdict
from datetime import date

from manyturn.metrics.task_success.records import Values
from manyturn.metrics.task_success.roles import ROLES, feature, noun, roles, unit
from manyturn.modeling.simulation import own_sentences as own
from manyturn.modeling.simulation.extraction import GAP, Sentence
from manyturn.modeling.simulation.value_words import words_for
from manyturn.modeling.simulation.vocabulary import (
    AGREEING,
    BOOKING,
    CHANGING,
    GENERAL,
    INDIFFERENT,
    stems,
    with_synonyms,
)
from manyturn.schema import Intent, Schema, Service
from manyturn.schema.service import in_words

_FEWEST_CHOICES = 3  # so that no one sentence stands for all the ways of saying something
_ENOUGH_UNAIDED = 5
_MOST_VALUES = 4  # in one sentence
_GAP_WITH_ARTICLE = re.compile(rf"(?:\b([Aa])n? )?{GAP.pattern}")
_SINGULAR = {"people": "person", "nights": "night", "stars": "star", "tickets": "ticket", "guests": "guest"}


class Phrasebook:
    """Finds the real sentences that fit a schema's services.

    A sentence fits if each gap has the role of a value to be given, and each of its other words is either common to
    all subjects or speaks of this service and these slots.

    Args:
        schema: The services.
        sentences: The corpora's sentences.
    """

    def __init__(self, schema: Schema, sentences: list[Sentence]) -> None:
        self.schema = schema
        self.roles = {name: roles(service) for name, service in schema.services.items()}
        self._by_form: dict[tuple[str, tuple[str, ...]], list[Sentence]] = defaultdict(list)
        for sentence in sentences:
            self._by_form[sentence.act, tuple(sorted(sentence.roles))].append(sentence)
        self._value_words = frozenset().union(*map(_value_words, schema.services.values()))
        self._subjects = {name: _subject_words(one) - self._value_words for name, one in schema.services.items()}
        self.fitting = functools.cache(self._fitting)

    def _fitting(
        self, act: str, service: str, slots: tuple[str, ...], allowed: frozenset[str], intent: str | None = None
    ) -> list[str]:
        """The texts for an `act` about some `slots`, which may also have the `allowed` stems."""
        given = tuple(sorted(self.roles[service][slot] for slot in slots))
        words = allowed | self._subjects[service]
        for slot in slots:
            words |= self._slot_words(service, slot)
        if act == "any":
            return [one.text for one in self._by_form[act, ()] if one.words <= words]
        if act == "ask":
            generic = [one for one in self._by_form[act, ("asked",) * len(slots)] if one.words <= allowed]
            return [one.text for one in (*self._by_form[act, given], *generic) if one.words <= words]
        if len(set(given)) < len(given):
            return []
        found = self._by_form[act, given]
        if intent is None:
            return [one.text for one in found if one.words <= words]
        texts = [one.text for one in found if self._begins(one, service, intent, words, bool(allowed))]
        # A person's own way of asking is a harder test than the schema's description in their sentence.
        unaided = [text for text in texts if "{task}" not in text]
        return unaided if len(unaided) >= _ENOUGH_UNAIDED else texts

    def _slot_words(self, service: str, name: str) -> frozenset[str]:
        slot = self.schema.services[service].slots[name]
        described = with_synonyms(stems(f"{in_words(name)} {noun(slot)} {unit(slot) or ''}")) - BOOKING
        serving = stems("serves") if stems("food") <= described else frozenset()
        return described - self._value_words | serving | stems(ROLES[self.roles[service][name]].words)

    def _begins(self, sentence: Sentence, service_name: str, name: str, words: frozenset[str], follows: bool) -> bool:
        """Whether a sentence asks for an intent. One that `follows` talk of its service need not say which that is."""
        service = self.schema.services[service_name]
        if "{task}" in sentence.text:
            return sentence.words <= words - self._subjects[service_name]
        intent = service.intents[name]
        verbs = _verbs(intent) if intent.transactional else frozenset()
        rivals = [other for other in service.intents.values() if other is not intent]
        if any(other.transactional == intent.transactional and _verbs(other) & _verbs(intent) for other in rivals):
            return False
        others = frozenset().union(*(one for other, one in self._subjects.items() if other != service_name))
        names_the_service = follows or sentence.words & self._subjects[service_name] - others
        names_the_intent = sentence.words & verbs or not verbs or (not rivals and not follows)
        return bool(sentence.words <= words | verbs and names_the_service and names_the_intent)


def _value_words(service: Service) -> frozenset[str]:
    """Words that would give a value, as "hotel" does where it is one kind of place to stay."""
    chosen_by = [name for name in service.state_slots if name != service.key]
    return stems(" ".join(value for name in chosen_by for value in service.known_values(name) if " " not in value))


def _verbs(intent: Intent) -> frozenset[str]:
    return with_synonyms(stems((intent.description or in_words(intent.name)).split()[0]))


def _subject_words(service: Service) -> frozenset[str]:
    """The words that say what a service is about, without saying what is wanted of it."""
    described = " ".join(
        [in_words(service.name), service.description, *(one.description for one in service.intents.values())]
    )
    verbs = frozenset().union(*(_verbs(one) for one in service.intents.values() if one.transactional))
    return with_synonyms(stems(described)) - GENERAL - BOOKING - verbs


class Speaker:
    """One user's way with words. Each method gives one or more sentences.

    Args:
        phrasebook: The real sentences.
        today: The day of the conversation.
        rng: Chooses among the ways of saying something.

    Attributes:
        service: What the user is talking about, which they set.
        real: How many of the sentences so far were a corpus's.
        own: How many were ours.
    """

    def __init__(self, phrasebook: Phrasebook, today: date, rng: random.Random) -> None:
        self.phrasebook, self.today, self.rng = phrasebook, today, rng
        self.service = next(iter(phrasebook.schema.services.values()))
        self.real = self.own = 0

    def stock(self, act: str) -> str:
        """A sentence for an `act` that gives no value, such as `confirm`."""
        return self._real(self.phrasebook.fitting(act, self.service.name, (), frozenset())) or self._own(
            own.SENTENCES[act]
        )

    def begin(self, intent: str, values: Values, follows: bool = False) -> str:
        """Ask for an `intent`, giving some `values`. If it `follows` an offer, it may speak of that as "it"."""
        described = self.service.intents[intent].description.rstrip(".") or in_words(intent)
        task = described[0].lower() + described[1:]
        text, rest = self._covering("begin", values, AGREEING if follows else frozenset(), intent)
        text = self._filled(text or self._own(own.SENTENCES["begin"]), values, task=task)
        return f"{text} {self.inform(rest)}".strip()

    def inform(self, values: Values, act: str = "inform") -> str:
        """Give some `values`. With the `act` `correct` or `change`, they replace earlier ones."""
        sentences, rest = [], values
        while rest:
            text, rest = self._covering(act, rest, frozenset() if act == "inform" else CHANGING)
            if text:
                sentences.append(self._filled(text, values))
            elif act == "inform":
                return " ".join([*sentences, *self._in_own_words(rest)])
            else:
                sentences.append(self._own(own.SENTENCES[act]))
            act = "inform"
        return " ".join(sentences)

    def answer(self, slot: str, value: str) -> str:
        """Give the `value` of the one `slot` that was just asked for, perhaps with no word of what it is."""
        role = self._role(slot)
        if self.rng.random() < 0.5:
            return self.inform({slot: value})
        if role != "flag" and (
            text := self._real(self.phrasebook.fitting("answer", self.service.name, (slot,), frozenset()))
        ):
            return self._filled(text, {slot: value})
        words = words_for(self.service.slots[slot], value, self.today, self.rng)
        return _tidied(self._own(own.SENTENCES["answer"]).format(value=words))

    def indifferent(self, slot: str, was_asked: bool) -> str:
        """Say that any value of a `slot` will do. Unless it `was_asked` for, the slot is named."""
        real = self.phrasebook.fitting("any", self.service.name, (slot,), INDIFFERENT) if was_asked else []
        return self._real(real) or self._own(own.SENTENCES["any"]).format(noun=self._noun(slot))

    def ask(self, slots: list[str]) -> str:
        """Ask about some `slots` of a row."""
        flags = [slot for slot in slots if self._role(slot) == "flag"]
        sentences = [self._own(own.SENTENCES["ask_flag"]).format(asked=self._noun(slot)) for slot in flags]
        if others := tuple(slot for slot in slots if slot not in flags):
            nouns = [self._noun(slot) for slot in others]
            if text := self._real(self.phrasebook.fitting("ask", self.service.name, others, frozenset())):
                sentences.append(GAP.sub(lambda _: nouns.pop(), text))
            else:
                sentences.append(self._own(own.SENTENCES["ask"]).format(asked=" and the ".join(nouns)))
        return " ".join(map(_tidied, sentences))

    def point_to(self, name: str) -> str:
        """Say which row a question is about, by its `name`."""
        return self._own(own.SENTENCES["about"]).format(value=name)

    def _covering(
        self, act: str, values: Values, allowed: frozenset[str], intent: str | None = None
    ) -> tuple[str, Values]:
        """A real sentence that gives as many of the values as any does, and the values that it leaves."""
        sayable = [slot for slot in values if not self._is_a_no(slot, values[slot])]
        for count in range(min(len(sayable), _MOST_VALUES), -1 if intent else 0, -1):
            options = {
                slots: self.phrasebook.fitting(act, self.service.name, slots, allowed, intent)
                for slots in itertools.combinations(sorted(sayable), count)
            }
            if usable := [slots for slots, texts in options.items() if len(texts) >= _FEWEST_CHOICES]:
                slots = self.rng.choice(usable)
                return self._real(options[slots]), {slot: value for slot, value in values.items() if slot not in slots}
        return "", values

    def _in_own_words(self, values: Values) -> list[str]:
        phrases, sentences = [], []
        for name, value in values.items():
            slot, role, words = self.service.slots[name], self._role(name), self._words(name, value)
            if role in own.PHRASES:
                ways = own.WITHOUT if self._is_a_no(name, value) else own.PHRASES[role]
                phrases.append(self.rng.choice(ways).format(value=words))
            else:
                bound = slot.bound and (own.BOUNDS[slot.bound, slot.type in ("time", "date")],)
                ways = bound or own.STATEMENTS.get(role, own.STATEMENTS["other"])
                sentences.append(self._own(ways).format(noun=self._noun(name), value=words))
        if phrases:
            sentences.insert(0, self._own(own.SENTENCES["inform"]).format(phrases=", ".join(phrases)))
        return list(map(_tidied, sentences))

    def _filled(self, text: str, values: Values, task: str = "") -> str:
        gaps = GAP.findall(text)
        sayable = {slot: value for slot, value in values.items() if not self._is_a_no(slot, value)}
        words = {
            self._role(slot): self._words(slot, value) for slot, value in sayable.items() if self._role(slot) in gaps
        }
        return _tidied(_GAP_WITH_ARTICLE.sub(lambda gap: _after(gap[1], {**words, "task": task}[gap[2]]), text))

    def _words(self, name: str, value: str) -> str:
        slot, role = self.service.slots[name], self._role(name)
        if role == "flag":
            return feature(slot)
        words = words_for(slot, value, self.today, self.rng)
        return f"{words} {str(unit(slot)).removesuffix('s' if value == '1' else '')}" if role == "count" else words

    def _noun(self, name: str) -> str:
        slot = self.service.slots[name]
        times = {"leave_after": "departure time", "arrive_by": "arrival time", "leave_at": "departure time"}
        return feature(slot) if self._role(name) == "flag" else times.get(self._role(name)) or noun(slot)

    def _is_a_no(self, name: str, value: str) -> bool:
        return self._role(name) == "flag" and value == self.service.slots[name].standard("no")

    def _role(self, name: str) -> str:
        return self.phrasebook.roles[self.service.name][name]

    def _real(self, texts: list[str]) -> str:
        self.real += bool(texts)
        return _tidied(self.rng.choice(texts)) if texts else ""

    def _own(self, texts: tuple[str, ...]) -> str:
        self.own += 1
        return self.rng.choice(texts)


def _after(article: str | None, words: str) -> str:
    if article is None:
        return words
    return f"{article}{'n' if re.match('(?i)[aio]|e(?!u)', words) else ''} {words}"


def _tidied(text: str) -> str:
    """A filled sentence with its small words and plurals mended, and a full stop, since another may follow."""
    text = re.sub(r"\b(the) the\b", r"\1", text, flags=re.IGNORECASE)
    text = re.sub(r"\b(?:on|the) (tomorrow)\b", r"\1", text, flags=re.IGNORECASE)
    text = re.sub(r"\b(1|one) (\w+)", lambda found: f"{found[1]} {_SINGULAR.get(found[2], found[2])}", text)
    return text if re.search(r"[.?!]$", text) else f"{text}."
