"""Subword and morpheme-aware BPE (Park et al., 2020). Both mark spaces with ▁, and lose no character.

A vocabulary is published with its model, so it holds nothing that only a few dialogues say. All else is spelt with
shorter tokens, down to single bytes.
"""

import bisect
import itertools
import json
from collections import Counter
from collections.abc import Iterable
from typing import Any

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from manyturn import internals, korean
from manyturn.modeling.dialogbert.configuration_dialogbert import DialogBertConfig

FEWEST_DIALOGS = 5
"""Every token that is learnt, even a single character, occurs in at least this many dialogues."""

_SPECIAL_TOKENS = {
    "pad_token": "[PAD]",
    "unk_token": "[UNK]",
    "cls_token": "[CLS]",
    "sep_token": "[SEP]",
    "mask_token": "[MASK]",
}
_SPACE = "▁"
_BOUNDARY = "\x1f"
_RESERVED = [*_SPECIAL_TOKENS.values(), *(f"<0x{byte:02X}>" for byte in range(256))]


def _with_boundaries(texts: Any) -> Any:
    """Mark the morphemes in a text, or in texts nested in lists or tuples. None stays None."""
    if texts is None:
        return None
    if isinstance(texts, str):
        return korean.mark_morphemes(texts, _BOUNDARY)
    return type(texts)(_with_boundaries(text) for text in texts)


class MorphemeTokenizer(internals.RewritesText, PreTrainedTokenizerFast):
    """No token crosses a morpheme boundary."""

    rewrite = staticmethod(_with_boundaries)


def train_tokenizer(
    dialogs: Iterable[list[str]], vocab_size: int, by_morpheme: bool = False
) -> PreTrainedTokenizerFast:
    """Learn a vocabulary.

    Args:
        dialogs: The utterances of each training dialogue.
        vocab_size: The most tokens that it may have. Few dialogues give fewer.
        by_morpheme: Whether to split Korean text into morphemes first.
    """
    distinct = _without_repeats(dialogs)
    if by_morpheme:
        distinct = _with_boundaries(distinct)
    texts = [text for dialog in distinct for text in dialog]
    # Left to itself the trainer would break ties among rare characters at random, and a resumed run would differ.
    characters = Counter("".join(texts).replace(" ", "").replace(_BOUNDARY, ""))
    alphabet = {_SPACE, *(character for character, _ in characters.most_common(vocab_size // 2))}
    trainer = trainers.BpeTrainer(
        vocab_size=vocab_size,
        min_frequency=FEWEST_DIALOGS,
        special_tokens=_RESERVED,
        initial_alphabet=list(alphabet),
        limit_alphabet=len(alphabet),
        show_progress=False,
    )
    draft = _assemble(models.BPE(), by_morpheme)
    draft.train_from_iterator(texts, trainer)
    tokenizer_class = MorphemeTokenizer if by_morpheme else PreTrainedTokenizerFast
    return tokenizer_class(tokenizer_object=_assemble(_common_part(draft, distinct), by_morpheme), **_SPECIAL_TOKENS)


def _assemble(model: models.BPE, by_morpheme: bool) -> Tokenizer:
    """The model with all the steps before and after it."""
    tokenizer = Tokenizer(model)
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend(_SPACE), normalizers.Replace(" ", _SPACE)])
    splits = [pre_tokenizers.Split(_SPACE, "merged_with_next"), pre_tokenizers.Punctuation()]
    if by_morpheme:
        splits.insert(0, pre_tokenizers.Split(_BOUNDARY, "removed"))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(splits)
    ends = [(token, _RESERVED.index(token)) for token in ("[CLS]", "[SEP]")]
    tokenizer.post_processor = processors.TemplateProcessing(single="[CLS] $A [SEP]", special_tokens=ends)
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace(_SPACE, " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", left=1)]
    )
    return tokenizer


def _without_repeats(dialogs: Iterable[list[str]]) -> list[list[str]]:
    """Keep each wording only where it is first said.

    Logs often hold one conversation many times, as it grows or with other replies, and that must count as once.
    """
    seen: set[str] = set()
    kept = []
    for dialog in dialogs:
        new = []
        for text in dialog:
            wording = " ".join(text.casefold().split())
            if wording not in seen:
                seen.add(wording)
                new.append(text)
        kept.append(new)
    return kept


def _common_part(draft: Tokenizer, dialogs: list[list[str]]) -> models.BPE:
    """The draft's model without its rare tokens. The trainer counts occurrences, which one dialogue can supply."""
    learnt = json.loads(draft.to_str())["model"]
    # No token has a space mark except at its start, so none is found across two utterances.
    spelt = ["".join(_SPACE + text.replace(" ", _SPACE) for text in dialog) for dialog in dialogs]
    corpus, dialog_ends = "".join(spelt), list(itertools.accumulate(map(len, spelt)))

    def is_common(token: str) -> bool:
        start = 0
        for _ in range(FEWEST_DIALOGS):
            found = corpus.find(token, start)
            if found < 0:
                return False
            start = dialog_ends[bisect.bisect_right(dialog_ends, found)]
        return True

    always_kept = {*_RESERVED, _SPACE}
    in_order = sorted(learnt["vocab"], key=learnt["vocab"].get)
    tokens = [token for token in in_order if token in always_kept or is_common(token)]
    vocabulary = {token: number for number, token in enumerate(tokens)}
    # The parts of a token occur wherever it does, so no merge that is kept lacks them.
    merges = [(left, right) for left, right in learnt["merges"] if left + right in vocabulary]
    return models.BPE(vocabulary, merges, byte_fallback=True)


AutoTokenizer.register(DialogBertConfig, MorphemeTokenizer)
