"""What the tracker remembers from one turn to the next."""

from dataclasses import dataclass, field
from typing import NamedTuple

DONTCARE = "dontcare"


class Held(NamedTuple):
    """A value or an intent's name, and the turn that set it."""

    value: str
    turn: int


@dataclass
class Belief:
    """The dialogue's state after some turn.

    Attributes:
        values: The filled slots, by service and slot.
        intents: Each service's active intent, where it has one.
        last_concerned: The last turn that was about each service.
    """

    values: dict[tuple[str, str], Held] = field(default_factory=dict)
    intents: dict[str, Held] = field(default_factory=dict)
    last_concerned: dict[str, int] = field(default_factory=dict)

    def copy(self) -> "Belief":
        """One that can be changed without changing this."""
        return Belief(dict(self.values), dict(self.intents), dict(self.last_concerned))

    def set_intent(self, service: str, intent: str | None, turn: int) -> None:
        """Make `intent` the active one of `service`, keeping its age if it already was."""
        if intent is None:
            self.intents.pop(service, None)
        elif service not in self.intents or self.intents[service].value != intent:
            self.intents[service] = Held(intent, turn)
