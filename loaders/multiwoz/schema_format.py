"""The schema-guided structure of version 2.2."""

from typing import Any

from manyturn.errors import ManyturnError
from manyturn.loaders.multiwoz.dialog import Alternatives, Dialog, Utterance, read_acts
from manyturn.multiwoz.ontology import ABSENT, DONTCARE, slot_name
from manyturn.multiwoz.spans import Span


def read_dialog(dialog_id: str, content: dict[str, Any], annotations: dict[str, Any]) -> Dialog:
    """`annotations` is the dialogue's entry in `dialog_acts.json`."""
    turns = content["turns"]
    if not turns or [turn["speaker"] for turn in turns] != ["USER", "SYSTEM"] * (len(turns) // 2):
        raise ManyturnError("its turns do not alternate between USER and SYSTEM")
    utterances = [_utterance(turn["utterance"], annotations.get(str(turn["turn_id"]), {})) for turn in turns]
    return Dialog(dialog_id, utterances[::2], utterances[1::2], [_state(turn["frames"]) for turn in turns[::2]])


def _utterance(text: str, annotation: dict[str, Any]) -> Utterance:
    utterance = Utterance(text, read_acts(annotation.get("dialog_act"), slot_name))
    if "span_info" in annotation:
        utterance.spans = []
        for act, slot, value, start, end in annotation["span_info"]:
            domain = act.lower().partition("-")[0]
            if value.lower() not in DONTCARE and 0 <= start < min(end, len(text)):
                utterance.spans.append(Span(start, end, slot_name(domain, slot), domain))
    return utterance


def _state(frames: list[dict[str, Any]]) -> Alternatives:
    state: Alternatives = {}
    for frame in frames:
        for name, values in frame.get("state", {}).get("slot_values", {}).items():
            domain, _, slot = name.partition("-")
            if values := [value.strip().lower() for value in values if value.strip().lower() not in ABSENT]:
                state.setdefault(domain, {})[slot_name(domain, slot)] = values
    return state
