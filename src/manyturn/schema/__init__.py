"""Schemas: the services that a dialogue can be about, with their slots, intents and tables."""

from manyturn.schema.database import Database
from manyturn.schema.domains import Domains
from manyturn.schema.schema import Schema
from manyturn.schema.service import Intent, Service, Slot
from manyturn.schema.table import Table

__all__ = ["Database", "Domains", "Intent", "Schema", "Service", "Slot", "Table"]
