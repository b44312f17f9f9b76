"""What the labels in a file mean to one model. Training, `evaluate` and `score` all read them by these rules."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from manyturn.errors import wrong_type
from manyturn.nlu.labels import commonest_first, label_key, label_parts

R = TypeVar("R", bound=Mapping[str, Any])

OUT_OF_SCOPE = ("out_of_scope", "out-of-scope", "OutOfScope", "oos", "nlu_fallback", "no_intent")
RULES_KEY = "label_rules"
"""Under this key, a saved answer states its model's rules, unless they are the usual ones."""


@dataclass(frozen=True)
class LabelRules:
    """How a row's intents are read before they are compared with a model's.

    Attributes:
        out_of_scope: The labels that stand for no intent.
        whole: The labels that have a separator in them, such as `Shipping + delivery`, which the reader has split.
    """

    out_of_scope: tuple[str, ...] = OUT_OF_SCOPE
    whole: tuple[str, ...] = ()

    @classmethod
    def of_model(cls, intents: Iterable[str] | None, out_of_scope: Iterable[str] | None = None) -> Self:
        """The rules of a model.

        Args:
            intents: Its intents. A usual label for out-of-scope text stands for no intent unless it is among them.
            out_of_scope: The further labels that it has learnt as no intent.
        """
        names = sorted(intents or ())
        keys = set(map(label_key, names))
        usual = [name for name in OUT_OF_SCOPE if label_key(name) not in keys]
        whole = [name for name in names if len(parts := label_parts(name)) > 1 and not keys.issuperset(parts)]
        return cls(tuple(dict.fromkeys([*usual, *(out_of_scope or ())])), tuple(whole))

    @classmethod
    def from_stated(cls, stated: object) -> Self:
        """The rules that `stated` has written under `RULES_KEY`."""
        if not isinstance(stated, dict) or stated.keys() - {"out_of_scope", "whole"}:
            raise wrong_type(f"{RULES_KEY} to have only out_of_scope and whole", stated)
        for names in stated.values():
            if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
                raise wrong_type(f"{RULES_KEY} to hold lists of labels", names)
        return cls(**{key: tuple(names) for key, names in stated.items()})

    def stated(self) -> dict[str, Any]:
        """What to add to a saved answer, so that it can be scored without its model."""
        usual = vars(LabelRules())
        unusual = {key: list(names) for key, names in vars(self).items() if names != usual[key]}
        return {RULES_KEY: unusual} if unusual else {}

    def applied(self, rows: Iterable[R]) -> list[R]:
        """Copies of `rows`, with their `intents` read by these rules."""
        whole = {frozenset(label_parts(name)): name for name in self.whole}
        dropped = set(map(label_key, self.out_of_scope))
        copies: list[Any] = []
        for row in rows:
            intents = row.get("intents", [])
            if joined := whole.get(frozenset(map(label_key, intents))):
                intents = [joined]
            copies.append({**row, "intents": [name for name in intents if label_key(name) not in dropped]})
        return copies


def cells_to_keep_whole(
    cells: Counter[str], labellings: Iterable[Sequence[str]], known: Collection[str], single_intent: bool | None
) -> list[str]:
    """Which of the cells that hold separators are really one label.

    Args:
        cells: Each such cell as it is written, with its number of rows.
        labellings: The intents of every training row, with those cells split.
        known: The intents that an ontology or an earlier model has, which stay as they are.
        single_intent: The recipe's. With True, a cell is split only if each of its parts is a label by itself. With
            False, it is whole only if it is known. With None, it is whole if its parts only ever occur together.
    """
    if not cells:
        return []
    company: defaultdict[str, set[tuple[str, ...]]] = defaultdict(set)
    for intents in [*labellings, *([name] for name in known)]:
        keys = tuple(map(label_key, intents))
        for key in keys:
            company[key].add(keys)
    whole = {label_parts(name): name for name in LabelRules.of_model(known).whole}
    for cell in commonest_first(cells):
        parts = label_parts(cell)
        if single_intent:
            is_one = not all((part,) in company[part] for part in parts)
        else:
            is_one = single_intent is None and all(company[part] == {parts} for part in parts)
        if is_one:
            whole.setdefault(parts, cell)
    return list(whole.values())
