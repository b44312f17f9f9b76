import evaluate
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.nist_score import corpus_nist

from manyturn import ManyturnError
from manyturn.metrics.response_quality.scoring import ResponseQualityScorer

score = ResponseQualityScorer().score
DIALOGS = [{"dialog_id": "a", "utterances": ["hi", "how are you ?", "very well thanks to you"]}]


def sentences(shortest):
    return st.lists(st.sampled_from("abcd"), min_size=shortest, max_size=9).map(" ".join)


@given(st.data(), st.integers(1, 3))
def test_agrees_with_sacrebleu_and_nltk(data, count):
    replies = [data.draw(sentences(5)), *data.draw(st.lists(sentences(0), max_size=5))]
    references = [[data.draw(sentences(1)) for _ in range(count)] for _ in replies]
    scores, words = score(replies, references), [reply.split() for reply in replies]
    assert scores["bleu"] == pytest.approx(sacrebleu.corpus_bleu(replies, list(zip(*references))).score)
    assert scores["nist"] == pytest.approx(corpus_nist([[one.split() for one in own] for own in references], words))
    pairs = [pair for own in words for pair in zip(own, own[1:])]  # noqa: RUF007
    assert scores["distinct_2"] == pytest.approx(len(set(pairs)) / len(pairs))


def test_short_and_empty_replies():
    scores = score(["a a", "", "b"], ["a a", "c", ["b", "d"]])
    assert (scores["distinct_1"], scores["distinct_2"]) == (pytest.approx(2 / 3), 1)
    assert scores["nist"] > 0 == score([""], ["a"])["nist"]


@pytest.mark.parametrize("finer", ["13a+syllables", "13a+morphemes"])
def test_korean_gets_credit_for_a_shared_stem(finer):
    if finer == "13a+morphemes":
        pytest.importorskip("mecab")
    replies, references = ["나는 오늘 학교에 갔어요"], ["나는 오늘도 학교에 갔습니다"]
    scores = [ResponseQualityScorer(tokenize=name).score(replies, references)["nist"] for name in ("13a", finer)]
    assert scores[0] < scores[1]


def test_dialogues_score_like_their_replies():
    replies, metric = ["how are you ?", "well thanks to you"], evaluate.load("response_quality")
    flat = score(replies, DIALOGS[0]["utterances"][1:])
    assert score({"A": replies}, DIALOGS) == score([replies], [DIALOGS[0]["utterances"]]) == flat
    metric.add(prediction=replies, reference=DIALOGS[0])
    assert metric.compute() == flat


@pytest.mark.parametrize(
    ("predictions", "references"),
    [(["hi"], DIALOGS), ([["hi"]], DIALOGS), ([None, "a"], ["a", "a"]), (["a"], [[]]), ([3], ["a"]), (["a"], [[1]])],
)
def test_nothing_is_guessed(predictions, references):
    with pytest.raises(ManyturnError, match=r"row 0|dialogue a"):
        score(predictions, references)
