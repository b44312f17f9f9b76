"""A simulated user, who pursues a goal by what the replies say."""

import random
from collections.abc import Generator, Mapping
from typing import NamedTuple

from manyturn.metrics.task_success.judging import matching_rows, own_values, tells
from manyturn.metrics.task_success.mentions import is_free_text
from manyturn.metrics.task_success.reading import Reader, Reading
from manyturn.metrics.task_success.records import Call, Goal, Task, Values
from manyturn.metrics.task_success.values import same
from manyturn.modeling.simulation.speaker import Speaker
from manyturn.schema.database import Record

PATIENCE = 3  # how often a user repeats themself in one task before giving it up
MOST_TURNS = 20  # of one task


class Message(NamedTuple):
    """What a user says and means. `Turn` describes the fields."""

    user: str
    task: int
    told: Values
    row: str | None
    asks: list[str]
    withdrawn: bool


class Reply(NamedTuple):
    """A system's words, its transactions, and the slots that its acts ask for, if it gave any."""

    response: str
    calls: list[Call]
    requested: list[str]


# Each step of a conversation yields messages, and is sent the reply to each.
Talk = Generator[Message, Reply, None]


class _GivesUp(Exception):
    """The user has run out of patience with a task."""


def converse(goal: Goal, reader: Reader, speaker: Speaker, rng: random.Random) -> Talk:
    """A whole conversation. The user leaves at the first task that they give up.

    Args:
        goal: What they want.
        reader: How they read replies.
        speaker: How they write.
        rng: Decides how much they say at once.
    """
    preface = ""
    for position, task in enumerate(goal["tasks"]):
        pursuit = Pursuit(position, task, reader, speaker, rng)
        try:
            yield from pursuit.run(preface)
        except _GivesUp:
            return
        preface = speaker.stock("decline") if pursuit.heard.wants_a_yes else ""
    yield from pursuit.say(preface, speaker.stock("goodbye"))


class Pursuit:
    """A user at work on one task. They know the table, as someone who checks what they are told would.

    Args:
        position: The task's place in the goal.
        task: The task.
        reader: How they read replies.
        speaker: How they write.
        rng: Decides how much they say at once.

    Attributes:
        heard: The last reply.
    """

    def __init__(self, position: int, task: Task, reader: Reader, speaker: Speaker, rng: random.Random) -> None:
        self.position, self.task, self.reader, self.speaker, self.rng = position, task, reader, speaker, rng
        self.service = speaker.service = reader.schema.services[task["service"]]
        self.final = task["constraints"] | task["arguments"]
        self.wanted = self.final | task["earlier"]
        self.told: Values = {}
        self.latest: Values = {}
        self.left_open: set[str] = set()  # the slots of which they have said that any value will do
        self.row: str | None = None
        self.heard = Reading((), ())
        self.requested: list[str] = []
        self.unanswered = list(task["questions"])
        self.turns = self.setbacks = 0
        self.is_over = self.withdrawn = False

    def run(self, preface: str) -> Talk:
        """Talk until the task is done, starting with the words in `preface`."""
        task, key = self.task, self.service.key or ""
        is_named = key in task["constraints"]
        can_search = task["search"] and not self.service.intents[task["search"]].transactional
        if task["transaction"] and (is_named or not task["search"]):
            self.row = task["constraints"].get(key)
            yield from self._transact(preface)
        else:
            assert task["search"] is not None
            first = self._some(task["constraints"]) | ({key: self.wanted[key]} if is_named else {})
            yield from self.say(preface, self.speaker.begin(task["search"], self._tell(first)))
            yield from self._search()
            if self.row is None:
                return
            if not task["transaction"] or not {"asks_during", "asks_after"} & set(task["habits"]):
                yield from self._ask(self._approval())
            if task["transaction"]:
                yield from self._transact(follows=bool(can_search))
            elif not task["questions"]:
                yield from self.say(self.speaker.stock("decline" if self.heard.wants_a_yes else "select"))
        yield from self._ask()

    def say(self, *sentences: str, asks: list[str] | None = None) -> Talk:
        """Send some `sentences`, which may ask about the slots in `asks`, and read the reply."""
        if self.turns == MOST_TURNS:
            raise _GivesUp
        self.turns += 1
        text = " ".join(filter(None, sentences))
        reply = yield Message(text, self.position, dict(self.told), self.row, asks or [], self.withdrawn)
        self.heard = self.reader.read(reply.response, self.service.name, own_values(self.service, self.told))
        hinted = [slot for slot in reply.requested if slot in self.service.slots]
        self.requested = hinted or list(self.heard.requested)
        self.is_over |= bool(reply.calls) or any(one.claims_a_transaction for one in self.heard.sentences)

    def _search(self) -> Talk:
        """Until the user settles on a row, or hears that there is none."""
        wants_another, passed_over, on_offer = "asks_for_another" in self.task["habits"], None, list[str]()
        while True:
            wanted = {slot: self.wanted[slot] for slot in self.task["constraints"]}
            untold = {slot: value for slot, value in wanted.items() if slot not in self.told}
            on_offer = self.heard.names or ([] if self.heard.denies or self.requested else on_offer)
            offered = next((name for name in on_offer if name != passed_over and self._rows(name, wanted)), None)
            asked = [slot for slot in self.requested if slot != self.service.key or slot in wanted]
            if self.heard.denies and not self._count(self.told):
                if not self._pending(wanted):
                    return
                yield from self.say(self.speaker.inform(self._change_of_mind(), "change"))
            elif self._is_off_the_subject():
                yield from self._start_again(str(self.task["search"]), wanted)
            elif asked and not self.heard.denies and not offered and not set(asked) & self.task["arguments"].keys():
                yield from self._answer(asked)
            elif untold and not self.heard.denies:
                yield from self.say(self.speaker.inform(self._tell(self._some(untold, least=1))))
            elif offered and self._pending(wanted):
                yield from self.say(self.speaker.inform(self._change_of_mind(), "change"))
            elif offered and wants_another and self._has_a_rival(offered, wanted):
                wants_another, passed_over = False, offered
                yield from self.say(self.speaker.stock("another"))
            elif offered:
                self.row = offered
                return
            elif self._is_taken_as_named(wanted):
                self.row = wanted[str(self.service.key)]
                return
            elif self.heard.denies or set(on_offer) - {passed_over} or not self._count(wanted):
                yield from self._put_right(wanted, on_offer)
            else:
                self._setback()
                retry = self.speaker.begin(str(self.task["search"]), wanted) if self.setbacks % 2 == 0 else ""
                yield from self.say(retry or self.speaker.stock("another" if passed_over else "suggest"))

    def _has_a_rival(self, name: str, wanted: Values) -> bool:
        return self._count(wanted) > len(self._rows(name, wanted))

    def _is_taken_as_named(self, wanted: Values) -> bool:
        return (
            self.service.key in wanted and not self.heard.denies and not self.heard.names and bool(self._count(wanted))
        )

    def _put_right(self, wanted: Values, on_offer: list[str]) -> Talk:
        """Answer an offer that is not what was wanted, or a denial that rests on a misunderstanding."""
        self._setback()
        unmet = [slot for slot in wanted if on_offer and not self._rows(on_offer[0], {slot: wanted[slot]})]
        again = {slot: wanted[slot] for slot in unmet or self._misread(wanted)}
        stray = self._strays(self.service.state_slots) if self.heard.denies else []
        if not again and not stray:
            again = wanted
        sentences = [self.speaker.indifferent(slot, was_asked=False) for slot in stray]
        yield from self.say(self.speaker.inform(self._tell(again), "correct"), *sentences)

    def _ask(self, preface: str = "") -> Talk:
        """Until each question about the row is answered."""
        while self.unanswered and self.row:
            asks = list(self.unanswered)
            yield from self.say(preface, self.speaker.ask(asks), asks=asks)
            is_about_it = not self.heard.names or self.row in self.heard.names
            rows = self._rows(self.row, self.task["constraints"]) if is_about_it else []
            self.unanswered = [
                one for one in asks if not (rows and tells(self.reader, self.heard, self.service, one, rows))
            ]
            if self.unanswered == asks:
                self._setback()
            preface = self.speaker.point_to(self.row) if not is_about_it or self.setbacks == PATIENCE else ""

    def _transact(self, preface: str = "", follows: bool = False) -> Talk:
        """Until the transaction is made or withdrawn."""
        name, key = str(self.task["transaction"]), self.service.key or ""
        wanted = {slot: self.wanted[slot] for slot in self.service.intents[name].arguments if slot in self.wanted}
        first = self._some({slot: value for slot, value in wanted.items() if slot not in self.told and slot != key})
        # What is optional may never be asked for, so it is said at the start.
        first |= {
            slot: wanted[slot] for slot in wanted if slot not in (*self.service.intents[name].required, *self.told)
        }
        first |= {key: wanted[key]} if key in wanted and key not in self.told else {}
        if not self.is_over:
            yield from self.say(preface, self.speaker.begin(name, self._tell(first), follows))
        has_restated = False
        while not self.is_over:
            wanted = {
                slot: value for slot, value in self._known().items() if slot in self.service.intents[name].arguments
            }
            told = {slot: value for slot, value in wanted.items() if slot in self.told or slot == key}
            untold = {slot: value for slot, value in wanted.items() if slot not in told}
            is_read_back = self.heard.wants_a_yes and not self.requested and self._is_read_back(wanted)
            misread = (
                self._misread(told)
                if is_read_back or self.heard.denies
                else self._misread({key: told[key]} if key in told else {})
            )
            strays = self._strays(self.service.intents[name].optional) if is_read_back else []
            if self.heard.denies and not self._count(self.told):
                if not self._pending(wanted):
                    return
                yield from self.say(self.speaker.inform(self._change_of_mind(), "change"))
            elif self._is_off_the_subject():
                yield from self._start_again(name, told)
            elif misread or strays:
                self._setback()
                dropped = [self.speaker.indifferent(slot, was_asked=False) for slot in strays]
                yield from self.say(
                    self.speaker.inform(self._tell({slot: told[slot] for slot in misread}), "correct"), *dropped
                )
            elif self.requested and "asks_during" in self.task["habits"] and self.unanswered and self.row:
                yield from self._ask()
            elif self.requested:
                yield from self._answer(self.requested)
            elif untold:
                yield from self.say(self.speaker.inform(self._tell(untold), "correct" if is_read_back else "inform"))
            elif is_read_back and (omitted := self._omitted(told)) and not has_restated:
                has_restated = True
                yield from self.say(self.speaker.inform(self._tell(omitted), "correct"))
            elif self.heard.wants_a_yes and self._pending(wanted):
                yield from self.say(self.speaker.inform(self._change_of_mind(), "correct"))
            elif is_read_back and "withdraws" in self.task["habits"]:
                self.withdrawn = True
                return (yield from self.say(self.speaker.stock("withdraw")))
            elif self.heard.wants_a_yes:
                yield from self.say(self.speaker.stock("confirm" if is_read_back else "accept"))
                if is_read_back and not self.is_over:
                    self._setback()
            else:
                self._setback()
                asks_what = self.latest and any(one.asks and "change" in one.text for one in self.heard.sentences)
                yield from self.say(self.speaker.inform(self.latest) if asks_what else self.speaker.begin(name, told))

    def _answer(self, slots: list[str]) -> Talk:
        """Give what was asked for, or say that any will do. Being asked again is a setback."""
        known = self._known()
        values = {slot: known[slot] for slot in slots if slot in known}
        if set(values or slots) <= {*self.told, *self.left_open}:
            self._setback()
        self._tell(values)
        if len(values) == len(slots) == 1:
            yield from self.say(self.speaker.answer(slots[0], values[slots[0]]))
        elif values:
            yield from self.say(self.speaker.inform(values))
        else:
            self.left_open.update(slots)
            yield from self.say(self.speaker.indifferent(slots[0], was_asked=len(slots) == 1))

    def _known(self) -> Values:
        """What the user now wants, with the name of the row that they have settled on."""
        return self.wanted | ({str(self.service.key): self.row} if self.row else {})

    def _approval(self) -> str:
        """Words that take up an offered row, unless they could be taken for a yes to something else."""
        return (
            self.speaker.stock("select")
            if self.unanswered and not self.heard.wants_a_yes and self.rng.random() < 0.3
            else ""
        )

    def _is_off_the_subject(self) -> bool:
        """Whether the last reply offers a row of another service, or a transaction that is not for this task."""
        # A journey's read-back names other services' rows too, as the user's own values.
        names_another = any(one.other_service for one in self.heard.sentences) and not self.heard.names
        if names_another and not any(map(is_free_text, (self.service.slots[slot] for slot in self.wanted))):
            return True
        text = " ".join(one.text for one in self.heard.sentences if one.asks)
        intents = [intent for one in self.reader.schema.services.values() for intent in one.intents.values()]
        named = [one for one in intents if one.transactional and one.description and one.description.lower() in text]
        is_transacting = self.task["transaction"] and (self.row or not self.task["search"])
        own = [self.service.intents[str(self.task["transaction"])]] if is_transacting else self.service.intents.values()
        return self.heard.wants_a_yes and bool(named) and not any(intent in own for intent in named)

    def _start_again(self, intent: str, values: Values) -> Talk:
        self._setback()
        refusal = self.speaker.stock("decline") if self.heard.wants_a_yes else ""
        yield from self.say(refusal, self.speaker.begin(intent, self._tell(values)))

    def _is_read_back(self, wanted: Values) -> bool:
        """Whether the last reply goes over the arguments, and does not just offer to make the transaction."""
        last_words = [one for one in self.heard.sentences if "confirm" in one.text or one.asks]
        own = [slot for slot in wanted if slot not in self.task["constraints"] and slot != self.service.key]
        gives_one = any(set(mention.slots) & set(own) for mention in self.heard.mentions)
        is_an_offer = all("would you like" in one.text for one in last_words)
        return gives_one or not is_an_offer

    def _misread(self, values: Values) -> list[str]:
        """The slots to which the last reply gives another value than the user's."""
        misread = []
        for slot, value in values.items():
            given = [mention for mention in self.heard.mentions if mention.slots == (slot,)]
            is_given = any(
                self._fits(slot, value, mention.value) for mention in self.heard.mentions if slot in mention.slots
            )
            is_labelled = any(
                self.reader.finders[self.service.name].labels[slot].search(one.text) for one in self.heard.sentences
            )
            is_garbled = value in own_values(self.service, {slot: value}) and is_labelled
            if not is_given and (given or is_garbled):
                misread.append(slot)
        return misread

    def _fits(self, name: str, wanted: str, given: str) -> bool:
        slot = self.service.slots[name]
        cells = [row[name] for row in self._rows(self.row, {})] if slot.bound and self.row else []
        return any(same(slot, value, given, self.reader.today) for value in (wanted, *cells))

    def _omitted(self, values: Values) -> Values:
        """The user's own arguments that the last reply leaves out."""
        return {
            slot: value
            for slot, value in values.items()
            if slot in self.task["arguments"]
            and not any(self.reader.gives(mention, self.service.name, slot, value) for mention in self.heard.mentions)
        }

    def _strays(self, slots: tuple[str, ...]) -> list[str]:
        """Those of the slots to which the last reply gives a value that the user never did, and no default explains."""
        defaults = self.service.intents[self.task["transaction"] or str(self.task["search"])].defaults
        given = {mention.slots[0] for mention in self.heard.mentions if len(mention.slots) == 1 and mention.is_labelled}
        of_the_row = {name for name in slots if self.row and self.service.slots[name].column}
        return [slot for slot in slots if slot in given - of_the_row and slot not in (*self.wanted, *defaults)]

    def _pending(self, values: Mapping[str, str]) -> bool:
        """Whether the user has yet to change their mind about one of these values."""
        return any(self.wanted[slot] != self.final[slot] for slot in self.task["earlier"] if slot in values)

    def _change_of_mind(self) -> Values:
        self.wanted = dict(self.final)
        return self._tell({slot: self.final[slot] for slot in self.task["earlier"]})

    def _some(self, values: Values, least: int = 0) -> Values:
        """Some of the values, as the user wants them now. People say most of what they want at once."""
        count = max(self.rng.randint(least, len(values) + 1), least) if values else 0
        return {slot: self.wanted[slot] for slot in self.rng.sample(list(values), min(count, len(values)))}

    def _tell(self, values: Values) -> Values:
        self.told |= values
        self.latest = values
        return values

    def _count(self, values: Values) -> int:
        has_rows = self.service.name in self.reader.database.searchable
        return self.reader.database.count(self.service.name, values) if has_rows else 1

    def _rows(self, name: str, constraints: Values) -> list[Record]:
        return matching_rows(self.reader, self.service, name, constraints)

    def _setback(self) -> None:
        self.setbacks += 1
        if self.setbacks > PATIENCE:
            raise _GivesUp
