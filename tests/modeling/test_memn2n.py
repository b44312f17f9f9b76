import pytest
import torch
from support import assert_every_parameter_moves
from transformers import pipeline, set_seed

from manyturn.modeling.memn2n.processing_memn2n import MemN2NProcessor
from manyturn.modeling.training.builder import make_builder
from manyturn.modeling.training.recipe import make_recipe
from manyturn.modeling.training.run import train

SETTINGS = {"family": "memn2n", "config": "generated", "passes": 1, "hidden_size": 16}


def make(**settings):
    builder = make_builder(make_recipe(SETTINGS | settings))
    rows = builder.corpus.load_split("train").rows[:24]
    set_seed(0)
    checkpoint = builder.build(rows)
    processor = MemN2NProcessor(
        checkpoint.model.config, checkpoint.tokenizer, builder.corpus.benchmark.candidates_for(rows)
    )
    return builder, rows, checkpoint.model, processor


@pytest.mark.parametrize(
    "variant", [{"match_types": False, "tied_candidates": False}, {"all_answers": True}, {"mask": True}]
)
def test_every_parameter_moves(variant, tmp_path):
    assert_every_parameter_moves(*make(**variant)[:2], tmp_path)


@pytest.mark.parametrize("time_features", ["age", "position"])
def test_shared_lines_give_the_state_of_the_plain_network(time_features):
    _, rows, model, processor = make(match_types=False, tied_candidates=True, time_features=time_features)
    examples = [processor.encode(row) for row in rows[:2]]
    logits, example = model(**processor.collate(examples), flat=True).logits, examples[1]
    lines = torch.stack(
        [bag.sum(0) for bag in model.words(torch.tensor(example.words)).split(example.line_lengths.tolist())]
    )
    last = example.inputs["query_lines"][-1]
    times, number = list(reversed(range(last))), 0
    if time_features == "position":
        times = []
        for facts in rows[1]["facts"]:
            turn = number + len(facts)
            times += [*range(number, turn), turn, turn]
            number = turn + 1
    speakers = torch.tensor(example.inputs["speakers"][:last])
    memories = lines[:last] + model.speakers(speakers) + model.ages.weight[times[:last]]
    state = lines[last]
    for _ in range(3):
        state = model.state_map(state) + (memories @ state).softmax(0) @ memories
    reply = model.words(torch.tensor([processor.vocabulary[word] for word in processor.candidates[0].split()])).sum(0)
    assert logits[-1, 0].item() == pytest.approx((state @ reply).item(), abs=1e-4)


def test_logits_depend_on_neither_later_turns_nor_the_answer():
    _, rows, model, processor = make(mask=True)
    whole = model.eval()(**processor.collate([processor.encode(row) for row in rows])).logits
    cut = {name: rows[0][name][:3] for name in ("user", "facts")} | {"answers": [*rows[0]["answers"][:2], ["hidden"]]}
    alone = model(**processor.collate([processor.encode(cut, with_labels=False)])).logits
    assert torch.allclose(whole[0, :3], alone[0], atol=1e-5)


def test_a_candidate_is_marked_from_the_line_that_shares_its_word():
    builder, rows, model, _ = make()
    processor = MemN2NProcessor(model.config, builder.build(rows).tokenizer, ["hello", "try inn", "call inn_phone"])
    row = {"user": ["hi", "so"], "answers": [["hello"], ["try inn"]], "facts": [[], ["inn R_phone inn_phone"]]}
    types = model.config.match_types
    assert processor.encode(row).inputs["matches"].tolist() == [
        [1, types.index("name"), 2],
        [2, types.index("r_phone"), 2],
    ]


def test_names_can_be_left_out_of_the_match_types():
    with_names, without = (make(match_names=choice)[2].config.match_types for choice in (True, False))
    assert set(with_names) - set(without) == {"name"}


def test_reinforcement_tunes_only_the_second_mask():
    builder, rows, model, processor = make(mask=True)
    model(**processor.collate([processor.encode(row) for row in rows]), reinforce=True).loss.backward()
    assert {name.split(".")[0] for name, one in model.named_parameters() if one.grad is not None} == {"policy_gate"}
    data = builder.encode(builder.build(rows), rows)
    assert [data.collate([data.examples[index]])["reinforce"] for index in (0, -1)] == [False, True]


def test_several_seeds_and_the_pipeline(tmp_path):
    settings = {"seeds": [0, 1], "train_limit": 100, "eval_limit": 5, "learning_rate": 0.05, "passes": 3}
    results = train(make_recipe(SETTINGS | settings), tmp_path)
    assert results["runs"] == ["seed-0", "seed-1"]
    assert "per_turn" in results["scores"]["test"]["std"]
    bot, hello = pipeline("dialog-response", model=str(tmp_path / "seed-1")), [{"role": "user", "content": "hello"}]
    assert bot(hello) == {"response": "welcome how may i help"}
    assert bot(hello, candidates=["only this"]) == {"response": "only this"}
    assert "welcome how may" not in (tmp_path / "seed-1/config.json").read_text()


def test_the_real_candidates(real_data):
    builder = make_builder(make_recipe({"family": "memn2n"}))
    assert len(builder.corpus.benchmark.all_candidates) == 5411
    assert len(builder.corpus.benchmark.candidates_for(builder.corpus.load_split("train").rows)) == 5411 - 692


@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_the_other_original_tasks(real_data, number, tmp_path):
    settings = {"dataset": "dialog_babi", "config": f"task{number}", "train_limit": 200, "eval_limit": 20, "passes": 2}
    scores = train(make_recipe(SETTINGS | settings | {"learning_rate": 0.03}), tmp_path)["scores"]["test"]
    assert scores["candidates"] == 4212
    assert scores["per_turn"] > 0.3
