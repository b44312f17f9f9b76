"""What a simulated user wants, has said and has just heard, while they are at work on one task."""

import random
from collections.abc import Generator, Iterable
from typing import NamedTuple

from manyturn.metrics.task_success.judging import matching_rows, own_values
from manyturn.metrics.task_success.mentions import is_free_text
from manyturn.metrics.task_success.reading import Reader, Reading
from manyturn.metrics.task_success.records import Call, Message, Task, Values
from manyturn.metrics.task_success.values import same
from manyturn.modeling.simulation.speaker import Speaker
from manyturn.schema.database import Record

PATIENCE = 3  # how often a user repeats themself in one task before giving it up
MOST_TURNS = 20  # of one task


class Reply(NamedTuple):
    """A system's words, its transactions, and the slots that its acts ask for, if it gave any."""

    response: str
    calls: list[Call]
    requested: list[str]


# Each step of a conversation yields messages, and is sent the reply to each.
Talk = Generator[Message, Reply, None]


class GivesUp(Exception):
    """The user has run out of patience with a task."""


class Pursuit:
    """A user at work on one task. They know the table, as someone who checks what they are told would.

    Args:
        position: The task's place in the goal.
        task: The task.
        reader: How they read replies.
        speaker: How they write.
        rng: Decides how much they say at once.

    Attributes:
        wanted: The values that they want now, which may be earlier ones.
        told: Those that they have given.
        latest: Those that they gave last.
        row: The name of the row that they have settled on.
        unanswered: The slots that they have yet to be told.
        heard: The last reply.
        requested: The slots that it asks for.
        is_over: Whether the system has made a transaction, or says that it has.
        withdrawn: Whether they have called the transaction off.
        setbacks: How often they have had to repeat themself.
    """

    def __init__(self, position: int, task: Task, reader: Reader, speaker: Speaker, rng: random.Random) -> None:
        self.position, self.task, self.reader, self.speaker, self.rng = position, task, reader, speaker, rng
        self.service = speaker.service = reader.schema.services[task["service"]]
        self.key = self.service.key or ""
        self._final = task["constraints"] | task["arguments"]
        self.wanted = self._final | task["earlier"]
        self.told: Values = {}
        self.latest: Values = {}
        self.row: str | None = None
        self.unanswered = list(task["questions"])
        self.heard = Reading((), ())
        self.requested: list[str] = []
        self.is_over = self.withdrawn = False
        self._turns = self.setbacks = 0
        self._left_open: set[str] = set()  # the slots of which they have said that any value will do

    def say(self, *sentences: str, asks: Iterable[str] = ()) -> Talk:
        """Send some `sentences`, which may ask about the slots in `asks`, and read the reply."""
        if self._turns == MOST_TURNS:
            raise GivesUp
        self._turns += 1
        text = " ".join(filter(None, sentences))
        reply = yield Message(
            user=text, task=self.position, told=dict(self.told), row=self.row, asks=list(asks), withdrawn=self.withdrawn
        )
        self.heard = self.reader.read(reply.response, self.service.name, own_values(self.service, self.told))
        hinted = [slot for slot in reply.requested if slot in self.service.slots]
        self.requested = hinted or list(self.heard.requested)
        self.is_over |= bool(reply.calls) or any(one.claims_a_transaction for one in self.heard.sentences)

    def begin(self, intent: str, values: Values, preface: str = "", follows: bool = False) -> Talk:
        """After a `preface`, ask for an `intent` with some `values`. It may be one that `follows` an offer."""
        yield from self.say(preface, self.speaker.begin(intent, self._note(values), follows))

    def begin_again(self, intent: str, values: Values) -> Talk:
        """Ask once more for an `intent` with some `values`, first turning down anything else that was offered."""
        self.setback()
        yield from self.begin(intent, values, self.speaker.stock("decline") if self.heard.wants_a_yes else "")

    def inform(self, values: Values, act: str = "inform", unwanted: Iterable[str] = ()) -> Talk:
        """Give some `values`, with one of `Speaker.inform`'s acts, and say that the `unwanted` slots do not matter."""
        informing = self.speaker.inform(self._note(values), act)
        yield from self.say(informing, *(self.speaker.indifferent(slot, was_asked=False) for slot in unwanted))

    def answer(self, slots: list[str]) -> Talk:
        """Give the `slots` that were asked for, or say that any value will do. Being asked again is a setback."""
        known = self.known()
        values = {slot: known[slot] for slot in slots if slot in known}
        if set(values or slots) <= {*self.told, *self._left_open}:
            self.setback()
        if len(values) == len(slots) == 1:
            yield from self.say(self.speaker.answer(slots[0], self._note(values)[slots[0]]))
        elif values:
            yield from self.inform(values)
        else:
            self._left_open.update(slots)
            yield from self.say(self.speaker.indifferent(slots[0], was_asked=len(slots) == 1))

    def will_change(self, slots: Iterable[str]) -> bool:
        """Whether the user has yet to change their mind about one of these `slots`."""
        return any(self.wanted[slot] != self._final[slot] for slot in slots if slot in self.task["earlier"])

    def change_mind(self, act: str) -> Talk:
        """Give the goal's values in place of the earlier ones, with the `act` `change` or `correct`."""
        self.wanted = dict(self._final)
        yield from self.inform({slot: self._final[slot] for slot in self.task["earlier"]}, act)

    def setback(self) -> None:
        """Count a turn in which the user must repeat themself."""
        self.setbacks += 1
        if self.setbacks > PATIENCE:
            raise GivesUp

    def known(self) -> Values:
        """What the user now wants, with the name of the row that they have settled on."""
        return self.wanted | ({self.key: self.row} if self.row else {})

    def some(self, slots: list[str], least: int = 0) -> Values:
        """The wanted values of at `least` so many of the `slots`. People often say all that they want at once."""
        count = min(self.rng.randint(least, len(slots) + 1), len(slots))
        return {slot: self.wanted[slot] for slot in self.rng.sample(slots, count)}

    def count(self, values: Values) -> int:
        """How many rows meet some `values`. A service without a table rules nothing out."""
        return self.reader.database.count(self.service.name, values) if self.service.table else 1

    def rows(self, name: str, values: Values) -> list[Record]:
        """The rows of a `name` that meet some `values`."""
        return matching_rows(self.reader, self.service, name, values)

    def hears_of_no_match(self) -> bool:
        """Whether the last reply says, rightly, that nothing meets what the user has said."""
        return self.heard.denies and not self.count(self.told)

    def hears_of_another_task(self, own_intents: Iterable[str]) -> bool:
        """Whether the last reply offers a row of another service, or a transaction that is none of `own_intents`."""
        names_another = any(one.other_service for one in self.heard.sentences) and not self.heard.names
        # A journey's read-back names other services' rows too, as the user's own values.
        if names_another and not any(is_free_text(self.service.slots[slot]) for slot in self.wanted):
            return True
        text = " ".join(one.text for one in self.heard.sentences if one.asks)
        intents = [intent for service in self.reader.schema.services.values() for intent in service.intents.values()]
        named = [one for one in intents if one.transactional and one.description and one.description.lower() in text]
        is_own = any(self.service.intents[name] in named for name in own_intents)
        return self.heard.wants_a_yes and bool(named) and not is_own

    def misread(self, values: Values) -> Values:
        """Those of the `values` for whose slot the last reply gives another."""
        labels, misread = self.reader.finders[self.service.name].labels, {}
        for slot, value in values.items():
            mentions = [mention for mention in self.heard.mentions if slot in mention.slots]
            has_another = any(mention.slots == (slot,) for mention in mentions)
            # Wrong free text is no known value, so only its label shows that it is there.
            is_garbled = is_free_text(self.service.slots[slot]) and any(
                labels[slot].search(sentence.text) for sentence in self.heard.sentences
            )
            if (has_another or is_garbled) and not any(self._fits(slot, value, one.value) for one in mentions):
                misread[slot] = value
        return misread

    def strays(self, slots: Iterable[str], intent: str) -> list[str]:
        """The `slots` that the last reply fills, though neither the user, their row nor the `intent`'s defaults do."""
        given = {one.slots[0] for one in self.heard.mentions if len(one.slots) == 1 and one.is_labelled}
        of_the_row = [name for name, slot in self.service.slots.items() if self.row and slot.column]
        explained = (*self.wanted, *of_the_row, *self.service.intents[intent].defaults)
        return [slot for slot in slots if slot in given and slot not in explained]

    def _fits(self, name: str, wanted: str, given: str) -> bool:
        slot = self.service.slots[name]
        cells = [row[name] for row in self.rows(self.row, {})] if slot.bound and self.row else []
        return any(same(slot, value, given, self.reader.today) for value in (wanted, *cells))

    def _note(self, values: Values) -> Values:
        self.told |= values
        self.latest = values
        return values
