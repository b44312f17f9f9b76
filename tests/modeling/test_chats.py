import json

import pytest
from support import CHATS, write_chats, write_lines

from manyturn import ManyturnError
from manyturn.modeling.chats.reading import read_dialogs
from manyturn.modeling.training.corpus import make_corpus
from manyturn.modeling.training.recipe import make_recipe

HELLO = {"role": "user", "content": "Hello"}
HI = {"role": "assistant", "content": "Hi there"}


def corpus_with(**settings):
    return make_corpus(make_recipe({"family": "dialogbert", **settings}))


@pytest.mark.parametrize(
    "record",
    [
        {"id": 7, "messages": [HELLO, HI]},
        {"dialogue_id": "7", "utterances": ["Hello", "Hi there"], "topic": "greetings"},
        {"ID": 7, "Utterances ": ["Hello", "Hi there"], "messages": None, "dialog_id": None},
        {"id": 7, "messages": [HELLO, HI | {"content": "Hi"}, {"role": "Assistant", "content": "there"}]},
    ],
)
def test_forms_of_one_dialogue_give_one_row(record, tmp_path):
    rows = read_dialogs(write_lines(tmp_path / "chats.jsonl", [record]))
    assert rows == [{"dialog_id": "7", "utterances": ["Hello", "Hi there"]}]


@pytest.mark.parametrize(
    ("record", "complaint"),
    [
        ({"mesages": [HELLO, HI]}, "no key 'messages' or 'utterances'; it has mesages"),
        ({"messages": [HELLO, HI], "utterances": ["Bye", "Bye"]}, "both 'messages' and 'utterances'"),
        ({"messages": [HELLO, HI, HELLO], "completion": "Yes?"}, "both 'messages' and 'completion'"),
        ({"messages": [HELLO, HI], "Messages": [HI, HELLO]}, "'messages' appears twice"),
        ({"messages": [HELLO, HI | {"role": "asistant"}]}, "unknown role 'asistant'"),
        ({"messages": [HELLO, HELLO]}, "needs an utterance and a reply"),
        ({"messages": [HELLO, HI | {"content": " "}]}, "utterance 2 is empty"),
        ({"utterances": "Hello. Hi."}, "a list of strings"),
        ({"utterances": ["Hello", None]}, "utterance 2 to be a string"),
    ],
)
def test_a_record_that_is_not_a_whole_dialogue_is_refused_with_its_line(record, complaint, tmp_path):
    with pytest.raises(ManyturnError, match=f"line 2: .*{complaint}"):
        read_dialogs(write_lines(tmp_path / "chats.jsonl", [{"messages": [HELLO, HI]}, record]))


def test_training_says_what_was_read_and_left_out(tmp_path, capsys):
    record = {"messages": [{"role": "system", "content": "Be brief."}, HELLO, HI, HELLO]}
    corpus_with(train_file=str(write_lines(tmp_path / "chats.jsonl", [record] * 2)), holdout=0).load_training()
    said = capsys.readouterr().err
    assert "leaving out the system messages (2)" in said
    assert "2 dialogues with 4 replies" in said


def write_aihub(folder, **sizes):
    for name, size in sizes.items():
        talks = [
            {
                "profile": {"emotion": {"type": "E10"}},
                "talk": {"id": {"talk-id": f"{name}-{n}"}, "content": {"HS01": f"안녕 {name} {n}", "SS01": "네"}},
            }
            for n in range(size)
        ]
        (folder / name).mkdir()
        (folder / name / "talks.json").write_text(json.dumps(talks))
    return corpus_with(dataset="aihub_emotion", data_dir=str(folder), load_best_model_at_end=True)


def test_aihub_is_scored_on_its_validation_files_and_says_so(tmp_path):
    corpus = write_aihub(tmp_path, Training=10, Validation=2)
    test = corpus.load_split("test")
    assert [row["dialog_id"] for row in test.rows] == ["Validation-0", "Validation-1"]
    assert "validation" in test.source
    assert "no test split" in corpus.notes([])[0]
    training, steering = corpus.load_training()
    assert (len(training.rows), [row["dialog_id"][:8] for row in steering.rows]) == (9, ["Training"])


def test_aihub_keeps_a_test_split_that_the_user_made(tmp_path):
    corpus = write_aihub(tmp_path, Training=10, Validation=2, Test=1)
    assert [row["dialog_id"] for row in corpus.load_split("test").rows] == ["Test-0"]
    assert corpus.notes([]) == []
    assert [row["dialog_id"] for row in corpus.load_training()[1].rows] == ["Validation-0", "Validation-1"]


def test_a_repeated_dialogue_is_never_on_both_sides(tmp_path):
    chats = write_chats(tmp_path / "chats.jsonl", CHATS * 3)
    splits = corpus_with(train_file=str(chats)).own_splits
    assert len(splits["test"]) == 3
    assert splits["test"][0]["utterances"] not in [row["utterances"] for row in splits["train"]]
    with pytest.raises(ManyturnError, match="is also in"):
        corpus_with(train_file=str(chats), eval_file=str(chats)).load_split("test")


def test_multiwoz_text(in_town):
    assert len(corpus_with(dataset="multiwoz").load_split("train").rows[0]["utterances"]) == 4
