"""What MultiWOZ loaders, scorers, models and users share: the ontology, the database and delexicalisation."""

from manyturn.multiwoz.database import Database
from manyturn.multiwoz.delexicalization import Delexicalizer
from manyturn.multiwoz.lexicalization import lexicalize
from manyturn.multiwoz.schema import load_schema
from manyturn.multiwoz.spans import Span
from manyturn.multiwoz.text import normalize_text

__all__ = ["Database", "Delexicalizer", "Span", "lexicalize", "load_schema", "normalize_text"]
