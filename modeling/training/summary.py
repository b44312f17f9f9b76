"""The results of a run that has several parts, such as seeds or folds."""

import statistics
from typing import Any

from manyturn.modeling.training.corpus import Scores

_SUMMED_COUNTS = ("seen_rows_left_out", "seen_rows_scored", "repeated_wordings", "rows_beyond_limit")


def summarize_runs(runs: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Combine the parts' results.

    Args:
        runs: Each part's results, by the name of its folder.

    Returns:
        Each figure's mean over the parts that have it, with the sample standard deviation under `std`.
    """
    first = next(iter(runs.values()))
    return {
        "scores": {split: _summary([run["scores"][split] for run in runs.values()]) for split in first["scores"]},
        "runs": list(runs),
        "data": {key: first["data"][key] for key in ("source", "license")},
        "notes": list(dict.fromkeys(note for run in runs.values() for note in run["notes"])),
        **{key: first[key] for key in ("parent", "parameters", "hardware") if key in first},
        "seconds": {key: round(sum(run["seconds"][key] for run in runs.values()), 1) for key in first["seconds"]},
    }


def _summary(scores: list[Scores]) -> Scores:
    names = dict.fromkeys(name for score in scores for name, value in score.items() if isinstance(value, float))
    figures = {name: [score[name] for score in scores if name in score] for name in names}
    counts = {name: sum(score.get(name) or 0 for score in scores) for name in _SUMMED_COUNTS}
    return {
        **{name: statistics.fmean(values) for name, values in figures.items()},
        "std": {name: statistics.stdev(values) for name, values in figures.items() if len(values) > 1},
        **({"per_label": _mean_by_label(scores)} if "per_label" in scores[0] else {}),
        "data": scores[0]["data"],
        **{name: count for name, count in counts.items() if count},
        "runs": len(scores),
        "signature": scores[0]["signature"],
    }


def _mean_by_label(scores: list[Scores]) -> dict[str, dict[str, float]]:
    tables = [score["per_label"] for score in scores]
    return {
        label: {"f1": statistics.fmean(table[label]["f1"] for table in tables if label in table)}
        for label in sorted({label for table in tables for label in table})
    }
