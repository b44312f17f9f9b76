"""Rewording training dialogues, so that the tracker meets wording that its corpora lack."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from manyturn.modeling.tracker.annotation import Act, Dialog, SlotName, Turn
from manyturn.modeling.tracker.belief import DONTCARE
from manyturn.modeling.tracker.known_values import yes_or_no
from manyturn.modeling.tracker.queries import plain_name
from manyturn.modeling.tracker.words import NUMBER_WORDS
from manyturn.schema import Service

_CLOCK = re.compile(r"([01]\d|2[0-3]):(\d\d)")
_MINUTES_PAST = {5: "five", 10: "ten", 15: "quarter", 20: "twenty", 30: "half"}
_CORRECTIONS = (
    "Actually, {value} instead.",
    "Actually, make it {value}.",
    "Sorry, I meant {value}.",
    "Can you change that to {value}?",
    "On second thoughts, {value} would be better.",
    "No wait, {value}.",
    "Hang on, let's go with {value}.",
    "Make that {value}, please.",
    "Scratch that, {value}.",
    "I've changed my mind, I'd prefer {value}.",
    "Could we do {value} instead?",
    "What about {value}?",
)
_NAMED_CORRECTIONS = (
    "Not {old}, {value}.",
    "Make it {value} instead of {old}.",
    "{value} rather than {old}, please.",
    "Change {old} to {value}.",
    "Actually, change the {slot} to {value}.",
    "Sorry, the {slot} should be {value}.",
    "For the {slot}, I'd rather have {value}.",
)
_NO_PREFERENCE = (
    "Actually, any {slot} is fine.",
    "I don't mind about the {slot} after all.",
    "The {slot} doesn't matter.",
    "Forget about the {slot}, I have no preference.",
)
_BARE_ANSWERS = ("{value}", "{value}", "{value}", "{value}.", "{value} please", "Um, {value}", "{value}, thanks")
_MOST_BARE_VALUES = 2


class Reworder:
    """Varies values, shortens answers and adds changes of mind.

    Args:
        dialogs: The training dialogues, from which other values are drawn.
        services: Their services, by name.
    """

    def __init__(self, dialogs: Iterable[Dialog], services: dict[str, Service]) -> None:
        self.services = services
        pools: dict[SlotName, set[str]] = defaultdict(set)
        for dialog in dialogs:
            said = " ".join(f"{turn.system} {turn.user}" for turn in dialog.turns)
            for slot, spellings in dialog.turns[-1].state.items():
                pools[slot].update(value for value in spellings if value in said and not yes_or_no(value))
        self.pools = {slot: sorted(values) for slot, values in pools.items() if values}

    def with_other_values(self, dialog: Dialog, rate: float, rng: random.Random) -> Dialog:
        """Replace each name, count and clock time, with probability `rate`, throughout the dialogue."""
        said = " ".join(f"{turn.system} {turn.user}" for turn in dialog.turns).lower()
        held = {value.lower(): slot for turn in dialog.turns for slot, own in turn.state.items() for value in own}
        swaps: dict[str, str] = {}
        for value, slot in held.items():
            if rng.random() < rate and (other := self._other_value(slot, value, rng)):
                is_free = other.lower() not in held and other not in swaps.values()
                if is_free and value.isdigit():
                    swaps |= {value: other, NUMBER_WORDS[int(value)]: NUMBER_WORDS[int(other)]}
                elif is_free and value in said and other.lower() not in said:
                    swaps[value] = other
        return _swapped(dialog, swaps) if swaps else dialog

    def with_bare_answers(self, dialog: Dialog, rate: float, rng: random.Random) -> Dialog:
        """Cut answers to the system's questions down to their values, each with probability `rate`."""
        turns = dialog.turns[:1]
        for before, turn in zip(dialog.turns, dialog.turns[1:]):
            values = _values_answered(before, turn) if rng.random() < rate else []
            bare = rng.choice(_BARE_ANSWERS).format(value=rng.choice([", ", " and "]).join(values))
            turns.append(replace(turn, user=bare) if values else turn)
        return Dialog(dialog.services, turns)

    def with_change_of_mind(self, dialog: Dialog, rng: random.Random) -> Dialog:
        """End the dialogue early, on a turn in which the user takes back a value that they gave."""
        number = rng.randrange(len(dialog.turns))
        before, turn = dialog.turns[number - 1], dialog.turns[number]
        said = " ".join(earlier.user for earlier in dialog.turns[:number]).lower()
        given = [
            (slot, value)
            for slot, spellings in before.state.items()
            for value in spellings
            if slot[0] in (before.concerned or ()) and slot in self.pools and value.lower() in said
        ]
        if not number or not given:
            return dialog
        slot, old = rng.choice(given)
        value = rng.choice(self.pools[slot])
        rivals = [other for other in before.state if other != slot and other[0] == slot[0]]
        is_ambiguous = value.isdigit() or any(value in self.pools.get(other, ()) for other in rivals)
        wordings: tuple[str, ...] = _NAMED_CORRECTIONS if is_ambiguous else (*_CORRECTIONS, *_NAMED_CORRECTIONS)
        if value in before.state[slot] or rng.random() < 0.1:
            value, wordings = DONTCARE, _NO_PREFERENCE
        spoken = f"the {value}" if value.isalpha() and value.islower() and rng.random() < 0.3 else value
        words = rng.choice(wordings).format(value=spoken, old=old, slot=self._name_of(slot, rng))
        acts = None
        if turn.system_acts is not None:
            refused = any(act.act == "confirm" for act in turn.system_acts)
            acts = [Act(slot[0], "inform", slot[1], value), *([Act(slot[0], "negate", "", "")] if refused else [])]
        change = Turn(
            turn.system, words, before.state | {slot: [value]}, before.intents, [slot[0]], turn.system_acts, acts
        )
        return Dialog(dialog.services, [*dialog.turns[:number], change])

    def _other_value(self, slot: SlotName, value: str, rng: random.Random) -> str | None:
        if clock := _CLOCK.fullmatch(value):
            return spoken_time(int(clock[1]), int(clock[2]), rng)
        if value.isdigit():  # "one" is more often a pronoun than a count
            return str(rng.randrange(2, len(NUMBER_WORDS))) if 1 < int(value) < len(NUMBER_WORDS) else None
        is_closed = bool(self.services[slot[0]].slots[slot[1]].values)
        if is_closed or slot not in self.pools or _has_digit(value):
            return None
        other = rng.choice(self.pools[slot])
        return None if _has_digit(other) else other

    def _name_of(self, slot: SlotName, rng: random.Random) -> str:
        description = self.services[slot[0]].slots[slot[1]].description.lower().removeprefix("the ")
        return description if description and rng.random() < 0.4 else plain_name(slot[1])


def spoken_time(hour: int, minute: int, rng: random.Random) -> str:
    """One of the ways in which people say a clock time."""
    digits, half = str(hour % 12 or 12), "am" if hour < 12 else "pm"
    part_of_day = "in the morning" if hour < 12 else "in the afternoon" if hour < 18 else "in the evening"
    ending = rng.choice(["", "", f" {half}", f" {part_of_day}"])
    hours = rng.choice([tuple(map(str, range(13))), NUMBER_WORDS])
    this_hour, next_hour = hours[hour % 12 or 12], hours[hour % 12 + 1]
    if minute == 0:
        return rng.choice(
            [f"{digits}{half}", f"{digits} {half}", f"{this_hour} o'clock{ending}", f"{this_hour} {half}"]
        )
    wordings = [f"{digits}:{minute:02}{half}", f"{digits}:{minute:02} {half}", f"{digits}.{minute:02}{half}"]
    if minute in _MINUTES_PAST:
        wordings += 3 * [f"{_MINUTES_PAST[minute]} past {this_hour}{ending}"]
    elif 60 - minute in _MINUTES_PAST:
        wordings += 3 * [f"{_MINUTES_PAST[60 - minute]} to {next_hour}{ending}"]
    return rng.choice(wordings)


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _swapped(dialog: Dialog, swaps: dict[str, str]) -> Dialog:
    # The guards keep a count from being found inside a time, a price or a date.
    olds = "|".join(map(re.escape, sorted(swaps, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w:.,$])(?:{olds})(?!\w|[:.,]\d| [ap]m| o.clock| in the [mae])", re.IGNORECASE)
    changed: dict[str, str] = {}

    def swap(text: str) -> str:
        if text not in changed:
            changed[text] = pattern.sub(lambda match: swaps.get(match[0].lower(), match[0]), text)
        return changed[text]

    def swap_acts(acts: list[Act] | None) -> list[Act] | None:
        return acts and [Act(service, act, slot, swap(value)) for service, act, slot, value in acts]

    turns = [
        Turn(
            swap(turn.system),
            swap(turn.user),
            {slot: list(map(swap, spellings)) for slot, spellings in turn.state.items()},
            turn.intents,
            turn.concerned,
            swap_acts(turn.system_acts),
            swap_acts(turn.user_acts),
        )
        for turn in dialog.turns
    ]
    return Dialog(dialog.services, turns)


def _values_answered(before: Turn, turn: Turn) -> list[str]:
    """The turn's new values, in the order said, if all that the user does is give them when asked."""
    if turn.system_acts is None or turn.user_acts is None:
        is_answer = turn.system.endswith("?") and turn.concerned == before.concerned and turn.intents == before.intents
    else:
        asked = {(act.service, "inform", act.slot) for act in turn.system_acts if act.act == "request"}
        is_answer = all(act[:3] in asked for act in turn.user_acts)
    new = [spellings[0] for slot, spellings in turn.state.items() if before.state.get(slot) != spellings]
    counts = sum(map(str.isdigit, new))
    if not is_answer or len(new) > _MOST_BARE_VALUES or counts > 1:
        return []
    is_said = all(value in turn.user and not yes_or_no(value) for value in new)
    return sorted(new, key=turn.user.index) if is_said else []
