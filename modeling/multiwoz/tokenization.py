"""A tokenizer made for MultiWOZ, and encoding with any."""

import functools
from collections.abc import Iterable
from typing import Any

from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import PreTrainedTokenizerFast

from manyturn.modeling.inference.processor import Processor
from manyturn.modeling.multiwoz.sequences import END_RESPONSE, KEY_PATTERN, TAGS
from manyturn.multiwoz import Database

# A slot name, an act or a placeholder may become one token; a time is always an hour and its minutes.
_PIECES = rf" ?(?:{KEY_PATTERN}|\[\w+\]|\p{{L}}+|\d\d?)|:\d\d|'\p{{L}}+| ?[^\s]|\s"
_OFFERS = ("inform-name", "recommend-name")


def train_tokenizer(texts: Iterable[str], vocab_size: int) -> PreTrainedTokenizerFast:
    bpe = Tokenizer(models.BPE())
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    bpe.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Split(Regex(_PIECES), "isolated"), as_bytes])
    bpe.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    bpe.train_from_iterator(
        texts,
        trainers.BpeTrainer(
            vocab_size=vocab_size, special_tokens=list(TAGS), initial_alphabet=alphabet, show_progress=False
        ),
    )
    return PreTrainedTokenizerFast(tokenizer_object=bpe, eos_token=END_RESPONSE, pad_token=END_RESPONSE)


class TextCodec(Processor):
    """The base of SimpleTOD's and DAMD's processors. `database` is MultiWOZ's, unless another is given."""

    def __init__(self, config: Any, tokenizer: Any, database: Database | None = None) -> None:
        super().__init__(config, tokenizer)
        self._database = database
        self.tag = dict(zip(TAGS, tokenizer.convert_tokens_to_ids(list(TAGS))))
        self.encode = functools.lru_cache(2**18)(self._encode)

    def __reduce__(self) -> tuple[Any, ...]:
        """The cache of `encode` cannot be pickled, so a data loader's worker makes its own."""
        return type(self), (self.config, self.tokenizer, self._database)

    @functools.cached_property
    def database(self) -> Database:
        return self._database or Database.load()

    @functools.cached_property
    def offer_tokens(self) -> list[int]:
        """The acts that name a venue, where such an act is one token. The likeliest action too rarely has one."""
        return [number for token, number in self.tokenizer.get_vocab().items() if token.endswith(_OFFERS)]

    def _encode(self, words: str) -> list[int]:
        # A tag that a user types stays text.
        return self.tokenizer.encode(words, add_special_tokens=False, split_special_tokens=True, verbose=False)

    def decode(self, ids: list[int]) -> str:
        return self.tokenizer.decode(ids, clean_up_tokenization_spaces=False)
