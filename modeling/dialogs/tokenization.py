"""Training a tokenizer for the segments of a turn."""

from collections.abc import Iterable

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers
from transformers import PreTrainedTokenizerFast

from manyturn.modeling.dialogs.sequences import END_RESPONSE, TAGS


def train_tokenizer(texts: Iterable[str], vocab_size: int, key_pattern: str) -> PreTrainedTokenizerFast:
    """A lower-casing byte-level BPE.

    Args:
        texts: The segments to learn from.
        vocab_size: The most tokens that it may have.
        key_pattern: Matches a slot's name or an act, which may then become one token, as may a placeholder.
    """
    # A quarter of an hour may be one token, which is copied in one step. Any other time is an hour and its minutes.
    pieces = rf" ?(?:{key_pattern}|\d\d:(?:00|15|30|45)|\[\w+\]|\p{{L}}+|\d\d?)|:\d\d|'\p{{L}}+| ?[^\s]|\s"
    bpe = Tokenizer(models.BPE())
    bpe.normalizer = normalizers.Lowercase()
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    bpe.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Split(Regex(pieces), "isolated"), as_bytes])
    bpe.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=vocab_size,
        special_tokens=list(TAGS),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    bpe.train_from_iterator(texts, trainer)
    return PreTrainedTokenizerFast(tokenizer_object=bpe, eos_token=END_RESPONSE, pad_token=END_RESPONSE)
