"""A user who talks to an assistant so that its tracker can learn, and who knows what each message means.

The labels follow Schema-Guided Dialogue, as the base tracker's do. This user is not the one who measures an assistant.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from manyturn.assistant.draft import Act
from manyturn.assistant.rows import key_slot
from manyturn.assistant.values import yes_and_no
from manyturn.modeling.assistant.grammar import Grammar
from manyturn.modeling.assistant.requesting import Requester
from manyturn.modeling.assistant.speaking import Speaker
from manyturn.modeling.assistant.values import Value
from manyturn.modeling.tracker.belief import DONTCARE
from manyturn.schema import Intent

_MOST_VALUES = 5  # in one message
_CARRIED_ROLES = {"date": "day", "start_date": "day", "area": "area", "people": "group of people"}


@dataclass
class Message:
    """What the user said, and what it means.

    Attributes:
        text: The words.
        service: The service that the conversation is about, or None before it is about any.
        intent: That service's active intent, or None.
        state: Every service's values so far, by service and slot.
        acts: What the message does.
    """

    text: str
    service: str | None
    intent: str | None
    state: dict[str, dict[str, Value]]
    acts: list[Act] = field(default_factory=list)


class User:
    """One conversation's user.

    Args:
        speakers: By service.
        requesters: By service and intent.
        grammar: Has the phrases, and makes every choice.
    """

    def __init__(
        self, speakers: Mapping[str, Speaker], requesters: Mapping[str, Mapping[str, Requester]], grammar: Grammar
    ) -> None:
        self.speakers, self.requesters, self.grammar, self.rng = speakers, requesters, grammar, grammar.rng
        self.state: dict[str, dict[str, Value]] = {}
        self.intent: Intent | None = None
        self.offer: dict[str, str] = {}
        self.has_left = False
        self._acts: list[Act] = []
        self._turn_to(self.rng.choice(list(requesters)))

    def respond(self, reply: Sequence[Act]) -> Message:
        """The next message, given the acts of the assistant's last reply, of which there are none at the start."""
        self._acts = []
        if offered := {act["slot"]: act["value"] for act in reply if act["act"] == "offer"}:
            self.offer = offered
        text = self._interruption(reply) or self._answer(reply)
        if any(act["act"] == "inform" for act in self._acts) and self.grammar.chance(0.06):
            text = f"{text.rstrip('. ')}. {self._question_too()}"
        state = {name: dict(values) for name, values in self.state.items()}
        service = self.service.name if self.service.name in state else None
        return Message(self._as_typed(text), service, self.intent.name if self.intent else None, state, self._acts)

    @property
    def _held(self) -> dict[str, Value]:
        return self.state.setdefault(self.service.name, {})

    def _turn_to(self, service: str) -> None:
        self.speaker, self.service, self.offer = self.speakers[service], self.speakers[service].service, {}
        self.row = self.speaker.values.row()
        self.given: set[str] = set()

    def _interruption(self, reply: Sequence[Act]) -> str | None:
        """Something other than what the assistant asked for, now and then."""
        if self.grammar.chance(0.05):
            return self.grammar.say("off_topic")
        if self.intent is None:
            return None
        if any(act["act"] == "req_more" for act in reply):
            return self._question() if self.grammar.chance(0.2) else None
        moves = {self._change: 0.1, self._question: 0.05, self._drop: 0.015, self._nothing: 0.8}
        return self._one_of(moves | {self._new_task: 0.06 if len(self.requesters) > 1 else 0.01})

    def _answer(self, reply: Sequence[Act]) -> str:
        last = reply[-1] if reply else Act(domain="", act="req_more", slot="", value="")
        if self.intent is None or last["domain"] != self.service.name:
            return self._new_task()
        answer = None
        if last["act"] == "request":
            answer = self._give(last["slot"]) if last["slot"] in self.service.state_slots else self._change()
        elif last["act"] == "offer":
            moves = {self._take_offer: 4.0, self._select: 1, self._another: 1, self._question: 2, self._add: 2}
            answer = self._one_of(moves) or self._select()
        elif last["act"] == "offer_intent":
            answer = self._accept(last["value"]) if self.grammar.chance(0.8) else self._drop("decline")
        elif last["act"] == "confirm":
            answer = self._one_of({self._change: 5.0, self._add: 2, self._refuse: 0.5, self._nothing: 3})
            answer = answer or self._confirm(reply)
        return answer or (self._new_task() if self.grammar.chance(0.75) else self._leave())

    def _one_of(self, moves: Mapping[Callable[[], str | None], float]) -> str | None:
        return self.rng.choices(list(moves), list(moves.values()))[0]()

    def _nothing(self) -> None:
        return None

    def _new_task(self) -> str:
        earlier = self.service.name if self.state else None
        self._turn_to(self.rng.choice([name for name in self.requesters if name != earlier] or [self.service.name]))
        requester = self.rng.choice(list(self.requesters[self.service.name].values()))
        self._start(requester.intent, "inform_intent")
        carried = self._carried(earlier) if earlier not in (None, self.service.name) else ""
        values = self._new_values(self.rng.choice([0, 1, 1, 2, 2, 3, 3, 4, _MOST_VALUES]))
        request = requester.request(self._inform(values))
        opening = self.grammar.say("also" if earlier else "hello") if self.grammar.chance(0.3) else ""
        return f"{opening} {request.rstrip('.?') if carried else request} {carried}"

    def _carried(self, earlier: str | None) -> str:
        """Words such as "on the same day" or "to the hotel", which take a value from another service."""
        source, held = self.speakers[str(earlier)], self.state[str(earlier)]
        for slot in self._open_slots():
            role = self.speaker.roles[slot].name
            for name, value in held.items():
                other = source.roles[name].name
                if value.value == DONTCARE or self.grammar.chance(0.5):
                    continue
                if role in _CARRIED_ROLES and _CARRIED_ROLES[role] == _CARRIED_ROLES.get(other):
                    self._inform([value._replace(slot=slot)])
                    return self.grammar.say("same", label=_CARRIED_ROLES[role], service=source.service.name)
                if role in ("origin", "destination") and other == "name" and not self.service.known_values(slot):
                    self._inform([value._replace(slot=slot)])
                    return self.speaker.phrase(Value(slot, value.value, f"the {source.service.name}"))
        return ""

    def _give(self, slot: str) -> str:
        """Answer a question, perhaps with more than was asked, or with something else."""
        others = [value for value in self._new_values(self.rng.choice([0, 0, 0, 1, 2, 3])) if value.slot != slot]
        if others and self.grammar.chance(0.2):
            return self.speaker.statement(self._inform(others))
        value = self._draw(slot)
        if answers := yes_and_no(self.service.slots[slot]):
            answer = self.grammar.say("say_yes" if value.value == answers[0] else "say_no")
        elif self.intent and not self.intent.transactional and self.grammar.chance(0.15):
            value, answer = Value(slot, DONTCARE, ""), self.speaker.say("any_answer", slot)
        elif self.grammar.chance(0.45):
            answer = value.words if others else self.grammar.say("answer", v=value.words)
        else:
            return self.speaker.statement(self._inform([value, *others]))
        self._inform([value, *others])
        return f"{answer}, {self.speaker.statement(others)}" if others else answer

    def _change(self) -> str | None:
        changeable = [slot for slot in self._held if slot in self.given]
        if not changeable:
            return None
        old, self.row = self._held[self.rng.choice(changeable)], self.speaker.values.row()
        new = self._draw(old.slot)
        if new.value.lower() == old.value.lower():
            return None
        if self.intent and old.slot in self.intent.optional and self.grammar.chance(0.2):
            new = Value(old.slot, DONTCARE, "")
        more = self._new_values(1) if self.grammar.chance(0.15) else []
        self._inform([new, *more])
        text = self._correction(old, new)
        return f"{text.rstrip('.?')}, {self.speaker.details(more)}" if more else text

    def _correction(self, old: Value, new: Value) -> str:
        speaker, style = self.speaker, self.rng.random()
        if style < 0.25 or DONTCARE in (old.value, new.value) or yes_and_no(self.service.slots[new.slot]):
            return f"{self.grammar.say('but')} {speaker.statement([new])}"
        if style < 0.4:
            return speaker.say("change_named", new.slot, v=new.words, old=old.words)
        is_old_unique = [value.value for value in self._held.values()].count(old.value) == 0
        if style < 0.6 and is_old_unique:
            return self.grammar.say("replace", old=old.words, new=new.words)
        return self.grammar.say("change", new=new.words if speaker.is_plain(new) else speaker.phrase(new))

    def _add(self) -> str | None:
        values = self._inform(self._new_values(self.rng.choice([1, 1, 2])))
        opening = self.grammar.say(self.rng.choice(["but", "also", "filler"])) if self.grammar.chance(0.5) else ""
        return f"{opening} {self.speaker.statement(values)}" if values else None

    def _question(self) -> str | None:
        service, key = self.service, key_slot(self.service)
        facts = [name for name, slot in service.slots.items() if slot.column or name not in service.state_slots]
        facts = [name for name in facts if name != key]
        if not facts or not (self.offer or key in self._held):
            return None
        slot, other = self.rng.choice(facts), self.rng.choice(facts)
        self._act("request", slot)
        if self.speaker.roles[slot].name == "category" and slot in service.state_slots and self.grammar.chance(0.5):
            return self.grammar.say("ask_whether", v=self.speaker.values.draw(slot, self.speaker.values.row()).words)
        if other != slot and self.grammar.chance(0.3):
            self._act("request", other)
            return self.speaker.say("two_questions", slot, other=self.rng.choice(self.speaker.roles[other].labels))
        return self.speaker.question(slot)

    def _question_too(self) -> str:
        """A question at the end of a message that gives values."""
        facts = [name for name in self.service.slots if name not in self.service.state_slots]
        if not facts:
            return ""
        slot = self.rng.choice(facts)
        self._act("request", slot)
        return self.speaker.say("and_question", slot)

    def _take_offer(self) -> str | None:
        requesters = self.requesters[self.service.name].values()
        bookings = [one for one in requesters if one.intent.transactional and self.offer.keys() & one.intent.arguments]
        if not bookings:
            return None
        requester, liking = bookings[0], self._select()
        self._start(requester.intent, "inform_intent")
        request = requester.for_the_offer(self._inform(self._new_values(self.rng.choice([0, 1, 2, 3]))))
        return f"{liking} {request}" if self.grammar.chance(0.6) else request

    def _select(self) -> str:
        self._act("select")
        self._adopt_offer()
        return self.grammar.say("like")

    def _adopt_offer(self) -> None:
        key = key_slot(self.service)
        if key in self.offer and key in self.service.state_slots:
            self._held[key] = Value(key, self.offer[key], self.offer[key])
            self.given.add(key)

    def _another(self) -> str:
        self._act("request_alts")
        return self.grammar.say("another")

    def _accept(self, intent: str) -> str:
        self._start(self.service.intents[intent], "affirm_intent")
        self._adopt_offer()
        values = self._inform(self._new_values(self.rng.choice([0, 1, 2, 3])))
        agreement = self.grammar.say("agree")
        return f"{agreement.rstrip('.!')}, {self.speaker.statement(values)}" if values else agreement

    def _confirm(self, reply: Sequence[Act]) -> str:
        self._act("affirm")
        for act in reply:
            if act["act"] == "confirm" and act["slot"] in self.service.state_slots:
                self._held.setdefault(act["slot"], Value(act["slot"], act["value"], act["value"]))
        return self.grammar.say("confirm")

    def _refuse(self) -> str:
        self._act("negate")
        return self.grammar.say("refuse")

    def _drop(self, rule: str = "drop") -> str:
        self._act("negate_intent")
        self.intent = None
        return self.grammar.say(rule)

    def _leave(self) -> str:
        self._act("goodbye")
        self.intent, self.has_left = None, True
        return self.grammar.say("goodbye")

    def _start(self, intent: Intent, act: str) -> None:
        self.intent = intent
        self._act(act, *(("intent", intent.name) if act == "inform_intent" else ()))
        self.state.setdefault(self.service.name, {})

    def _open_slots(self) -> list[str]:
        return [slot for slot in (self.intent.arguments if self.intent else ()) if slot not in self.given]

    def _new_values(self, most: int) -> list[Value]:
        slots, key = self._open_slots(), key_slot(self.service)
        optional = self.intent.optional if self.intent else ()
        # Someone who knows a row's name seldom describes it too.
        if key in optional and key in slots and most:
            slots = [key] if self.grammar.chance(0.2) else [slot for slot in slots if slot != key]
        values = [self._draw(slot) for slot in self.rng.sample(slots, min(most, len(slots)))]
        if values and values[-1].slot in optional and values[-1].slot != key and self.grammar.chance(0.07):
            values[-1] = Value(values[-1].slot, DONTCARE, "")
        return values

    def _draw(self, slot: str) -> Value:
        value = self.speaker.values.draw(slot, self.row)
        if self.speaker.roles[slot].name == "people" and self.grammar.chance(0.08):
            count, rule = self.rng.choice([("1", "one_person"), ("2", "two_people")])
            words = self.grammar.say(rule)
            return Value(slot, count if count in self.service.slots[slot].values else words, words)
        return value

    def _inform(self, values: list[Value]) -> list[Value]:
        for value in values:
            self._held[value.slot] = value
            self.given.add(value.slot)
            self._act("inform", value.slot, value.words or value.value)
        return values

    def _act(self, act: str, slot: str = "", value: str = "") -> None:
        self._acts.append(Act(domain=self.service.name, act=act, slot=slot, value=value))

    def _as_typed(self, text: str) -> str:
        """With some chatter around it, and now and then without its punctuation."""
        say, chance, is_long = self.grammar.say, self.grammar.chance, len(text.split()) > 3
        if is_long and chance(0.1):
            text = f"{say('ramble')} {text}" if chance(0.7) else f"{text.rstrip('. ')}. {say('ramble')}"
        if is_long and chance(0.08):
            text = f"{text.rstrip('. ')}, {say('sign_off')}"
        if chance(0.15):
            text = re.sub(r"[,.?!]+(?= [^\d]|$)", "", text)
        elif text[-1:].isalnum() and is_long and chance(0.5):
            text += "."
        text = re.sub(r" (?=[,.?!](?: |$))", "", " ".join(text.split()))
        return text[:1].upper() + text[1:]
