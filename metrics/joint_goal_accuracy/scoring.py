"""Dialogue state tracking scores."""

import functools
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from manyturn.errors import ManyturnError, unknown, wrong_type
from manyturn.ids import ID, normalize_id
from manyturn.metrics.joint_goal_accuracy import figures, mismatches
from manyturn.metrics.joint_goal_accuracy.corrections import type2_corrections
from manyturn.metrics.joint_goal_accuracy.matching import MATCHES
from manyturn.metrics.joint_goal_accuracy.turns import Turn, TurnJudge, Values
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
)
from manyturn.multiwoz.ontology import SLOTS
from manyturn.multiwoz.state import SCORED_SLOTS, UNSCORED_DOMAINS, is_multiwoz_version
from manyturn.states import is_one_state


@dataclass(frozen=True)
class JointGoalScorer(Scorer):
    """A turn is right when the predicted state equals the gold one.

    Args:
        default_cleaning: Map both sides through TRADE's table of misspellings.
        type2_cleaning: Also accept SimpleTOD's corrections of 81 turns.
        allow_partial: Score the dialogues and leading turns that are present, and count the rest.
        data_dir: Where the list of corrections is.
        match: When two values are equal: `normalized`, `exact` or `fuzzy`.
        domains: Score only the dialogues that have one of these domains, on only these domains' slots.
        explain: List each error, with the turn where it began.
        flexible_lambda: How fast flexible goal accuracy forgives an inherited error.
    """

    name = "joint_goal_accuracy"
    columns = ("state", "version", "domains", ID)
    benchmark = "multiwoz"
    answer_key = "state"
    bare_mappings = True

    default_cleaning: bool = option(False, "map both sides through TRADE's table of misspellings")
    type2_cleaning: bool = option(False, "also accept SimpleTOD's corrections of 81 turns")
    allow_partial: bool = option(False, ALLOW_PARTIAL)
    data_dir: str | None = None
    match: str = option("normalized", "normalized (the default), exact or fuzzy", MATCHES)
    domains: Sequence[str] | str | None = option(None, "score only these domains, separated by commas")
    explain: bool = option(False, "list each error, with the turn where it began")
    flexible_lambda: float = option(0.5, "how fast flexible goal accuracy forgives an inherited error; default: 0.5")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.flexible_lambda, Real) or not self.flexible_lambda >= 0:
            raise wrong_type("flexible_lambda to be a number, 0 or more", self.flexible_lambda)

    def protocol(self) -> Settings:
        cleanings = {"default": self.default_cleaning, "type2": self.type2_cleaning}
        return {
            "match": self.match,
            "cleaning": "+".join(name for name, is_on in cleanings.items() if is_on) or "none",
            "partial": self.allow_partial,
            "lambda": f"{self.flexible_lambda:g}",
        }

    def needed_columns(self) -> tuple[str, ...]:
        return tuple(name for name in self.columns if name != "domains" or self.domains is not None)

    def first_turns(self, prediction: object, count: int) -> object:
        prediction = _without_simpletod_wrapper(prediction)
        return prediction if is_one_state(prediction) else super().first_turns(prediction, count)

    def count(self, pairs: Pairs) -> Tally:
        has_dialogs = not any(map(is_one_state, pairs.columns["state"]))
        if not has_dialogs:
            pairs = _as_dialogs_of_one_turn(pairs)
        if self.type2_cleaning and not (has_dialogs and ID in pairs.columns):
            raise ManyturnError("type2_cleaning needs dialogue ids: pass the dataset's rows as references")
        judge = TurnJudge(self.match, self.default_cleaning)
        gold = pairs.each(functools.partial(_read_gold, judge), pairs.columns["state"])
        left_out = UNSCORED_DOMAINS if all(map(is_multiwoz_version, pairs.column("version"))) else frozenset()
        chosen = self._chosen_domains(judge, gold, left_out)
        if chosen:
            gold = pairs.each(functools.partial(_if_in_domains, judge, chosen), gold, pairs.column("domains"))
        dialogs = self._judge_dialogs(pairs, gold, judge, _Scope(chosen, left_out))
        turns = [turn for dialog in dialogs for turn in dialog]
        if not turns:
            raise ManyturnError("there is nothing to score")
        mismatches.check_both_name_domains(turns)

        slot_count = _slot_count(turns, chosen)
        counts = [figures.count_dialog(dialog, slot_count, judge, self.flexible_lambda) for dialog in dialogs]
        turn_counts = [len(dialog) for dialog in dialogs]
        details: dict[str, Any] = {"per_domain": figures.per_domain(turns), "per_slot": figures.per_slot(turns)}
        if self.allow_partial:
            details |= missing_parts(turn_counts, map(len, gold))
        if self.explain:
            details["failures"] = [
                {ID: pairs.row_name(row), **failure}
                for row, dialog in enumerate(dialogs)
                for failure in figures.failures(dialog)
            ]
        settings: Settings = {"domains": "+".join(sorted(chosen))} if chosen else {}
        settings |= {"slots": slot_count, **pairs.distinct("version")}
        summarize = functools.partial(figures.figures, has_dialogs=has_dialogs)
        remarks = functools.partial(mismatches.remarks, dialogs)
        return Tally(np.array(counts, dtype=float), summarize, details, settings, turn_counts, remarks)

    def _chosen_domains(self, judge: TurnJudge, gold: list[list[Values]], left_out: Set[str]) -> frozenset[str]:
        if self.domains is None:
            return frozenset()
        names = self.domains.split(",") if isinstance(self.domains, str) else self.domains
        names = list(names) if isinstance(names, Set) else as_list(names, "domains to be a list of names")
        if not names:
            raise ManyturnError("domains is empty; leave it out to score them all")
        known = {slot[0] for states in gold for state in states for slot in state} - left_out
        chosen = frozenset(judge.reader.domain(str(name)) for name in names)
        # A few of MultiWOZ's dialogues need not have all of its domains.
        valid = known | (SLOTS.keys() if left_out else set())
        for name in sorted(chosen - valid):
            raise unknown("domain", name, valid)
        for name in sorted(chosen - known):
            raise ManyturnError(f"none of the dialogues being scored has the domain {name!r}; score more of them")
        return chosen

    def _judge_dialogs(
        self, pairs: Pairs, gold: list[list[Values]], judge: TurnJudge, scope: "_Scope"
    ) -> list[list[Turn]]:
        corrections = type2_corrections(self.data_dir) if self.type2_cleaning else {}

        def judge_dialog(prediction: object, states: list[Values], dialog_id: object) -> list[Turn]:
            if scope.chosen and not states:
                return []
            given = predicted_turns(_without_simpletod_wrapper(prediction), len(states), self.allow_partial)
            turns = []
            for index, (predicted, state) in enumerate(zip(each_turn(judge.predicted, given), states)):
                turn = judge.judge(scope.within(predicted), scope.within(state))
                if corrections and turn.wrong and (added := corrections.get((normalize_id(dialog_id), index))):
                    corrected = judge.judge(turn.predicted, turn.gold | scope.within(judge.gold(added)))
                    turn = turn if corrected.wrong else corrected
                turns.append(turn)
            return turns

        return pairs.each(judge_dialog, pairs.predictions, gold, pairs.column(ID))


@dataclass(frozen=True)
class _Scope:
    """The domains whose slots are compared: the `chosen` ones if there are any, or else all but those `left_out`."""

    chosen: frozenset[str]
    left_out: frozenset[str]

    def within(self, state: Values) -> Values:
        if self.chosen:
            return {slot: values for slot, values in state.items() if slot[0] in self.chosen}
        for domain, _ in state:
            if domain in self.left_out:
                return {slot: values for slot, values in state.items() if slot[0] not in self.left_out}
        return state


def _as_dialogs_of_one_turn(pairs: Pairs) -> Pairs:
    predictions = [None if turn is None else [turn] for turn in pairs.predictions]
    return Pairs(predictions, pairs.columns | {"state": [[state] for state in pairs.columns["state"]]})


def _without_simpletod_wrapper(prediction: object) -> object:
    """The original SimpleTOD saves a dialogue as a mapping, with its beliefs under one key."""
    return prediction.get("generated_turn_belief", prediction) if isinstance(prediction, Mapping) else prediction


def _read_gold(judge: TurnJudge, states: object) -> list[Values]:
    return each_turn(judge.gold, as_list(states, "the reference to be a list of states"))


def _if_in_domains(judge: TurnJudge, chosen: Set[str], states: list[Values], listed: object) -> list[Values]:
    """A dialogue's states if it has a chosen domain: among those `listed` for it or, without a list, in a state."""
    if listed is None:
        domains = {slot[0] for state in states for slot in state}
    else:
        domains = {judge.reader.domain(str(name)) for name in as_list(listed, "its domains to be a list")}
    return [] if chosen.isdisjoint(domains) else states


def _slot_count(turns: list[Turn], chosen: Collection[str]) -> int:
    """MultiWOZ's slots where the gold has no others, and otherwise those that the gold fills."""
    filled = set().union(*(turn.gold for turn in turns))
    if filled <= SCORED_SLOTS:
        return sum(not chosen or domain in chosen for domain, _ in SCORED_SLOTS) or 1
    return len(filled)
