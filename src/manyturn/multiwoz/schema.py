"""MultiWOZ as a schema."""

from pathlib import Path

from manyturn.multiwoz.database import Database, Venue
from manyturn.multiwoz.ontology import SEARCHABLE_DOMAINS, schema_without_tables
from manyturn.schema import Schema, Service


def load_schema(db_dir: str | Path | None = None, data_dir: str | Path | None = None, tables: bool = True) -> Schema:
    """The five domains that MultiWOZ's states are scored on.

    Args:
        db_dir: The database's folder.
        data_dir: The corpus's folder, in or beside which a folder `db` is looked for. Without either, the database
            comes from `$MANYTURN_DATA` or a download.
        tables: Whether to read the database. Without it the services have no tables, and no file is needed.
    """
    schema = schema_without_tables()
    return with_tables(schema, Database.load(db_dir, data_dir)) if tables else schema


def assistant_schema(
    db_dir: str | Path | None = None, data_dir: str | Path | None = None, tables: bool = True
) -> Schema:
    """The same domains as an assistant serves them. The arguments are those of `load_schema`."""
    schema = Schema.load(Path(__file__).with_name("assistant.yaml"), tables=False)
    return with_tables(schema, Database.load(db_dir, data_dir)) if tables else schema


def with_tables(schema: Schema, database: Database) -> Schema:
    """A `schema` of MultiWOZ's domains with the rows of `database`, whose own schema has none."""
    return schema.with_tables({name: _rows(schema.services[name], database) for name in SEARCHABLE_DOMAINS})


def _rows(service: Service, database: Database) -> list[Venue]:
    """The database's files are loose about their keys, so a column that they lack is taken as not known."""
    unknown = {slot: "" for slot in service.slots if slot != "ref" and not slot.startswith("book")}
    return [unknown | row for row in database.tables[service.name]]
