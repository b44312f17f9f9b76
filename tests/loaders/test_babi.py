import datasets
import pytest
from hypothesis import given
from hypothesis import strategies as st

from manyturn import ManyturnError
from manyturn.loaders.babi import read_dialogs

TEXT = "1 hi\thello\n2 inn R_phone inn_phone\n3 <SILENCE>\twhere|when\n\n1 bye\tbye\n"
NAME = "dialog-babi-task5-full-dialogs-trn.txt"
ROWS = [
    {
        "dialog_id": "train-0",
        "user": ["hi", "<SILENCE>"],
        "answers": [["hello"], ["where", "when"]],
        "facts": [[], ["inn R_phone inn_phone"]],
    },
    {"dialog_id": "train-1", "user": ["bye"], "answers": [["bye"]], "facts": [[]]},
]


def load(folder, text, **options):
    (folder / NAME).write_bytes(text.encode())
    return datasets.load_dataset("permuted_babi", data_dir=str(folder), **options)


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        TEXT.replace("\n", "\r\n"),
        "\ufeff" + TEXT,
        "\n" + TEXT.replace("\n", "\n \n\n"),
        TEXT.rstrip(),
        TEXT.replace("\n\n", "\n"),
    ],
)
def test_how_a_file_was_saved_changes_nothing(tmp_path, text):
    splits = load(tmp_path, text)
    assert list(splits) == ["train"]
    assert splits["train"].to_list() == ROWS


def test_an_edit_is_noticed(tmp_path):
    load(tmp_path, TEXT)
    assert load(tmp_path, TEXT.replace("hello", "howdy"))["train"][0]["answers"][0] == ["howdy"]


def test_streaming_and_slices(tmp_path):
    assert list(load(tmp_path, TEXT, streaming=True, split="train")) == ROWS
    assert load(tmp_path, TEXT, split="train[1:]").to_list() == ROWS[1:]


@pytest.mark.parametrize(
    "line",
    ["hi\thello", "2 a turn without its tab", "5 hi\thello", "2 hi\t", "2 hi\ta||b", "2 hi\ta\tb", "2 inn R_phone x"],
)
def test_a_malformed_line_gives_its_file_and_number(tmp_path, line):
    with pytest.raises(ManyturnError, match=f"{NAME}, line 3"):
        load(tmp_path, f"1 hi\thello\n\n{line}\n")


PHRASE = st.text("abé 7", min_size=1).map(str.strip).filter(bool)


@given(
    st.lists(
        st.lists(st.tuples(PHRASE, st.lists(PHRASE, min_size=1, max_size=3)), min_size=1, max_size=4),
        min_size=1,
        max_size=3,
    )
)
def test_written_dialogues_are_read_back(tmp_path_factory, dialogs):
    path = tmp_path_factory.getbasetemp() / "dialogs.txt"
    lines = [f"{n} {user}\t{'|'.join(answers)}" for turns in dialogs for n, (user, answers) in enumerate(turns, 1)]
    path.write_text("\n".join(lines), encoding="utf-8")
    assert [list(zip(row["user"], row["answers"])) for row in read_dialogs(path, "train")] == dialogs


def test_generated_is_seeded_and_has_the_benchmarks_traits():
    splits, again, other = (
        datasets.load_dataset("permuted_babi", "generated", num_dialogs=60, **seed)
        for seed in ({}, {"seed": 0}, {"seed": 1})
    )
    assert splits["test"].to_list() == again["test"].to_list() != other["test"].to_list()
    turns = {split: [valid for row in rows for valid in row["answers"]] for split, rows in splits.items()}
    assert any(len(valid) == 4 for valid in turns["train"])
    assert any(len(valid) > 1 and "suggest" in valid[0] for valid in turns["train"])
    assert ["noted any other change"] in turns["train"]
    cities = {
        split: {valid[0].split()[2] for valid in own if valid[0].startswith("api_call")} for split, own in turns.items()
    }
    assert cities["test"] == cities["train"]
    assert cities["test_oov"].isdisjoint(cities["train"])


@pytest.mark.parametrize(
    "options",
    [{"name": "generated", "data_dir": "."}, {"data_files": __file__}, {"name": "generated", "num_dialogs": 0}],
)
def test_settings_are_never_ignored(options):
    with pytest.raises(ManyturnError):
        datasets.load_dataset("permuted_babi", **options)


def test_real_counts(real_data):
    splits = datasets.load_dataset("permuted_babi")
    assert [(len(rows), sum(map(len, rows["user"]))) for rows in splits.values()] == [
        (1000, n) for n in (18433, 18541, 18506, 18266)
    ]


@pytest.mark.parametrize("task", range(1, 6))
def test_real_original_tasks(real_data, task):
    splits = datasets.load_dataset("dialog_babi", f"task{task}")
    assert list(splits.num_rows.values()) == [1000] * 4
    assert {len(valid) for answers in splits["train"]["answers"] for valid in answers} == {1}


def test_files_of_the_same_name_never_stand_in(real_data):
    with pytest.raises(ManyturnError, match="all-permutations-dialog-bAbI-tasks"):
        datasets.load_dataset("permuted_babi", "all_permutations")
    with pytest.raises(ManyturnError, match="is a file of dialog_babi"):
        datasets.load_dataset("permuted_babi", data_dir=str(real_data / "dialog_babi"))
