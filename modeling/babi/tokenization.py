"""The vocabulary of the bAbI models: whole words, and one token for all that it lacks."""

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
from transformers import PreTrainedTokenizerFast

PAD, ENTITY = 0, 1


def word_tokenizer(words: list[str]) -> PreTrainedTokenizerFast:
    """A tokenizer that numbers `words`, which are in their plain form, after `PAD` and `ENTITY`."""
    vocabulary = {word: index for index, word in enumerate(["<PAD>", "<ENTITY>", *words])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token="<ENTITY>"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<PAD>", unk_token="<ENTITY>")
