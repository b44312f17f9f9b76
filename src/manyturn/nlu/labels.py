"""The names of intents and slots, as people and programs write them."""

import re
import unicodedata
from collections import Counter

from manyturn.errors import ManyturnError, wrong_type

# A plus joins Rasa's intents, but is part of names like "c++" and "18+".
_BETWEEN_NAMES = re.compile(r"[,;|\n]|(?<=\w)\s*\+\s*(?=\w)")
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)"|[‘“]([^’”]*)[’”]""")
_BRACKETED = re.compile(r"\[(.*)\]|\((.*)\)|\{(.*)\}|set\(()\)", re.DOTALL)
_LIST_SIGNS = re.compile(r"""[][(){}'"‘“]""")
_NUMPY_SCALAR = re.compile(r"""np\.\w+\(('[^']*'|"[^"]*"|[\d.]+)\)""")  # in a list, as NumPy 2 prints it
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")  # they come with pasted text
_WHOLE_NUMBER = re.compile(r"(\d+)\.0+")
# How pandas, R, SQL and spreadsheets write a cell with nothing in it. "None" is a usual name for an intent.
_BLANKS = {"", "-", "–", "—", "nan", "NaN", "NA", "<NA>", "n/a", "N/A", "#N/A", "null", "NULL", "\\N"}


def label_key(name: str) -> str:
    """What the spellings of one label have in common. Training and every scorer go by it.

    >>> label_key("Lost  Card."), label_key("lost_card")
    ('lost_card', 'lost_card')
    """
    return "_".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".").split())


def label_parts(name: str) -> tuple[str, ...]:
    """The keys of the labels that a cell with this `name` in it is split into.

    >>> label_parts("Shipping + delivery"), label_parts("c++")
    (('shipping', 'delivery'), ('c++',))
    """
    parts = map(_name, _BETWEEN_NAMES.split(name))
    return tuple(dict.fromkeys(label_key(part) for part in parts if part not in _BLANKS))


def as_one_label(written: object, labels: list[str]) -> str | None:
    """What was `written`, if it was read as several `labels` but could be one: it is on one line, and is no list."""
    if len(labels) < 2 or not isinstance(written, str) or "\n" in written.strip():
        return None
    return _name(written) if label_parts(written) == tuple(map(label_key, labels)) else None


def commonest_first(spellings: Counter[str]) -> list[str]:
    """The counted `spellings` in an order that does not depend on that of the rows. In a tie, the plainest leads."""
    return sorted(spellings, key=lambda name: (-spellings[name], len(name), not name.islower(), " " in name, name))


def read_labels(written: object) -> list[str]:
    """The distinct labels in a table's cell or a JSON value.

    Args:
        written: A list of names, one name or number, names with separators between them, or a list as Python, numpy
            or JSON prints it.

    >>> read_labels("['cancel', 'book']"), read_labels("greet+fly"), read_labels(0)
    (['cancel', 'book'], ['greet', 'fly'], ['0'])
    """
    items = _split(written) if isinstance(written, str) else written if isinstance(written, list) else [written]
    names = [name for name in map(_name, items) if name not in _BLANKS]
    if len(names) > len(set(names)) and set(names) <= {"0", "1"}:
        raise ManyturnError(f"{written!r} seems to be one flag for each label; list the labels' names instead")
    return list(dict.fromkeys(names))


def _split(cell: str) -> list[str]:
    cell = _NUMPY_SCALAR.sub(r"\1", _INVISIBLE.sub("", cell)).strip()
    if not _LIST_SIGNS.search(cell):
        return _BETWEEN_NAMES.split(cell)
    bracketed = _BRACKETED.fullmatch(cell)
    inside = "".join(bracketed.groups("")) if bracketed else cell
    if _QUOTED.search(inside) and not _QUOTED.sub("", inside).strip(",;| \n"):
        return ["".join(groups) for groups in _QUOTED.findall(inside)]
    if bracketed and re.fullmatch(r"[\d.\s]+", inside):  # numpy puts no commas between numbers
        return inside.split()
    names = _BETWEEN_NAMES.split(inside)
    if any(re.search(r"""[\[\]{}"]|^\s*'""", name) for name in names):
        raise ManyturnError(f"cannot read {cell!r} as labels; write their names with commas between them")
    return names


def _name(item: object) -> str:
    if isinstance(item, dict):  # as the pipeline and Rasa give an intent
        item = item.get("label", item.get("name", item))
    if item is None:
        return ""
    if isinstance(item, bool) or not isinstance(item, str | int | float):
        raise wrong_type("intents to be a list of names", item)
    name = _INVISIBLE.sub("", str(item)).strip()
    number = _WHOLE_NUMBER.fullmatch(name)  # pandas turns a column of whole numbers with a gap into floats
    return number[1] if number else name
