"""What SimpleTOD's and DAMD's processors share."""

import functools
from pathlib import Path
from typing import Any

from transformers import PreTrainedConfig, PreTrainedTokenizerBase

from manyturn.errors import ManyturnError
from manyturn.modeling.dialogs.consensus import most_agreed
from manyturn.modeling.dialogs.kept_schema import has_own_schema, kept_schema, open_database, save_tables
from manyturn.modeling.dialogs.sequences import TAGS, Notation
from manyturn.modeling.inference.processor import Processor
from manyturn.multiwoz import domains_for
from manyturn.schema import Database


class DialogProcessor(Processor):
    """Turns the segments of a turn into tokens and back, under the schema that the config keeps.

    Args:
        config: The model's configuration.
        tokenizer: The model's tokenizer.
        database: The tables to search. By default, those of the checkpoint.
    """

    def __init__(
        self, config: PreTrainedConfig, tokenizer: PreTrainedTokenizerBase, database: Database | None = None
    ) -> None:
        super().__init__(config, tokenizer)
        self._database = database
        self.schema = kept_schema(config)
        if database is not None:
            self._check_services(database)
        self.domains = domains_for(self.schema)
        self.notation = Notation(self.domains)
        self.tag: dict[str, int] = {tag: tokenizer.convert_tokens_to_ids(tag) for tag in TAGS}
        self.encode = functools.lru_cache(2**18)(self._encode)

    def __reduce__(self) -> tuple[Any, ...]:
        """The cache of `encode` cannot be pickled, so a data loader's worker makes its own."""
        return type(self), (self.config, self.tokenizer, self._database)

    @functools.cached_property
    def database(self) -> Database:
        """The tables to search, which are read only once they are needed."""
        return self._database or open_database(self.config)

    @functools.cached_property
    def offer_tokens(self) -> list[int]:
        """The acts that name a row, where such an act is one token."""
        endings = self.notation.offer_endings
        return sorted(number for token, number in self.tokenizer.get_vocab().items() if token.endswith(endings))

    def offer_bias(self, bonus: float) -> dict[int, float]:
        """What `offer_bonus` adds to the logits of an action's tokens."""
        return dict.fromkeys(self.offer_tokens, bonus) if bonus else {}

    @property
    def writes_actions(self) -> bool:
        """Whether the model writes an action before its response."""
        return True

    def decode(self, ids: list[int]) -> str:
        """The text of some tokens, with its spacing as it was."""
        return self.tokenizer.decode(ids, clean_up_tokenization_spaces=False)

    def without_tags(self, ids: list[int]) -> str:
        """The text of a generated segment."""
        tags = self.tag.values()
        return self.decode([token for token in ids if token not in tags])

    def most_agreed_action(self, samples: list[list[int]]) -> int:
        """The number of the sampled action that agrees best with the others."""
        spans = list(map(tuple, samples))
        acts = {span: self.notation.parse_action(self.without_tags(list(span)))[0] for span in set(spans)}
        return most_agreed([acts[span] for span in spans])

    def save_pretrained(self, folder: str | Path) -> None:
        """Write the tokenizer into `folder`, and the tables of a user's own schema."""
        super().save_pretrained(folder)
        if has_own_schema(self.config):
            save_tables(self.database.schema, folder)

    def _encode(self, words: str) -> list[int]:
        # A tag that a user types stays text.
        return self.tokenizer.encode(words, add_special_tokens=False, split_special_tokens=True, verbose=False)

    def _check_services(self, database: Database) -> None:
        own, given = self.schema.state_slots, database.schema.state_slots
        if differing := set(own) ^ set(given):
            holder = "the model's" if min(differing) in own else "the data's"
            raise ManyturnError(f"the model was trained under another schema: only {holder} has {min(differing)}")
