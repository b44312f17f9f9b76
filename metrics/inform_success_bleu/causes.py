"""Why a dialogue missed its goal: the turn at fault, and the cause. Nothing here changes a score."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from manyturn.metrics.inform_success_bleu.goals import Goal, Outcome, Turn, offer_marker
from manyturn.metrics.inform_success_bleu.search import Search
from manyturn.states import DONTCARE, State

Constraints = dict[str, str]
Acts = list[list[Mapping[str, str]] | None]  # by turn

_NOUNS = {
    "NAME": "name",
    "TRAINID": "train id",
    "PHONE": "phone number",
    "ADDRESS": "address",
    "POST": "postcode",
    "REFERENCE": "reference",
}
_ACT_SLOTS = {"NAME": "name", "PHONE": "phone", "ADDRESS": "address", "POST": "postcode", "TRAINID": "trainid"}


class Cause(NamedTuple):
    """One fault: its kind, the turn at fault if there is one, and a sentence. Turns count from 0."""

    reason: str
    turn: int | None
    cause: str


class Recorded(NamedTuple):
    """What happened in the dataset's dialogue, by turn. All but `booked` are empty if the rows lack them."""

    booked: list[list[str]]
    states: list[State]
    user_acts: Acts
    acts: Acts


@dataclass(frozen=True)
class Inquiry:
    """Looks for the causes of one domain's failure in one dialogue.

    Attributes:
        domain: The domain's name.
        goal: Its goal.
        turns: The predicted turns, which may be fewer than the recorded ones.
        recorded: The dataset's dialogue.
        search: The database query.
    """

    domain: str
    goal: Goal
    turns: list[Turn]
    recorded: Recorded
    search: Search

    def causes(self, outcome: Outcome) -> Iterator[Cause]:
        """The cause of the `outcome`'s fault in the offer, and of each of its missing requests."""
        if not self._active() and (outcome.offer_fault or outcome.missing_requests):
            yield self._never_active()
            return
        if outcome.offer_fault:
            yield self._offer(outcome)
        for kind in outcome.missing_requests:
            if kind == "REFERENCE":
                yield self._reference()
            elif kind != offer_marker(self.domain) or not outcome.offer_fault:  # else it is the missing offer again
                yield self._request(kind)

    def _active(self) -> list[int]:
        return [index for index, turn in enumerate(self.turns) if self.domain in turn.active_domains]

    def _never_active(self) -> Cause:
        begins = next((index for index, state in enumerate(self.recorded.states) if self.domain in state), None)
        if begins is not None and begins >= len(self.turns):
            return self._cut_short(begins, f"the user turns to the {self.domain}")
        is_tracked = any(self.domain in turn.state for turn in self.turns)
        why = "although a state has it" if is_tracked else "and no state has it"
        return Cause(
            "domain never active", begins, f"{self.domain} is never the active domain, {why}, so no reply counts for it"
        )

    def _cut_short(self, turn: int, event: str) -> Cause:
        sentence = f"{event} at turn {turn}, and the predictions end at turn {len(self.turns) - 1}"
        return Cause("turns missing", turn, sentence)

    def _offer(self, outcome: Outcome) -> Cause:
        noun, at = _NOUNS[offer_marker(self.domain)], outcome.offered_at
        if not self._rows(self.goal.constraints):
            return Cause("impossible goal", None, "no row of the database meets the goal")
        if at is None:
            return self._no_offer()
        offer = f"the {noun} at turn {at}"
        if self.domain not in self.turns[at].state:
            return Cause("wrong state", at, f"{offer} comes with a state that has no {self.domain} slot")
        state = self._constraints(self.turns[at].state)
        said = self._constraints(self.recorded.states[at]) if self.recorded.states else self.goal.constraints
        if not outcome.offer:
            if not self._rows(said):
                return Cause("offer with no match", at, f"{offer} is given when nothing matches {_listed(said)}")
            wrong = [slot for slot, value in state.items() if not self._rows({slot: value}) & self._rows(said)]
            errors = self._differences(wrong or state, state, said)
            return Cause("wrong state", at, f"{offer} comes with a state that matches nothing: it {errors}")
        unmet = self._unmet(state, outcome.offer)
        if errors := self._differences(self._stated(said, unmet), state, said):
            return Cause("wrong state", at, f"{offer} comes with a state that {errors}")
        states = enumerate(map(self._constraints, self.recorded.states))
        later = (index for index, one in states if index > at and self._stated(one, unmet) == list(unmet))
        if (stated := next(later, None)) is None:
            return Cause(
                "goal not recorded", at, f"no recorded state from turn {at} on has the goal's {_listed(unmet)}"
            )
        if stated >= len(self.turns):
            return self._cut_short(stated, f"the user asks for {_listed(unmet)}")
        return self._early_offer(at, stated, unmet)

    def _no_offer(self) -> Cause:
        marker, active = offer_marker(self.domain), self._active()
        for index in self._turns_with(self.recorded.acts, marker):
            if self._says(index, marker) and self._meets_goal(self.turns[index].state):
                return self._counted_elsewhere(marker, index)
        ready = next((index for index in active if self._meets_goal(self.turns[index].state)), active[-1])
        return Cause("no offer", ready, f"no reply has a {_NOUNS[marker]} while {self.domain} is the active domain")

    def _early_offer(self, at: int, stated: int, unmet: Constraints) -> Cause:
        """A later offer replaces this one only if its state rules out one of the rows, so one may have been made."""
        marker = offer_marker(self.domain)
        for index in self._active():
            if index >= stated and marker in self.turns[index].response:
                state, said = map(self._constraints, (self.turns[index].state, self.recorded.states[index]))
                if errors := self._differences(self._stated(said, unmet), state, said):
                    sentence = f"the {_NOUNS[marker]} at turn {index} comes with a state that {errors}"
                    return Cause("wrong state", index, sentence)
        sentence = (
            f"the {_NOUNS[marker]} at turn {at} comes before the user asks for {_listed(unmet)} at turn {stated}, "
            "and no later offer replaces it"
        )
        return Cause("offer too early", at, sentence)

    def _reference(self) -> Cause:
        booking = next((index for index, booked in enumerate(self.recorded.booked) if self.domain in booked), None)
        if booking is None:
            sentence = f"the recorded dialogue has no {self.domain} booking, so no reference can count"
            return Cause("no booking recorded", None, sentence)
        if booking >= len(self.turns):
            return self._cut_short(booking, "the booking is made")
        if "REFERENCE" in self.turns[booking].response and self.domain not in self.turns[booking].active_domains:
            return self._counted_elsewhere("REFERENCE", booking)
        if early := [index for index in self._active() if "REFERENCE" in self.turns[index].response]:
            sentence = f"the reference at turn {early[-1]} comes before the booking, which is made at turn {booking}"
            return Cause("reference before the booking", early[-1], sentence)
        sentence = f"the booking is made at turn {booking}, and no {self.domain} reply has a reference"
        return Cause("no reference", booking, sentence)

    def _request(self, kind: str) -> Cause:
        asked = self._turns_with(self.recorded.user_acts, kind, requested=True)
        told = self._turns_with(self.recorded.acts, kind)
        for index in (*asked, *told):
            if self._says(index, kind):
                return self._counted_elsewhere(kind, index)
        untold = f"no {self.domain} reply has it"
        if not asked and not told:
            return Cause("request not answered", None, f"the goal asks for the {_NOUNS[kind]}, and {untold}")
        turn = (asked or told)[0]
        event = f"{'the user asks for' if asked else 'the recorded system gives'} the {_NOUNS[kind]}"
        if turn >= len(self.turns):
            return self._cut_short(turn, event)
        return Cause("request not answered", turn, f"{event} at turn {turn}, and {untold}")

    def _turns_with(self, acts: Acts, kind: str, requested: bool = False) -> list[int]:
        """The turns whose `acts` give this domain's slot of a `kind`, or else request it."""
        wanted = (self.domain, _ACT_SLOTS[kind], requested)
        return [
            index
            for index, own in enumerate(acts)
            if any((act["domain"], act["slot"], act["act"] == "request") == wanted for act in own or ())
        ]

    def _says(self, index: int, kind: str) -> bool:
        return index < len(self.turns) and kind in self.turns[index].response

    def _counted_elsewhere(self, kind: str, index: int) -> Cause:
        active = " and ".join(self.turns[index].active_domains) or "none"
        sentence = f"the {_NOUNS[kind]} at turn {index} does not count, as the active domain there is {active}"
        return Cause("counted for another domain", index, sentence)

    def _rows(self, constraints: Constraints) -> int:
        return self.search(self.domain, constraints)

    def _constraints(self, state: State) -> Constraints:
        """The slots of a `state` that rule some row out."""
        everything = self._rows({})
        slots = state.get(self.domain, {}).items()
        return {
            slot: value for slot, value in slots if value not in DONTCARE and self._rows({slot: value}) != everything
        }

    def _meets_goal(self, state: State) -> bool:
        rows = self._rows(self._constraints(state))
        return bool(rows) and not rows & ~self._rows(self.goal.constraints)

    def _stated(self, said: Constraints, wanted: Constraints) -> list[str]:
        """The slots of `wanted` that a recorded state, `said`, pins down at least as closely."""
        return [
            slot
            for slot, value in wanted.items()
            if slot in said and (rows := self._rows({slot: said[slot]})) and not rows & ~self._rows({slot: value})
        ]

    def _unmet(self, state: Constraints, offer: int) -> Constraints:
        """The goal's constraints that some row of the `offer` breaks."""
        goal = self.goal.constraints
        return {slot: value for slot, value in goal.items() if offer & ~self._rows(state | {slot: value})} or goal

    def _differences(self, slots: Iterable[str], state: Constraints, right: Constraints) -> str:
        """How a `state` differs from the `right` one in these `slots`, or nothing. Spelling is no difference."""
        found = []
        for slot in slots:
            own, other = ({slot: side[slot]} if slot in side else {} for side in (state, right))
            if self._rows(own) == self._rows(other):
                continue
            if not own:
                found.append(f"lacks {_listed(other)}")
            elif not other:
                found.append(f"has an extra {_listed(own)}")
            else:
                found.append(f"has {_listed(own)} in place of {other[slot]}")
        return " and ".join(found)


def _listed(constraints: Constraints) -> str:
    return ", ".join(f"{slot}={value}" for slot, value in constraints.items())
