"""Dialogue acts, which every version writes in the same form."""

from collections.abc import Callable

from manyturn.loaders.dialog import Act


def read_acts(annotation: object, slot_name: Callable[[str, str], str]) -> list[Act] | None:
    """The acts of one turn, or None if it is not annotated.

    Args:
        annotation: Such as `{"Hotel-Inform": [[slot, value], ...]}`.
        slot_name: Gives the standard name from a domain and the version's own name for a slot.
    """
    if not isinstance(annotation, dict):
        return None
    acts = []
    for name, pairs in annotation.items():
        domain, _, act = name.lower().partition("-")
        for slot, value in pairs or [("none", "none")]:
            acts.append({"domain": domain, "act": act, "slot": slot_name(domain, slot), "value": str(value).lower()})
    return acts
