"""What a message states, asks and requests of one service."""

import functools
import re
from dataclasses import replace

from manyturn.assistant import cues
from manyturn.assistant.grounding import Grounding
from manyturn.assistant.memory import Prompt, Turn
from manyturn.assistant.updating import Updater
from manyturn.assistant.words import is_said, plain, stems

_OPEN_QUESTION = re.compile(r"(?:(?:and|so|ok|okay|oh|also|but) )*(?:where|when|who|how)")
_ONLY_CHECKING = stems("ok okay alright right fine possible work suit enough good anything available free all else")


class Gist:
    """A message's values, questions and intent, set against the topic that it may change.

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
        asking = re.sub(r"(?i)^before (?:i|we) [^,]*,", "", asking)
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
        said = stems(asking) - self.names.topical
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
        if not (is_a_change and intent and self.topic.values):
            return named
        only_theirs = set(self.service.intents[str(named)].arguments) - set(self.service.intents[intent].arguments)
        is_about_its_slots = not self.stated.keys() & only_theirs
        if not self.updater.is_transacting():  # a search has no claim on "change my booking"
            spoken_of = {*self.stated, *self.names.slots(self.text)} - {self.key}
            is_about_its_slots = bool(spoken_of) and spoken_of <= set(self.service.intents[intent].arguments)
        is_vague = not self.stated and not self.names.slots(self.text) and self.prompt.kind == "ask"
        return (
            intent
            if is_about_its_slots and not is_vague and not stems("existing already") & stems(self.text)
            else named
        )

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

    def _drop(self) -> Turn:
        self.memory.close_topic(self.topic.finished)
        return Turn("dropped")
