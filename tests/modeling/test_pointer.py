import random
import re

import datasets
import pytest
from support import ROOT, assert_every_parameter_moves
from transformers import AutoModel, pipeline

from manyturn import ManyturnError
from manyturn.modeling.inference.checkpoint import load_checkpoint
from manyturn.modeling.pointer.templates import learn_templates
from manyturn.modeling.training.builder import make_builder
from manyturn.modeling.training.evaluation import predict_rows
from manyturn.modeling.training.recipe import make_recipe

RELEASED = ROOT / "model_cards/babi-pointer"


@pytest.fixture(scope="module")
def builder():
    return make_builder(make_recipe({"family": "pointer", "config": "generated", "max_steps": 3}))


@pytest.fixture(scope="module")
def rows(builder):
    return builder.corpus.load_split("train").rows[:100]


def test_templates_come_from_the_dialogues(rows):
    templates, fillers = learn_templates(rows)
    assert ["api_call", None, None, None, None] in templates
    assert ["may", "i", "suggest", None] in templates
    assert ["your", "table", "is", "reserved"] in templates
    assert "oslo" in fillers


def test_every_parameter_moves(builder, rows, tmp_path):
    assert_every_parameter_moves(builder, rows, tmp_path)


def test_a_reply_depends_on_neither_its_batch_nor_later_turns(builder, rows):
    checkpoint = builder.build(rows)
    together = predict_rows(builder.corpus, checkpoint, rows[:8])
    for row, replies in zip(rows, together):
        cut = {name: row[name][:3] for name in ("user", "facts")} | {"answers": [*row["answers"][:2], ["hidden"]]}
        assert predict_rows(builder.corpus, checkpoint, [cut]) == [replies[:3]]


def test_auto_class_reloads_the_same_weights(builder, rows, tmp_path):
    checkpoint = builder.build(rows)
    builder.save(checkpoint, tmp_path)
    loaded = AutoModel.from_pretrained(tmp_path).state_dict()
    assert all(loaded[name].equal(tensor) for name, tensor in checkpoint.model.state_dict().items())


@pytest.fixture(scope="module")
def bot():
    return pipeline("dialog-response", model=str(RELEASED))


def test_a_conversation_about_names_never_seen(bot):
    facts = "\n".join(
        f"{name} R_rating {stars}\n{name} R_phone {name}_line" for name, stars in [("Fjord", 3), ("Skerry", 7)]
    )
    messages, replies = [], []
    for line in [
        "Hello!",
        "can you book a table in Tromsø for four people with Sami food in a cheap price range",
        "",
        "",
        facts,
    ]:
        messages.append({"role": "tool" if line is facts else "user", "content": line})
        replies.append(bot(messages)["response"])
        messages.append({"role": "assistant", "content": replies[-1]})
    assert replies[3:] == ["api_call Sami Tromsø four cheap", "what do you think of this option: Skerry"]
    assert bot([messages[:1], messages[:7]]) == [{"response": replies[0]}, {"response": replies[3]}]


@pytest.mark.parametrize(
    "messages",
    [
        "hello",
        [],
        [{"role": "usr", "content": "hi"}],
        [{"role": "assistant", "content": "hi"}],
        [{"role": "user", "content": "a " * 600}],
    ],
)
def test_bad_conversations(bot, messages):
    with pytest.raises(ManyturnError):
        bot(messages)


@pytest.mark.parametrize("split", ["test", "test_oov"])
@pytest.mark.parametrize("renamed", [False, True])
def test_released_model_on_the_real_data(real_data, builder, split, renamed):
    rows = datasets.load_dataset("permuted_babi", split=split).to_list()
    if renamed:
        calls = [valid[0].split() for row in rows for valid in row["answers"] if valid[0].startswith("api_call")]
        entities, names = {word for call in calls for word in call[1:3]}, {}

        def rename(value):
            if isinstance(value, list):
                return list(map(rename, value))
            return re.sub(
                r"\S+",
                lambda word: made_up(word[0]) if word[0] in entities or word[0].startswith("resto_") else word[0],
                value,
            )

        def made_up(word):
            return names.setdefault(word, "".join(random.Random(word).choices("qxzjkv", k=16)))

        rows = [{column: rename(value) for column, value in row.items()} for row in rows]
        assert len(names) > 1000
    assert (
        builder.corpus.score(predict_rows(builder.corpus, load_checkpoint(RELEASED), rows), rows)["per_dialog"] >= 0.99
    )
