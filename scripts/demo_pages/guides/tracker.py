"""The guide to a model that tracks the state and makes no reply."""

import itertools
from collections.abc import Sequence

from manyturn.scripts.demo_pages.conversations import Reply, Turn, history
from manyturn.scripts.demo_pages.guides.schema_guide import SchemaGuide, last_reply
from manyturn.scripts.demo_pages.parts import MOST_EXAMPLES
from manyturn.scripts.typed_lines import commands_of


class TrackerGuide(SchemaGuide):
    """In place of a reply, it shows what each message changed."""

    def what(self) -> str:
        return (
            f"A state tracker for {self.subjects()}. It reads a conversation, and keeps what the user has asked for as "
            "values of named slots. After each message it shows what it understood."
        )

    def limits(self) -> str:
        hint = " To play the other side, start a message with /bot." if commands_of(self.pipeline) else ""
        return f"It makes no replies and no bookings, and knows only its schema's slots, in English.{hint}"

    def examples(self, turns: Sequence[Turn]) -> list[str]:
        state = last_reply(turns).state
        if not state and self.openers:
            return self.openers
        service = next((name for name in reversed(state) if name in self.sentences), next(iter(self.sentences)))
        tried = itertools.islice(self.sentences[service].statements(state.get(service, {})), MOST_EXAMPLES)
        return list(self.understood(history(turns), service, tried)) or self.openers

    def words(self, reply: Reply, turns: Sequence[Turn]) -> str:
        before = last_reply(turns)
        lines = [f"intent: {reply.intent}"] if reply.intent and reply.intent != before.intent else []
        for service in before.state | reply.state:
            old, new = before.state.get(service, {}), reply.state.get(service, {})
            lines += [f"{service} {slot}: {value}" for slot, value in new.items() if old.get(slot) != value]
            lines += [f"{service} {slot}: dropped" for slot in old if slot not in new]
        lines += [f"asks about: {slot}" for slot in reply.requested]
        return "\n".join(["Understood:", *lines]) if lines else "Nothing changed."
