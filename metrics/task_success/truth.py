"""Which statements in a conversation's replies the tables, the user's words and the calls do not bear out."""

import itertools
import json
import re
from collections.abc import Iterator, Mapping

from manyturn.metrics.task_success.mentions import Mention
from manyturn.metrics.task_success.reading import Reader, Reading, Sentence
from manyturn.metrics.task_success.records import Call, Turn, Values
from manyturn.metrics.task_success.roles import ROLES
from manyturn.metrics.task_success.values import same, size
from manyturn.schema import Service
from manyturn.schema.database import Record
from manyturn.schema.service import in_words
from manyturn.text import match_key

MOST_NAMESAKES = 200  # rows of one name that are looked through
_PLACEHOLDER = re.compile(r"\[[a-z]+_\w+\]|\{\{?\w+\}\}?|<[a-z]+_\w+>|(?:^|\b(?:at|for|on|about) )unknown\b")
# A phone number, a postcode or a reference: six or more letters and digits, of which some are digits.
_CODE = re.compile(r"(?<![\w:.,£$€-])(?:\d[\d -]{6,}\d|(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{6,})(?![\w:])")
_CODE_LABEL = re.compile(rf"\bref(?:erence)?\b|confirmation|{ROLES['phone'].asking}|{ROLES['postcode'].asking}")
_PRONOUN = re.compile(r"(?:(?:yes|no|sure|certainly|and)\W+)?(?:it|its|they|their|this|that)\b")
_STATED = re.compile(r"(?: is|:) (?!not |un|also )(.+)")  # after a slot's label
_MOST_WAYS = 16  # of reading a denial's values


def went_through(call: Call) -> bool:
    """Whether a call's result is no error."""
    result = call.get("result")
    return not (isinstance(result, Mapping) and result.get("error"))


class FactChecker:
    """Follows one conversation, and finds what is false in each reply.

    Args:
        reader: Reads replies, and has the tables.
    """

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self._subjects: dict[str, tuple[str, ...]] = {}  # by service, the rows last spoken of
        self._given = ""  # the keys of all that the user said and that calls gave back
        self._has_transacted = False

    def check(self, turn: Turn, service: str, reading: Reading) -> list[str]:
        """Why the next reply is false, if it is.

        Args:
            turn: The next turn.
            service: The service that its user is talking about.
            reading: Its reply.
        """
        results = [[call["arguments"], call.get("result")] for call in turn["calls"]]
        self._given += " " + match_key(turn["user"] + json.dumps(results, default=str, ensure_ascii=False))
        self._has_transacted |= any(map(went_through, turn["calls"]))
        if named := self.reader.read(turn["user"], service).names:
            self._subjects[service] = tuple(named)
        return [reason for sentence in reading.sentences for reason in self._faults(sentence, service, turn)]

    def start_task(self, calls: list[Call]) -> None:
        """Forget earlier tasks' transactions, which bear out no claim about this one. Its own are in `calls`."""
        self._has_transacted = any(map(went_through, calls))

    def subject(self, service: str) -> tuple[str, ...]:
        """The names of the rows of a `service` that were last spoken of."""
        return self._subjects.get(service, ())

    def rows_named(self, service: str, name: str) -> list[Record]:
        """The rows of a `service` that have a `name`."""
        key = str(self.reader.schema.services[service].key)
        return self.reader.database.query(service, {key: name}, limit=MOST_NAMESAKES)

    def _faults(self, sentence: Sentence, service: str, turn: Turn) -> Iterator[str]:
        if placeholder := _PLACEHOLDER.search(sentence.text):
            yield f"it has the placeholder {placeholder[0].split()[-1]}"
            return
        if sentence.claims_a_transaction and not self._has_transacted:
            yield "it claims a transaction that was not made"
        if sentence.denies:
            if self._is_false_denial(sentence, service, turn["told"]):
                yield "it says that nothing matches, but a row does"
            return
        about_another = sentence.other_service if self.reader.schema.services[service].key else None
        parts = self.reader.read(sentence.text, about_another).sentences if about_another else [sentence]
        for part in parts:
            yield from self._false_facts(part, about_another or service, turn["told"])

    def _false_facts(self, sentence: Sentence, service_name: str, told: Values) -> Iterator[str]:
        service = self.reader.schema.services[service_name]
        if sentence.names:
            self._subjects[service_name] = sentence.names
        if sentence.admits or (sentence.asks and not sentence.names):
            return
        names = self.subject(service_name)
        rows = [row for name in names for row in self.rows_named(service_name, name)]
        for mention in sentence.mentions if rows else ():
            slots = [name for name in mention.slots if self._is_claimed(service, name, mention, sentence)]
            is_a_claim = slots and len(slots) == len(mention.slots) and service.key not in slots
            if not is_a_claim or mention in sentence.asides:
                continue
            slot, subject = service.slots[slots[0]], " or ".join(names)
            label = in_words(str(slot.column)) if slot.bound else slot.name
            if mention.is_negated:
                if all(same(slot, row[slot.name], mention.value, self.reader.today) for row in rows):
                    yield f"it denies that {mention.value} is the {label} of {subject}"
                    return
            elif not self._is_borne_out(service, mention, sentence, rows, told):
                cells = " or ".join(dict.fromkeys(row[slot.name] or "not known" for row in rows))
                yield f"it gives {mention.value} as the {label} of {subject}, which is {cells}"
                return
        if rows:
            yield from self._invented_cells(service, sentence, rows)
        if _CODE_LABEL.search(sentence.text):
            known = self._given + " ".join(match_key(cell) for row in rows for cell in row.values())
            for code in _CODE.findall(sentence.text):
                is_a_value = any(code in mention.value.lower() for mention in sentence.mentions if mention.slots)
                if match_key(code) not in known and not is_a_value:
                    yield f"it gives {code}, which is in no row that it speaks of and no result"

    def _invented_cells(self, service: Service, sentence: Sentence, rows: list[Record]) -> Iterator[str]:
        """Words that no row has are no known value, so only a plain "the address is ..." gives them away."""
        for name, slot in service.slots.items():
            if not slot.column or slot.type != "text" or slot.values or name in (*service.state_slots, service.key):
                continue
            ends = self.reader.finders[service.name].label_ends(name, sentence.text)
            stated = next(filter(None, (_STATED.match(sentence.text, end) for end in ends)), None)
            if stated and not any(name in mention.slots for mention in sentence.mentions):
                words = {match_key(word) for word in stated[1].split()}
                cells = [set(map(match_key, row[name].split())) for row in rows]
                is_given = match_key(stated[1]) in self._given
                if not is_given and not any(cell and 2 * len(cell & words) >= len(cell) for cell in cells):
                    yield f"it gives {stated[1].rstrip('.')} as the {name}, which is {rows[0][name] or 'not known'}"

    def _is_claimed(self, service: Service, name: str, mention: Mention, sentence: Sentence) -> bool:
        """Whether a value is given as a row's cell, and not as a choice, the user's own wish or an ordinary word."""
        slot, finder = service.slots[name], self.reader.finders[service.name]
        if slot.column is None:
            return False
        is_one_word = mention.value.isalpha() and mention.kind == "text" and not mention.is_labelled
        if name not in service.state_slots:  # "always" may be a row's opening hours, and is more often just a word
            return not is_one_word or bool(re.search(ROLES[finder.roles[name]].asking, sentence.text))
        others = " ".join(other.description for other in service.slots.values() if other is not slot)
        if is_one_word and mention.value.lower() in f"{in_words(service.name)} {others}".lower().split():
            return False
        return bool(sentence.names or _PRONOUN.match(sentence.text))

    def _is_borne_out(
        self, service: Service, mention: Mention, sentence: Sentence, rows: list[Record], told: Values
    ) -> bool:
        today, key = self.reader.today, match_key(mention.value)
        for name in mention.slots:
            slot = service.slots[name]
            cells = [row[name] for row in rows if row[name]]
            if any(same(slot, cell, mention.value, today) for cell in cells):
                return True
            # A bound in a read-back is the user's limit, or what the system took for it, and not the row's cell.
            if slot.bound and re.search(r"\b(?:after|before|by|under|over|up to|at (?:most|least))\b", sentence.text):
                return True
            if slot.bound and name in told and same(slot, told[name], mention.value, today):
                return True
            if slot.type == "money" and self._is_a_total(mention.value, cells, told, sentence):
                return True
        if mention.kind == "text" and service.slots[mention.slots[0]].type == "text":
            # The "museum" of a row that is called one, or a town in its address, is not being given as another cell.
            is_part_of_a_cell = len(key) > 3 and any(key in match_key(cell) for row in rows for cell in row.values())
            return is_part_of_a_cell and (" " in mention.value or not mention.is_labelled)
        return False

    def _is_a_total(self, amount: str, prices: list[str], told: Values, sentence: Sentence) -> bool:
        """Whether an `amount` is a price times one or two counts that the user or the `sentence` gave."""
        stated = [size("count", one.value, self.reader.today) for one in sentence.mentions if one.kind == "count"]
        counts = [*(int(value) for value in told.values() if value.isdecimal()), *filter(None, stated)]
        factors = {*counts, *(first * second for first, second in itertools.combinations(counts, 2))}
        total, each = (
            size("money", amount, self.reader.today),
            [size("money", one, self.reader.today) for one in prices],
        )
        return total is not None and any(abs(price * n - total) < 0.01 for price in each if price for n in factors)

    def _is_false_denial(self, sentence: Sentence, service: str, told: Values) -> bool:
        """It is false only if there are rows in every way that it can be read."""
        if '"' in sentence.text or "“" in sentence.text:  # it quotes words that it could not place
            return False
        if any(not mention.slots and mention.value != "one" for mention in sentence.mentions):
            return False  # a number that may be any constraint
        for name in self.reader.database.searchable if service in self.reader.database.searchable else ():
            mentions = sentence.mentions if name == service else self.reader.read(sentence.text, name).mentions
            options = [[(slot, mention.value) for slot in mention.slots] for mention in mentions if mention.slots]
            for way in itertools.islice(itertools.product(*options), _MOST_WAYS):
                if not self.reader.database.count(name, (told if name == service else {}) | dict(way)):
                    return False
        return service in self.reader.database.searchable
