"""The MultiWOZ leaderboard's end-to-end scores. Its oddities are part of the protocol, and stay in this folder."""

import functools
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from manyturn.errors import ManyturnError, unknown, wrong_type
from manyturn.ids import ID
from manyturn.metrics import bleu
from manyturn.metrics.inform_success_bleu.goals import Goal, Outcome, Turn, judge_domain, read_goal
from manyturn.metrics.inform_success_bleu.responses import normalize_response, placeholders_in
from manyturn.metrics.inform_success_bleu.richness import richness
from manyturn.metrics.inform_success_bleu.search import search_for
from manyturn.metrics.inform_success_bleu.states import estimate_active_domains, gold_state, normalize_state
from manyturn.metrics.pairing import Pairs, as_list
from manyturn.metrics.scorer import ALLOW_PARTIAL, Scorer, Tally, missing_parts, option, predicted_turns, ratio
from manyturn.multiwoz import Database, Delexicalizer
from manyturn.multiwoz.ontology import PLACEHOLDER_CLASSES
from manyturn.multiwoz.state import read_state

_TURN_KEYS = ("response", "state", "active_domains")


class _Dialog(NamedTuple):
    goals: dict[str, Goal]
    turns: list[Turn]
    references: list[str]
    placeholders: list[str]
    domains_given: list[bool]


@dataclass(frozen=True)
class InformSuccessBleuScorer(Scorer):
    """Inform, success, BLEU and their combination, as the MultiWOZ leaderboard computes them."""

    name = "inform_success_bleu"
    columns = ("goal", "reference", "booked", "state", "version")
    benchmark = "multiwoz"

    gold_states: bool = option(False, "the policy setting: query the database with the gold states")
    delexicalize: bool = option(False, "the responses are ordinary replies; replace their values with placeholders")
    allow_partial: bool = option(False, ALLOW_PARTIAL)
    explain: bool = option(False, "list each failed dialogue's domain and what it missed")
    db_dir: str | None = option(None, "the folder with the venue database")
    data_dir: str | None = None
    require_placeholders: bool = True

    def protocol(self) -> dict[str, Any]:
        states = "gold" if self.gold_states else "predicted"
        return {"states": states, "delexicalized": self.delexicalize, "partial": self.allow_partial}

    def needed_columns(self) -> tuple[str, ...]:
        return tuple(name for name in self.columns if name != "state" or self.gold_states)

    def count(self, pairs: Pairs) -> Tally:
        if "reference" not in pairs.columns:
            raise ManyturnError("inform_success_bleu needs the dataset's rows as references, not one column")
        database = Database.load(self.db_dir, self.data_dir)
        delexicalizer = Delexicalizer(database) if self.delexicalize else None
        dialogs = self.each_row(pairs, functools.partial(self._read_dialog, delexicalizer))
        placeholders = Counter(name for dialog in dialogs for name in dialog.placeholders)
        self._check_whole(pairs, dialogs, placeholders)

        search = search_for(database)
        outcomes = [
            {domain: judge_domain(domain, goal, dialog.turns, search) for domain, goal in dialog.goals.items()}
            if dialog.turns
            else {}
            for dialog in dialogs
        ]
        responses = [turn.response for dialog in dialogs for turn in dialog.turns]
        references = [_normalized_reference(text) for dialog in dialogs for text in dialog.references]
        turn_counts = [len(dialog.turns) for dialog in dialogs]
        counts = np.zeros((len(dialogs), 5 + 2 * bleu.ORDER))
        np.add.at(
            counts[:, 3:], np.repeat(np.arange(len(dialogs)), turn_counts), bleu.sentence_counts(responses, references)
        )
        for index in np.flatnonzero(turn_counts):
            informed = _is_informed(outcomes[index])
            counts[index, :3] = (
                1,
                informed,
                informed and not any(one.missing_requests for one in outcomes[index].values()),
            )

        details = {
            "per_domain": _per_domain(outcomes),
            "richness": richness(responses),
            "unknown_placeholders": {
                name: n for name, n in placeholders.most_common() if name not in PLACEHOLDER_CLASSES
            },
        }
        if self.allow_partial:
            details |= missing_parts(turn_counts, map(len, pairs.columns["reference"]))
        if self.explain:
            details["failures"] = _failures(pairs.columns.get(ID, list(range(len(dialogs)))), outcomes)
        given = any(any(dialog.domains_given) for dialog in dialogs)
        return Tally(
            counts, _figures, details, {"domains": "given" if given else "estimated", **pairs.distinct("version")}
        )

    def _read_dialog(
        self,
        delexicalizer: Delexicalizer | None,
        prediction: Any,
        goal: Any,
        references: Any,
        booked: Any,
        states: Any,
        version: Any,
    ) -> _Dialog:
        if goal is None or references is None or booked is None:
            raise ManyturnError("the references lack its goal, spans or bookings; version 2.1's test split has them")
        references, booked = as_list(references, "a list of references"), as_list(booked, "a list of bookings")
        if len(booked) != len(references) or not all(isinstance(text, str) for text in references):
            raise ManyturnError("its reference and booked columns need one text and one list per turn")
        if self.gold_states and (states is None or len(states) != len(references)):
            raise ManyturnError("gold_states needs the references' state column")
        predicted = predicted_turns(prediction, len(references), self.allow_partial)
        responses, normalized, domains = [], [], []
        for index, turn in enumerate(predicted):
            try:
                turn = self._checked(turn)
                normalized.append(
                    gold_state(states[index], version) if self.gold_states else normalize_state(turn["state"])
                )
            except ManyturnError as error:
                raise ManyturnError(f"turn {index}: {error}") from None
            responses.append(turn["response"])
            domains.append(turn.get("active_domains"))
        given = [one is not None for one in domains]
        active: list[Any] = domains if all(given) else estimate_active_domains(normalized)
        if delexicalizer:
            responses = [
                delexicalizer.apply(text, read_state(state), next(iter(names), None))
                for text, state, names in zip(responses, normalized, active)
            ]
        turns = list(map(Turn, map(normalize_response, responses), normalized, active, booked))
        placeholders = [name for text in responses for name in placeholders_in(text)]
        return _Dialog(read_goal(goal), turns, references[: len(turns)], placeholders, given)

    def _checked(self, turn: Any) -> Mapping[str, Any]:
        turn = {"response": turn} if isinstance(turn, str) else turn
        if not isinstance(turn, Mapping):
            raise wrong_type("{'response': ..., 'state': ...}", turn)
        if "response" not in turn and turn.keys() - _TURN_KEYS:
            raise unknown("key", min(map(str, turn.keys() - _TURN_KEYS)), _TURN_KEYS)
        if not isinstance(turn.get("response"), str):
            raise wrong_type("the response to be a string", turn.get("response"))
        if turn.get("state") is None and not self.gold_states:
            raise ManyturnError("it has no state; a policy system is scored with gold_states=True (--gold-states)")
        if (domains := turn.get("active_domains")) is not None:
            domains = as_list(domains, "active_domains to be a list")
            if not all(isinstance(domain, str) for domain in domains):
                raise wrong_type("active_domains to be names", domains)
            return {**turn, "active_domains": [domain.lower() for domain in domains]}
        return turn

    def _check_whole(self, pairs: Pairs, dialogs: list[_Dialog], placeholders: Counter[str]) -> None:
        if not any(dialog.turns for dialog in dialogs):
            raise ManyturnError("there is nothing to score")
        if any(any(dialog.domains_given) for dialog in dialogs):
            for index, dialog in enumerate(dialogs):
                if not all(dialog.domains_given):
                    raise ManyturnError(
                        f"{pairs.place(index)}: turn {dialog.domains_given.index(False)}: "
                        "it has no active_domains; either every turn has them or none does"
                    )
        if self.require_placeholders and not self.delexicalize and placeholders.keys().isdisjoint(PLACEHOLDER_CLASSES):
            raise ManyturnError(
                "no response has a placeholder such as [value_name], so the scores would mean nothing; "
                "delexicalize=True (--delexicalize) converts ordinary replies"
            )


_normalized_reference = functools.lru_cache(2**17)(normalize_response)


def _is_informed(outcomes: dict[str, Outcome]) -> bool:
    return not any(outcome.offer_fault for outcome in outcomes.values())


def _figures(sums: np.ndarray) -> dict[str, float]:
    inform, success, score = 100 * ratio(sums[1], sums[0]), 100 * ratio(sums[2], sums[0]), bleu.corpus_bleu(sums[3:])
    return {"inform": inform, "success": success, "bleu": score, "combined": (inform + success) / 2 + score}


def _per_domain(dialogs: list[dict[str, Outcome]]) -> dict[str, dict[str, float]]:
    results = defaultdict(list)
    for outcomes in dialogs:
        informed = _is_informed(outcomes)
        for domain, outcome in outcomes.items():
            results[domain].append((not outcome.offer_fault, informed and not outcome.missing_requests))
    return {
        domain: {**dict(zip(("inform", "success"), (100 * np.mean(rows, axis=0)).tolist())), "dialogs": len(rows)}
        for domain, rows in sorted(results.items())
    }


def _failures(ids: list[Any], dialogs: list[dict[str, Outcome]]) -> list[dict[str, Any]]:
    return [
        {ID: name, "domain": domain, "offer": outcome.offer_fault, "missing_requests": outcome.missing_requests}
        for name, outcomes in zip(ids, dialogs)
        for domain, outcome in outcomes.items()
        if outcome.offer_fault or outcome.missing_requests
    ]
