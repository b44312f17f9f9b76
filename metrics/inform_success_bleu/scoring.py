"""The MultiWOZ leaderboard's end-to-end scores. Its oddities are part of the protocol, and stay in this folder."""

import functools
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from manyturn.errors import ManyturnError, unknown, wrong_type
from manyturn.ids import ID
from manyturn.metrics import bleu
from manyturn.metrics.inform_success_bleu.causes import Inquiry, Recorded
from manyturn.metrics.inform_success_bleu.goals import Goal, Outcome, Turn, judge_domain, read_goal
from manyturn.metrics.inform_success_bleu.responses import normalize_response, placeholders_in
from manyturn.metrics.inform_success_bleu.richness import richness
from manyturn.metrics.inform_success_bleu.search import Search, search_for
from manyturn.metrics.inform_success_bleu.states import LeaderboardStates, estimate_active_domains
from manyturn.metrics.pairing import Pairs, as_list
from manyturn.metrics.scorer import (
    ALLOW_PARTIAL,
    Scorer,
    Settings,
    Tally,
    each_turn,
    missing_parts,
    option,
    predicted_turns,
    ratio,
    refuse_misspelt_keys,
    sum_by_row,
)
from manyturn.multiwoz import Database, Delexicalizer
from manyturn.multiwoz.ontology import PLACEHOLDER_CLASSES
from manyturn.multiwoz.state import read_state
from manyturn.states import State

_TURN_KEYS = ("response", "state", "active_domains")
_POLICY_KEYS = ("response", "active_domains")


class _Predicted(NamedTuple):
    response: str
    state: State
    active_domains: list[str] | None


class _Dialog(NamedTuple):
    goals: dict[str, Goal]
    turns: list[Turn]
    references: list[str]
    placeholders: list[str]
    domains_given: list[bool]


@dataclass(frozen=True)
class InformSuccessBleuScorer(Scorer):
    """Inform, success, BLEU and their combination, as the MultiWOZ leaderboard computes them.

    Args:
        gold_states: The policy setting: query the database with the gold states.
        delexicalize: The responses are ordinary replies, whose values are first replaced with placeholders.
        allow_partial: Score the dialogues and leading turns that are present, and count the rest.
        explain: List each failed dialogue's domain and what it missed, with the turn at fault and the cause.
        db_dir: The folder with the venue database.
        data_dir: The dataset's folder, in or beside which the database is looked for.
        require_placeholders: Refuse predictions that have no placeholder at all.
    """

    name = "inform_success_bleu"
    columns = ("goal", "reference", "booked", "state", "version")
    benchmark = "multiwoz"

    gold_states: bool = option(False, "the policy setting: query the database with the gold states")
    delexicalize: bool = option(False, "the responses are ordinary replies; replace their values with placeholders")
    allow_partial: bool = option(False, ALLOW_PARTIAL)
    explain: bool = option(False, "list what each failed dialogue missed, the turn at fault and the cause")
    db_dir: str | None = option(None, "the folder with the venue database")
    data_dir: str | None = None
    require_placeholders: bool = True

    def protocol(self) -> Settings:
        states = "gold" if self.gold_states else "predicted"
        return {"states": states, "delexicalized": self.delexicalize, "partial": self.allow_partial}

    def needed_columns(self) -> tuple[str, ...]:
        if self.explain:
            return (*self.columns, "user_acts", "acts")
        return tuple(name for name in self.columns if name != "state" or self.gold_states)

    def count(self, pairs: Pairs) -> Tally:
        if "reference" not in pairs.columns:
            raise ManyturnError("inform_success_bleu needs the dataset's rows as references, not one column")
        database = Database.load(self.db_dir, self.data_dir)
        delexicalizer = Delexicalizer(database) if self.delexicalize else None
        reader = LeaderboardStates(database)
        dialogs = self.each_row(pairs, functools.partial(self._read_dialog, reader, delexicalizer))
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
        counts = np.column_stack(
            [
                [_verdict(outcome) if dialog.turns else (0, 0, 0) for dialog, outcome in zip(dialogs, outcomes)],
                sum_by_row(bleu.sentence_counts(responses, references), turn_counts),
            ]
        )

        details: dict[str, Any] = {
            "per_domain": _per_domain(outcomes),
            "richness": richness(responses),
            "unknown_placeholders": {
                name: n for name, n in placeholders.most_common() if name not in PLACEHOLDER_CLASSES
            },
        }
        if self.allow_partial:
            details |= missing_parts(turn_counts, map(len, pairs.columns["reference"]))
        if self.explain:
            details["failures"] = _failures(pairs, outcomes)
            causes = _causes(pairs, dialogs, outcomes, reader, search)
            details |= {"causes": causes, "reasons": _dialogs_by_reason(causes)}
        given = any(any(dialog.domains_given) for dialog in dialogs)
        settings = {"domains": "given" if given else "estimated", **pairs.distinct("version")}
        return Tally(counts, _figures, details, settings, turn_counts)

    def _read_dialog(
        self,
        reader: LeaderboardStates,
        delexicalizer: Delexicalizer | None,
        prediction: object,
        goal: object,
        references: Any,
        booked: Any,
        gold_states: Any,
        version: str | None,
    ) -> _Dialog:
        if goal is None or references is None or booked is None:
            raise ManyturnError("the references lack its goal, spans or bookings; version 2.1's test split has them")
        references, booked = as_list(references, "a list of references"), as_list(booked, "a list of bookings")
        if len(booked) != len(references) or not all(isinstance(text, str) for text in references):
            raise ManyturnError("its reference and booked columns need one text and one list per turn")
        if self.gold_states and (gold_states is None or len(gold_states) != len(references)):
            raise ManyturnError("gold_states needs the references' state column")
        predicted = each_turn(
            functools.partial(self._read_turn, reader, version),
            predicted_turns(prediction, len(references), self.allow_partial),
            gold_states if self.gold_states else [None] * len(references),
        )
        responses, states = [turn.response for turn in predicted], [turn.state for turn in predicted]
        given = [turn.active_domains is not None for turn in predicted]
        active = [turn.active_domains or [] for turn in predicted] if all(given) else estimate_active_domains(states)
        if delexicalizer:
            responses = [
                delexicalizer.apply(text, read_state(state), domains[0] if domains else None)
                for text, state, domains in zip(responses, states, active)
            ]
        turns = list(map(Turn, map(normalize_response, responses), states, active, booked))
        placeholders = [name for text in responses for name in placeholders_in(text)]
        return _Dialog(read_goal(goal), turns, references[: len(turns)], placeholders, given)

    def _read_turn(self, reader: LeaderboardStates, version: str | None, turn: object, gold: object) -> _Predicted:
        turn = {"response": turn} if isinstance(turn, str) else turn
        if not isinstance(turn, dict | Mapping):
            raise wrong_type("{'response': ..., 'state': ...}", turn)
        refuse_misspelt_keys(tuple(turn), _POLICY_KEYS if self.gold_states else _TURN_KEYS)
        if "response" not in turn and turn.keys() - _TURN_KEYS:
            raise unknown("key", min(map(str, turn.keys() - _TURN_KEYS)), _TURN_KEYS)
        response, state, domains = map(turn.get, _TURN_KEYS)
        if not isinstance(response, str):
            raise wrong_type("the response to be a string", response)
        if state is None and not self.gold_states:
            raise ManyturnError("it has no state; a policy system is scored with gold_states=True (--gold-states)")
        return _Predicted(
            response,
            reader.gold(gold, version) if self.gold_states else reader.predicted(state),
            None if domains is None else reader.active_domains(domains),
        )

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


def _verdict(outcomes: dict[str, Outcome]) -> tuple[bool, bool, bool]:
    """A dialogue's counts: that it was scored, whether it was informed, and whether it succeeded."""
    informed = _is_informed(outcomes)
    return True, informed, informed and not any(outcome.missing_requests for outcome in outcomes.values())


def _figures(sums: np.ndarray) -> dict[str, float]:
    dialogs, informed, successful = sums[:3]
    inform, success, score = (
        100 * ratio(informed, dialogs),
        100 * ratio(successful, dialogs),
        bleu.corpus_bleu(sums[3:]),
    )
    return {"inform": inform, "success": success, "bleu": score, "combined": (inform + success) / 2 + score}


def _per_domain(dialogs: list[dict[str, Outcome]]) -> dict[str, dict[str, float]]:
    total: Counter[str] = Counter()
    informed: Counter[str] = Counter()
    successful: Counter[str] = Counter()
    for outcomes in dialogs:
        for domain, outcome in outcomes.items():
            total[domain] += 1
            informed[domain] += not outcome.offer_fault
            successful[domain] += _is_informed(outcomes) and not outcome.missing_requests
    return {
        domain: {
            "inform": 100 * ratio(informed[domain], count),
            "success": 100 * ratio(successful[domain], count),
            "dialogs": count,
        }
        for domain, count in sorted(total.items())
    }


def _failures(pairs: Pairs, dialogs: list[dict[str, Outcome]]) -> list[dict[str, object]]:
    return [
        {
            ID: pairs.row_name(row),
            "domain": domain,
            "offer": outcome.offer_fault,
            "missing_requests": outcome.missing_requests,
        }
        for row, outcomes in enumerate(dialogs)
        for domain, outcome in outcomes.items()
        if outcome.offer_fault or outcome.missing_requests
    ]


def _causes(
    pairs: Pairs, dialogs: list[_Dialog], outcomes: list[dict[str, Outcome]], reader: LeaderboardStates, search: Search
) -> list[dict[str, object]]:
    def explain(row: int, booked: Any, *optional: Any) -> list[dict[str, object]]:
        if _verdict(outcomes[row])[-1]:
            return []
        usable: list[Any] = [one if one is not None and len(one) == len(booked) else [] for one in optional]
        states, user_acts, acts = usable
        # Read as a prediction is, a recorded value with alternatives gives its first.
        recorded = Recorded(booked, each_turn(reader.predicted, states), user_acts, acts)
        goals, turns = dialogs[row].goals, dialogs[row].turns
        return [
            {ID: pairs.row_name(row), "domain": domain, **cause._asdict()}
            for domain, outcome in outcomes[row].items()
            for cause in Inquiry(domain, goals[domain], turns, recorded, search).causes(outcome)
        ]

    by_row = pairs.each(explain, range(len(dialogs)), *map(pairs.column, ("booked", "state", "user_acts", "acts")))
    return [cause for causes in by_row for cause in causes]


def _dialogs_by_reason(causes: list[dict[str, object]]) -> dict[object, int]:
    distinct = dict.fromkeys((cause[ID], cause["reason"]) for cause in causes)
    return dict(Counter(reason for _, reason in distinct).most_common())
