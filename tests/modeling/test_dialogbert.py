import math
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import CHATS, assert_every_parameter_moves, python, write_chats
from transformers import AutoModelForSeq2SeqLM, BertModel, pipeline, set_seed

from manyturn import ManyturnError, korean
from manyturn.modeling.chats.rows import with_strangers
from manyturn.modeling.dialogbert import objectives
from manyturn.modeling.dialogbert.decoding import Setting, write_replies
from manyturn.modeling.dialogbert.processing_dialogbert import DialogBertProcessor
from manyturn.modeling.dialogbert.tokenization_dialogbert import train_tokenizer
from manyturn.modeling.inference.checkpoint import load_checkpoint
from manyturn.modeling.training.builder import make_builder
from manyturn.modeling.training.evaluation import predict_rows
from manyturn.modeling.training.recipe import make_recipe
from manyturn.modeling.training.run import train

SIZES = {"hidden_size": 32, "utterance_layers": 1, "context_layers": 1, "decoder_layers": 1, "vocab_size": 600}
ROWS = [{"dialog_id": str(number), "utterances": said} for number, said in enumerate(CHATS)]
KOREAN = ["나는 학교에 갔어요.", "너는 학교에 갔니?", "학교에 사람이 많아요"] * 5


def builder_with(**settings):
    return make_builder(make_recipe({"family": "dialogbert", **SIZES, **settings}))


@pytest.fixture(scope="module")
def untrained():
    """Large random weights, so that replies depend strongly on their contexts."""
    set_seed(0)
    checkpoint = builder_with().build(ROWS)
    for parameter in checkpoint.model.eval().parameters():
        if parameter.ndim == 2:
            parameter.data *= 12
    processor = DialogBertProcessor(checkpoint.model.config, checkpoint.tokenizer)
    return checkpoint, processor, [processor.encode(row["utterances"]) for row in ROWS]


@pytest.fixture(scope="module")
def tokenizers():
    pytest.importorskip("mecab")
    return [train_tokenizer(KOREAN, 600, by_morpheme) for by_morpheme in (False, True)]


@pytest.mark.parametrize("weight", [0, 1])
def test_every_parameter_moves(weight, tmp_path):
    builder = builder_with(
        regression_weight=weight, ranking_weight=weight, passes=4, weight_decay=0.1, learning_rate=0.01
    )
    assert_every_parameter_moves(builder, ROWS, tmp_path)


@pytest.mark.parametrize("decoding", ["greedy", "beam", "sample"])
def test_batched_equals_one_by_one(untrained, decoding):
    checkpoint, processor, dialogs = untrained
    contexts, setting = (
        [context for dialog in dialogs for context, _ in dialog],
        Setting(decoding=decoding, max_new_tokens=8),
    )
    together = write_replies(checkpoint.model, processor, contexts, setting)
    assert together == [write_replies(checkpoint.model, processor, [one], setting)[0] for one in contexts]
    assert len(set(together)) > 3


@pytest.mark.parametrize("options", [{}, {"num_beams": 3}, {"do_sample": True}])
def test_cached_equals_uncached_and_pairs_are_blocked(untrained, options):
    checkpoint, processor, dialogs = untrained
    ids, outputs = processor.collate(dialogs)["input_ids"], []
    for use_cache in (True, False):
        set_seed(0)
        outputs.append(
            checkpoint.model.generate(ids, use_cache=use_cache, max_new_tokens=12, no_repeat_ngram_size=2, **options)
        )
    assert outputs[0].equal(outputs[1])
    assert len(set(map(tuple, outputs[0][0].unfold(0, 2, 1).tolist()))) == 12


def test_reloading_gives_the_same_logits(untrained, tmp_path):
    checkpoint, processor, dialogs = untrained
    builder_with().save(checkpoint, tmp_path)
    batch, loaded = processor.collate(dialogs), AutoModelForSeq2SeqLM.from_pretrained(tmp_path)
    assert loaded(**batch).logits.equal(checkpoint.model(**batch).logits)
    assert loaded.num_parameters() == checkpoint.model.num_parameters()


def test_scores_are_those_of_the_plain_loss_with_dropout_off(untrained):
    builder = builder_with(dropout=0.5, max_new_tokens=2)
    checkpoint, (_, processor, dialogs) = builder.build(ROWS), untrained
    checkpoint.model.eval()
    scores, batch = (
        builder.corpus.score(predict_rows(builder.corpus, checkpoint, with_strangers(ROWS)), ROWS),
        processor.collate(dialogs),
    )
    loss, size = checkpoint.model(**batch).loss.item(), sum(len(text.encode()) for said in CHATS for text in said[1:])
    assert scores["perplexity"] == pytest.approx(math.exp(loss), rel=1e-4)
    assert scores["bits_per_byte"] == pytest.approx(loss * (batch["labels"] >= 0).sum().item() / math.log(2) / size)


def test_each_utterance_is_encoded_once(untrained):
    checkpoint, processor, _ = untrained
    batch, encoded = processor.collate([processor.encode(list("abcdefghi"))]), []
    with checkpoint.model.encoder.utterances.register_forward_pre_hook(
        lambda _, inputs: encoded.append(len(inputs[0]))
    ):
        checkpoint.model(**batch)
    assert (sum(encoded), checkpoint.model.encoder.present(batch["input_ids"]).sum()) == (8, 35)


def test_the_extra_objectives():
    set_seed(0)
    present = torch.arange(4) < torch.tensor([[4], [3], [1]]).repeat(1000, 1)
    ages, shuffled = objectives.shuffle_some(present, 0.4)
    assert shuffled.view(-1, 3).float().mean(dim=0).tolist() == pytest.approx([0.4, 0.4, 0], abs=0.05)
    assert present.gather(1, ages).equal(present)
    assert (ages[~shuffled] == torch.arange(4)).all()
    vectors = torch.rand(3000, 4, 2, requires_grad=True)
    masked, chosen = objectives.mask_one(vectors, present, torch.zeros(1, 2))
    shares = [(masked[chosen] == other).all(dim=1).float().mean().item() for other in (0, vectors[chosen])]
    assert shares == pytest.approx([0.8, 0.1], abs=0.03)
    assert masked[~chosen].equal(vectors[~chosen])
    assert not objectives.regression_loss(torch.zeros(3000, 2), vectors[chosen]).requires_grad
    falling, ages = torch.tensor([[[1.0], [0.5]]]), torch.tensor([[0, 1]])
    assert objectives.ranking_loss(falling, ages, ages >= 0) < objectives.ranking_loss(falling, 1 - ages, ages >= 0)


def test_training_on_the_users_chats_learns_to_use_the_context(run, tmp_path):
    chats = write_chats(tmp_path / "chats.jsonl")
    settings = {"train_file": str(chats), "passes": 150, "learning_rate": 0.005}
    train(make_recipe({"family": "dialogbert", **SIZES, **settings}), tmp_path / "run")
    scores = run("evaluate", tmp_path / "run", "decoding=greedy", "--references", chats, "--json").json
    assert scores["context_gain"] > 0.1
    assert scores["top_reply_share"] < 0.3
    said = builder_with(train_file=str(chats)).corpus.own_splits["train"][0]["utterances"]
    bot = pipeline("dialog-response", model=str(tmp_path / "run"), decoding="beam")
    assert bot([{"role": "system", "content": "Be brief."}, {"role": "user", "content": said[0]}]) == {
        "response": said[1]
    }


def test_a_repeated_dialogue_is_never_on_both_sides(tmp_path):
    chats = write_chats(tmp_path / "chats.jsonl", CHATS * 3)
    splits = builder_with(train_file=str(chats)).corpus.own_splits
    assert len(splits["test"]) == 3
    assert splits["test"][0]["utterances"] not in [row["utterances"] for row in splits["train"]]
    with pytest.raises(ManyturnError, match="is also in"):
        builder_with(train_file=str(chats), eval_file=str(chats)).corpus.load_split("test")


def test_multiwoz_text(in_town):
    assert len(builder_with(dataset="multiwoz").corpus.load_split("train").rows[0]["utterances"]) == 4


def test_starting_from_a_bert(tiny_encoder, tmp_path):
    builder = builder_with(backbone=str(tiny_encoder))
    builder.save(builder.build(ROWS), tmp_path)
    model, bert = load_checkpoint(tmp_path).model, BertModel.from_pretrained(tiny_encoder)
    for stack in (model.encoder.utterances.encoder, model.encoder.context, model.decoder.bert.encoder):
        assert stack.layer[0].output.dense.weight.equal(bert.encoder.layer[0].output.dense.weight)
    assert model.encoder.utterances.get_input_embeddings().weight.equal(bert.get_input_embeddings().weight)


@given(st.text("나는 학교에갔 .,'?aB😀\n뷁"))
def test_tokenizers_decode_to_the_original_spacing(tokenizers, text):
    for tokenizer in tokenizers:
        assert tokenizer.decode(tokenizer.encode(text), skip_special_tokens=True) == text


def test_morpheme_boundaries_survive_reloading(tokenizers, tmp_path):
    assert [one.tokenize("학교에") for one in tokenizers] == [["▁학교에"], ["▁학교", "에"]]
    builder = builder_with(tokenizer="morpheme")
    builder.save(builder.build([{"utterances": KOREAN}]), tmp_path)
    code = f"import manyturn, transformers; t = transformers.AutoTokenizer.from_pretrained({str(tmp_path)!r})"
    assert (
        python(f"{code}; print(type(t).__name__, t.encode({KOREAN[0]!a}))")
        == f"MorphemeTokenizer {tokenizers[1].encode(KOREAN[0])}"
    )


def test_without_mecab_the_message_names_the_extra(monkeypatch):
    korean._analyzer.cache_clear()
    monkeypatch.setitem(sys.modules, "mecab", None)
    with pytest.raises(ManyturnError, match="`korean` extra"):
        train_tokenizer(KOREAN, 600, by_morpheme=True)
