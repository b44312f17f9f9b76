"""MultiWOZ as a schema."""

import functools
from pathlib import Path

from manyturn.multiwoz.database import Database
from manyturn.schema import Schema


def load_schema(db_dir: str | Path | None = None, data_dir: str | Path | None = None, tables: bool = True) -> Schema:
    """The five domains that MultiWOZ's states are scored on.

    Args:
        db_dir: The database's folder.
        data_dir: The corpus's folder, in or beside which a folder `db` is looked for. Without either, the database
            comes from `$MANYTURN_DATA` or a download.
        tables: Whether to read the database. Without it the services have no tables, and no file is needed.
    """
    schema = _without_tables()
    if not tables:
        return schema
    rows = Database.load(db_dir, data_dir).tables
    return schema.with_tables({name: rows[name] for name, service in schema.services.items() if service.key})


@functools.cache
def _without_tables() -> Schema:
    return Schema.load(Path(__file__).with_suffix(".yaml"), tables=False)
