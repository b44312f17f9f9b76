"""`response_quality` against sacrebleu and NLTK, which between them compute its BLEU and NIST."""

import sacrebleu
from nltk.translate.nist_score import corpus_nist
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a
from timing import seconds, side_by_side

from manyturn.loaders.splits import load_split
from manyturn.metrics.response_quality.scoring import ResponseQualityScorer

said = [text for row in load_split("dailydialog", None, "train").to_list() for text in row["utterances"]]


def with_peers(replies: list[str], references: list[str]) -> None:
    split = Tokenizer13a()
    sacrebleu.corpus_bleu(replies, [references])
    corpus_nist([[split(text).split()] for text in references], [split(text).split() for text in replies])


ResponseQualityScorer().score(["warm"], ["up"])
for start, size in ((0, 200), (1000, 30_000)):
    texts = (said[start : start + size], said[start + 1 : start + size + 1])
    ours = seconds(lambda texts=texts: ResponseQualityScorer().score(*texts))
    side_by_side(f"{size} replies", ours, "sacrebleu and NLTK", seconds(lambda texts=texts: with_peers(*texts)))
