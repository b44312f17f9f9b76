"""What a model wrote in recent chats, so that one which has grown costs only its new turn."""

from collections import OrderedDict
from collections.abc import Callable, Sequence

from manyturn.assistant.assistant import History
from manyturn.modeling.dialogs.listening import in_figures
from manyturn.modeling.dialogs.rows import DialogRow
from manyturn.modeling.dialogs.turns import PredictedTurn
from manyturn.text import normalize_text

Converse = Callable[[list[DialogRow], bool], list[list[PredictedTurn]]]  # the rows, and whether only last turns matter
_CONVERSATIONS_KEPT = 1024


class RecentTurns:
    """Predicts the turns of chats under one setting. One thread at a time may use it.

    Args:
        converse: Runs the model.
        needs_figures: Whether the model reads times and numbers only as MultiWOZ has them.
    """

    def __init__(self, converse: Converse, needs_figures: bool) -> None:
        self.converse, self.needs_figures = converse, needs_figures
        self._known: OrderedDict[History, list[PredictedTurn]] = OrderedDict()

    def predict(self, histories: Sequence[History]) -> list[list[PredictedTurn]]:
        """Every turn of each of the `histories`."""
        new = [history for history in dict.fromkeys(histories) if history not in self._known]
        grown = [history for history in new if history[:-1] in self._known]
        unseen = [history for history in new if history[:-1] not in self._known]
        for history, turns in zip(grown, self._run(grown, last_only=True)):
            self._known[history] = [*self._known[history[:-1]], turns[-1]]
        self._known.update(zip(unseen, self._run(unseen, last_only=False)))
        predicted = [self._known[history] for history in histories]
        for history in histories:
            self._known.move_to_end(history)
        while len(self._known) > _CONVERSATIONS_KEPT:
            self._known.popitem(last=False)
        return predicted

    def _run(self, histories: list[History], last_only: bool) -> list[list[PredictedTurn]]:
        return self.converse([chat_row(one, self.needs_figures) for one in histories], last_only) if histories else []


def chat_row(history: History, needs_figures: bool) -> DialogRow:
    """A `history` as a model reads it, with times and numbers rewritten if it `needs_figures`."""
    user = [normalize_text(in_figures(text) if needs_figures else text) for _, text in history]
    return DialogRow(user=user, system=[normalize_text(reply) for reply, _ in history[1:]])
