"""The codes in MultiWOZ's text. They cost many tokens and no state holds one, so a history shows only their kind."""

import re

_CODES = {
    "phone": r"\d{9,12}",
    "postcode": r"(?:cb|pe)\d\d\d?[a-z]{2}",
    "id": r"tr\d{4}",
    "reference": r"(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{8}",
}
_ANY_CODE = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _CODES.items())
_CODE = re.compile(rf"\b(?:{_ANY_CODE})\b")


def without_codes(normalized: str) -> str:
    """Replace each code in normalised text with its kind.

    >>> without_codes("call 01223000001 about tr0002.")
    'call [phone] about [id].'
    """
    return _CODE.sub(lambda match: f"[{match.lastgroup}]", normalized)
