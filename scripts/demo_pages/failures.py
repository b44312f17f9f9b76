"""Browsing the dialogues that a prediction file gets wrong."""

import argparse
import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import gradio

from manyturn import registry
from manyturn.metrics.pairing import pair
from manyturn.scripts import scoring
from manyturn.scripts.demo_pages import parts
from manyturn.scripts.demo_pages.faults import FINDINGS, Fault, Findings
from manyturn.scripts.demo_pages.markup import heading, paragraph, table
from manyturn.scripts.output import format_value

ALL = "(all)"


class Failures:
    """A file's faults, counted and filtered. A `subject` or a `reason` of `ALL` rules none out.

    Args:
        findings: The metric's account of the file.
    """

    def __init__(self, findings: Findings) -> None:
        self.findings, self.faults = findings, list(findings.faults())
        self.by_dialog: dict[str, list[Fault]] = defaultdict(list)
        for fault in self.faults:
            self.by_dialog[fault.dialog].append(fault)
        self._rows = {str(findings.pairs.row_name(row)): row for row in range(len(findings.pairs.predictions))}
        # A dialogue counts once under each pair, however many such faults it has.
        self._counts = Counter(
            key
            for faults in self.by_dialog.values()
            for key in {key for one in faults for key in itertools.product((one.subject, ALL), (one.reason, ALL))}
        )
        commonest = [key for key, _ in sorted(self._counts.items(), key=lambda item: (-item[1], item[0]))]
        self.subjects = [subject for subject, reason in commonest if reason == ALL and subject != ALL]
        self.reasons = [reason for subject, reason in commonest if subject == ALL and reason != ALL]

    def counts(self) -> str:
        """A table of how many dialogues failed for each reason and subject. The longer list runs down the page."""
        subjects, reasons = [ALL, *self.subjects], [*self.reasons, ALL]
        title = f"Failed dialogues by {self.findings.subject.lower()} and reason"
        if len(subjects) > 8 > len(reasons):
            rows = [[one, *(self._counts[one, reason] or "" for reason in reasons)] for one in subjects]
            return table(title, [self.findings.subject.lower(), *reasons], rows)
        rows = [[one, *(self._counts[subject, one] or "" for subject in subjects)] for one in reasons]
        return table(title, ["reason", *subjects], rows)

    def choices(self, subject: str, reason: str) -> list[list[tuple[str, str]]]:
        """The `(label, value)` pairs of the subjects, the reasons and the dialogues, under these filters."""
        dialogs = [
            (f"{dialog}: {faults[0].subject}, {faults[0].reason}", dialog)
            for dialog, every in self.by_dialog.items()
            if (faults := _matching(every, subject, reason))
        ]
        return [
            [(f"{one}: {self._counts[one, reason]}", one) for one in (ALL, *self.subjects)],
            [(f"{one}: {self._counts[subject, one]}", one) for one in (ALL, *self.reasons)],
            dialogs,
        ]

    def dialogs(self, subject: str, reason: str) -> list[str]:
        """The ids of the dialogues with such a fault."""
        return [dialog for dialog, faults in self.by_dialog.items() if _matching(faults, subject, reason)]

    def page(self, subject: str, reason: str, dialog: str | None) -> str:
        """A `dialog`'s faults, those that match first, and its turns, with those at fault marked."""
        dialogs = self.dialogs(subject, reason)
        if dialog not in dialogs:
            return paragraph(f"No dialogue failed with this {self.findings.subject.lower()} and reason.")
        row, every = self._rows[dialog], self.by_dialog[dialog]
        matching = _matching(every, subject, reason)
        causes = [
            ("none" if one.turn is None else one.turn, one.subject, one.reason, one.cause)
            for one in sorted(every, key=lambda one: one not in matching)
        ]
        columns = self.findings.turns(row, every)
        at_fault = {one.turn for one in matching if one.turn is not None}
        turns = [
            (f"{turn} (at fault)" if turn in at_fault else turn, *cells)
            for turn, cells in enumerate(itertools.zip_longest(*columns.values(), fillvalue=""))
        ]
        return (
            heading(f"{dialog} ({dialogs.index(dialog) + 1} of {len(dialogs)})")
            + table("Why it failed", ("turn", self.findings.subject.lower(), "reason", "cause"), causes, kind="stacks")
            + self.findings.context(row)
            + table("Turns", ("turn", *columns), turns, kind="stacks", marked=at_fault)
        )


def add(args: argparse.Namespace) -> None:
    """Add the page for the command's `--predictions` to the current tab."""
    kind = FINDINGS[args.metric]
    explain = "explain" in registry.scorer_class(args.metric).option_names() or None
    scorer, references, (tally,), (by_id,) = scoring.tally_files(
        argparse.Namespace(**vars(args) | {"explain": explain}), [args.predictions]
    )
    scores = scorer.report(tally)
    failures = Failures(kind(scores, pair(by_id, references, kind.columns)))
    figures = ", ".join(f"{name} {format_value(value)}" for name, value in scores.items() if isinstance(value, float))
    summary = f"{len(failures.by_dialog):,} of {len(tally.scored_rows()):,} dialogues failed"
    parts.text_block(heading(summary) + paragraph(kind.meaning) + paragraph(figures, "Scores:"), "introduction")
    if failures.faults:
        _add_browser(failures)


def _add_browser(failures: Failures) -> None:
    subjects, reasons, dialogs = failures.choices(ALL, ALL)
    with gradio.Row():
        with gradio.Column(scale=3):
            parts.text_block(failures.counts(), "counts")
        with gradio.Column(scale=2):
            subject = gradio.Dropdown(subjects, value=ALL, label=failures.findings.subject, filterable=False)
            reason = gradio.Dropdown(reasons, value=ALL, label="Reason", filterable=False)
            dialog = gradio.Dropdown(dialogs, label="Dialogue")
            with gradio.Row():
                previous, following = (gradio.Button(name, size="md", min_width=100) for name in ("Previous", "Next"))
    page = parts.text_block(failures.page(ALL, ALL, dialogs[0][1]), "failure")

    def show(step: int, chosen_subject: str, chosen_reason: str, current: str | None) -> list[Any]:
        filters = chosen_subject, chosen_reason
        names = failures.dialogs(*filters)
        position = names.index(current) + step if current in names else 0
        name = names[position % len(names)] if names else None
        *lists, listed = failures.choices(*filters)
        counted = [gradio.update(choices=choices) for choices in lists]
        return [*counted, gradio.update(choices=listed, value=name), failures.page(*filters, name)]

    controls = [subject, reason, dialog]
    for step, triggers in {0: [one.input for one in controls], -1: [previous.click], 1: [following.click]}.items():
        # Unchecked, since a choice may be newer than the list that the server last sent.
        gradio.on(
            triggers,
            functools.partial(show, step),
            controls,
            [*controls, page],
            preprocess=False,
            trigger_mode="always_last",
            **parts.QUIET,
        )


def _matching(faults: Iterable[Fault], subject: str, reason: str) -> list[Fault]:
    return [fault for fault in faults if subject in (ALL, fault.subject) and reason in (ALL, fault.reason)]
