"""What a user's message does to the memory. Nothing here runs a function of the user's, so it is safe to repeat."""

import functools
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from manyturn.assistant import consent, cues
from manyturn.assistant.grounding import Grounding
from manyturn.assistant.intending import implied_intent
from manyturn.assistant.memory import Memory, Prompt, Tracked, Turn
from manyturn.assistant.naming import asks_price
from manyturn.assistant.reading_back import asks_for_a_check
from manyturn.assistant.spotting import Spotter
from manyturn.assistant.updating import Updater
from manyturn.assistant.words import is_said, plain, stems
from manyturn.nlu.values import DATE_TYPES
from manyturn.schema import Database

_MESSAGES_KEPT = 4
_OPEN_QUESTION = re.compile(r"(?:(?:and|so|ok|okay|oh|also|but) )*(?:where|when|who|how)")
_ONLY_CHECKING = stems("ok okay alright right fine possible work suit enough good anything available free all else")


def hear(
    database: Database,
    spotters: Mapping[str, Spotter],
    memory: Memory,
    exchange: tuple[str, str],
    tracked: Tracked,
    now: datetime,
) -> None:
    """Apply one message to a memory, in place, and note in it what the message calls for.

    Args:
        database: The tables.
        spotters: By service.
        memory: The conversation up to the assistant's last reply.
        exchange: That reply, and the user's message.
        tracked: The tracker's output for them.
        now: When the message was said.
    """
    groundings = {name: Grounding(database, one, memory, *exchange, tracked, now) for name, one in spotters.items()}
    memory.recent = (*memory.recent, exchange[1])[-_MESSAGES_KEPT:]
    current = Hearing(groundings[memory.service], memory.prompt)
    hearing, turn = current, current.direct_answer()
    if turn is None:
        service = _service(groundings, current)
        hearing = current if service == memory.service else Hearing(groundings[service], Prompt())
        memory.service = service
        turn = hearing.own_words()
    memory.turn, memory.tracked = hearing.with_question(turn), tracked


def _service(groundings: Mapping[str, Grounding], current: "Hearing") -> str:
    """The service that a message is about."""
    name, text, heard = current.service.name, current.text, current.tracked["service"]
    if len(groundings) == 1 or current.takes_the_offer():
        return name
    words = {service: len(one.names.topical_words(text)) for service, one in groundings.items()}
    words = {service: count + bool(groundings[service].named_intent) for service, count in words.items() if count}
    named = [service for service, count in words.items() if count == max(words.values())]
    is_a_request = cues.wishes(text) or any(groundings[service].named_intent for service in named)
    is_busy = current.prompt.kind in ("ask", "suggest", "confirm", "ask_change")
    # "Pizza Palace" may be where a taxi goes.
    is_answering = current.grounding.free_answer or (is_busy and current.stated and current.grounding.asked)
    if is_answering and not (named and is_a_request):
        return name
    if len(named) == 1 and (heard != name or is_a_request or not current.stated or current.topic.intent is None):
        return named[0]
    if cues.drops(text) and current.updater.is_transacting():
        return name
    is_asked_for = any((act["domain"], act["act"]) == (heard, "inform_intent") for act in current.tracked["acts"])
    other = groundings.get(heard or "")
    if current.topic.intent is None and not (other and is_asked_for and (other.stated or heard in named)):
        possible = {service: one for service, one in groundings.items() if service in named or not named}
        listed = [service for service, one in possible.items() if one.has_listed_value()]
        by_verb = [service for service, one in possible.items() if one.named_intent]
        by_value = [service for service, one in possible.items() if one.spans]
        if only := next((found for found in (listed, by_verb, by_value) if len(found) == 1), None):
            return only[0]
    if other is None or heard == name or (cues.wants_another(text) and current.topic.offers):
        return name
    has_news = is_asked_for or other.stated
    return (
        other.service.name if current.topic.intent is None or (has_news and not (is_busy and current.stated)) else name
    )


class Hearing:
    """Works out what a message does to one service's topic, and does it.

    Args:
        grounding: The message, as read for that service.
        prompt: The question that it answers, if that was about this service.
    """

    def __init__(self, grounding: Grounding, prompt: Prompt) -> None:
        self.grounding, self.prompt, self.updater = grounding, prompt, Updater(grounding)
        self.memory, self.text, self.tracked = grounding.memory, grounding.text, grounding.tracked
        self.service, self.names, self.topic = grounding.service, grounding.names, grounding.topic
        self.key = grounding.key
        self.acts = {act["act"] for act in self.tracked["acts"] if act["domain"] == self.service.name}

    @property
    def stated(self) -> dict[str, str]:
        """The words for each slot that the message fills."""
        return self.grounding.stated

    @functools.cached_property
    def changes(self) -> list[str]:
        """The slots whose stated words are not the value that they hold."""
        values = {slot: self.grounding.value(slot, words) for slot, words in self.stated.items()}
        return [slot for slot, value in values.items() if value is None or value != self.topic.values.get(slot)]

    @functools.cached_property
    def questions(self) -> list[str]:
        """The slots that the message asks about."""
        asking = " ".join(filter(cues.is_question, re.split(r"(?<=[.!?]) ", self.text)))
        named = [slot for slot in self.names.slots(asking or self.text, loosely=bool(asking)) if slot != self.key]
        heard = [
            act["slot"]
            for act in self.tracked["acts"]
            if (act["domain"], act["act"]) == (self.service.name, "request") and act["slot"] in self.service.slots
        ]
        if not asking:
            is_giving = self.grounding.free_answer or (self.stated and not cues.wishes(self.text))
            return [slot for slot in named if slot in heard or (slot not in self.service.state_slots and not is_giving)]
        # A tracker picks some slot even for "Is it safe?", and that slot's value would pass for an answer.
        said = stems(self.text) - self.names.topical
        related = [slot for slot in heard if said & stems(self.service.slots[slot].description)]
        return named or related or (heard if _OPEN_QUESTION.match(plain(asking)) else [])

    @functools.cached_property
    def named(self) -> str | None:
        """The intent that the message asks for in so many words."""
        named, intent = self.grounding.named_intent, self.topic.intent
        if self.grounding.free_answer and not cues.wishes(self.text):
            return None  # "deliver it to Mill Lane" only answers
        # In the middle of a booking, "change it to Friday" is about that booking.
        is_a_change = self.names.undoes(named) and "cancel" not in self.names.verbs(str(named))
        if not (is_a_change and self.updater.is_transacting() and self.topic.values):
            return named
        is_about_its_slots = self.stated.keys() <= set(self.service.intents[str(intent)].arguments)
        is_vague = not self.stated and not self.names.slots(self.text) and self.prompt.kind == "ask"
        return (
            intent
            if is_about_its_slots and not is_vague and not stems("existing already") & stems(self.text)
            else named
        )

    def direct_answer(self) -> Turn | None:
        """A message that is nothing but a value that was asked for, or a stock phrase. It needs no tracker."""
        text = self.text
        if answer := self.grounding.bare_answer:
            return self.updater.take(answer, None)
        if self.prompt.kind == "confirm" and (confirmation := self._confirmation()):
            return confirmation
        if self.prompt.is_foreign and self.prompt.kind is None:
            is_unheeded = consent.is_yes(text) and asks_for_a_check(self.grounding.reply)
            if is_unheeded:  # the user must not think that it went through
                return replace(self.own_words(), move="unheeded")
            return None  # what a yes means is not known
        if self.prompt.kind != "confirm" and consent.is_yes(text, self._verbs()):
            return self._yes()
        if cues.is_no(text):
            return self._no()
        if cues.is_goodbye(text):
            return self._goodbye()
        if cues.is_thanks(text):
            return Turn("hedged" if self.prompt.kind == "confirm" else "thanks")
        if cues.is_greeting(text):
            return Turn("greeting")
        return Turn("help") if cues.wants_help(text) else None

    def own_words(self) -> Turn:
        """Any other message."""
        return self._not_a_request() or self._ending() or self._other_row() or self._question_aside() or self._news()

    def takes_the_offer(self) -> bool:
        """Whether it says "book it" of a row that was just offered."""
        is_offered = self.prompt.kind in ("offer", "offer_intent") and self.topic.offer is not None
        is_said_of_it = re.search(r"\b(?:book|reserve|buy) (?:it|that one|this one)\b", plain(self.text))
        return bool(is_offered and is_said_of_it and self.grounding.named_intent and not cues.is_negative(self.text))

    def with_question(self, turn: Turn) -> Turn:
        """The `turn`, noting a question that follows an answer, as in "12. Is there parking?"."""
        answer, *rest = re.split(r"(?i)(?<=[.,;!]) (?:(?:and|oh|also|btw),? )*| (?:and|but) ", self.text)
        is_answering = self.prompt.kind in ("ask", "suggest", "confirm", "ask_change") and not cues.is_question(answer)
        if turn.move != "news" or turn.questions or not is_answering:
            return turn
        for clause in rest:
            has_a_value = any(is_said(words, clause) or is_said(clause, words) for words in self.stated.values())
            is_checking = stems(clause) <= _ONLY_CHECKING | self.names.topical
            if cues.is_question(clause.rstrip("? ")) and not has_a_value and not is_checking:
                asked = [slot for slot in self.names.slots(clause) if slot != self.key]
                return replace(turn, questions=asked, is_asking=True)
        return turn

    def _not_a_request(self) -> Turn | None:
        """Speaking of a task without asking for it, as in "What if I cancel?" or "I don't want to cancel"."""
        if self.changes or self.named not in (None, self.topic.intent):
            return None
        if cues.supposes(self.text):  # the row's price is not that of cancelling
            return Turn("question", [one for one in self.questions if stems("cancel refund") & self.names.of_slot(one)])
        refused = [name for name in self.service.intents if self.names.is_refused(name, self.text)]
        if self.updater.is_transacting() and self.topic.intent in refused:
            return self._drop()
        if any(map(self.names.undoes, refused)):
            return Turn("news" if self.topic.intent else "declined")
        return None

    def _verbs(self) -> set[str]:
        """Those that agree to the task in question."""
        is_about_a_task = self.prompt.kind in ("confirm", "offer_intent")
        # A bare "cancel that" may as well mean "forget it", even where the task is to cancel.
        is_clear = consent.starts_with_yes(self.text) or not cues.drops(self.text)
        return self.names.verbs(str(self.prompt.about)) if is_about_a_task and is_clear else set()

    def _confirmation(self) -> Turn | None:
        intent = self.service.intents[str(self.prompt.about)]
        # A slot's word may add to what was read back, as in "yes, and helmets".
        of_slots = frozenset().union(*map(self.grounding.spotter.own_words, intent.optional))
        text, nouns = self.grounding.without_repeats(), self.names.nouns(intent.name) - of_slots
        if consent.is_yes(text, self._verbs(), nouns):
            return Turn("confirmed")
        question = consent.question_after_yes(self.text, self._verbs(), nouns)
        if question is None:
            return None
        # "Are helmets included?" and "Is that Friday?" doubt the read-back itself.
        doubted = {
            *self.changes,
            *(span.slot for span in self.grounding.spans),
            *self.grounding.spotter.answers(question),
        }
        if doubted & set(intent.arguments):
            return None
        return Turn("confirmed", self.questions, is_asking=True)

    def _goodbye(self) -> Turn:
        if not self.updater.is_transacting():
            return Turn("goodbye")
        # In the middle of a booking, "that's all" may only mean that nothing is to be added.
        if "bye" in self.text.lower():
            return self._drop()
        return Turn("hedged" if self.prompt.kind == "confirm" else "news")

    def _yes(self) -> Turn:
        if self.prompt.kind == "anything_else":
            if cues.is_goodbye(self.text):
                return Turn("goodbye")
            return Turn("help" if plain(self.text).startswith("y") and "thank" not in self.text.lower() else "thanks")
        if self.prompt.kind == "suggest":
            return self.updater.take(self.prompt.arguments or {}, None)
        if self.prompt.kind == "ask":
            return Turn("unknown")
        return self.updater.take({}, self.prompt.about or self.named, accepts=True)

    def _no(self) -> Turn:
        match self.prompt.kind:
            case "confirm":
                return Turn("refused")
            case "offer":
                return self.updater.another(None)
            case "anything_else":
                return Turn("goodbye")
            case "ask" | "suggest" if self.topic.unclear:
                return self.updater.take({}, None)
            case "ask_change" | "offer_intent" if self.updater.is_transacting():
                return self._drop()
        return Turn("news" if self.prompt.kind == "ask" else "declined")

    def _other_row(self) -> Turn | None:
        """Asking for "another one", "the second" or "the cheapest"."""
        text, topic, asked = self.text, self.topic, self.grounding.asked
        position = cues.position(text, asked is not None and self.service.slots[asked].type in DATE_TYPES)
        if position is not None and topic.offers:
            return replace(self.updater.pick(position, self.stated, self.named), questions=self.questions)
        may_want_another = self.prompt.kind in ("offer", "offer_intent") and not cues.is_question(text)
        wants_another = cues.wants_another(text) or (may_want_another and "request_alts" in self.acts)
        if cues.is_finished(text):  # "I don't need anything else"
            return None
        is_comparing = cues.comparison(text) and not self.grounding.free_answer and asked is None
        if (wants_another or is_comparing) and not self.changes and (topic.offers or self.key in topic.values):
            return replace(self.updater.another(None), comparison=cues.comparison(text))
        return None

    def _question_aside(self) -> Turn | None:
        """A question whose values change nothing, as in "Is it electric?" or "What is the number of Gear Up?"."""
        topic, stated = self.topic, self.stated
        if cues.asks_about_it(self.text) and (topic.offer or self.key in topic.values or topic.finished):
            columns = [slot for slot in stated if self.service.slots[slot].column and slot != self.key]
            asked = self.grounding.asked
            if self.named is None:
                if asked in stated and asked not in columns and not cues.is_question(re.split("[.,;!]", self.text)[0]):
                    self.updater.take({str(asked): stated[str(asked)]}, None)  # "Four. Is it electric?"
                return Turn("question", list(dict.fromkeys([*self.questions, *columns])), stated.get(self.key or ""))
        counts = {slot: words for slot, words in stated.items() if self.grounding.traits[slot].counted}
        is_pricing = cues.is_question(self.text) and asks_price(self.text) and stated and stated == counts
        if is_pricing and topic.offer and not self.updater.is_transacting():  # "How much for three?" buys nothing yet
            values = {slot: self.grounding.value(slot, words) for slot, words in counts.items()}
            topic.values |= {slot: value for slot, value in values.items() if value}
            return Turn("question", self.questions)
        if self.questions and self.key in stated and self.updater.is_transacting() and self.key in topic.values:
            return Turn("question", self.questions, subject=stated[str(self.key)])
        return None

    def _news(self) -> Turn:
        text, topic, stated = self.text, self.topic, self.stated
        questions = [slot for slot in self.questions if slot not in stated]
        intent = self.named or implied_intent(self.grounding, self.acts, bool(questions))
        is_agreeing = bool(self.acts & {"select", "affirm"}) or cues.takes_it(text) or consent.starts_with_yes(text)
        accepts = is_agreeing and not cues.is_question(text) and not cues.is_negative(text)
        if accepts and self.prompt.kind == "offer_intent":
            intent = intent or self.prompt.about
        accepts = accepts and self.prompt.kind == "offer"
        if cues.swaps(text) and not stated and (swapped := self.updater.swapped()):
            return self.updater.take(swapped, None)
        if self.changes or (stated and self.prompt.kind != "confirm") or intent not in (None, topic.intent) or accepts:
            turn = self.updater.take(stated, intent, accepts)
            comparison = cues.comparison(text)
            is_best = comparison and not comparison.is_relative
            return replace(turn, questions=questions, comparison=comparison if is_best else None)
        return self._without_news(
            questions, is_on_task=bool(stated or (self.grounding.named_intent == intent and intent))
        )

    def _ending(self) -> Turn | None:
        """Dropping the task in hand, or trying to undo one that is done."""
        text, topic, named = self.text, self.topic, self.named
        if cues.drops(text) and self.updater.is_transacting():
            # "Cancel" does not drop a cancellation, and "cancel that, make it Friday" is a change.
            is_own_verb = named == topic.intent and self.names.undoes(named)
            is_meant = self.names.undoes(named) and not topic.values and cues.wishes(text)  # nothing to drop yet
            return None if is_own_verb or is_meant or self.changes else self._drop()
        if named not in (None, topic.intent) and not cues.drops(text):
            return None
        if self.names.undoes(named) or self.names.undoes(implied_intent(self.grounding, self.acts, False)):
            return None
        is_done = topic.finished is not None and cues.undoes(text)
        if topic.intent is None and (is_done or "cancel" in cues.without_supposing(text)):
            return Turn("undo")
        if not cues.drops(text) or self.stated:
            return None
        had_a_task, turn = topic.intent is not None, self._drop()
        if cues.is_finished(text):
            return Turn("goodbye")
        return turn if had_a_task else Turn("declined")

    def _without_news(self, questions: list[str], is_on_task: bool) -> Turn:
        text, kind = self.text, self.prompt.kind
        is_only_doubtful = consent.is_yes(plain(text)) or (kind == "ask" and len(text.split()) == 1 and not questions)
        if (cues.is_question(text) or (questions and kind != "confirm")) and not is_on_task and not is_only_doubtful:
            return Turn("question", questions)
        wrong = self._slots_called_wrong()
        if wrong and not self.stated and (kind in ("confirm", "ask_change") or cues.corrects(text)):
            return self.updater.reopen(wrong)
        if kind == "confirm":
            is_refusal = plain(text).startswith("no") or ("negate" in self.acts and not is_on_task)
            return Turn("refused" if is_refusal else "hedged", questions)
        if is_on_task or questions:
            return Turn("news", questions)
        if answer := self.grounding.last_resort():
            return self.updater.take(answer, None)
        if kind in ("offer", "offer_intent") and cues.is_negative(text) and not cues.is_finished(text):
            return self._no()
        if (kind == "ask_change" and "again" in plain(text)) or (self.prompt.is_foreign and consent.is_yes(text)):
            return Turn()
        is_leaving = "goodbye" in self.acts or cues.is_finished(text)
        if (is_leaving or "thank_you" in self.acts or cues.has_thanks(text)) and not self.updater.is_transacting():
            return Turn("goodbye" if is_leaving else "thanks")
        return Turn("unknown")

    def _slots_called_wrong(self) -> list[str]:
        """Those with a value that the message names, as "the date" names a day."""
        said, traits = stems(self.text) - self.names.topical, self.grounding.traits
        kinds = {"date": "day date", "end_date": "day date", "time": "time", "count": "number", "money": "amount"}
        named = [slot for slot in self.names.slots(self.text) if slot in self.topic.values]
        described = [slot for slot in self.topic.values if said & traits[slot].cues]
        typed = [slot for slot in self.topic.values if said & stems(kinds.get(self.service.slots[slot].type, ""))]
        return named or (described if len(described) == 1 else typed)

    def _drop(self) -> Turn:
        self.memory.close_topic(self.topic.finished)
        return Turn("dropped")
