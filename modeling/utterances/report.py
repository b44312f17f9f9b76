"""A run's errors as one HTML page, with no script and nothing to fetch. Every cell is escaped, unless it is `_Html`."""

import html
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from manyturn.metrics.scorer import f1_figures
from manyturn.modeling.utterances.errors import Outcome, confusions, likely_mislabelled
from manyturn.modeling.utterances.labels import ScoredIntent
from manyturn.nlu.utterances import Utterance

CROSS_VALIDATION = "cross_validation"
"""The name of the scores in which every row is scored by a model that was not trained on it."""

_MOST_ROWS, _MOST_CONFUSIONS, _RUNNERS_UP = 2000, 50, 2
_THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Error report</title>
<style>
:root {{ color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif; }}
body {{ max-width: 75rem; margin: 2rem auto; padding: 0 1rem; }}
h2 {{ border-bottom: 2px solid #8886; margin-top: 2.5rem; }}
summary {{ font-size: 1.15rem; font-weight: 600; margin: 1.5rem 0 .5rem; cursor: pointer; }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums; }}
th, td {{ padding: .25rem .75rem; text-align: start; vertical-align: top; border-bottom: 1px solid #8884; }}
td {{ max-width: 32rem; overflow-wrap: break-word; unicode-bidi: plaintext; }}
th {{ position: sticky; top: 0; background: Canvas; }}
small {{ opacity: .7; }}
.warning {{ padding: .75rem 1rem; border-left: 4px solid #d33; background: #d332; }}
</style>
</head>
<body>
<h1>Error report</h1>
{body}
</body>
</html>
"""


class _Html(str):
    """Markup in which any text is already escaped."""


@dataclass
class ScoredSplit:
    """The rows of one split, and the figures that they give."""

    outcomes: list[Outcome]
    scores: dict[str, Any]


def render_report(
    source: str, training: list[Utterance], splits: Mapping[str, ScoredSplit], warnings: Sequence[str], with_slots: bool
) -> str:
    """The page.

    Args:
        source: The name of the data.
        training: The rows that were trained on.
        splits: What was scored, by name.
        warnings: What the reader must know first.
        with_slots: Whether the model finds slots.
    """
    intents = Counter(intent for row in training for intent in row["intents"])
    slots = Counter(slot["slot"] for row in training for slot in row["slots"])
    parts = [f'<p class="warning">{_escaped(warning)}</p>' for warning in warnings]
    parts.append(_paragraph(f"The model was trained on {len(training):,} utterances from {source}."))
    if not splits:
        parts.append(_paragraph("No row was scored. To see errors here, give holdout, eval_file or cross_validate."))
        parts.append(_section("Labels", _table(["Label", "Training rows"], [*intents.items(), *slots.items()])))
    for name, split in splits.items():
        outcomes, scores = split.outcomes, split.scores
        figures = [(figure, value) for figure, value in scores.items() if isinstance(value, float)]
        parts += [f"<h2>{_escaped(name)}: {len(outcomes):,} rows</h2>", _table(["Figure", "Value"], figures)]
        parts.append(f"<p><small>{_escaped(scores['signature'])}</small></p>")
        if "per_label" in scores:
            if name == CROSS_VALIDATION:
                parts.append(_mislabelled(outcomes))
            parts += [_confused(outcomes), _trade_off(outcomes, is_one_model=name != CROSS_VALIDATION)]
        parts.append(_failures(outcomes, with_slots))
        if "per_label" in scores:
            parts.append(_by_label("intent", scores["per_label"], intents))
        if "per_slot" in scores:
            parts.append(_by_label("slot", scores["per_slot"], slots))
    return _PAGE.format(body="\n".join(parts))


def _mislabelled(outcomes: list[Outcome]) -> str:
    rows = [
        (one.place, one.row["text"], _names(one.expected), _intents(one.prediction["intents"]))
        for one in likely_mislabelled(outcomes)
    ]
    about = _paragraph("A model that had not seen these rows is sure of another intent. The most doubtful are first.")
    return _section(
        f"Rows that look mislabelled ({len(rows):,})", about, _table(["Place", "Text", "Label", "Found"], rows)
    )


def _confused(outcomes: list[Outcome]) -> str:
    commonest = confusions(outcomes).most_common(_MOST_CONFUSIONS)
    rows = [
        (_names([expected] if expected else []), _names([found] if found else []), count)
        for (expected, found), count in commonest
    ]
    return _section("Most confused intents", _table(["Expected", "Found", "Rows"], rows))


def _trade_off(outcomes: list[Outcome], is_one_model: bool) -> str:
    first = outcomes[0].prediction
    own = [first.threshold] if is_one_model else []
    figures = {
        threshold: (_single_intent_trade_off if first.single_intent else _several_intents_trade_off)(
            outcomes, threshold
        )
        for threshold in sorted({*([0] if first.single_intent else []), *_THRESHOLDS, *own})
    }
    names: dict[float, str] = {0: "None, as with top_k=1"}
    names |= {threshold: _Html(f"<b>{threshold:g} (in use)</b>") for threshold in own}
    rows = [(names.get(threshold, f"{threshold:g}"), *row.values()) for threshold, row in figures.items()]
    about = _paragraph("A higher threshold gives fewer intents, and fewer wrong ones. The pipeline takes threshold=.")
    return _section("The threshold's trade-off", about, _table(["Threshold", *figures[_THRESHOLDS[0]]], rows))


def _single_intent_trade_off(outcomes: list[Outcome], threshold: float) -> dict[str, float | None]:
    pairs = [(one.expected, one.prediction.intents_at(threshold)) for one in outcomes]
    return {
        "Accuracy": _share([expected == found for expected, found in pairs]),
        "Right, of the intents given": _share([expected == found for expected, found in pairs if found]),
        "In scope, but rejected": _share([not found for expected, found in pairs if expected]),
        "Out of scope, and rejected": _share([not found for expected, found in pairs if not expected]),
    }


def _several_intents_trade_off(outcomes: list[Outcome], threshold: float) -> dict[str, float | None]:
    pairs = [(one.expected, one.prediction.intents_at(threshold)) for one in outcomes]
    figures = f1_figures(
        sum(len(expected & found) for expected, found in pairs),
        sum(len(found) for _, found in pairs),
        sum(len(expected) for expected, _ in pairs),
    )
    return {
        "F1": figures["f1"],
        "Precision": figures["precision"],
        "Recall": figures["recall"],
        "Exact match": _share([expected == found for expected, found in pairs]),
    }


def _failures(outcomes: list[Outcome], with_slots: bool) -> str:
    failed = [one for one in outcomes if one.expected != one.found or (with_slots and one.has_wrong_slots)]
    rows = []
    for outcome in sorted(failed, key=lambda one: one.doubt, reverse=True):
        prediction, expected, found = outcome.prediction, [], []
        if prediction.has_intents:
            runners_up = prediction.candidates[len(prediction["intents"]) :][:_RUNNERS_UP]
            expected.append(_names(outcome.expected))
            found.append(_intents(prediction["intents"]))
            if runners_up and outcome.expected != outcome.found:
                found.append(_Html(f"<small>then {_intents(runners_up)}</small>"))
        if with_slots and outcome.has_wrong_slots:
            expected.append(_slots(outcome.row["slots"]))
            found.append(_slots(prediction["slots"]))
        rows.append((outcome.place, outcome.row["text"], _Html("<br>".join(expected)), _Html("<br>".join(found))))
    return _section(f"Failed rows ({len(rows):,})", _table(["Place", "Text", "Expected", "Found"], rows))


def _by_label(kind: str, figures: dict[str, dict[str, Any]], trained_on: Counter[str]) -> str:
    rows = [
        (label, one["f1"], one["precision"], one["recall"], one["support"], trained_on[label])
        for label, one in sorted(figures.items(), key=lambda entry: (entry[1]["f1"], -entry[1]["support"]))
    ]
    headings = [kind.capitalize(), "F1", "Precision", "Recall", "Scored", "Trained on"]
    return _section(f"Figures by {kind}, worst first", _table(headings, rows, most=len(rows)))


def _share(cases: list[bool]) -> float | None:
    return sum(cases) / len(cases) if cases else None


def _names(labels: Iterable[str]) -> _Html:
    return _Html(_escaped(", ".join(sorted(labels))) or "<i>no intent</i>")


def _intents(intents: list[ScoredIntent]) -> _Html:
    listed = ", ".join(f"{intent['label']} ({intent['score']:.2f})" for intent in intents)
    return _Html(_escaped(listed) or "<i>no intent</i>")


def _slots(slots: Iterable[Mapping[str, Any]]) -> _Html:
    return _Html(_escaped(", ".join(f"[{slot['text']}]({slot['slot']})" for slot in slots)) or "<i>no slot</i>")


def _section(title: str, *content: str) -> str:
    return "\n".join([f"<details open><summary>{_escaped(title)}</summary>", *content, "</details>"])


def _paragraph(text: str) -> str:
    return f"<p>{_escaped(text)}</p>"


def _table(headings: list[str], rows: Sequence[Sequence[object]], most: int = _MOST_ROWS) -> str:
    if not rows:
        return _paragraph("There are none.")
    lines = ["<tr>" + "".join(f"<th>{_escaped(heading)}</th>" for heading in headings) + "</tr>"]
    lines += ["<tr>" + "".join(f"<td>{_escaped(cell)}</td>" for cell in row) + "</tr>" for row in rows[:most]]
    rest = [_paragraph(f"{len(rows) - most:,} more are not shown.")] if len(rows) > most else []
    return "\n".join(["<table>", *lines, "</table>", *rest])


def _escaped(value: object) -> str:
    if isinstance(value, _Html):
        return value
    if isinstance(value, float):
        return f"{value:.3f}"
    return "–" if value is None else html.escape(str(value))
