"""How a checkpoint keeps its schema in its config, and its tables in a file beside that."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from manyturn import multiwoz
from manyturn.errors import ManyturnError
from manyturn.files import read_json
from manyturn.modeling.inference.checkpoint import checkpoint_file
from manyturn.schema import Database, Schema
from manyturn.schema.binding import TableSource
from manyturn.writing import write_json

if TYPE_CHECKING:
    from transformers import PreTrainedConfig

MULTIWOZ = "multiwoz"  # stands for MultiWOZ's schema, whose tables are the benchmark's and are not copied
CAMBRIDGE = "cambridge"  # the same for `multiwoz.assistant_schema`
TABLES_FILE = "tables.json"
MULTIWOZ_FOLDER = "multiwoz_db"  # where a bundle, unlike a checkpoint, keeps those


def schema_text(database: Database) -> str:
    """What a config holds as its `schema`. It is text, as saving a config would sort a mapping's keys."""
    if isinstance(database, multiwoz.Database):
        return MULTIWOZ
    return json.dumps(database.schema.to_dict(), ensure_ascii=False)


def has_own_schema(config: "PreTrainedConfig") -> bool:
    """Whether a checkpoint's schema is a user's. One that names none has MultiWOZ's."""
    return getattr(config, "schema", MULTIWOZ) not in (MULTIWOZ, CAMBRIDGE)


def kept_schema(config: "PreTrainedConfig") -> Schema:
    """A checkpoint's schema, without tables."""
    if _is_cambridge(config):
        return multiwoz.assistant_schema(tables=False)
    return Schema.from_dict(json.loads(config.schema)) if has_own_schema(config) else multiwoz.load_schema(tables=False)


def save_tables(schema: Schema, folder: str | Path) -> None:
    """Write the rows of a user's own schema into a checkpoint's folder."""
    tables = {name: list(service.table) for name, service in schema.services.items() if service.table is not None}
    if tables:
        write_json(Path(folder, TABLES_FILE), tables)


def open_database(
    config: "PreTrainedConfig",
    db_dir: str | None = None,
    tables: Mapping[str, TableSource] | None = None,
    **hub_options: Any,
) -> Database:
    """The database that a checkpoint replies from.

    Args:
        config: The checkpoint's, which says where it was loaded from.
        db_dir: For a MultiWOZ model, the folder with its database.
        tables: For any other, files or rows to use in place of some services' saved ones.
        **hub_options: Those that the checkpoint was loaded with, such as `revision`.
    """
    if not has_own_schema(config):
        if tables:
            raise ManyturnError("this model replies from MultiWOZ's tables; give their folder as db_dir")
        if not db_dir and config.name_or_path and Path(config.name_or_path, MULTIWOZ_FOLDER).is_dir():
            db_dir = str(Path(config.name_or_path, MULTIWOZ_FOLDER))
        return Database(multiwoz.assistant_schema(db_dir)) if _is_cambridge(config) else multiwoz.Database.load(db_dir)
    if db_dir:
        raise ManyturnError("db_dir is for MultiWOZ's database; give this model other rows as tables={SERVICE: FILE}")
    schema, sources = kept_schema(config), dict(tables or {})
    if missing := [name for name, service in schema.services.items() if service.key and name not in sources]:
        saved = checkpoint_file(config.name_or_path, TABLES_FILE, **hub_options) if config.name_or_path else None
        if saved is None:
            is_tracker = getattr(config, "family", None) == "tracker"
            remedy = (
                "a schema with tables as schema=FILE" if is_tracker else f"its rows as tables={{{missing[0]!r}: FILE}}"
            )
            raise ManyturnError(f"this model has no {TABLES_FILE}; give {remedy}")
        sources = read_json(saved) | sources
    return Database(schema.with_tables(sources))


def _is_cambridge(config: "PreTrainedConfig") -> bool:
    return getattr(config, "schema", None) == CAMBRIDGE
