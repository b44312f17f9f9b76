"""Dialogue ids."""

ID = "dialog_id"


def normalize_id(dialog_id: object) -> str:
    """Ids match ignoring case and a `.json` ending."""
    return str(dialog_id).strip().lower().removesuffix(".json")
