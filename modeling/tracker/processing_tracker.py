"""Dataset rows as the tracker's inputs."""

from typing import Any

from manyturn.errors import ManyturnError
from manyturn.modeling.dialogs.kept_schema import kept_schema
from manyturn.modeling.inference.processor import Processor
from manyturn.modeling.inference.rows import Batch, Row
from manyturn.modeling.tracker.annotation import annotated_dialog
from manyturn.modeling.tracker.batches import BatchMaker
from manyturn.modeling.tracker.configuration_tracker import TrackerConfig
from manyturn.modeling.tracker.queries import Queries
from manyturn.modeling.tracker.words import ExchangeReader
from manyturn.schema import Schema


class TrackerProcessor(Processor):
    """Collates rows that have `user`, `system` and `state`, and perhaps the other columns of `sgd`.

    Args:
        config: The model's configuration.
        tokenizer: The encoder's tokenizer.
        schema: The schema that the rows follow; by default the checkpoint's own.
    """

    def __init__(self, config: TrackerConfig, tokenizer: Any, schema: Schema | None = None) -> None:
        super().__init__(config, tokenizer)
        self.reader = ExchangeReader(tokenizer.backend_tokenizer, config.max_tokens)
        self.schema = schema or (kept_schema(config) if config.schema else None)
        self.queries = {name: Queries.of(one) for name, one in self.schema.services.items()} if self.schema else {}

    def __call__(self, rows: list[Row]) -> Batch:
        if self.schema is None:
            raise ManyturnError("this tracker has no schema of its own; give the processor one as schema=")
        dialogs = [annotated_dialog(row, self.schema) for row in rows]
        names = dict.fromkeys(name for dialog in dialogs for name in dialog.services)
        return BatchMaker(self.config, self.reader).batch(dialogs, [self.queries[name] for name in names])
