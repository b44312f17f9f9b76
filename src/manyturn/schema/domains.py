"""Which service each turn is about."""

import functools
import re
from collections.abc import Iterable, Mapping, Sequence

from manyturn.errors import ManyturnError, unknown
from manyturn.schema.schema import Schema
from manyturn.schema.service import in_words
from manyturn.states import State, StateReader

Acts = Sequence[Mapping[str, str]] | None


class Domains:
    """Reads states in a schema's terms, and follows a dialogue from service to service. It needs no table.

    Args:
        schema: The services.

    Attributes:
        names: The domains that a turn can be about.
    """

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.names = tuple(schema.services)

    @functools.cached_property
    def reader(self) -> StateReader:
        """The state reader that knows the schema's names."""
        return StateReader({name: service.slots for name, service in self.schema.services.items()})

    def read_state(self, state: object) -> State:
        """A state in any form as a nested mapping, with names spelt as in the schema."""
        return self.reader.read(state)

    def check_state(self, state: Mapping[str, Iterable[str]]) -> None:
        """Refuse a nested state that has a service or a slot which the schema's states cannot hold."""
        for name, slots in state.items():
            if not name:
                raise ManyturnError(f"the slot {next(iter(slots))!r} needs its service, as in 'service-slot'")
            service = self.schema.service(name)
            for slot in slots:
                if slot not in service.slots:
                    raise unknown(f"slot of {name}", slot, service.slots)
                if slot not in service.state_slots:
                    raise ManyturnError(f"no intent of the schema takes {name}-{slot}, so a state cannot hold it")

    def of_turn(self, text: str, state: State, before: State | None = None, current: str | None = None) -> str | None:
        """The domain that gained most values, else the one that `text` names, else still the current one.

        Args:
            text: What the user said.
            state: The state after it.
            before: The state before it.
            current: The domain of the turn before.
        """
        earlier = before or {}
        gains = {domain: len(slots.items() - earlier.get(domain, {}).items()) for domain, slots in state.items()}
        best = max(gains, key=lambda domain: (gains[domain], domain == current), default=None)
        if best and gains[best]:
            return best
        return self.named_in(text) or current

    def track(self, user: Iterable[str], states: Iterable[State], acts: Iterable[Acts]) -> list[str | None]:
        """Each turn's domain: that of its acts where they name one, else as `of_turn` suggests.

        Args:
            user: What the user said at each turn.
            states: The nested state after each.
            acts: The acts of each, or None where they are not annotated.
        """
        domains: list[str | None] = []
        before: State = {}
        current = None
        for text, state, turn_acts in zip(user, states, acts):
            annotated = next((act["domain"] for act in turn_acts or () if act["domain"] in self.names), None)
            current = annotated or self.of_turn(text, state, before, current)
            domains.append(current)
            before = state
        return domains

    def named_in(self, text: str) -> str | None:
        """The only domain that `text` names, if there is one. The sole service of a schema needs no naming."""
        named = [name for name, pattern in self._patterns.items() if len(self.names) == 1 or pattern.search(text)]
        return named[0] if len(named) == 1 else None

    @functools.cached_property
    def _patterns(self) -> dict[str, re.Pattern[str]]:
        """A service's name, singular or plural, without a number such as that of `Banks_1`."""
        stems = {name: re.sub(r"s?(?: \d+)?$", "", in_words(name), count=1) for name in self.names}
        return {name: re.compile(rf"\b{re.escape(stem)}(?:e?s)?\b", re.IGNORECASE) for name, stem in stems.items()}
