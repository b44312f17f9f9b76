"""Subword and morpheme-aware BPE (Park et al., 2020). Both mark spaces with ▁, and lose no character."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from manyturn import korean
from manyturn.modeling.dialogbert.configuration_dialogbert import DialogBertConfig

_SPECIAL = {f"{name}_token": f"[{name.upper()}]" for name in ("pad", "unk", "cls", "sep", "mask")}
_BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
_BOUNDARY = "\x1f"


class MorphemeTokenizer(PreTrainedTokenizerFast):
    """No token crosses a morpheme boundary."""

    def _encode_plus(self, text: Any, text_pair: Any = None, **options: Any) -> Any:
        return super()._encode_plus(_marked(text), _marked(text_pair), **options)


def train_tokenizer(texts: Iterable[str], vocab_size: int, by_morpheme: bool = False) -> PreTrainedTokenizerFast:
    bpe = Tokenizer(models.BPE(byte_fallback=True))
    bpe.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    steps = [pre_tokenizers.Split("▁", "merged_with_next"), pre_tokenizers.Punctuation()]
    bpe.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Split(_BOUNDARY, "removed")] * by_morpheme + steps)
    undoing = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", left=1)]
    bpe.decoder = decoders.Sequence(undoing)
    reserved = [*_SPECIAL.values(), *_BYTES]
    texts = list(map(_marked, texts) if by_morpheme else texts)
    # Left to itself the trainer would break ties among rare characters at random, and a resumed run would differ.
    alphabet = [one for one, _ in Counter("".join(texts).replace(" ", "")).most_common(vocab_size // 2)]
    alphabet = [one for one in {*alphabet, "▁"} if not (by_morpheme and one == _BOUNDARY)]
    settings: dict[str, Any] = {"initial_alphabet": alphabet, "limit_alphabet": len(alphabet), "show_progress": False}
    bpe.train_from_iterator(texts, trainers.BpeTrainer(vocab_size=vocab_size, special_tokens=reserved, **settings))
    # The trainer can only reserve the byte tokens as special ones, which decoding would skip.
    saved = json.loads(bpe.to_str())
    bpe = Tokenizer.from_str(json.dumps(saved | {"added_tokens": saved["added_tokens"][: len(_SPECIAL)]}))
    ends = [(token, reserved.index(token)) for token in ("[CLS]", "[SEP]")]
    bpe.post_processor = processors.TemplateProcessing(single="[CLS] $A [SEP]", special_tokens=ends)
    return (MorphemeTokenizer if by_morpheme else PreTrainedTokenizerFast)(tokenizer_object=bpe, **_SPECIAL)


def _marked(text: Any) -> Any:
    if isinstance(text, str):
        return korean.mark_morphemes(text, _BOUNDARY)
    return text and type(text)(map(_marked, text))


AutoTokenizer.register(DialogBertConfig, MorphemeTokenizer)
