"""What a user's message does to the memory. Nothing here runs a function of the user's, so it is safe to repeat."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from manyturn.assistant import cues
from manyturn.assistant.grounding import Grounding
from manyturn.assistant.memory import Memory, Prompt, Tracked, Turn
from manyturn.assistant.rows import key_slot
from manyturn.assistant.spotting import Spotter, stems
from manyturn.assistant.updating import Updater
from manyturn.nlu.values import DATE_TYPES
from manyturn.schema import Database
from manyturn.schema.database import Record

_MESSAGES_KEPT = 4


class Hearing:
    """Applies one message to a memory, in place.

    Args:
        database: The tables.
        spotters: By service.
        memory: The conversation up to the assistant's last reply.
        exchange: That reply, and the user's message.
        tracked: The tracker's output for them.
        now: When the message was said.
    """

    def __init__(
        self,
        database: Database,
        spotters: Mapping[str, Spotter],
        memory: Memory,
        exchange: tuple[str, str],
        tracked: Tracked,
        now: datetime,
    ) -> None:
        self.memory, self.text, self.tracked, self.prompt = memory, exchange[1], tracked, memory.prompt
        self.groundings = {
            name: Grounding(database, spotter, memory, *exchange, tracked, now) for name, spotter in spotters.items()
        }
        self._turn_to(memory.service)

    def apply(self) -> None:
        """Update the memory, and note in it what the message calls for."""
        self.memory.recent = (*self.memory.recent, self.text)[-_MESSAGES_KEPT:]
        if answer := self.grounding.bare_answer():
            self.memory.turn = self.updater.take(answer, None)
        else:
            self.memory.turn = self._stock_phrase() or self._anything_else()
        self.memory.tracked = self.tracked

    def _turn_to(self, service: str) -> None:
        if service != self.memory.service:
            self.prompt = Prompt()  # it was about the other service
        self.memory.service, self.grounding = service, self.groundings[service]
        self.service, self.spotter, self.topic = self.grounding.service, self.grounding.spotter, self.memory.topic
        self.key = key_slot(self.service)
        self.updater = Updater(self.grounding)

    def _stock_phrase(self) -> Turn | None:
        """A message that is nothing but a stock phrase is read without the tracker."""
        text = self.text
        if self.prompt.kind == "confirm" and cues.is_yes_with_question(text):
            return Turn("confirmed", self._questions())
        is_about_a_task = self.prompt.kind in ("confirm", "offer_intent")
        verbs = self.spotter.verbs(str(self.prompt.about)) if is_about_a_task else set()
        # A bare "cancel that" may as well mean "forget it", even where the task is to cancel.
        if cues.is_yes(text, verbs if cues.starts_with_yes(text) or not cues.drops(text) else ()):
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

    def _goodbye(self) -> Turn:
        if not self.updater.is_transacting():
            return Turn("goodbye")
        # In the middle of a booking, "that's all" may only mean that nothing is to be added.
        if "bye" in self.text.lower():
            return self._drop()
        return Turn("hedged" if self.prompt.kind == "confirm" else "news")

    def _yes(self) -> Turn:
        if self.prompt.kind == "confirm":
            return Turn("confirmed")
        if self.prompt.kind == "anything_else":
            if cues.is_goodbye(self.text):
                return Turn("goodbye")
            return Turn("thanks" if "thank" in self.text.lower() else "help")
        if self.prompt.kind == "ask":
            return Turn("unknown")
        return self.updater.take({}, self.prompt.about, accepts=True)

    def _no(self) -> Turn:
        match self.prompt.kind:
            case "confirm":
                return Turn("refused")
            case "offer":
                return self.updater.another(None)
            case "anything_else":
                return Turn("goodbye")
            case "ask" if self.topic.unclear:
                return self.updater.take({}, None)
            case "ask_change" | "offer_intent" if self.updater.is_transacting():
                return self._drop()
        return Turn("news" if self.prompt.kind == "ask" else "declined")

    def _anything_else(self) -> Turn:
        """A message with words of its own."""
        is_dropping = cues.drops(self.text) and self.updater.is_transacting()
        self._turn_to(self.memory.service if is_dropping and not self._service_named() else self._service())
        stated, named = self.grounding.stated(), self.spotter.intent_named(self.text)
        if ending := self._ending(stated, named):
            return ending
        return self._other_row(stated, named) or self._question_aside(stated, named) or self._news(stated, named)

    def _other_row(self, stated: Record, named: str | None) -> Turn | None:
        """Asking for "another one" or "the second"."""
        text, topic = self.text, self.topic
        asked = self.grounding.asked
        position = cues.position(text, asked is not None and self.service.slots[asked].type in DATE_TYPES)
        if position is not None and topic.offers:
            return replace(self.updater.pick(position, stated, named), questions=self._questions())
        changes = self.updater.changes(stated)
        may_want_another = self.prompt.kind in ("offer", "offer_intent") and not cues.is_question(text)
        wants_another = cues.wants_another(text) or (may_want_another and "request_alts" in self._acts())
        if wants_another and not changes and (topic.offers or self.key in topic.values):
            return self.updater.another(None)
        return None

    def _question_aside(self, stated: Record, named: str | None) -> Turn | None:
        """A question whose values change nothing, as in "Is it electric?" or "What is the number of Gear Up?"."""
        text, topic, questions = self.text, self.topic, self._questions()
        if cues.asks_about_it(text) and (topic.offer or self.key in topic.values or topic.finished):
            questions += [slot for slot in stated if self.service.slots[slot].column and slot != self.key]
            if named is None:
                return Turn("question", list(dict.fromkeys(questions)), stated.get(self.key or ""))
        if questions and self.key in stated and self.updater.is_transacting() and self.key in topic.values:
            return Turn("question", questions, subject=stated[self.key])
        return None

    def _news(self, stated: Record, named: str | None) -> Turn:
        text, topic, changes = self.text, self.topic, self.updater.changes(stated)
        questions = [slot for slot in self._questions() if slot not in stated]
        intent = named or self._tracked_intent(stated, questions)
        accepts = "select" in self._acts() or cues.starts_with_yes(text)
        if accepts and self.prompt.kind == "offer_intent" and not cues.is_question(text):
            intent = intent or self.prompt.about
        is_accepting = accepts and self.prompt.kind == "offer" and not cues.is_question(text)
        if changes or (stated and self.prompt.kind != "confirm") or intent not in (None, topic.intent) or is_accepting:
            return replace(self.updater.take(stated, intent, is_accepting), questions=questions)
        return self._without_news(questions, is_on_task=bool(stated or named))

    def _ending(self, stated: Record, named: str | None) -> Turn | None:
        """Dropping the task in hand, or trying to undo one that is done."""
        text, topic = self.text, self.topic
        if cues.drops(text) and self.updater.is_transacting():
            # "Cancel" does not drop a cancellation, and "cancel that, make it Friday" is a change.
            is_own_verb = named == topic.intent and self.updater.undoes(named)
            return None if is_own_verb or self.updater.changes(stated) else self._drop()
        if named not in (None, topic.intent) and not cues.drops(text):
            return None
        if self.updater.undoes(named) or self.updater.undoes(self._tracked_intent(stated, [])):
            return None
        is_done = topic.finished is not None and cues.undoes(text)
        if topic.intent is None and (is_done or "cancel" in cues.plain(text)):
            return Turn("undo")
        return self._drop() if cues.drops(text) and not stated else None

    def _without_news(self, questions: list[str], is_on_task: bool) -> Turn:
        if cues.is_question(self.text) and not is_on_task and not cues.is_yes(cues.plain(self.text)):
            return Turn("question", questions)
        named = [slot for slot in self.spotter.slots_named(self.text) if slot in self.topic.values]
        if named and self.prompt.kind in ("confirm", "ask_change") and not is_on_task:
            return self.updater.reopen(named)
        if self.prompt.kind == "confirm":
            is_refusal = cues.plain(self.text).startswith("no") or ("negate" in self._acts() and not is_on_task)
            return Turn("refused" if is_refusal else "hedged", questions)
        if is_on_task or questions:
            return Turn("news", questions)
        if answer := self.grounding.last_resort():
            return self.updater.take(answer, None)
        if self.prompt.kind in ("offer", "offer_intent") and cues.plain(self.text).startswith("no"):
            return self._no()
        if self.prompt.kind == "ask_change" and "again" in cues.plain(self.text):
            return Turn()
        if self._acts() & {"goodbye", "thank_you"} and not self.updater.is_transacting():
            return Turn("goodbye" if "goodbye" in self._acts() else "thanks")
        return Turn("unknown")

    def _drop(self) -> Turn:
        self.memory.close_topic(self.topic.finished)
        return Turn("dropped")

    def _service(self) -> str:
        """The service that the message is about."""
        heard, current = self.tracked["service"], self.memory.service
        if len(self.groundings) == 1:
            return current
        if named := self._service_named():
            return named
        is_busy = self.prompt.kind in ("ask", "confirm", "ask_change")
        with_values = [name for name, one in self.groundings.items() if one.spotter.values(self.text, None, one.now)]
        if len(with_values) == 1 and not is_busy and self.topic.intent is None:
            return with_values[0]
        if heard not in self.groundings or heard == current:
            return current
        has_news = "inform_intent" in self._acts(heard) or self.groundings[heard].stated()
        return heard if not is_busy or (has_news and not self.grounding.stated()) else current

    def _service_named(self) -> str | None:
        """The only service that has the most of the message's words to itself."""
        words = {name: stems(self.text) & one.spotter.topical_words() for name, one in self.groundings.items()}
        most = max(map(len, words.values()))
        best = [name for name, own in words.items() if len(own) == most]
        return best[0] if most and len(best) == 1 else None

    def _tracked_intent(self, stated: Record, questions: list[str]) -> str | None:
        """The tracker's intent, if it is new."""
        name = self.service.name
        intent = self.tracked["intents"].get(name)
        before = self.memory.tracked["intents"].get(name) if self.memory.tracked else None
        if intent not in self.service.intents or (intent == before and "inform_intent" not in self._acts()):
            return None
        is_on_topic = bool(stated or stems(self.text) & self.spotter.topical_words())
        is_aside = cues.is_question(self.text) or self.prompt.kind == "ask"
        if (questions and not stated) or (is_aside and not is_on_topic):
            return None
        # Giving the task in hand what it takes does not start another.
        if self.updater.is_transacting() and set(stated) <= set(self.service.intents[str(self.topic.intent)].arguments):
            return intent if not stated and "inform_intent" in self._acts() else None
        return intent

    def _questions(self) -> list[str]:
        """The slots that the message asks about."""
        named = [slot for slot in self.spotter.slots_named(self.text) if slot != self.key]
        heard = [
            act["slot"]
            for act in self.tracked["acts"]
            if (act["domain"], act["act"]) == (self.service.name, "request") and act["slot"] in self.service.slots
        ]
        if not cues.is_question(self.text):
            return [slot for slot in named if slot in heard or slot not in self.service.state_slots]
        # A tracker picks some slot even for "Is it safe?", and that slot's value would pass for an answer.
        said = stems(self.text) - self.spotter.topical_words()
        related = [slot for slot in heard if said & stems(self.service.slots[slot].description)]
        return named or related or (heard if cues.plain(self.text).startswith(("where", "when", "who", "how")) else [])

    def _acts(self, service: str | None = None) -> set[str]:
        return {act["act"] for act in self.tracked["acts"] if act["domain"] == (service or self.service.name)}
