"""Putting a service's replies into words, and finding them again in a reply that was made earlier."""

import re
import secrets
from collections.abc import Sequence
from typing import Literal, get_args

from manyturn.assistant.rows import key_slot
from manyturn.assistant.traits import hours_of, is_free, read_traits, stay_of
from manyturn.assistant.values import MONTHS, WEEKDAYS, spoken, yes_and_no
from manyturn.assistant.words import plain, stems
from manyturn.nlu.values import DATE_TYPES
from manyturn.schema import Service
from manyturn.schema.database import Record
from manyturn.schema.replies import DEFAULT_REPLIES, PLACEHOLDER
from manyturn.schema.service import in_words

Group = Literal["where", "to", "when", "until", "counts", "named", "flags"]  # the parts of a read-back, in order

DONE = ("success", "cancelled", "simulated")  # the replies that say that a transaction is
_VENUE = re.compile(
    r"^(?:name of (?:the )?)?(?:\w+ )?(?:shop|store|hotel|restaurant|cafe|clinic|salon|venue|cinema)(?: name)?$"
)
_CLAUSE = re.compile(r"(?:whether|if|when|where|who|which|what|how|why)\b")
_FLAG = re.compile(r"^(?:boolean )?flag (?:indicating|for|to indicate) (?:if |whether )?")
_EXTRA = re.compile(r"\b(?:want|need|add|includ|requir|with|has|have|bring|coming|hire|whether to)")
_OF_A_BOUND = re.compile(r"^(?:earliest|latest|minimum|maximum|lowest|highest) | (?:after|by|before) which .*")
_LONGEST_LABEL = 4  # words
_SINGULARS = {"people": "person", "children": "child"}
_LENGTHS = ("nights", "days", "weeks", "months", "hours", "minutes")
_CODE_LETTERS, _CODE_LENGTH = "bcdfghjkmnpqrstvwxz", 8
_SPOKEN_DAY = rf"(?:{'|'.join(WEEKDAYS)}) \d\d? (?:{'|'.join(MONTHS)}) \d{{4}}"
_GAP = "\0"  # stands for a value in a sentence that is to become a pattern


def listing(items: Sequence[str], joiner: str) -> str:
    """The `items` as a sentence lists them, with the `joiner` before the last.

    >>> listing(["a", "b", "c"], "or")
    'a, b or c'
    """
    return f" {joiner} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def new_request_code() -> str:
    """A code that is in no other reply. Having no vowel, it is no word either."""
    return "".join(secrets.choice(_CODE_LETTERS) for _ in range(_CODE_LENGTH))


def find_request_code(reply: str) -> str | None:
    """Such a code in a `reply`, however that is worded."""
    found = re.search(rf"\b[{_CODE_LETTERS}]{{{_CODE_LENGTH}}}\b", reply)
    return found[0] if found else None


class Wording:
    """One service's sentences.

    Args:
        service: The service, with any rewordings.
    """

    def __init__(self, service: Service) -> None:
        self.service, self.traits = service, read_traits(service)
        self.ranges = list(filter(None, (stay_of(service), hours_of(service, self.traits))))
        self.templates = DEFAULT_REPLIES | service.replies
        self._labels = self._cell_labels()

    def say(self, reply: str, /, **values: object) -> str:
        """The reply of that name, with its placeholders filled."""
        sentence = PLACEHOLDER.sub(lambda found: str(values[found[1]]), self.templates[reply])
        return sentence.replace(" .", ".") if values.get("details") == "" else sentence

    def task(self, intent: str) -> str:
        """An intent as the words that follow "to"."""
        return _mid_sentence(self.service.intents[intent].description or in_words(intent))

    def success(self, intent: str) -> str:
        """The name of the reply that says that an `intent` went through. A service's own wording comes first."""
        is_a_cancellation = any(words.lower().startswith("cancel") for words in (intent, self.task(intent)))
        is_overruled = "success" in self.service.replies and "cancelled" not in self.service.replies
        return "cancelled" if is_a_cancellation and not is_overruled else "success"

    def question(self, name: str) -> str:
        """The question that asks for a slot."""
        description = self._description(name)
        if ask := self.service.slots[name].ask:
            return ask
        if description.startswith("number of ") and self.traits[name].shape is None:
            return self.say("ask_count", things=description.removeprefix("number of "))
        return self.say("ask_clause" if _CLAUSE.match(description) else "ask", description=description)

    def fact(self, name: str, value: str, row: str | None = None) -> str:
        """The sentence that gives a slot's value. It names the `row`, in case the user meant another."""
        if row and name != key_slot(self.service):
            return self.say("inform_row", row=row, description=self.noun(name), value=value)
        return self.say("inform", description=self.noun(name), value=value)

    def noun(self, name: str) -> str:
        """A slot's cell as the words that follow "the"."""
        description = self._description(name)
        if self.service.slots[name].bound:
            return self.label(name)
        if not _CLAUSE.match(description):
            return description
        is_a_flag = yes_and_no(self.service.slots[name]) or description.startswith(("whether", "if"))
        return f"answer for {self.label(name)}" if is_a_flag else self.label(name)

    def change(self, name: str, value: str) -> str:
        """The sentence that gives a slot's new value."""
        return self.say("changed", description=self.noun(name), value=spoken(self.service.slots[name], value))

    def label(self, name: str) -> str:
        """What a row's cell or a result is called. A bound, such as a budget, reads a cell such as a price."""
        return self._labels.get(name) or in_words(name)

    def details(self, values: Record) -> str:
        """The user's values as words that follow a task: "on Friday 12 March 2027 for 2 riders, with helmets"."""
        groups: dict[Group, list[str]] = {group: [] for group in get_args(Group)}
        for name, value in values.items():
            group, words = self._phrase(name, value, values)
            groups[group].append(words)
        counts, named = (listing(groups[group], "and") for group in ("counts", "named"))
        main = [*groups["where"], *groups["to"], *groups["when"], *groups["until"], counts and f"for {counts}"]
        clauses = [" ".join(filter(None, main)), named and f"with {named}", *groups["flags"]]
        return ", ".join(filter(None, clauses))

    def cells(self, cells: Record, article: str = "the ") -> str:
        """A row's cells or an action's results as clauses. The first has no `article`."""
        first, *rest = (f"{self.label(name)} is {cell}" for name, cell in cells.items())
        return listing([first, *(article + clause for clause in rest)], "and")

    def row(self, shown: Record) -> str:
        """A row's name, and its other cells."""
        key, slots = str(key_slot(self.service)), self.service.slots
        flags = {name: self._flag(name, cell) for name, cell in shown.items() if yes_and_no(slots[name])}
        others = {name: cell for name, cell in shown.items() if name != key and name not in flags}
        return ", ".join(
            [shown[key], *flags.values(), *([f"whose {self.cells(others, article='')}"] if others else [])]
        )

    def find_offer(self, reply: str) -> Record | None:
        """The row that `reply` ends by offering. Its yes-or-no cells are left out."""
        key, found = key_slot(self.service), self.find_ending(reply, "offer", "row")
        if key is None or found is None:
            return None
        name, _, cells = found.partition(", whose ")
        for slot in self.service.slots.values():
            for answer in yes_and_no(slot) or ():
                name = re.sub(rf", {re.escape(self._flag(slot.name, answer))}(?=, |$)", "", name)
        return {key: name, **self._read_cells(cells)}

    def find_results(self, reply: str) -> Record:
        """The results that `reply` ends with."""
        after_outcome = re.split("|".join(re.escape(self.say(name)) for name in DONE), reply)[-1]
        return self._read_cells(self.find_ending(after_outcome, "results", "details") or "")

    def find_ending(self, reply: str, name: str, placeholder: str) -> str | None:
        """What fills the `placeholder`, if `reply` ends with the sentence of that `name`."""
        found = re.search(_pattern(self.say(name, **{placeholder: _GAP}), ["(.+)"]) + "$", reply)
        return found[1] if found else None

    def find_confirmation(self, reply: str, intent: str, expected: Record) -> tuple[Record, str | None] | None:
        """The days that `reply` ends by reading back with the other arguments, and its request code if it has one.

        Args:
            reply: An earlier reply.
            intent: The transaction.
            expected: Its arguments as they are remembered. The reply's days may differ, as "tomorrow" does overnight.
        """
        days = [name for name, value in expected.items() if spoken(self.service.slots[name], value) != value]
        details = self.details(expected | {name: f"{_GAP}{name}{_GAP}" for name in days})
        parts = self.say("confirm", task=self.task(intent), details=details).split(_GAP)
        if len(parts) != 2 * len(days) + 1:  # a value has the character itself
            return None
        confirm = f"({_SPOKEN_DAY})".join(map(re.escape, parts[::2]))
        code = _pattern(self.say("request_code", code=_GAP), [r"(\w+)"])
        found = re.search(f"{confirm}(?: {code})?$", reply)
        return (dict(zip(parts[1::2], found.groups())), found.groups()[-1]) if found else None

    def _phrase(self, name: str, value: str, values: Record) -> tuple[Group, str]:
        slot, traits, label = self.service.slots[name], self.traits[name], self._name(name)
        words = spoken(slot, value)
        if not words:
            return "flags", f"with no {label}"
        if is_free(slot) and (traits.shape == "prose" or " and " in words):
            words = f'"{words}"'
        alike = {one for one in values if self._kind(one) == self._kind(name)}
        if slot.phrase:
            return "when", slot.phrase.replace("{value}", words)
        if yes_and_no(slot):
            return "flags", self._flag(name, value)
        if slot.bound:
            limits = ("later", "earlier") if slot.type in ("time", *DATE_TYPES) else ("more", "less")
            return "named", f"{words} or {limits[slot.bound == 'upper']} as the {self.label(name)}"
        takers = [intent.name for intent in self.service.intents.values() if name in intent.arguments]
        tasks = stems(" ".join(map(self.task, takers)))
        if traits.counted and not stems(traits.counted) & tasks:  # not "buy tickets for 2 tickets"
            is_for = traits.counts_people or traits.counted in (*_LENGTHS, "children")
            things = _singular(traits.counted) if words == "1" else traits.counted
            return "counts" if is_for else "named", f"{words} {things}"
        if slot.type == "text" and sorted(str(self.traits[one].end) for one in alike) == ["from", "to"]:
            return ("where", f"from {words}") if traits.end == "from" else ("to", f"to {words}")
        if any(alike == set(pair) for pair in self.ranges):
            return ("when", f"from {words}") if traits.end == "from" else ("until", f"until {words}")
        if len(alike) == 1 and self._kind(name) == "date":
            return "when", f"on {words}"
        has_days = sum(self._kind(one) == "date" for one in values) > 1
        if len(alike) == 1 and slot.type == "time" and traits.end != "to" and not has_days:
            return "when", f"at {words}"
        if slot.type == "text" and _VENUE.search(self._description(name)) and not traits.end:
            return "where", f"at {words}"
        if label == "name" and name == key_slot(self.service) and slot.column:  # it could pass for the user's own
            thing = re.sub(r"^name(?: of (?:the |an? )?)?| name$", "", self._description(name)).strip()
            return ("named", f"{words} as the {thing}") if thing else ("where", f"for {words}")
        return "named", f"{words} as the {label}"

    def _flag(self, name: str, value: str) -> str:
        slot, label = self.service.slots[name], self._name(name)
        is_yes = slot.standard(value) == slot.standard("yes")
        if not _EXTRA.search(f"{in_words(name)} {slot.description}") or label.endswith("ed"):
            return f'with {"yes" if is_yes else "no"} for "{label}"'
        extra = re.sub(r"^(?:add|has|include|wants?|needs?|with) | (?:wanted|needed|required)$", "", label)
        with_article = re.search(rf"\ban? {re.escape(extra)}\b", slot.description)
        return f"{'with' if is_yes else 'without'} {with_article[0] if with_article else extra}"

    def _kind(self, name: str) -> str:
        """Slots of one kind need their names to be told apart."""
        slot = self.service.slots[name]
        if slot.type == "text":
            return "end" if self.traits[name].end and self.traits[name].shape in (None, "place") else name
        if stems("birth expiry") & self.traits[name].cues:
            return name
        return "date" if slot.type in DATE_TYPES else slot.type

    def _name(self, name: str) -> str:
        """A slot's name in words, or its description where the name is shorthand, as `trainid` is."""
        words, description = in_words(name), self._description(name)
        is_shorthand = not stems(words) <= stems(description) or words in ("ref", "tel", "dob", "departs", "arrives")
        is_a_noun = not _CLAUSE.match(description) and not re.search(r"\b(?:to|that|which)\b", description)
        is_short = is_a_noun and len(description.split()) <= _LONGEST_LABEL
        if label := self.service.slots[name].label:
            return label
        if self.traits[name].counted and plain(description).startswith("number of"):
            return f"number of {self.traits[name].counted}"
        if (
            not is_short
            and (moment := re.match(r"leav|depart|arriv", words))
            and self.service.slots[name].type == "time"
        ):
            return "arrival time" if moment[0] == "arriv" else "departure time"
        return description if is_shorthand and is_short else words

    def _cell_labels(self) -> dict[str, str]:
        slots = self.service.slots
        labels: dict[str, str] = {}
        for name, slot in sorted(slots.items(), key=lambda item: item[1].bound is not None):
            same = [labels[other] for other in labels if slot.column and slots[other].column == slot.column]
            label = in_words(slot.column or name) if slot.bound else self._name(name)
            if slot.bound and self.traits[name].counted and label.endswith("s"):
                label = f"number of {label}"
            if slot.label:
                label = slot.label
            elif slot.bound and _OF_A_BOUND.search(self._description(name)):
                label = _OF_A_BOUND.sub("", self._description(name))
            labels[name] = same[0] if same else in_words(name) if label in labels.values() else label
        return labels

    def _description(self, name: str) -> str:
        description = _mid_sentence(self.service.slots[name].description or in_words(name))
        return re.sub(r"^(?:the|an?) ", "", _FLAG.sub("whether ", description))

    def _read_cells(self, clauses: str) -> Record:
        names = {self.label(name): name for name in reversed(self.service.slots)}
        labels = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        # A result need not be a slot, so any words after "the" may be a label.
        parts = re.split(rf"(?:^|, | and )(?:the )?({labels}|(?<=the )[\w ]+?) is ", clauses)
        return {names[label]: cell for label, cell in zip(parts[1::2], parts[2::2]) if label in names}


def _singular(things: str) -> str:
    return _SINGULARS.get(things) or re.sub(r"(?<=[sx])es$|s$", "", things)


def _pattern(sentence: str, groups: Sequence[str]) -> str:
    first, *rest = map(re.escape, sentence.split(_GAP))
    return first + "".join(group + words for group, words in zip(groups, rest))


def _mid_sentence(phrase: str) -> str:
    """Without a full stop, or a capital that is only there because the phrase stood alone."""
    phrase = phrase.rstrip(".?")
    return phrase if phrase[1:2].isupper() else phrase[:1].lower() + phrase[1:]
