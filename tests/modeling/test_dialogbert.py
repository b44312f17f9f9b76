import copy
import json
import math
import pickle
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import CHATS, assert_every_parameter_moves, python, write_chats
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, BertModel, Trainer, TrainingArguments, pipeline, set_seed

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
# Enough dialogues for whole words to become tokens.
NUMBERED = [[f"{text} {number}" for text in said] for number in range(6) for said in CHATS]
KOREAN = [[f"나는 {day}일에 학교에 갔어요.", f"너는 {day}일에 학교에 갔니?"] for day in range(1, 7)]


def builder_with(**settings):
    return make_builder(make_recipe({"family": "dialogbert", **SIZES, **settings}))


@pytest.fixture(scope="module")
def untrained():
    """Large random weights, so that replies depend strongly on their contexts."""
    set_seed(0)
    checkpoint = builder_with().build([{"utterances": said} for said in NUMBERED])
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
    checkpoint, processor, _ = untrained
    ids, outputs = processor(ROWS)["input_ids"], []
    for use_cache in (True, False):
        set_seed(0)
        outputs.append(
            checkpoint.model.generate(ids, use_cache=use_cache, max_new_tokens=12, no_repeat_ngram_size=2, **options)
        )
    assert outputs[0].equal(outputs[1])
    assert len(set(map(tuple, outputs[0][0].unfold(0, 2, 1).tolist()))) == 12


def test_reloading_gives_the_same_logits(untrained, tmp_path):
    checkpoint, processor, _ = untrained
    builder_with().save(checkpoint, tmp_path)
    batch, loaded = processor(ROWS), AutoModelForSeq2SeqLM.from_pretrained(tmp_path)
    assert loaded(**batch).logits.equal(checkpoint.model(**batch).logits)
    assert loaded.num_parameters() == checkpoint.model.num_parameters()


def test_scores_are_those_of_the_plain_loss_with_dropout_off():
    builder = builder_with(dropout=0.5, max_new_tokens=2)
    checkpoint = builder.build(ROWS)
    scores = builder.corpus.score(predict_rows(builder.corpus, checkpoint, with_strangers(ROWS)), ROWS)
    batch = DialogBertProcessor(checkpoint.model.config, checkpoint.tokenizer)(ROWS)
    loss, size = checkpoint.model(**batch).loss.item(), sum(len(text.encode()) for said in CHATS for text in said[1:])
    assert scores["perplexity"] == pytest.approx(math.exp(loss), rel=1e-4)
    assert scores["bits_per_byte"] == pytest.approx(loss * (batch["labels"] >= 0).sum().item() / math.log(2) / size)


def test_each_utterance_is_encoded_once(untrained):
    checkpoint, processor, _ = untrained
    batch, encoded = processor([{"utterances": list("abcdefghi")}]), []
    with checkpoint.model.encoder.utterances.register_forward_pre_hook(
        lambda _, inputs: encoded.append(len(inputs[0]))
    ):
        checkpoint.model(**batch)
    assert (sum(encoded), checkpoint.model.encoder.present(batch["input_ids"]).sum()) == (8, 35)


@pytest.fixture
def contexts():
    """A thousand contexts each of four, three, two and one utterances."""
    set_seed(0)
    present = torch.arange(4) < torch.tensor([[4], [3], [2], [1]]).repeat(1000, 1)
    return torch.rand(4000, 4, 2, requires_grad=True), present


def test_only_contexts_of_three_or_more_utterances_are_masked(contexts):
    vectors, present = contexts
    masked, originals = objectives.mask_one(vectors, present, torch.zeros(2)), vectors[present[:, 2]]
    assert masked.present.sum(dim=1).tolist() == [4, 3] * 1000
    chosen = torch.nn.functional.one_hot(masked.places, 4).bool()
    assert masked.present[chosen].all()
    assert masked.targets.equal(originals[chosen])
    assert masked.vectors[~chosen].equal(originals[~chosen])
    shares = [(masked.vectors[chosen] == other).all(dim=1).float().mean().item() for other in (0, masked.targets)]
    assert shares == pytest.approx([0.8, 0.1], abs=0.03)
    assert not objectives.regression_loss(torch.zeros(2000, 2), masked.targets).requires_grad


def test_shuffling_and_ranking(contexts):
    vectors, present = contexts
    shuffled = objectives.shuffle_some(vectors, present, 0.4)
    assert shuffled.present.sum(dim=1).bincount().tolist() == pytest.approx([0, 0, 400, 400, 400], rel=0.15)
    assert shuffled.present.gather(1, shuffled.ages).equal(shuffled.present)
    every = objectives.shuffle_some(vectors, present, 1)
    restored = every.vectors.take_along_dim(every.ages.argsort()[..., None], dim=1)
    assert restored.equal(vectors[present[:, 1]])
    assert not every.vectors.equal(restored)
    falling, ages = torch.tensor([[[1.0], [0.5]]]), torch.tensor([[0, 1]])
    assert objectives.ranking_loss(falling, ages, ages >= 0) < objectives.ranking_loss(falling, 1 - ages, ages >= 0)


def test_generation_learns_from_every_reply_whatever_the_other_objectives(untrained):
    checkpoint, processor, _ = untrained
    model, batch = copy.deepcopy(checkpoint.model), processor(ROWS)
    whole = model(**batch).loss.item()
    model.config.shuffled_share = 1
    losses = model.train()(**batch).losses
    assert losses["generation"].item() == pytest.approx(whole, rel=1e-4)
    assert min(losses["ranking"], losses["regression"]) > 0


def test_single_exchanges_give_the_other_objectives_nothing(untrained):
    checkpoint, processor, _ = untrained
    model = copy.deepcopy(checkpoint.model).train()
    output = model(**processor([ROWS[1]]))
    output.loss.backward()
    assert (output.losses["ranking"], output.losses["regression"]) == (0, 0)
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_the_stock_trainer_evaluates_and_predicts_every_reply(untrained, tmp_path):
    checkpoint, processor, _ = untrained

    def compute_metrics(output):
        logits, labels = map(torch.tensor, output)
        return {"perplexity": torch.nn.functional.cross_entropy(logits.flatten(0, 1), labels.flatten()).exp().item()}

    # The last batch has two dialogues and five replies.
    rows = ROWS[::-1][1:] + ROWS[2:3]
    arguments = TrainingArguments(tmp_path, per_device_eval_batch_size=3, remove_unused_columns=False, use_cpu=True)
    collator = pickle.loads(pickle.dumps(processor))
    trainer = Trainer(checkpoint.model, arguments, collator, compute_metrics=compute_metrics)
    ours = builder_with().corpus.score(checkpoint.responder().predict(rows, Setting(max_new_tokens=1)), rows)
    assert trainer.evaluate(rows)["eval_perplexity"] == pytest.approx(ours["perplexity"], rel=1e-3)
    assert len(trainer.predict(rows).predictions) == len(rows)


def test_half_precision_halves_the_file_and_runs_in_full_precision(untrained, tmp_path):
    checkpoint, processor, _ = untrained
    for half in (False, True):
        builder_with(save_half=half).save(checkpoint, tmp_path / str(half))
    full, half = ((tmp_path / name / "model.safetensors").stat().st_size for name in ("False", "True"))
    assert half < 0.55 * full
    loaded = pipeline("dialog-response", model=str(tmp_path / "True"), device="cpu").model
    assert loaded.dtype == torch.float32
    assert loaded(**processor(ROWS)).loss.item() == pytest.approx(checkpoint.model(**processor(ROWS)).loss.item(), 0.01)


def test_going_on_from_a_checkpoint_with_other_objectives(tmp_path):
    plain = builder_with(regression_weight=0, ranking_weight=0)
    first = plain.build(ROWS)
    plain.save(first, tmp_path)
    second = builder_with(init_from=str(tmp_path), hidden_size=64, dropout=0.2).start(ROWS[:1])
    weights = second.model.state_dict()
    assert all(weights[name].equal(tensor) for name, tensor in first.model.state_dict().items())
    assert second.tokenizer.get_vocab() == first.tokenizer.get_vocab()
    assert second.model.decoder.config.hidden_dropout_prob == 0.2
    batch = DialogBertProcessor(second.model.config, second.tokenizer)(ROWS)
    assert second.model.train()(**batch).losses.keys() == {"generation", "ranking", "regression"}


def test_training_says_what_cannot_be_learnt(tiny_encoder, capsys):
    builder = builder_with(backbone=str(tiny_encoder))
    checkpoint = builder.build(ROWS)
    builder.encode(checkpoint, [{"utterances": ["你好", "你好" * 100, "再见"]}])
    said = capsys.readouterr().err
    assert "100% of the replies' tokens are unknown" in said
    assert "50% of the replies are too long" in said


def test_training_on_the_users_chats_learns_to_use_the_context(run, tmp_path):
    chats, unseen = (
        write_chats(tmp_path / name, part) for name, part in [("a.jsonl", NUMBERED[:-5]), ("b.jsonl", NUMBERED[-5:])]
    )
    settings = {"train_file": str(chats), "holdout": 0, "passes": 40, "learning_rate": 0.005}
    train(make_recipe({"family": "dialogbert", **SIZES, **settings}), tmp_path / "run")
    scores = run("evaluate", tmp_path / "run", "decoding=greedy", "--references", unseen, "--json").json
    assert scores["context_gain"] > 0.1
    assert scores["top_reply_share"] < 0.3
    bot = pipeline("dialog-response", model=str(tmp_path / "run"), decoding="beam")
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": NUMBERED[0][0]}]
    assert bot(messages)["response"].startswith(CHATS[0][1])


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


def test_unusual_spacing_gives_the_same_model_and_inputs(untrained):
    checkpoint, processor, _ = untrained
    pasted = [{"utterances": [f" {text}\n".replace(" ", "\xa0") for text in said]} for said in NUMBERED]
    assert builder_with().build(pasted).tokenizer.get_vocab() == checkpoint.tokenizer.get_vocab()
    assert processor.encode(pasted[0]["utterances"]) == processor.encode(NUMBERED[0])


SECRET = "hunter2Ω"
SMALL_TALK = [[f"Is room {number} free?", f"Room {number} is free."] for number in range(20)]


@pytest.mark.parametrize(
    "private",
    [
        pytest.param([[f"My password is {SECRET}", "Thanks."]], id="once"),
        pytest.param([[f"{SECRET} " * turn for turn in range(1, 30)]], id="often in one dialogue"),
        pytest.param([[f"Try {SECRET} {number}", "No."] for number in range(4)], id="in four dialogues"),
        pytest.param([[f"It is {SECRET}", *SMALL_TALK[n]] for n in range(20)], id="one message logged again and again"),
    ],
)
@pytest.mark.parametrize("others", [[], SMALL_TALK], ids=["alone", "among others"])
def test_a_secret_stays_out_of_the_saved_vocabulary(private, others, tmp_path):
    train_tokenizer(others + private, 4096).save_pretrained(tmp_path)
    saved = json.loads((tmp_path / "tokenizer.json").read_text())["model"]
    tokens = [*saved["vocab"], *map("".join, saved["merges"])]
    assert not [token for token in tokens if any(part in token for part in ("hu", "nt", "er", "Ω"))]
    assert "▁free" in tokens or not others
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    assert tokenizer.decode(tokenizer.encode(SECRET), skip_special_tokens=True) == SECRET


@given(st.lists(st.lists(st.text("ab 学校.", min_size=1, max_size=12), min_size=1, max_size=4), max_size=15))
def test_every_token_comes_from_five_dialogues(dialogs):
    tokenizer = train_tokenizer(dialogs, 600)
    for token in tokenizer.convert_ids_to_tokens(range(5 + 256, len(tokenizer))):
        spelt = token.replace("▁", " ")
        assert spelt == " " or sum(any(spelt in f" {text}" for text in dialog) for dialog in dialogs) >= 5


def test_morpheme_boundaries_survive_reloading(tokenizers, tmp_path):
    assert [one.tokenize("학교에") for one in tokenizers] == [["▁학교에"], ["▁학교", "에"]]
    builder = builder_with(tokenizer="morpheme")
    builder.save(builder.build([{"utterances": said} for said in KOREAN]), tmp_path)
    code = f"import manyturn, transformers; t = transformers.AutoTokenizer.from_pretrained({str(tmp_path)!r})"
    assert (
        python(f"{code}; print(type(t).__name__, t.encode({KOREAN[0][0]!a}))")
        == f"MorphemeTokenizer {tokenizers[1].encode(KOREAN[0][0])}"
    )


def test_without_mecab_the_message_names_the_extra(monkeypatch):
    korean._analyzer.cache_clear()
    monkeypatch.setitem(sys.modules, "mecab", None)
    with pytest.raises(ManyturnError, match="`korean` extra"):
        train_tokenizer(KOREAN, 600, by_morpheme=True)
