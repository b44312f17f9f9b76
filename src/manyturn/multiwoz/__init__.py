"""What MultiWOZ loaders, scorers, models and users share: the ontology, the database and delexicalisation."""

from manyturn.multiwoz.database import Database
from manyturn.multiwoz.delexicalization import Delexicalizer
from manyturn.multiwoz.domains import domains_for, is_multiwoz
from manyturn.multiwoz.lexicalization import lexicalize
from manyturn.multiwoz.schema import assistant_schema, load_schema
from manyturn.spans import Span
from manyturn.text import normalize_text

__all__ = [
    "Database",
    "Delexicalizer",
    "Span",
    "assistant_schema",
    "domains_for",
    "is_multiwoz",
    "lexicalize",
    "load_schema",
    "normalize_text",
]
