"""Overlap with references, and variety, of open-domain replies."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from manyturn import korean
from manyturn.errors import ManyturnError, wrong_type
from manyturn.ids import ID
from manyturn.metrics import bleu
from manyturn.metrics.ngrams import Grams, number_grams, number_tokens
from manyturn.metrics.pairing import Pairs, as_list
from manyturn.metrics.response_quality import nist
from manyturn.metrics.scorer import ALLOW_PARTIAL, Scorer, Settings, Tally, option, predicted_turns, ratio, sum_by_row

_HANGUL = re.compile("[가-힣ㄱ-ㅣ]")
_SPLITTERS = {
    "13a+syllables": lambda text: _HANGUL.sub(r" \g<0> ", text),
    "13a+morphemes": lambda text: korean.mark_morphemes(text, " "),
    "13a": lambda text: text,
}
_DISTINCT_WIDTH = 4  # distinct and all n-grams, for two orders


@dataclass(frozen=True)
class ResponseQualityScorer(Scorer):
    """BLEU, NIST and the share of distinct words and word pairs.

    Args:
        tokenize: How Korean is split: `13a+syllables`, `13a+morphemes` or `13a`.
        lowercase: Ignore case.
        allow_partial: Score the rows that have a prediction, and count the rest.
    """

    name = "response_quality"
    columns = ("utterances", "reference", ID)
    benchmark = "dailydialog"
    answer_key = "response"

    tokenize: str = option("13a+syllables", f"how Korean is split: {', '.join(_SPLITTERS)}", _SPLITTERS)
    lowercase: bool = option(False, "ignore case")
    allow_partial: bool = option(False, ALLOW_PARTIAL)

    def protocol(self) -> Settings:
        settings: Settings = {"tokenize": self.tokenize, "lowercase": self.lowercase, "nist_order": nist.ORDER}
        return {**settings, "partial": True} if self.allow_partial else settings

    def first_turns(self, prediction: object, count: int) -> object:
        """A row is predicted whole or not at all."""
        return prediction

    def count(self, pairs: Pairs) -> Tally:
        lacking = [index for index, prediction in enumerate(pairs.predictions) if prediction is None]
        if lacking and not self.allow_partial:
            raise ManyturnError(
                f"{pairs.place(lacking[0])}: no prediction ({len(lacking)} in all); name the --config that was "
                "predicted, such as no_leak, or score what is present with allow_partial=True (--allow-partial)"
            )
        rows = self.each_row(pairs, _read_row)
        hypotheses = [self._words(reply) for row in rows for reply, _ in row]
        references = [list(map(self._words, several)) for row in rows for _, several in row]
        if not hypotheses:
            raise ManyturnError("there is nothing to score")
        size, sentence_of = len(hypotheses), np.repeat(np.arange(len(references)), list(map(len, references)))
        unigrams = number_tokens([*hypotheses, *(one for several in references for one in several)])
        orders = number_grams(unigrams, nist.ORDER)
        has_several = len(sentence_of) > size
        sentences = np.column_stack(
            [
                bleu.counts_against_several(hypotheses, references)
                if has_several
                else bleu.counts_against_one(unigrams, size),
                nist.sentence_counts(orders, sentence_of, size),
                *(_distinct_counts(grams, size) for grams in orders[:2]),
            ]
        )
        lengths = list(map(len, rows))
        details = {"missing_rows": len(lacking)} if self.allow_partial else {}
        settings = {"references": max(map(len, references))}
        return Tally(sum_by_row(sentences, lengths), _figures, details, settings, lengths)

    def _words(self, text: str) -> list[str]:
        return bleu.tokenize(_SPLITTERS[self.tokenize](text.lower() if self.lowercase else text))


def _read_row(
    prediction: object, utterances: object, reference: object, dialog_id: object
) -> list[tuple[str, list[str]]]:
    """Replies with their references. A whole dialogue has a reply for each utterance after its first."""
    if prediction is None:
        return []
    if isinstance(prediction, Mapping):  # a pipeline's answer
        prediction = prediction.get("response", prediction)
    if reference is None and (dialog_id is not None or not isinstance(prediction, str | None)):
        said = _texts(as_list(utterances, "a list of utterances, since the prediction is not a string"))
        return [(reply, [text]) for reply, text in zip(dialog_replies(prediction, said), said[1:])]
    reference = utterances if reference is None else reference
    several = [reference] if isinstance(reference, str) else as_list(reference, "a reference or a list of them")
    if not several:
        raise ManyturnError("it has no reference")
    return [(_texts([prediction])[0], _texts(several))]


def dialog_replies(prediction: object, utterances: list[str]) -> list[str]:
    """The replies in a dialogue's `prediction`: one for each of its `utterances` after the first."""
    turns = predicted_turns(prediction, max(len(utterances) - 1, 0))
    return _texts([turn.get("response") if isinstance(turn, Mapping) else turn for turn in turns])


def _texts(items: list[Any]) -> list[str]:
    for item in items:
        if not isinstance(item, str):
            raise wrong_type("a string", item)
    return items


def _distinct_counts(grams: Grams, size: int) -> np.ndarray:
    """An n-gram's one count is shared among its occurrences, so that the sentences' counts add up."""
    in_hypothesis = grams.owners < size
    owners, numbers = grams.owners[in_hypothesis], grams.numbers[in_hypothesis]
    shares = np.bincount(owners, 1 / np.bincount(numbers)[numbers], minlength=size)
    return np.column_stack([shares, np.bincount(owners, minlength=size)])


def _figures(sums: np.ndarray) -> dict[str, float]:
    distinct_words, words, distinct_pairs, word_pairs = sums[-_DISTINCT_WIDTH:]
    return {
        "bleu": bleu.corpus_bleu(sums[: bleu.WIDTH]),
        "nist": nist.corpus_nist(sums[bleu.WIDTH : -_DISTINCT_WIDTH]),
        "distinct_1": round(ratio(distinct_words, words), 12),
        "distinct_2": round(ratio(distinct_pairs, word_pairs), 12),
    }
