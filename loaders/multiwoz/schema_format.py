"""The schema-guided structure of version 2.2."""

from typing import Any

from manyturn.loaders.dialog import Alternatives, Dialog, Utterance
from manyturn.loaders.multiwoz.acts import read_acts
from manyturn.loaders.sgd.rows import Frame, exchanges
from manyturn.multiwoz.ontology import slot_name
from manyturn.spans import Span, locate_value
from manyturn.states import ABSENT, DONTCARE
from manyturn.text import WORD, match_key


def read_dialog(dialog_id: str, content: dict[str, Any], annotations: dict[str, Any]) -> Dialog:
    """One dialogue.

    Args:
        dialog_id: Its id.
        content: Its item in a `dialogues_NNN.json`.
        annotations: Its entry in `dialog_acts.json`.
    """
    user, system = exchanges(content["turns"])

    def utterances(turns: list[dict[str, Any]]) -> list[Utterance]:
        return [_utterance(turn["utterance"], annotations.get(str(turn["turn_id"]), {})) for turn in turns]

    states: list[Alternatives] = []
    for turn in user:
        states.append(_state(turn["frames"], before=states[-1] if states else {}))
    return Dialog(dialog_id, utterances(user), utterances(system), states)


def _utterance(text: str, annotation: dict[str, Any]) -> Utterance:
    utterance = Utterance(text, read_acts(annotation.get("dialog_act"), slot_name))
    if "span_info" in annotation:
        utterance.spans = []
        for act, slot, value, start, end in annotation["span_info"]:
            domain = act.lower().partition("-")[0]
            if value.lower() not in DONTCARE and (place := _place_of(value, text, start, end)):
                utterance.spans.append(Span(*place, slot_name(domain, slot), domain))
    return utterance


def _place_of(value: str, text: str, start: int, end: int) -> tuple[int, int] | None:
    """The annotated offsets if they hold the value; otherwise its occurrence nearest to them, if it has one."""
    if 0 <= start < min(end, len(text)) and match_key(text[start:end]) == match_key(value):
        return start, end
    return locate_value(text, value, near_word=len(WORD.findall(text, 0, max(start, 0))))


def _state(frames: list[Frame], before: Alternatives) -> Alternatives:
    """The official files have a frame for every domain. In others, a domain without one keeps its state."""
    framed = {frame["service"].lower() for frame in frames}
    state = {domain: slots for domain, slots in before.items() if domain not in framed}
    for frame in frames:
        domain = frame["service"].lower()
        for name, written in frame.get("state", {}).get("slot_values", {}).items():
            cleaned = (value.strip().lower() for value in ([written] if isinstance(written, str) else written))
            if values := [value for value in cleaned if value not in ABSENT]:
                state.setdefault(domain, {})[slot_name(domain, name.lower().removeprefix(f"{domain}-"))] = values
    return state
