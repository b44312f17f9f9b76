"""What SimpleTOD and DAMD share: schemas, the corpus, value swaps and grounding."""

import json
import random
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from support import ROOT, TABLES, write_json, write_lines
from transformers import pipeline

from manyturn import ManyturnError, multiwoz
from manyturn.modeling.dialogs.grounding import grounded
from manyturn.modeling.dialogs.sequences import Notation
from manyturn.modeling.dialogs.turns import Act
from manyturn.modeling.dialogs.value_swap import ValueSwapper
from manyturn.modeling.inference.processor import Processor
from manyturn.modeling.training.builder import make_builder
from manyturn.modeling.training.corpus import make_corpus
from manyturn.modeling.training.recipe import make_recipe
from manyturn.modeling.training.run import train
from manyturn.schema import Domains, Schema

DATABASE = multiwoz.Database(TABLES)
NOTATION = Notation(DATABASE.domains)
BIKES = {"schema": str(ROOT / "docs/examples/bikes.yaml"), "train_file": str(ROOT / "docs/examples/bikes.jsonl")}
SIZES = {"simpletod": {"layers": 2, "hidden_size": 64}, "damd": {"hidden_size": 32, "embedding_size": 16}}
ODD_NAMES = Schema.from_dict(
    {"Zoo_2": {"slots": {"visit day": "when", "Animal-kind": "which"}}, "Café": {"slots": {"order": "the order code"}}}
)


@pytest.fixture(scope="module", params=["simpletod", "damd"])
def bikes_run(request, tmp_path_factory):
    """Trained on copies of the example files, which are then removed."""
    files, folder = tmp_path_factory.mktemp("files"), tmp_path_factory.mktemp("run")
    shutil.copytree(ROOT / "docs/examples", files, dirs_exist_ok=True)
    own = {"schema": str(files / "bikes.yaml"), "train_file": str(files / "bikes.jsonl"), "holdout": 0}
    learning = {"learning_rate": 0.01, "muon": True, "value_swaps": 0, "per_device_train_batch_size": 2}
    train(make_recipe({"family": request.param, "save_half": True, **own, **learning, **SIZES[request.param]}), folder)
    shutil.rmtree(files)
    return folder


def test_a_model_of_a_users_own_service_chats_from_its_folder_alone(bikes_run):
    bot = pipeline("dialog-response", model=str(bikes_run))
    messages = [
        {"role": "user", "content": "I need a bike in the south."},
        {"role": "assistant", "content": "There are 2 shops. Road or electric?"},
        {"role": "user", "content": "Road. What is the number?"},
    ]
    reply = bot(messages)
    assert reply["state"] == {"bikes": {"area": "south", "kind": "road"}}
    assert (reply["response"], reply["response_delex"]) == (
        "Gear Up is on 01632 960102.",
        "[value_shop] is on [value_phone].",
    )
    rows = [{"shop": "Hub", "area": "south", "kind": "road", "phone": "555", "price": "9"}]
    assert bot(messages, tables={"bikes": rows})["response"] == "Hub is on 555."
    made = []
    for text in ("Book it for two riders on Friday.", "yes"):
        messages += [{"role": "assistant", "content": reply["response"]}, {"role": "user", "content": text}]
        assert not made
        reply = bot(messages, actions={"book_bikes": lambda **own: made.append(own)}, reference_time="2027-03-10")
    assert made == [reply["calls"][0]["arguments"]] == [{"shop": "Gear Up", "day": "2027-03-12", "riders": 2}]
    with pytest.raises(ManyturnError, match="db_dir is for MultiWOZ"):
        bot(messages, db_dir="db")


def test_such_a_run_says_what_it_is(bikes_run, tmp_path):
    card = (bikes_run / "README.md").read_text().lower()
    assert ("multiwoz" in card, "cambridge" in card, "license" in card) == (False, False, False)
    assert "passes: 100" in (bikes_run / "recipe.yaml").read_text()
    with safe_open(bikes_run / "model.safetensors", "pt") as weights:
        assert {weights.get_slice(name).get_dtype() for name in weights.keys()} == {"F16"}  # noqa: SIM118
    processor = Processor.from_pretrained(bikes_run)
    assert processor.schema.state_slots == Schema.load(BIKES["schema"]).state_slots
    processor.save_pretrained(tmp_path)
    assert (tmp_path / "tables.json").read_text() == (bikes_run / "tables.json").read_text()


def test_it_is_not_scored_under_another_schema(bikes_run):
    with pytest.raises(ManyturnError, match="trained under another schema"):
        Processor.from_pretrained(bikes_run, database=DATABASE)


def test_simpletod_can_go_on_under_a_new_schema_and_damd_says_that_it_cannot(capsys):
    def start(family):
        builder = make_builder(make_recipe({"family": family, "init_from": str(ROOT / "model_cards" / family)} | BIKES))
        return builder.processor(builder.start(builder.corpus.load_split("train").rows))

    assert list(start("simpletod").schema.services) == ["bikes"]
    assert "keeping" not in capsys.readouterr().err
    with pytest.raises(ManyturnError, match="its services: attraction, hotel"):
        start("damd")


@pytest.mark.parametrize("setting", ["other_actions", "consensus", "offer_bonus"])
@pytest.mark.parametrize("family", ["simpletod", "damd"])
def test_settings_about_actions_are_refused_for_dialogues_without_acts(family, setting):
    builder = make_builder(make_recipe({"family": family, setting: 2, **BIKES, **SIZES[family]}))
    with pytest.raises(ManyturnError, match=f"^{setting} "):
        builder.start(builder.corpus.load_split("train").rows)


def test_dialogues_in_multiwozs_layout_are_learnt_under_their_schema_or_refused(town, tmp_path):
    shutil.copytree(town / "db", tmp_path / "db")
    state = {"bikes": {"semi": {"area": "north"}, "book": {"booked": []}}}
    log = [{"text": "bikes in the north?", "metadata": {}}, {"text": "Try Spokes.", "metadata": state}]
    write_json(tmp_path / "2.1/train.json", {"MUL0001.json": {"goal": {}, "log": log}})
    settings = {"family": "damd", "data_dir": str(tmp_path), "held_out": None, "label_missing_acts": False}
    with pytest.raises(ManyturnError, match=r"dialogue mul0001: bikes-area is no state slot.*schema=FILE"):
        make_corpus(make_recipe(settings)).load_split("train")
    builder = make_builder(make_recipe(settings | {"schema": BIKES["schema"]}))
    split = builder.corpus.load_split("train")
    assert (split.source, split.license) == (f"train files in {tmp_path.name}", None)
    processor = builder.processor(builder.start(split.rows))
    (turn,) = processor.encode_dialog(split.rows[0])
    assert processor.without_tags(turn["belief"]) == " bikes-area north"
    assert processor.without_tags(turn["response"]) == " try [value_shop]."


def test_a_state_outside_the_schema_is_refused_with_its_line(tmp_path):
    turn = {"user": "a boat, please", "state": {"boats-size": "big"}, "system": "no."}
    file = write_lines(tmp_path / "own.jsonl", [{"turns": [turn]}])
    with pytest.raises(ManyturnError, match=r"own.jsonl.*1.*boats"):
        make_corpus(make_recipe({"family": "damd", **BIKES, "train_file": str(file)})).load_split("train")
    with pytest.raises(ManyturnError, match="train_file=FILE"):
        make_recipe({"family": "damd", "schema": BIKES["schema"]})


@pytest.mark.parametrize(("limit", "from_validation"), [(2, 0), (4, 1), (None, 2)])
def test_the_notes_count_what_was_trained_on(town, limit, from_validation):
    corpus = make_corpus(make_recipe({"family": "damd", "data_dir": str(town), "held_out": 1, "train_limit": limit}))
    rows = corpus.load_training()[0].rows
    notes = " ".join(corpus.notes(rows))
    assert len(rows) == (limit or 5)
    assert ("validation" in notes, f"{from_validation} of the dialogues" in notes) == (bool(from_validation),) * 2
    assert ("train_limit" in notes) == bool(limit)
    assert [row["dialog_id"] for row in corpus.load_split("validation").rows] == ["val2"]


def test_no_match_and_many_matches_give_different_prompts():
    foods = ("swiss", "greek", "dontcare")
    texts = [NOTATION.database_text({"restaurant": {"food": food}}, DATABASE) for food in foods]
    assert texts == [" restaurant=0", " restaurant=1", " restaurant=3"]


@pytest.mark.parametrize(
    ("text", "is_sound"),
    [
        (" hotel-area north hotel-name not mentioned", True),
        ("oh hotel-area north", False),
        (" hotel-area north hotel-colour red", False),
    ],
)
def test_parsing_a_belief(text, is_sound):
    assert NOTATION.parse_belief(text) == ({"hotel": {"area": "north"}}, is_sound)


VALUES = st.from_regex(r"[a-z0-9:',.&]{1,6}( [a-z0-9-]{1,6}){0,2}", fullmatch=True).filter(lambda text: text != "none")


@given(st.dictionaries(st.sampled_from(ODD_NAMES.state_slots), VALUES))
def test_beliefs_and_actions_are_read_as_they_were_written_whatever_the_names(flat):
    notation, state = Notation(Domains(ODD_NAMES)), {}
    for name, value in flat.items():
        service, _, slot = name.partition("-")
        state.setdefault(service, {})[slot] = value
    assert notation.parse_belief(notation.belief_text(state)) == (state, True)
    acts = [Act(service, "notify_success", slot) for service in state for slot in (*state[service], "none")]
    assert notation.parse_action(notation.action_text(acts)) == (acts, True)


def test_only_multiwozs_codes_are_hidden():
    assert NOTATION.utterance_text("it is ab12cd34") == " it is [reference]"
    assert Notation(Domains(ODD_NAMES)).utterance_text("it is ab12cd34") == " it is ab12cd34"


def test_swapped_values_change_in_text_and_state_alike():
    corpus = make_corpus(make_recipe({"family": "damd", **BIKES, "holdout": 0}))
    rows = corpus.load_split("train").rows
    swapped = [ValueSwapper(corpus.database, rows).swap(rows[0], 1, random.Random(seed)) for seed in range(9)]
    states = [corpus.database.domains.read_state(row["state"][-1])["bikes"] for row in swapped]
    for row, state in zip(swapped, states):
        assert row["user"] == [f"any e-bikes in the {state['area']}?", f"book two for {state['day']}."]
        assert row["system"][0].startswith(state["shop"])
        assert state["kind"] == "electric"  # which nobody spelt out
    assert all(len({state[slot] for state in states}) > 1 for slot in ("area", "day", "shop"))
    assert "friday" in json.dumps(rows[0]["state"])


@pytest.mark.parametrize(
    ("slot", "value", "said", "kept"),
    [
        ("booktime", "16:30", ["a table for 4 at 7pm"], "19:00"),
        ("booktime", "19:00", ["a table at 7"], "19:00"),
        ("booktime", "12:00", ["at 12:15, for two", "12:15 is full", "then 11:00 or 12:45"], "12:45"),
        ("booktime", "09:30", ["a table for 4"], "09:30"),
        ("name", "lotus raft", ["book the lotus rafft"], "lotus raft"),
        ("name", "lotus raft", ["somewhere cheap"], None),
        ("area", "centre", ["downtown"], "centre"),
        ("bookpeople", "1", ["just me"], "1"),
        ("food", "dontcare", ["anything"], "dontcare"),
    ],
)
def test_grounding(slot, value, said, kept):
    state = grounded({"restaurant": {slot: value}}, said, DATABASE.schema)
    assert state == ({"restaurant": {slot: kept}} if kept else {})
