"""What a message does to a topic when it is no stock answer."""

import re
from dataclasses import replace

from manyturn.assistant import consent, cues
from manyturn.assistant.gist import Gist
from manyturn.assistant.intending import implied_intent
from manyturn.assistant.memory import Turn
from manyturn.assistant.naming import asks_price
from manyturn.assistant.words import plain, stems
from manyturn.nlu.values import DATE_TYPES
from manyturn.schema.service import in_words


class OwnWords(Gist):
    """Tries each thing that such a message may do, and does the first that fits."""

    def own_words(self) -> Turn:
        """Any other message."""
        return (
            self._not_a_request()
            or self._ending()
            or self._which_rows()
            or self._limit_in_vain()
            or self._other_row()
            or self._question_aside()
            or self._news()
        )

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

    def _ending(self) -> Turn | None:
        """Dropping the task in hand, or trying to undo one that is done."""
        text, topic, named = self.text, self.topic, self.named
        if self._cancels_in_vain():
            return Turn("uncancelled")
        if (
            cues.drops(text)
            and "bye" in text.lower()
            and not self.names.undoes(named)
            and not self.grounding.free_answer
        ):
            was_transacting, turn = self.updater.is_transacting(), self._drop()
            return turn if was_transacting else Turn("goodbye")
        if cues.is_browsing(text) and not self.changes:
            return self._drop() if self.updater.is_transacting() else Turn("declined")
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
            return Turn("uncancelled" if "cancel" in plain(text) else "undo")
        if not cues.drops(text) or self.stated:
            return None
        had_a_task, turn = topic.intent is not None, self._drop()
        if cues.is_finished(text):
            return Turn("goodbye")
        return turn if had_a_task else Turn("declined")

    def _cancels_in_vain(self) -> bool:
        """Whether it asks to cancel an earlier transaction, which no intent does."""
        topic, intents = self.topic, self.service.intents
        is_possible = any("cancel" in self.names.nouns(name) for name in intents)
        if is_possible or "cancel" not in cues.without_supposing(self.text).split() or self.grounding.free_answer:
            return False
        if topic.intent is None:
            return self.named is None
        has_a_code = any(self.grounding.traits[slot].shape == "code" for slot in self.stated)
        is_drafting = self.updater.is_transacting() and topic.values and not self.names.undoes(topic.intent)
        return has_a_code or (cues.cancels_earlier(self.text) and not is_drafting)

    def _which_rows(self) -> Turn | None:
        """Asking for the names of all the matches, once there has been a search."""
        topic, kind = self.topic, cues.kind_to_list(self.text)
        if kind is None or self.key is None or self.changes or not (topic.offers or self.key in topic.values):
            return None
        is_another_slot = any(stems(kind) & stems(in_words(slot)) for slot in self.service.slots if slot != self.key)
        if is_another_slot or not stems(kind) <= self.names.of_slot(self.key) | stems("options choices matches places"):
            return None
        if self.service.table and not self.grounding.database.count(self.service.name, topic.values):
            self.updater.another(None)  # the row that they named is not among them
        return Turn("which")

    def _limit_in_vain(self) -> Turn | None:
        """Wanting "a rating above 4" where no search takes the rating. The next row would pass for one that has it."""
        if not cues.sets_a_limit(self.text) or self.changes or cues.asks_about_it(self.text) or not self.topic.offer:
            return None
        unsearched = [slot for slot in self.names.slots(self.text) if slot not in self.service.state_slots]
        return Turn("uncomparable", unsearched) if unsearched else None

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
        is_searching = wants_another and topic.intent and topic.values and not self.updater.is_transacting()
        has_a_row = topic.offers or self.key in topic.values
        if (wants_another or is_comparing) and not self.changes and (has_a_row or is_searching):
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
        accepts = accepts and not (cues.has_no_preference(text) and self._slots_called_wrong())  # "ok, any colour"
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

    def _without_news(self, questions: list[str], is_on_task: bool) -> Turn:
        text, kind = self.text, self.prompt.kind
        is_only_doubtful = consent.is_yes(plain(text)) or (kind == "ask" and len(text.split()) == 1 and not questions)
        if (cues.is_question(text) or (questions and kind != "confirm")) and not is_on_task and not is_only_doubtful:
            return Turn("question", questions)
        wrong = self._slots_called_wrong()
        is_relaxing = kind != "ask" and cues.has_no_preference(text)
        if wrong and not self.stated and (kind in ("confirm", "ask_change") or cues.corrects(text) or is_relaxing):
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
