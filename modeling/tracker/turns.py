"""The tracker's output for a turn."""

from collections.abc import Sequence
from typing import TypedDict

from manyturn.modeling.tracker.belief import Belief, Held
from manyturn.modeling.tracker.deciding import Outcome


class UserAct(TypedDict):
    """One thing that the user did. `slot` and `value` are empty where the act has none."""

    domain: str
    act: str
    slot: str
    value: str


class TrackedTurn(TypedDict):
    """What the tracker understood, up to and including one turn of the user's.

    Attributes:
        state: The filled slots: service, slot, value.
        service: The service that the conversation is now about, or None before it is about any.
        intent: That service's active intent, or None.
        intents: The active intent of every service that has one.
        requested: The slots that the user asked about in this turn, as `service-slot`.
        acts: What the user did in this turn.
    """

    state: dict[str, dict[str, str]]
    service: str | None
    intent: str | None
    intents: dict[str, str]
    requested: list[str]
    acts: list[UserAct]


def tracked_turn(before: Belief, outcomes: Sequence[Outcome], turn: int) -> tuple[Belief, TrackedTurn]:
    """Apply the outcomes of a turn's frames to the belief `before`, and return the new one with the turn's output."""
    belief = before.copy()
    # Where a turn closes one service and opens another, the new one comes last.
    concerned = sorted(
        (outcome for outcome in outcomes if outcome.concerned > 0 or outcome.changes),
        key=lambda outcome: (before.last_concerned.get(outcome.service) != turn - 1, outcome.concerned),
    )
    acts = []
    for outcome in concerned:
        for slot, value in outcome.changes.items():
            if value is None:
                del belief.values[outcome.service, slot]
            else:
                belief.values[outcome.service, slot] = Held(value, turn)
        belief.set_intent(outcome.service, outcome.intent, turn)
        belief.last_concerned.pop(outcome.service, None)
        belief.last_concerned[outcome.service] = turn
        acts += _acts(outcome, belief)

    state: dict[str, dict[str, str]] = {}
    for (name, slot), held in belief.values.items():
        state.setdefault(name, {})[slot] = held.value
    service = next(reversed(belief.last_concerned), None)
    intents = {name: held.value for name, held in belief.intents.items()}
    requested = [f"{act['domain']}-{act['slot']}" for act in acts if act["act"] == "request"]
    output = TrackedTurn(
        state=state, service=service, intent=intents.get(service or ""), intents=intents, requested=requested, acts=acts
    )
    return belief, output


def _acts(outcome: Outcome, belief: Belief) -> list[UserAct]:
    service, acts = outcome.service, []
    for act in outcome.acts:
        if act != "inform_intent":
            acts.append(UserAct(domain=service, act=act, slot="", value=""))
        elif outcome.intent:
            acts.append(UserAct(domain=service, act=act, slot="intent", value=outcome.intent))
    for act, slot in outcome.slot_acts:
        if act == "request":
            acts.append(UserAct(domain=service, act=act, slot=slot, value=""))
        elif held := belief.values.get((service, slot)):
            acts.append(UserAct(domain=service, act=act, slot=slot, value=held.value))
    return acts
