"""The tracker's answers, for the `dialog-state` pipeline and for scoring."""

import copy
import json
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

from manyturn import multiwoz
from manyturn.errors import ManyturnError, wrong_type
from manyturn.modeling.dialogs.kept_schema import open_database
from manyturn.modeling.inference.arrays import in_batches
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.messages import Message, spoken_turns
from manyturn.modeling.inference.responder import Responder
from manyturn.modeling.inference.rows import Answer, Row
from manyturn.modeling.tracker.annotation import exchange_texts, services_of
from manyturn.modeling.tracker.recent import RecentConversations
from manyturn.modeling.tracker.tracking import Tracker
from manyturn.modeling.tracker.turns import TrackedTurn
from manyturn.modeling.tracker.words import ExchangeReader
from manyturn.multiwoz.schema import with_tables
from manyturn.schema import Schema

SchemaSource = str | Path | Schema | Mapping[str, object]

_TURNS_AT_ONCE = 512
_SCHEMAS_KEPT = 8


class TrackerResponder(Responder):
    """Tracks conversations. It remembers recent ones, so that one which has grown costs only its new turns.

    Args:
        checkpoint: The model, already on its device, and its tokenizer.
        fills_gaps: Whether a checkpoint with no schema of its own is helped by `gaps`. An assistant helps it itself.
    """

    def __init__(self, checkpoint: Checkpoint, fills_gaps: bool = True) -> None:
        super().__init__(checkpoint)
        self.fills_gaps = fills_gaps
        self.network = checkpoint.network()
        self.reader = ExchangeReader(self.tokenizer.backend_tokenizer, self.model.config.max_tokens)
        self._by_schema: OrderedDict[Hashable, RecentConversations] = OrderedDict()

    def answer(
        self, inputs: list[list[Message]], schema: SchemaSource | None = None, db_dir: str | None = None
    ) -> list[Answer]:
        """What each conversation's messages add up to, as a `TrackedTurn`.

        Args:
            inputs: The conversations, each ending with a message of the user's.
            schema: A schema's file, its content or a `Schema`. By default the checkpoint's own.
            db_dir: For a checkpoint with MultiWOZ's schema, the folder with its database.
        """
        recent, histories = self.conversations(schema, db_dir), list(map(message_exchanges, inputs))
        return [copy.deepcopy(dict(turn)) for turn in in_batches(recent.last_turns, histories, len, _TURNS_AT_ONCE)]

    def conversations(self, schema: SchemaSource | None, db_dir: str | None) -> RecentConversations:
        """The tracker for a schema, which is read and encoded only the first time. The arguments are `answer`'s."""
        if schema is not None and db_dir is not None:
            raise ManyturnError("db_dir is for a checkpoint's own MultiWOZ schema, and does not go with schema")
        key = (_schema_key(schema), db_dir)
        if key not in self._by_schema:
            self._by_schema[key] = RecentConversations(self._tracker(self._schema(schema, db_dir)))
            if len(self._by_schema) > _SCHEMAS_KEPT:
                self._by_schema.popitem(last=False)
        self._by_schema.move_to_end(key)
        return self._by_schema[key]

    def predict(self, rows: list[Row], schema_of: Callable[[Row], Schema] | None = None) -> list[list[dict[str, Any]]]:
        """Every turn of recorded dialogues, each from the tracker's own state before it.

        Args:
            rows: Dialogues that follow one schema.
            schema_of: Gives that schema for a row. By default it is the checkpoint's own.
        """
        if not rows:
            return []
        schema = schema_of(rows[0]) if schema_of else self._schema(None, None)
        tracker = self._tracker(schema)

        def run(batch: list[Row]) -> list[list[TrackedTurn]]:
            started = [tracker.start(services_of(row, schema)) for row in batch]
            return tracker.track(started, list(map(exchange_texts, batch)))[1]

        dialogs = in_batches(run, rows, lambda row: len(row["user"]), _TURNS_AT_ONCE)
        return [list(map(_prediction, turns)) for turns in dialogs]

    def _tracker(self, schema: Schema) -> Tracker:
        config = self.model.config
        was_tuned = getattr(config, "was_tuned", config.schema is not None)  # a bundle may have been given its schema
        return Tracker(self.network, self.reader, schema, self.fills_gaps and not was_tuned)

    def _schema(self, source: SchemaSource | None, db_dir: str | None) -> Schema:
        if isinstance(source, Schema):
            return source
        if isinstance(source, Mapping):
            return Schema.from_dict(source)
        if source is not None:
            return Schema.load(source)
        if self.model.config.schema is None:
            raise ManyturnError("this tracker has no schema of its own; name yours with schema=FILE or --schema FILE")
        database = open_database(self.model.config, db_dir, **getattr(self.model, "hub_options", {}))
        return with_tables(database.schema, database) if isinstance(database, multiwoz.Database) else database.schema


def message_exchanges(messages: Sequence[Message]) -> tuple[tuple[str, str], ...]:
    """Each turn of the user's, after what the assistant said before it. Other roles are no part of the dialogue."""
    if messages[-1]["role"] != "user":
        raise ManyturnError("the last message must be the user's")
    said = spoken_turns([{"role": "assistant", "content": ""}, *messages])
    return tuple(zip(map(str.strip, said[::2]), said[1::2]))


def _schema_key(source: object) -> Hashable:
    if isinstance(source, Schema):
        return id(source)  # its tracker keeps it alive, and equal schemas may differ in their tables
    if isinstance(source, Mapping):
        return json.dumps(source, default=str)
    if source is None or isinstance(source, str | Path):
        return source and Path(source).expanduser().resolve()
    raise wrong_type("schema to be a file's path, a mapping or a Schema", source)


def _prediction(turn: TrackedTurn) -> dict[str, Any]:
    return {"state": turn["state"], "intent": turn["intents"], "requested": turn["requested"]}
