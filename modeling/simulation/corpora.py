"""What real users said in SGD and MultiWOZ, with what they meant by it, in one form."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from manyturn import multiwoz, sources
from manyturn.errors import ManyturnError
from manyturn.loaders.archives import Member
from manyturn.metrics.task_success.roles import role_of
from manyturn.schema import Service
from manyturn.text import normalize_text

NO_PREFERENCE = "dontcare"
_SGD_ACTS = {
    ("AFFIRM",): "confirm",
    ("AFFIRM_INTENT",): "accept",
    ("NEGATE_INTENT",): "decline",
    ("SELECT",): "select",
    ("REQUEST_ALTS",): "another",
    ("GOODBYE", "THANK_YOU"): "goodbye",
    ("REQUEST",): "ask",
    ("INFORM",): "inform",
    ("INFORM", "NEGATE"): "correct",
    ("INFORM", "REQUEST_ALTS"): "change",
    ("INFORM_INTENT",): "begin",
    ("INFORM", "INFORM_INTENT"): "begin",
    ("INFORM_INTENT", "SELECT"): "begin",
    ("INFORM", "INFORM_INTENT", "SELECT"): "begin",
    ("AFFIRM_INTENT", "INFORM"): "inform",
}
_CHANGE = re.compile(r"(?i)\b(?:how about|what about|instead|try)\b")


class Said(NamedTuple):
    """A user's turn.

    Attributes:
        text: Its words.
        domain: What it is about, such as hotels.
        act: What it does. `Sentence` lists the acts.
        values: The role, slot name and words of each value that it gives.
        asked: The role of each slot that it asks about.
    """

    text: str
    domain: str
    act: str
    values: list[tuple[str, str, str]]
    asked: list[str]


class CorpusFiles(NamedTuple):
    """The files of one split of each corpus."""

    sgd: list[Member]
    multiwoz: tuple[Path, ...]

    @classmethod
    def of(cls, split: str) -> "CorpusFiles":
        """Those of `split`, from `$MANYTURN_DATA` or else downloaded."""
        from manyturn.loaders.multiwoz.multiwoz import MultiwozConfig
        from manyturn.loaders.sgd import layout

        if folder := sources.local_folder("sgd"):
            catalog = layout.catalog(folder)
            sgd = [catalog[name] for name in layout.dialog_files(catalog, split)]
        else:
            names = layout.dialog_files(sources.pins()["sgd"]["files"], split)
            sgd = [Member(sources.download("sgd", name)) for name in names]
        config = MultiwozConfig(name="2.1")
        files = cls(sgd, (config.local_files() or config.download_files()).get(split, ()))
        if not all(files):
            raise ManyturnError(f"the copy of {'MultiWOZ' if sgd else 'SGD'} has no {split} split")
        return files


def read_turns(split: str, files: CorpusFiles) -> list[Said]:
    """The users' turns in the `files` of a `split` that do one thing, for one service."""
    return [*_sgd_turns(split, files.sgd), *_multiwoz_turns(split, files.multiwoz)]


def _sgd_turns(split: str, files: list[Member]) -> Iterator[Said]:
    from manyturn.loaders.sgd import load_schema

    services = load_schema(split).services
    for dialog in (dialog for file in files for dialog in file.read_json()):
        turns = dialog["turns"]
        for before, turn in zip([None, *turns[1::2]], turns[::2]):
            if len(turn["frames"]) == 1:
                yield from _sgd_turn(services[turn["frames"][0]["service"]], turn, before)


def _sgd_turn(service: Service, turn: dict[str, Any], before: dict[str, Any] | None) -> Iterator[Said]:
    actions = turn["frames"][0]["actions"]
    act = _SGD_ACTS.get(tuple(sorted({action["act"] for action in actions})))
    follows_a_read_back = before and before["frames"][0]["actions"][0]["act"] == "CONFIRM"
    if act and (act not in ("confirm", "correct") or follows_a_read_back):
        given = [(action["slot"], action["values"][0]) for action in actions if action["act"] == "INFORM"]
        asked = [action["slot"] for action in actions if action["act"] == "REQUEST"]
        yield _said(service, turn["utterance"], act, given, asked)


def _multiwoz_turns(split: str, files: tuple[Path, ...]) -> Iterator[Said]:
    from manyturn.loaders.multiwoz import layout, log_format

    services = multiwoz.assistant_schema(tables=False).services
    for name, content in layout.read_logs(split, files):
        begun: set[str] = set()
        for turn in log_format.read_dialog(name, content).user:
            acts = turn.acts or []
            kinds = {(act["domain"], act["act"]) for act in acts}
            is_new = not begun.issuperset(domain for domain, _ in kinds)
            begun.update(domain for domain, _ in kinds)
            if len(kinds) != 1 or (service := services.get(acts[0]["domain"])) is None:
                continue
            pairs = [(act["slot"], act["value"]) for act in acts if act["slot"] != "none"]
            text = _as_typed(turn.text)
            if any(slot not in service.slots for slot, _ in pairs):
                continue
            if acts[0]["act"] == "request":
                yield _said(service, text, "ask", [], [slot for slot, _ in pairs])
            else:
                pairs = [(slot, NO_PREFERENCE if "care" in value else value) for slot, value in pairs]
                yield _said(
                    service, text, "begin" if is_new else "change" if _CHANGE.search(text) else "inform", pairs, []
                )


def _said(service: Service, text: str, act: str, given: list[tuple[str, str]], asked: list[str]) -> Said:
    values = [(role_of(service, service.slots[slot]), slot, value) for slot, value in given]
    domain = service.name.partition("_")[0].lower().removesuffix("s")
    return Said(text, domain, act, values, [role_of(service, service.slots[slot]) for slot in asked])


def _as_typed(text: str) -> str:
    """Some copies of MultiWOZ are tokenised. Every copy gives the same sentence, with ordinary spacing and capitals."""
    return re.sub(r"(?:^|(?<=[.?!] ))\w|\bi\b", lambda found: found[0].upper(), normalize_text(text))
