"""From the model's logits to values, intents and acts."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from manyturn.modeling.inference.arrays import Arrays, softmax
from manyturn.modeling.inference.network import Network
from manyturn.modeling.tracker.acts import SERVICE_ACTS, USER_SLOT_ACTS
from manyturn.modeling.tracker.belief import DONTCARE, Belief
from manyturn.modeling.tracker.inputs import CLEAR, FIXED_OPTIONS, KEEP, Entry, token_offsets
from manyturn.modeling.tracker.known_values import yes_or_no
from manyturn.modeling.tracker.queries import IS_CLOSED, IS_STATE, SERVICE_QUERY, Queries
from manyturn.modeling.tracker.words import Exchange, Place, value_key
from manyturn.nlu.values import whole_number

_OPTIONS_WEIGHED = 6
_LEAST_CHANCE = 1e-3


class Frame(NamedTuple):
    """One service at one turn: the belief before it, also as entries, and the exchanges in view."""

    service: Queries
    belief: Belief
    entries: list[Entry]
    exchanges: list[Exchange]


@dataclass
class Outcome:
    """What was decided in a frame.

    Attributes:
        service: Its service's name.
        concerned: The logit that the user's turn is about that service.
        intent: The active intent.
        acts: The user's acts that have no slot.
        slot_acts: Those that have one, as act and slot.
        changes: The new value of each slot that changes; None empties it.
    """

    service: str
    concerned: float
    intent: str | None
    acts: list[str]
    slot_acts: list[tuple[str, str]]
    changes: dict[str, str | None] = field(default_factory=dict)


def read_decisions(
    network: Network, window: Arrays, decisions: Arrays, frames: Sequence[Frame], values: Sequence[str]
) -> list[Outcome]:
    """The outcome of each frame.

    Args:
        network: The tracker's, for the ends of spans.
        window: What the frames saw: the fields of `updating.Window`.
        decisions: The fields of `updating.Decisions`, without the axis of turns.
        frames: The frames.
        values: The values that their entries refer to by number.
    """
    outcomes = _intents_and_acts(decisions, frames)
    chances = softmax(decisions["options"])
    is_doubtful = chances[..., KEEP] < 0.5
    doubtful, chances = np.argwhere(is_doubtful), chances[is_doubtful]  # [slots, 2]: frame and query
    options = np.argsort(-chances, axis=-1)[:, :_OPTIONS_WEIGHED]
    best_chances = np.take_along_axis(chances, options, axis=-1)
    first_token = chances.shape[-1] - window["segments"].shape[1]
    first_entry = FIXED_OPTIONS + window["by_choice"].shape[1]
    is_span, lengths = (options >= first_token) & (best_chances >= _LEAST_CHANCE), np.zeros_like(options)
    if is_span.any():
        frame_numbers, queries = doubtful[is_span.nonzero()[0]].T
        spans = np.stack([frame_numbers, np.zeros_like(queries), queries, options[is_span] - first_token], axis=1)
        ended = network.run("end_spans", spans=spans, states=decisions["states"], **window)
        lengths[is_span] = ended["lengths"].argmax(axis=-1)

    for (number, query), *weighed in zip(*(one.tolist() for one in (doubtful, best_chances, options, lengths))):
        frame = frames[number]
        if query >= len(frame.service.names) or not frame.service.flags[query, IS_STATE]:
            continue
        slot = frame.service.names[query]
        held = frame.belief.values.get((frame.service.service, slot))
        old = held.value if held else None
        found: list[tuple[str | None, float]] = []
        for chance, option, length in zip(*weighed):
            if chance < _LEAST_CHANCE:
                break
            if option < FIXED_OPTIONS:
                found.append(({KEEP: old, CLEAR: None}.get(option, DONTCARE), chance))
            elif option < first_entry:
                found.append((frame.service.choices[option - FIXED_OPTIONS][1], chance))
            else:
                is_copy = option < first_token
                words = (
                    values[frame.entries[option - first_entry].value]
                    if is_copy
                    else _words(frame, option - first_token, length)
                )
                if value := _slot_value(frame.service, query, words):
                    found.append((value, chance))
        if found and _key(new := _likeliest(found)) != _key(old):
            outcomes[number].changes[slot] = new
    return outcomes


def _intents_and_acts(decisions: Arrays, frames: Sequence[Frame]) -> list[Outcome]:
    outcomes = []
    intents, acts = decisions["intents"].argmax(axis=-1).tolist(), (decisions["service_acts"] > 0).tolist()
    for frame, concerned, intent, done in zip(frames, decisions["concerned"].tolist(), intents, acts):
        name = None if intent == SERVICE_QUERY else frame.service.names[intent]
        own_acts = [act for act, is_done in zip(SERVICE_ACTS, done) if is_done]
        outcomes.append(Outcome(frame.service.service, concerned, name, own_acts, []))
    for number, query, act in np.argwhere(decisions["slot_acts"][..., : len(USER_SLOT_ACTS)] > 0).tolist():
        outcomes[number].slot_acts.append((USER_SLOT_ACTS[act], frames[number].service.names[query]))
    return outcomes


def _words(frame: Frame, first: int, extra_tokens: int) -> str:
    offsets = token_offsets(frame.exchanges)
    turn = bisect.bisect_right(offsets, first) - 1
    first -= offsets[turn]
    return frame.exchanges[turn].text_at(Place(first, first + extra_tokens))


def _slot_value(service: Queries, query: int, words: str) -> str | None:
    """The known value that `words` name, else the words themselves; None where the slot cannot take them."""
    listed = [value for owner, value in service.choices if owner == query]
    if listed and all(map(yes_or_no, listed)):
        return next((value for value in listed if yes_or_no(value) == yes_or_no(words)), None)
    if known := service.known.named_by(service.names[query], words):
        return known
    owners = service.known.by_key.get(value_key(words), {})
    if (
        service.names[query] in service.typed
        and owners
        and not owners.keys() & service.typed
        and not whole_number(words)
    ):
        return None  # a row's name is no count
    if service.flags[query, IS_CLOSED] and listed and all(map(str.isdigit, listed)):
        number = whole_number(words)
        return None if number is None else str(number) if str(number) in listed else words
    return words


def _likeliest(found: list[tuple[str | None, float]]) -> str | None:
    """Several ways to one value add up. Its spelling is that of the likeliest way."""
    totals: dict[str | None, float] = {}
    for value, chance in found:
        totals[_key(value)] = totals.get(_key(value), 0) + chance
    return max(found, key=lambda one: totals[_key(one[0])])[0]


def _key(value: str | None) -> str | None:
    return None if value is None else value_key(value)
