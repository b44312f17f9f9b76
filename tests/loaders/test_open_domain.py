import json
import tracemalloc
import zipfile

import datasets
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write_json

from manyturn import ManyturnError
from manyturn.loaders.dailydialog.formats import read_original
from manyturn.loaders.seeded_split import split_of

TRAIN = "Hello there . __eou__ Hi ! __eou__ Tea ? __eou__\n"
TEST = "HELLO there __eou__ hi __eou__ Coffee ? __eou__\nHello there . __eou__ Hi ! __eou__ No __eou__ Why ? __eou__\n"


def load(name, folder, *config, **options):
    return datasets.load_dataset(name, *config, data_dir=str(folder), **options)


def emotion(number):
    content = {"HS01": f"질문 {number}", "SS01": "대답", "HS02": "또", "SS02": "네", "HS03": "", "SS03": ""}
    return {"profile": {"emotion": {"type": "E10"}}, "talk": {"id": {"talk-id": f"t{number}"}, "content": content}}


def sns(number):
    said = [("P1", "안녕"), ("P1", "#@이름#"), ("P2", "응"), ("P1", "밥?")]
    body = [{"participantID": speaker, "utterance": text} for speaker, text in said]
    return {"header": {"dialogueInfo": {"dialogueID": f"d{number}", "topic": "식음료"}}, "body": body}


def test_a_dialogue_that_shares_half_its_pairs_with_train_is_left_out(tmp_path):
    (tmp_path / "dialogues_train.txt").write_text(TRAIN)
    (tmp_path / "dialogues_test.txt").write_text(TEST)
    (tmp_path / "dialogues_act_test.txt").write_text("1 1 2 \n1 1 4 2\n")
    assert load("dailydialog", tmp_path)["test"].num_rows == 2
    (row,) = load("dailydialog", tmp_path, "no_leak")["test"]
    assert (row["dialog_id"], row["acts"][2:], row["emotions"]) == ("test-1", ["commissive", "question"], None)


def test_convlab_zip(tmp_path):
    turn = {"utterance": "Hi", "emotion": "fear", "dialogue_acts": {"binary": [{"intent": "inform"}]}}
    dialogs = [{"data_split": "train", "original_id": "train-0", "domains": ["Work"], "turns": [turn]}]
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("data/ontology.json", "{}")
        archive.writestr("data/dialogues.json", json.dumps(dialogs))
    assert load("dailydialog", tmp_path)["train"].to_list() == [
        {"dialog_id": "train-0", "utterances": ["Hi"], "acts": ["inform"], "emotions": ["fear"], "topic": "Work"}
    ]


@pytest.mark.parametrize(
    ("labels", "message"), [("1 1 2\n1 1\n", "line 2: expected 4 numbers"), ("1 1 2\n", "1 lines")]
)
def test_labels_that_do_not_fit(tmp_path, labels, message):
    (tmp_path / "dialogues_test.txt").write_text(TEST)
    (tmp_path / "dialogues_act_test.txt").write_text(labels)
    with pytest.raises(ManyturnError, match=message):
        load("dailydialog", tmp_path)


@given(
    st.lists(st.lists(st.text("ab ?é’", min_size=1).map(str.strip).filter(bool), min_size=1), min_size=1),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_the_original_format_round_trips(tmp_path_factory, dialogs, ending):
    path = tmp_path_factory.getbasetemp() / "dialogues_test.txt"
    path.write_bytes(ending.join("".join(f"{text} __eou__ " for text in said) for said in dialogs).encode("utf-8-sig"))
    assert [row["utterances"] for row in read_original((path,), "test")] == dialogs


@given(st.integers(0, 1000), st.integers())
def test_every_twenty_give_one_to_each_evaluation_split(block, seed):
    splits = sorted(split_of(20 * block + offset, seed) for offset in range(20))
    assert splits == ["test", *["train"] * 18, "validation"]


def test_a_repeated_korean_question_stays_in_one_split(tmp_path):
    lines = [f"질문 {number % 40}{'?' * (number // 40)};대답 {number};2  " for number in range(80)]
    (tmp_path / "ChatbotData .csv").write_text("\n".join(["q;a;LABEL", *lines]), encoding="utf-8-sig")
    splits = load("korean_chatbot", tmp_path)
    assert splits.num_rows == {"train": 72, "validation": 4, "test": 4}
    assert len({row["utterances"][0].rstrip("?") for row in splits["test"]}) == 2
    assert splits["test"][0]["label"] == 2


def test_emotion_with_published_splits(tmp_path):
    write_json(tmp_path / "Training/a.json", [emotion(0), emotion(1)])
    (tmp_path / "감성대화_Validation.json").write_text(json.dumps([emotion(2)], ensure_ascii=False), "utf-8-sig")
    splits = load("aihub_emotion", tmp_path)
    assert splits.num_rows == {"train": 2, "validation": 1}
    assert splits["validation"][0] == {
        "dialog_id": "t2",
        "utterances": ["질문 2", "대답", "또", "네"],
        "emotion": "E10",
    }


def test_a_corpus_too_small_for_every_split_still_loads(tmp_path):
    write_json(tmp_path / "a.json", [emotion(0)])
    assert sum(load("aihub_emotion", tmp_path).num_rows.values()) == 1


def test_sns_is_read_a_dialogue_at_a_time(tmp_path):
    path = write_json(tmp_path / "식음료.json", {"numberOfItems": 6000, "data": list(map(sns, range(6000)))})
    builder = datasets.load_dataset_builder("aihub_sns", data_dir=str(tmp_path))
    tracemalloc.start()
    rows = list(builder.read("test", (path,)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(rows), rows[0]["utterances"]) == (300, ["안녕 #@이름#", "응", "밥?"])
    assert peak < path.stat().st_size
    assert next(iter(load("aihub_sns", tmp_path, split="test", streaming=True))) == rows[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps({"data": [sns(0), {"body": []}]}), "dialogue 2: no key 'header'"),
        (json.dumps({"data": [sns(0)]})[:-9], "not valid UTF-8 JSON"),
        (json.dumps([emotion(0)]), "no dialogues in the structure of aihub_sns"),
    ],
    ids=["a key missing", "cut off", "the other corpus"],
)
def test_bad_aihub_files(tmp_path, text, message):
    (tmp_path / "train.json").write_text(text)
    with pytest.raises(ManyturnError, match=message):
        load("aihub_sns", tmp_path)


def test_aihub_has_no_download():
    with pytest.raises(ManyturnError, match="needs registration"):
        datasets.load_dataset("aihub_sns")


def test_the_real_counts(real_data):
    assert datasets.load_dataset("dailydialog", "no_leak").num_rows["test"] == 1000 - 149 - 92
    assert load("dailydialog", real_data / "dailydialog/original").num_rows == {"validation": 1000, "test": 1000}
    assert sum(datasets.load_dataset("korean_chatbot").num_rows.values()) == 11_823
