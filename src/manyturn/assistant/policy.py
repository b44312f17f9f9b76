"""Deciding a reply, and making the call that was confirmed. The memory is only read."""

import itertools
import random
import re
from collections.abc import Mapping
from datetime import datetime

from manyturn.assistant.actions import Actions, Outcome, was_requested
from manyturn.assistant.answering import Answers
from manyturn.assistant.cues import Comparison
from manyturn.assistant.draft import Act, Call, Draft
from manyturn.assistant.memory import NO_PREFERENCE, Memory
from manyturn.assistant.rows import (
    MOST_NAMESAKES,
    NoRows,
    Rows,
    cell_text,
    has_codes_for_names,
    key_slot,
    slots_taken,
    transactions,
)
from manyturn.assistant.traits import read_traits
from manyturn.assistant.values import argument, canonical, halves_of_day, spoken
from manyturn.assistant.wording import Wording, listing, new_request_code
from manyturn.assistant.words import is_said, stems
from manyturn.schema import Database, Intent, Service
from manyturn.schema.database import Record

_REMARKS = {  # the sentence that opens the reply to each of these moves
    "greeting": "greeting",
    "hedged": "need_yes",
    "unknown": "not_understood",
    "undo": "cannot_undo",
    "uncomparable": "cannot_compare",
    "unheeded": "not_done",
}
_LOOKS_AHEAD = re.compile(r"book|reserve|schedule|reschedule|arrange|order|hire|rent|buy|make an? ")
_RATING = stems("rating stars score reviews")


def arguments_of(database: Database, service: Service, intent: Intent, values: Record, now: datetime) -> Record:
    """The values that an intent takes, with its defaults, and without those on which the user has no preference."""
    defaults = {
        slot: canonical(database, service, slot, words, now) or words for slot, words in intent.defaults.items()
    }
    given = defaults | {slot: value for slot, value in values.items() if value != NO_PREFERENCE}
    unwanted = [slot for slot in intent.required if values.get(slot) == NO_PREFERENCE]
    given |= {slot: "" for slot in unwanted if read_traits(service)[slot].shape == "prose"}  # "no message"
    return {slot: given[slot] for slot in intent.arguments if slot in given}


class Policy:
    """Makes one reply.

    Args:
        database: The tables.
        actions: The user's functions.
        wordings: By service.
        memory: The conversation, up to the user's last message.
        now: The time.
    """

    def __init__(
        self, database: Database, actions: Actions, wordings: Mapping[str, Wording], memory: Memory, now: datetime
    ) -> None:
        self.database, self.actions, self.wordings, self.memory, self.now = database, actions, wordings, memory, now
        self.wording, self.topic, self.turn = wordings[memory.service], memory.topic, memory.turn
        self.service = self.wording.service
        self.key = key_slot(self.service)
        self.intent = self.service.intents.get(self.topic.intent or "")
        known = self.topic.values if self.intent else (self.topic.finished or {}) | self.topic.values
        self.rows = Rows(database, actions, self.service, self.topic.intent, known, now)
        self.draft = Draft(self.wording)
        self.answers = Answers(self.draft, self.rows, memory)

    def decide(self) -> Draft:
        """The reply."""
        try:
            self._respond()
            if self.turn.move != "confirmed" and (not self.topic.unclear or self.turn.move == "question"):
                self._answer_first()
            self._tell_changes()
        except NoRows as error:
            self.draft.say("no_search")
            self.draft.act("notify_failure")
            if reason := cell_text(error).rstrip("."):
                self.draft.sentences.append(f"{reason[:1].upper()}{reason[1:]}.")
            self.draft.anything_else()
        return self.draft

    def _respond(self) -> None:
        match self.turn.move:
            case "confirmed":
                self._answer_before_acting()
                self._transact()
            case "refused":
                self.draft.ask_change()
            case "goodbye":
                self.draft.say("goodbye")
                self.draft.act("goodbye")
            case "dropped":
                self.draft.say("dropped")
                self._move_on()
            case "declined":
                self.draft.anything_else()
            case _:
                self._acknowledge()
                self._next_step()

    def _answer_first(self) -> None:
        """The answers open the reply, but are found last, since they may be about the row that it offers."""
        offered = {act["slot"]: act["value"] for act in self.draft.acts if act["act"] == "offer"}
        opening = Draft(self.wording)
        Answers(opening, self.rows, self.memory, offered).answer(self.turn.questions)
        self.draft.sentences[:0], self.draft.acts[:0] = opening.sentences, opening.acts

    def _tell_changes(self) -> None:
        """A value that was replaced is said aloud, unless the reply gives it anyway."""
        given = {act["slot"] for act in self.draft.acts if act["act"] in ("confirm", "offer")}
        self.draft.sentences[:0] = [
            self.wording.change(slot, self.topic.values[slot]) for slot in self.turn.replaced if slot not in given
        ]

    def _answer_before_acting(self) -> None:
        """What the transaction itself gives back is told afterwards."""
        results = self.service.intents[str(self.memory.prompt.about)].results
        is_in_the_row = {name for name, slot in self.service.slots.items() if slot.column}
        self.answers.answer([slot for slot in self.turn.questions if slot not in results or slot in is_in_the_row])
        if self.turn.is_asking and not self.turn.questions:
            self.draft.say("cannot_answer")

    def _acknowledge(self) -> None:
        move = self.turn.move
        if move in _REMARKS and not (move == "unknown" and any(self.topic.unclear.values())):
            self.draft.say(_REMARKS[move])
        if move == "uncancelled":
            self.draft.say("cannot_undo")
            self.draft.say("not_cancelled")
        if move == "which":
            self.answers.tell_matches()
        if (move == "question" or self.turn.is_asking) and not self.turn.questions:
            self.draft.say("cannot_answer")
        is_lost = move in ("greeting", "unknown", "undo", "uncancelled") or (
            move == "question" and not self.turn.questions
        )
        if move == "help" or (is_lost and self.intent is None):
            tasks = [one.task(name) for one in self.wordings.values() for name in one.service.intents]
            self.draft.say("help", tasks=listing(tasks, "or"))

    def _next_step(self) -> None:
        if self.topic.unclear:
            self._ask_again(*next(iter(self.topic.unclear.items())))
        elif self.intent is None and self.turn.move in ("greeting", "help", "unknown", "unheeded"):
            self.draft.say("ask_task")
            self.draft.act("req_more")
        elif self.intent is None:
            self._move_on()
        elif self.intent.transactional:
            self._prepare(self.intent)
        else:
            self._search(self.intent)

    def _search(self, intent: Intent) -> None:
        is_chosen = self.topic.values.get(self.key or "", NO_PREFERENCE) != NO_PREFERENCE
        missing = [slot for slot in (*intent.required, *intent.ask_for) if slot not in self.topic.values]
        if missing and (self.rows.search or not is_chosen):
            self.draft.ask(missing[0])
        elif self.turn.move == "thanks":
            self.draft.anything_else()
        elif self.turn.move == "another" or not (is_chosen or self.topic.offer):
            self._offer(intent.defaults | self.topic.values)
        elif self.topic.offer is None and not self.rows.count(self.topic.values):
            self._no_match(self.topic.values)
        elif self.topic.offer or self.turn.questions or self.turn.move != "news":
            self._after_finding()
        elif self.key in intent.required:  # a look-up, such as of an order by its number
            row = self.rows.query(self.topic.values, limit=1)[0]
            self.answers.answer([slot for slot in intent.results or row if slot not in intent.arguments])
            self._after_finding()
        else:
            self._offer(self.topic.values)

    def _after_finding(self) -> None:
        if bookings := [name for name in transactions(self.service) if self._goes_with_a_row(name)]:
            self._offer_intent(self.service.name, bookings[0])
        else:
            self.draft.anything_else()

    def _goes_with_a_row(self, transaction: str) -> bool:
        taken = self.service.intents[transaction].arguments
        return any(slot == self.key or self.service.slots[slot].column for slot in taken)

    def _prepare(self, intent: Intent) -> None:
        """Take the next step towards a transaction, of which reading it back is the last."""
        values = self.topic.values
        arguments = arguments_of(self.database, self.service, intent, values, self.now)
        missing = [slot for slot in intent.required if slot not in arguments]
        missing += [slot for slot in intent.ask_for if slot not in values]
        if self.rows.exist and self._goes_with_a_row(intent.name):
            is_narrowed = self.rows.search or any(self.service.slots[slot].column for slot in values)
            is_choosing = self.key in missing and (is_narrowed or has_codes_for_names(self.service))
            if unsearched := [slot for slot in self._needed_to_search(bool(is_choosing)) if slot not in values]:
                return self.draft.ask(unsearched[0])
            is_left_to_us = any(slot in values and self.service.slots[slot].column for slot in missing)
            if self.turn.move == "another" or is_choosing or is_left_to_us:
                return self._offer(values)
            matches = self.rows.query(values | arguments, limit=1)
            if not matches:
                return self._no_match(values | arguments)
            if self.key in arguments and self.rows.search:
                arguments[self.key] = matches[0][self.key]  # in the function's own spelling
        if missing:
            if self.key in arguments and self.service.slots[missing[0]].column and not self.turn.questions:
                self.answers.tell_choices(missing[0], values)
            return self.draft.ask(missing[0])
        self._warn_of_past_days(intent, arguments)
        self.draft.say("confirm", task=self.wording.task(intent.name), details=self.wording.details(arguments))
        for slot, value in arguments.items() or [("", "")]:
            self.draft.act("confirm", slot, value)
        if self.actions.has(self.service.name, intent.name):
            # Without it, two users who say the same words could not be told from one whose yes arrives twice.
            self.draft.say("request_code", code=new_request_code())
        return None

    def _warn_of_past_days(self, intent: Intent, arguments: Record) -> None:
        """They are not refused, since a booking may need a day that is past, such as when something broke."""
        if not _LOOKS_AHEAD.match(self.wording.task(intent.name)):
            return
        for name, value in arguments.items():
            day = spoken(self.service.slots[name], value)
            is_a_day = day != value and "birth" not in self.wording.traits[name].cues
            if is_a_day and value < self.now.date().isoformat():
                self.draft.say("past_day", value=day)

    def _needed_to_search(self, is_choosing: bool) -> tuple[str, ...]:
        """A function always needs its arguments. A table needs them before a row can be chosen from it."""
        if self.rows.search:
            return self.rows.search.required
        searches = [
            one for one in self.service.intents.values() if not one.transactional and self.key not in one.required
        ]
        return searches[0].required if searches and is_choosing and self.key not in self.topic.values else ()

    def _transact(self) -> None:
        prompt = self.memory.prompt
        intent, values = self.service.intents[str(prompt.about)], prompt.arguments or {}
        is_real = self.actions.has(self.service.name, intent.name)
        if is_real and prompt.request_id is None:  # it was read back as a simulation, or its code was cut off
            return self._prepare(intent)
        # The row may have gone since it was read back, unless this very request took it.
        needs_a_row = self.rows.exist and self._goes_with_a_row(intent.name) and not was_requested(prompt.request_id)
        if needs_a_row and not self.rows.count(values):
            return self._no_match(values)
        arguments = {slot: argument(self.service.slots[slot], value, self.now) for slot, value in values.items()}
        if is_real:
            outcome = self.actions.run(self.service.name, intent, arguments, prompt.request_id)
        else:
            made_up = self.database.simulated_booking(self.service.name, random.Random(repr(values)))
            outcome = Outcome("done", {slot: code for slot, code in made_up.items() if slot in intent.results})
        result = outcome.value if outcome.status == "done" else {"error": outcome.value}
        self.draft.calls.append(Call(name=intent.name, arguments=arguments, result=result))
        self.draft.act("notify_success" if outcome.status == "done" else "notify_failure")
        if outcome.status == "failed":
            self.draft.say("failure", reason=cell_text(outcome.value).rstrip(".") or "no reason was given")
            return self.draft.ask_change()
        if outcome.status == "done":
            self.draft.say(self.wording.success(intent.name) if is_real else "simulated")
            self._tell_results(intent, result)
        else:
            self.draft.say("unsure")
        return self._move_on()

    def _tell_results(self, intent: Intent, result: object) -> None:
        if not isinstance(result, Mapping):
            is_a_value = isinstance(result, str | int | float) and result is not True
            result = {(*intent.results, "result")[0]: result} if is_a_value else {}
        told = {
            str(name): cell_text(value)
            for name, value in result.items()
            if name in intent.results or not intent.results
        }
        if told := {name: value for name, value in told.items() if value}:
            self.draft.say("results", details=self.wording.cells(told))
        for name, value in told.items():
            self.draft.act("inform", name, value)

    def _offer(self, constraints: Record) -> None:
        count, position = self.rows.count(constraints), self.turn.position
        if not count:
            return self._no_match(constraints)
        compared = self._compared_slot()
        if self.turn.comparison and compared is None:
            self.draft.say("cannot_compare")
        if self.turn.comparison and compared:
            fresh = self._best(constraints, compared, self.turn.comparison)
        elif position is not None:
            fresh = self.rows.query(constraints, limit=None if position < 0 else position + 1)[position:]
        elif self.turn.move == "another":
            fresh = self._not_yet_offered(constraints)
        else:
            fresh = self._mentioned(constraints) or self.rows.query(constraints, limit=1)
        if not fresh:
            self.draft.say("no_more")
            self.draft.act("notify_failure")
            return self.draft.ask_change()
        if count > 1 and not self.topic.offers:
            self.draft.say("count", count=count)
            self.draft.act("inform_count", "count", str(count))
        shown = self._shown(fresh[0], compared)
        self.draft.say("offer", row=self.wording.row(shown))
        for slot, cell in shown.items():
            self.draft.act("offer", slot, cell)
        return None

    def _compared_slot(self) -> str | None:
        """The slot that "cheaper" or "later" is about."""
        kind = self.turn.comparison.type if self.turn.comparison else None
        if kind == "rating":
            return next((name for name in self.rows.columns() if _RATING & self.wording.traits[name].cues), None)
        return next((name for name in self.rows.columns() if self.service.slots[name].type == kind), None)

    def _best(self, constraints: Record, slot: str, comparison: Comparison) -> list[Record]:
        """The best row of all, or the nearest that beats the last one on offer."""
        last = self.rows.query(self.topic.offers[-1], limit=1) if comparison.is_relative and self.topic.offers else []
        # The nearest of the later rows is the earliest of them.
        descending = comparison.descending != bool(last)
        best = self.rows.ranked(constraints, slot, descending, last[0][slot] if last else None)
        return [best] if best else []

    def _mentioned(self, constraints: Record) -> list[Record]:
        """The rows that the user named before a search function had made their names known."""
        rows = self.rows.query(constraints, limit=MOST_NAMESAKES) if self.rows.search else []
        return [row for row in rows if any(is_said(row[str(self.key)], text) for text in self.memory.recent)]

    def _not_yet_offered(self, constraints: Record) -> list[Record]:
        rows = self.rows.query(constraints, limit=len(self.topic.offers) + MOST_NAMESAKES)
        fresh = (row for row in rows if not any(offer.items() <= row.items() for offer in self.topic.offers))
        return list(itertools.islice(fresh, 1))

    def _shown(self, row: Record, compared: str | None) -> Record:
        """The cells that an offer gives: the row's name, each one that the user can choose by, and a `compared` one."""
        shown, labels = {str(self.key): row[str(self.key)]}, set()
        for slot in (*self.service.state_slots, *filter(None, [compared])):
            if row.get(slot) and self.wording.label(slot) not in labels:
                shown[slot] = row[slot]
                labels.add(self.wording.label(slot))
        return shown

    def _no_match(self, constraints: Record) -> None:
        searched = slots_taken(self.service, transactional=False)
        stated = {
            slot: value
            for slot, value in constraints.items()
            if value != NO_PREFERENCE and (self.service.slots[slot].column or slot in searched or slot == self.key)
        }
        self.draft.say("no_match", details=self.wording.details(stated))
        self.draft.act("notify_failure")
        self.draft.ask_change()

    def _ask_again(self, name: str, words: str) -> None:
        slot = self.service.slots[name]
        if self.turn.move == "question" and name in self.turn.questions:  # the answer gives the choices
            return self.draft.ask(name)
        if len(halves_of_day(slot, words, self.now)) > 1 and not slot.values:
            self.draft.say("half_of_day", words=words)
            return self.draft.act("request", name)
        if words and (slot.values or (slot.column and slot.type == "text" and not slot.bound)):
            self.draft.say("not_listed", words=words)
            self.draft.act("notify_failure", name, words)
            if suggestion := self.answers.suggestion(name, words):
                self.draft.say("suggest", value=suggestion)
                return self.draft.act("request", name)
        elif words:
            self.draft.say("unreadable", words=words, description=self.wording.noun(name))
        if words:
            self.answers.tell_choices(name)
        return self.draft.ask(name)

    def _move_on(self) -> None:
        """Go back to a transaction that was left unfinished, if there is one."""
        for name, topic in self.memory.topics.items():
            if name != self.service.name and topic.intent in transactions(self.wordings[name].service):
                return self._offer_intent(name, str(topic.intent))
        return self.draft.anything_else()

    def _offer_intent(self, service: str, intent: str) -> None:
        wording = self.wordings[service]
        self.draft.sentences.append(wording.say("offer_intent", task=wording.task(intent)))
        self.draft.acts.append(Act(domain=service, act="offer_intent", slot="intent", value=intent))
