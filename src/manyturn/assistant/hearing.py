"""What a user's message does to the memory. Nothing here runs a function of the user's, so it is safe to repeat."""

from collections.abc import Mapping
from datetime import datetime

from manyturn.assistant import cues
from manyturn.assistant.grounding import Grounding
from manyturn.assistant.memory import NO_PREFERENCE, Memory, Prompt, Tracked, Turn
from manyturn.assistant.rows import MOST_NAMESAKES, key_slot, slots_taken, transactions
from manyturn.assistant.spotting import Spotter, stems
from manyturn.assistant.values import DATE_TYPES
from manyturn.schema import Database
from manyturn.schema.database import Record
from manyturn.schema.service import in_words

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
        self.database = database
        self.groundings = {
            name: Grounding(database, spotter, memory, *exchange, tracked, now) for name, spotter in spotters.items()
        }
        self._turn_to(memory.service)

    def apply(self) -> None:
        """Update the memory, and note in it what the message calls for."""
        self.memory.recent = (*self.memory.recent, self.text)[-_MESSAGES_KEPT:]
        if answer := self.grounding.bare_answer():
            self.memory.turn = self._take(answer, None)
        else:
            self.memory.turn = self._stock_phrase() or self._anything_else()
        self.memory.tracked = self.tracked

    def _turn_to(self, service: str) -> None:
        if service != self.memory.service:
            self.prompt = Prompt()  # it was about the other service
        self.memory.service, self.grounding = service, self.groundings[service]
        self.service, self.spotter, self.topic = self.grounding.service, self.grounding.spotter, self.memory.topic
        self.key = key_slot(self.service)
        self.searched, self.booked = slots_taken(self.service, False), slots_taken(self.service, True)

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
            return self._drop() if self._is_transacting() else Turn("goodbye")
        if cues.is_thanks(text):
            return Turn("hedged" if self.prompt.kind == "confirm" else "thanks")
        if cues.is_greeting(text):
            return Turn("greeting")
        return Turn("help") if cues.wants_help(text) else None

    def _yes(self) -> Turn:
        if self.prompt.kind == "confirm":
            return Turn("confirmed")
        if self.prompt.kind == "anything_else":
            return Turn("thanks" if "thank" in self.text.lower() else "help")
        if self.prompt.kind == "ask":
            return Turn("unknown")
        return self._take({}, self.prompt.about, accepts=True)

    def _no(self) -> Turn:
        match self.prompt.kind:
            case "confirm":
                return Turn("refused")
            case "offer":
                return self._another(None)
            case "anything_else":
                return Turn("goodbye")
            case "ask" if self.topic.unclear:
                return self._take({}, None)
            case "ask_change" | "offer_intent" if self._is_transacting():
                return self._drop()
        return Turn("news" if self.prompt.kind == "ask" else "declined")

    def _anything_else(self) -> Turn:
        """A message with words of its own."""
        is_dropping = cues.drops(self.text) and self._is_transacting()
        self._turn_to(self.memory.service if is_dropping and not self._service_named() else self._service())
        text, topic = self.text, self.topic
        stated, named = self.grounding.stated(), self.spotter.intent_named(text)
        if ending := self._ending(stated, named):
            return ending

        asked = self.grounding.asked
        position = cues.position(text, asked is not None and self.service.slots[asked].type in DATE_TYPES)
        if position is not None and topic.offers:
            return self._pick(position, stated, named)
        changes = self._changes(stated)
        wants_another = cues.wants_another(text) or ("request_alts" in self._acts() and not cues.is_question(text))
        if wants_another and not changes and (topic.offers or self.key in topic.values):
            return self._another(None)

        questions = self._questions()
        if cues.asks_about_it(text) and (topic.offer or self.key in topic.values or topic.finished):
            questions += [slot for slot in stated if self.service.slots[slot].column and slot != self.key]
            if named is None:
                return Turn("question", list(dict.fromkeys(questions)))
        if questions and self.key in stated and self._is_transacting() and self.key in topic.values:
            return Turn("question", questions, subject=stated[self.key])
        questions = [slot for slot in questions if slot not in stated]
        intent = named or self._tracked_intent(stated, questions)
        accepts = "select" in self._acts() or cues.starts_with_yes(text)
        if accepts and self.prompt.kind == "offer_intent" and not cues.is_question(text):
            intent = intent or self.prompt.about
        is_accepting = accepts and self.prompt.kind == "offer" and not cues.is_question(text)
        if changes or (stated and self.prompt.kind != "confirm") or intent not in (None, topic.intent) or is_accepting:
            turn = self._take(stated, intent, is_accepting)
            turn.questions = questions
            return turn
        return self._without_news(questions, is_on_task=bool(stated or named))

    def _ending(self, stated: Record, named: str | None) -> Turn | None:
        """Dropping the task in hand, or trying to undo one that is done."""
        text, topic = self.text, self.topic
        if cues.drops(text) and self._is_transacting():
            # "Cancel" does not drop a cancellation, and "cancel that, make it Friday" is a change.
            is_own_verb = named == topic.intent and self._undoes(named)
            return None if is_own_verb or self._changes(stated) else self._drop()
        if named not in (None, topic.intent) and not cues.drops(text):
            return None
        if self._undoes(named) or self._undoes(self._tracked_intent(stated, [])):
            return None
        is_done = topic.finished is not None and cues.undoes(text)
        if topic.intent is None and (is_done or "cancel" in cues.plain(text)):
            return Turn("undo")
        return self._drop() if cues.drops(text) and not stated else None

    def _undoes(self, intent: str | None) -> bool:
        """Whether an intent changes or cancels an earlier transaction."""
        return intent is not None and cues.undoes(f"{in_words(intent)} {self.service.intents[intent].description}")

    def _changes(self, stated: Record) -> list[str]:
        values = {slot: self.grounding.value(slot, words) for slot, words in stated.items()}
        return [slot for slot, value in values.items() if value is None or value != self.topic.values.get(slot)]

    def _without_news(self, questions: list[str], is_on_task: bool) -> Turn:
        if cues.is_question(self.text) and not is_on_task and not cues.is_yes(cues.plain(self.text)):
            return Turn("question", questions)
        named = [slot for slot in self.spotter.slots_named(self.text) if slot in self.topic.values]
        if named and self.prompt.kind in ("confirm", "ask_change") and not is_on_task:
            return self._reopen(named)
        if self.prompt.kind == "confirm":
            is_refusal = cues.plain(self.text).startswith("no") or "negate" in self._acts()
            return Turn("refused" if is_refusal else "hedged", questions)
        if is_on_task or questions:
            return Turn("news", questions)
        if answer := self.grounding.last_resort():
            return self._take(answer, None)
        if self.prompt.kind in ("offer", "offer_intent") and cues.plain(self.text).startswith("no"):
            return self._no()
        if self.prompt.kind == "ask_change" and "again" in cues.plain(self.text):
            return Turn()
        if self._acts() & {"goodbye", "thank_you"} and not self._is_transacting():
            return Turn("goodbye" if "goodbye" in self._acts() else "thanks")
        return Turn("unknown")

    def _reopen(self, slots: list[str]) -> Turn:
        """The user has said which values are wrong, or that they no longer matter."""
        if cues.has_no_preference(self.text):
            return self._take(dict.fromkeys(slots, NO_PREFERENCE), None)
        for slot in slots:
            del self.topic.values[slot]
            self.topic.unclear[slot] = ""
        self.topic.offer = None
        return Turn()

    def _take(self, stated: Record, intent: str | None, accepts: bool = False) -> Turn:
        """Take in new values and an intent, and the offered row if the user goes on with it."""
        topic, before = self.topic, dict(self.topic.values)
        topic.unclear = {
            slot: words for slot, words in topic.unclear.items() if stated and slot != self.grounding.asked
        }
        for slot, words in stated.items():
            topic.unclear.pop(slot, None)
            if value := self.grounding.value(slot, words):
                topic.values[slot] = value
            else:
                topic.unclear[slot] = words
                if slot == self.key or slot in self.booked:  # the old value must not be booked in its place
                    topic.values.pop(slot, None)
        was_transacting = self._is_transacting()
        if intent != topic.intent and self._undoes(intent):  # "cancel that" is about what was just done
            needed = self.service.intents[str(intent)].required
            earlier = {slot: value for slot, value in (topic.finished or {}).items() if slot in needed}
            topic.values = {slot: value for slot, value in earlier.items() if slot not in stated} | topic.values
        is_going_on = topic.offer and not was_transacting and stated.keys() & (self.booked - self.searched - {self.key})
        if intent in (None, topic.intent) and is_going_on and not stated.keys() & self.searched:
            intent = self._likeliest_intent(stated)
        topic.intent = intent or topic.intent or self._likeliest_intent(stated)
        changed = [slot for slot in stated if topic.values.get(slot) != before.get(slot) or slot in topic.unclear]
        self._forget_outdated(changed, stated, is_new_search=was_transacting and not self._is_transacting())
        if accepts or self._is_transacting():
            self._choose_row()
        return Turn()

    def _forget_outdated(self, changed: list[str], stated: Record, is_new_search: bool) -> None:
        topic, searched, booked = self.topic, self.searched, self.booked
        constraints = [slot for slot in changed if self.service.slots[slot].column or slot in searched]
        topic.settled -= stated.keys()
        if constraints or is_new_search:
            self._unsettle()
        if self.key in changed:
            if topic.offer and topic.offer.get(self.key) != topic.values.get(self.key):
                topic.offer = None
            # Naming a row overrules the earlier constraints that it does not meet.
            for slot in (searched - booked - stated.keys()) & topic.values.keys():
                both = {name: topic.values[name] for name in (slot, self.key) if name in topic.values}
                if len(both) > 1 and self.service.table and not self.database.count(self.service.name, both):
                    del topic.values[slot]
        elif is_new_search or (constraints and not (self._is_transacting() and booked.issuperset(constraints))):
            topic.offers, topic.offer = (), None
            if self.key not in stated:
                topic.values.pop(self.key or "", None)
        elif constraints:  # the name stands, but it may now mean another of the rows that share it
            topic.offer = None

    def _choose_row(self) -> None:
        """Fill in what is settled by the offered row, and by the rows that have the chosen name."""
        topic = self.topic
        self._settle(topic.offer or {})
        if self.service.table and topic.values.get(self.key or "", NO_PREFERENCE) != NO_PREFERENCE:
            rows = self.database.query(self.service.name, topic.values, limit=MOST_NAMESAKES)
            if 0 < len(rows) < MOST_NAMESAKES:
                self._settle({slot: cell for slot, cell in rows[0].items() if all(row[slot] == cell for row in rows)})

    def _settle(self, cells: Record) -> None:
        topic = self.topic
        needed = {slot for name in transactions(self.service) for slot in self.service.intents[name].required}
        for slot, cell in cells.items():
            is_open = topic.values.get(slot, NO_PREFERENCE) == NO_PREFERENCE and slot not in topic.unclear
            if is_open and (slot == self.key or slot in needed) and (value := self.grounding.exact_value(slot, cell)):
                topic.values[slot] = value
                topic.settled |= {slot} - {str(self.key)}

    def _unsettle(self) -> None:
        for slot in self.topic.settled:
            self.topic.values.pop(slot, None)
        self.topic.settled = frozenset()

    def _another(self, position: int | None) -> Turn:
        topic = self.topic
        self._unsettle()
        name = topic.values.pop(self.key or "", NO_PREFERENCE)
        if name != NO_PREFERENCE and not any(offer[str(self.key)] == name for offer in topic.offers):
            topic.offers = (*topic.offers, {str(self.key): name})
        return Turn("another", position=position)

    def _pick(self, position: int, stated: Record, intent: str | None) -> Turn:
        """ "The second" is the second row offered or, if there has been no second, the second match."""
        stated = {
            slot: words for slot, words in stated.items() if slot != self.key and cues.position(words, False) is None
        }
        if position >= len(self.topic.offers) or (position < 0 and len(self.topic.offers) == 1):
            self.topic.offer = None
            self._take(stated, intent)
            return self._another(position)
        self._unsettle()
        self.topic.offer = self.topic.offers[position]
        self.topic.values.pop(self.key or "", None)
        turn = self._take(stated, intent, accepts=True)
        turn.questions = self._questions()
        return turn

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
        if heard not in self.groundings or heard == current:
            return current
        is_busy = self.prompt.kind in ("ask", "confirm", "ask_change")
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
        if self._is_transacting() and set(stated) <= set(self.service.intents[str(self.topic.intent)].arguments):
            return intent if not stated and "inform_intent" in self._acts() else None
        return intent

    def _likeliest_intent(self, stated: Record) -> str | None:
        """The intent that takes the most of the slots, and a search before a transaction."""
        intents = sorted(self.service.intents.values(), key=lambda intent: intent.transactional)
        best = max(intents, key=lambda intent: len(stated.keys() & set(intent.arguments)), default=None)
        return best.name if best and stated else None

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

    def _is_transacting(self) -> bool:
        return self.topic.intent in transactions(self.service)
