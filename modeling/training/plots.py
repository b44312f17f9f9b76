"""A run's training curve and its scores by label or domain, drawn from its results."""

import warnings
from pathlib import Path
from typing import Any

# SVG with its text left as text shows labels in any script, whatever fonts are installed here.
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "manyturn", "text.parse_math": False}
_BREAKDOWNS = {"per_label": ("f1",), "per_domain": ("inform", "success", "joint_goal_accuracy")}
_PERCENTAGES = ("inform", "success")
_MOST_BARS = 60


def write_plots(folder: Path, results: dict[str, Any], curves: list[dict[Any, float]]) -> list[str]:
    """Draw a run's pictures.

    Args:
        folder: Where to write them.
        results: The run's, with its `scores`.
        curves: The loss by step, for the run or for each of its parts.

    Returns:
        The files' names.
    """
    import matplotlib

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figures = {"training.svg": _curves(curves)}
        if results["scores"]:
            figures["scores.svg"] = _bars(*_breakdown(results["scores"]))
        for name, figure in figures.items():
            figure.savefig(folder / name, metadata={"Date": None, "Creator": None}, bbox_inches="tight")
    return list(figures)


def _axes(height: float) -> Any:
    from matplotlib.figure import Figure

    return Figure((6, height)).subplots()


def _curves(curves: list[dict[Any, float]]) -> Any:
    axes = _axes(3)
    for losses in curves:
        axes.plot(list(map(int, losses)), list(losses.values()), marker=".")
    axes.set(xlabel="step", ylabel="training loss")
    return axes.figure


def _breakdown(splits: dict[str, dict[str, Any]]) -> tuple[str, dict[str, dict[str, float]]]:
    """A title, and each series' percentage by name. Without labels or domains, the series are the splits."""
    split = "test" if "test" in splits else next(iter(splits))
    for table, figures in _BREAKDOWNS.items():
        if entries := splits[split].get(table):
            names = sorted(entries, key=lambda name: entries[name].get("support", 0), reverse=True)[:_MOST_BARS]
            series = {}
            for figure in figures:
                if any(figure in entry for entry in entries.values()):
                    scale = 1 if figure in _PERCENTAGES else 100
                    series[figure] = {name: scale * entries[name].get(figure, 0) for name in names}
            if series:
                return f"{split}, {table.replace('_', ' ')}", series
    return "scores", {
        split: {name: 100 * value for name, value in scores.items() if _is_share(name, value)}
        for split, scores in splits.items()
    }


def _is_share(name: str, value: Any) -> bool:
    return isinstance(value, float) and abs(value) <= 1 and name not in ("bleu", "nist", "bits_per_byte")


def _bars(title: str, series: dict[str, dict[str, float]]) -> Any:
    names = list(dict.fromkeys(name for values in series.values() for name in values))
    axes, width = _axes(1 + 0.18 * len(names) * len(series)), 0.8 / len(series)
    for number, (label, values) in enumerate(series.items()):
        places = [place + (number + 0.5) * width - 0.4 for place in range(len(names))]
        axes.barh(places, [values.get(name, 0) for name in names], width, label=label)
    axes.set_yticks(range(len(names)), names)
    axes.set(title=title, xlabel="%", ylim=(len(names) - 0.5, -0.5))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return axes.figure
