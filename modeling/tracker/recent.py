"""Remembering conversations, for callers who pass the whole history at every turn."""

from collections import OrderedDict
from collections.abc import Sequence

from manyturn.modeling.tracker.tracking import Conversation, Tracker
from manyturn.modeling.tracker.turns import TrackedTurn

History = tuple[tuple[str, str], ...]  # what the system said and what the user answered, turn by turn

_CONVERSATIONS_KEPT = 256
_MOST_NEW_TURNS = 8  # that a remembered conversation is looked for behind


class RecentConversations:
    """Tracks histories from where it last left them. Only the time taken depends on what it remembers.

    Args:
        tracker: The model with its schema.
    """

    def __init__(self, tracker: Tracker) -> None:
        self.tracker = tracker
        self._by_history: OrderedDict[History, Conversation] = OrderedDict()

    def last_turns(self, histories: Sequence[History]) -> list[TrackedTurn]:
        """The output for the last exchange of each history."""
        known = list(map(self._longest_known, histories))
        new_exchanges = [history[conversation.turns :] for history, conversation in zip(histories, known)]
        conversations, _ = self.tracker.track(known, new_exchanges)
        for history, conversation in zip(histories, conversations):
            self._by_history[history] = conversation
            self._by_history.move_to_end(history)
        while len(self._by_history) > _CONVERSATIONS_KEPT:
            self._by_history.popitem(last=False)
        return [conversation.last_turn for conversation in conversations if conversation.last_turn]

    def _longest_known(self, history: History) -> Conversation:
        for length in range(len(history), max(len(history) - _MOST_NEW_TURNS - 1, 0), -1):
            if conversation := self._by_history.get(history[:length]):
                return conversation
        return self.tracker.start()
