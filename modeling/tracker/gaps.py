"""What a tracker that never saw a schema often misses, and the schema's types make plain."""

import itertools
import re
from datetime import datetime

from manyturn.assistant.consent import is_yes
from manyturn.assistant.cues import is_no
from manyturn.assistant.spotting import Expected, Spotter
from manyturn.assistant.values import yes_and_no
from manyturn.modeling.tracker.belief import Belief
from manyturn.modeling.tracker.deciding import Outcome
from manyturn.modeling.tracker.words import SYSTEM, USER, WORD, Exchange, value_key
from manyturn.nlu.values import DATE_TYPES
from manyturn.schema import Service

_TOLD_BY_SIGHT = (*DATE_TYPES, "time", "money")
_ANY_DAY = datetime(2000, 1, 1)  # only where the values stand is wanted, and not which days they are
_PREPOSITION = re.compile(r"(?i)^(?:on|at) ")
_LAST_QUESTION = re.compile(r"[^.!?]*\?$")
_LONGEST_QUESTION = 300  # characters


class GapFiller:
    """Adds dates, times, amounts and answers of yes or no to the decisions about one service.

    Args:
        service: The service.
    """

    def __init__(self, service: Service) -> None:
        self.service, self.spotter = service, Spotter(service)

    def fill(self, outcome: Outcome, others: list[Outcome], belief: Belief, exchange: Exchange) -> None:
        """Change `outcome`, where neither it nor the `others` of its turn used what the user said."""
        held = {slot: one.value for (name, slot), one in belief.values.items() if name == self.service.name}
        used = [*held.values(), *(value for one in (outcome, *others) for value in one.changes.values())]
        text = exchange.texts[USER]
        for span in self.spotter.values(text, Expected(held=held), _ANY_DAY) if outcome.concerned > 0 else ():
            words, slot = text[span.start : span.end], self.service.slots[span.slot]
            is_used = any(_is_part(value, words) or _is_part(words, value) for value in used if value)
            is_plain = slot.type in _TOLD_BY_SIGHT and not slot.values and slot.name in self.service.state_slots
            if is_plain and not is_used and slot.name not in held:
                outcome.changes.setdefault(slot.name, _PREPOSITION.sub("", words))
        self._take_yes_or_no(outcome, exchange.texts[SYSTEM], text)

    def _take_yes_or_no(self, outcome: Outcome, system: str, user: str) -> None:
        question = _LAST_QUESTION.search(system[-_LONGEST_QUESTION:])
        asked = list(self.spotter.answers(question[0])) if question else []
        if len(asked) != 1 or not (is_yes(user) or is_no(user)):
            return
        if answers := yes_and_no(self.service.slots[asked[0]]):
            yes, no = answers
            outcome.changes.setdefault(asked[0], no if is_no(user) else yes)


def _is_part(part: str, whole: str) -> bool:
    """Whether `part` is a run of whole words.

    >>> _is_part("7pm", "at 7 pm"), _is_part("2", "12 March")
    (True, False)
    """
    key, words = value_key(part), list(map(value_key, WORD.findall(whole)))
    return any(key in itertools.accumulate(words[first:]) for first in range(len(words)))
