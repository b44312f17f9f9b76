"""What a bare value, a yes, a no or another stock phrase does to a topic."""

import re
from dataclasses import replace

from manyturn.assistant import consent, cues
from manyturn.assistant.memory import NO_PREFERENCE, Turn
from manyturn.assistant.own_words import OwnWords
from manyturn.assistant.reading_back import asks_for_a_check
from manyturn.assistant.words import plain


class Hearing(OwnWords):
    """Works out what any message does to one service's topic, and does it."""

    def direct_answer(self) -> Turn | None:
        """A message that is nothing but a value that was asked for, or a stock phrase. It needs no tracker."""
        text = self.text
        if answer := self.grounding.bare_answer:
            return self.updater.take(answer, None)
        intent, asked = self.service.intents.get(self.topic.intent or ""), self.grounding.asked
        if intent and asked in intent.ask_for and self.prompt.kind == "ask" and cues.passes(text):
            return self.updater.take({str(asked): NO_PREFERENCE}, None)
        if self.grounding.dictation or self._is_a_note():
            return None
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

    def _is_a_note(self) -> bool:
        """Whether it is the free text that was asked for, as "Have a great day" may be."""
        answer, text = self.grounding.free_answer, self.text
        if answer is None or self.grounding.traits[answer.slot].shape != "prose":
            return False
        is_leaving = cues.is_goodbye(text) and re.search("(?i)bye|nothing|that", text)
        return not (is_leaving or consent.is_yes(text) or cues.is_no(text) or cues.wants_help(text))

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
