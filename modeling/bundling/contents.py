"""What a bundle holds besides its graphs: the configuration, the tokenizer and the tables.

Each file is one line, so that its checksum survives a tool that changes line endings.
"""

import inspect
import json
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer
from transformers import PreTrainedConfig

from manyturn import multiwoz
from manyturn.errors import ManyturnError
from manyturn.modeling.dialogs import kept_schema
from manyturn.modeling.inference.bundle_files import CONFIG, TOKENIZER
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.schema import Database, Schema
from manyturn.writing import write_text


def write_tables(checkpoint: Checkpoint, folder: Path, schema: str | Path | None, db_dir: str | None) -> None:
    """Write the tables of a tracker's schema, if it has one.

    Args:
        checkpoint: Any model. Its config gains `schema`, and from now on finds its tables in the bundle.
        folder: The bundle.
        schema: The file of a schema to put in place of the checkpoint's own.
        db_dir: For a checkpoint with MultiWOZ's schema, the folder with its database.
    """
    config = checkpoint.model.config
    if (schema or db_dir) and not hasattr(config, "schema"):
        raise ManyturnError(f"{'--schema' if schema else '--db-dir'} applies only to a tracker or an assistant")
    has_multiwoz_schema = not schema and getattr(config, "schema", None) and not kept_schema.has_own_schema(config)
    if db_dir and not has_multiwoz_schema:
        raise ManyturnError("--db-dir applies only to a model with MultiWOZ's schema")
    if has_multiwoz_schema:
        for domain, rows in multiwoz.Database.load(db_dir).tables.items():
            _write_line(folder / kept_schema.MULTIWOZ_FOLDER / f"{domain}_db.json", rows)
    elif schema or getattr(config, "schema", None):
        database = Database(Schema.load(schema)) if schema else kept_schema.open_database(config)
        config.was_tuned = config.schema is not None
        config.schema = kept_schema.schema_text(database)
        kept_schema.save_tables(database.schema, folder)
        if (tables := folder / kept_schema.TABLES_FILE).exists():
            _write_line(tables, json.loads(tables.read_bytes()))
    config.name_or_path = str(folder)


def write_config(checkpoint: Checkpoint, folder: Path) -> None:
    """Write the config's fields, with their defaults, and the values of the properties that we gave it."""
    config, tokenizer = checkpoint.model.config, checkpoint.tokenizer
    ours = [name for name, _ in inspect.getmembers(type(config), inspect.isdatadescriptor)]
    properties = {name: getattr(config, name) for name in ours if not hasattr(PreTrainedConfig, name)}
    values = {name: value for name, value in (config.to_dict() | properties).items() if not name.startswith("_")}
    values.pop("backbone_config", None)
    if Path(config.backbone).is_absolute():
        values["backbone"] = Path(config.backbone).name
    # The tokenizer's own file does not say which these are.
    values["special_tokens"] = {"pad_token_id": tokenizer.pad_token_id, "unk_token_id": tokenizer.unk_token_id}
    _write_line(folder / CONFIG, values)


def write_tokenizer(tokenizer: Any, folder: Path) -> None:
    """Write `tokenizer` into `folder`, without the lengths that it may have been saved with."""
    backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    backend.no_truncation()
    backend.no_padding()
    write_text(folder / TOKENIZER, backend.to_str())


def _write_line(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, ensure_ascii=False))
