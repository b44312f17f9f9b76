"""Workbooks, folders, datasets, named columns, and Rasa's synonyms and lookup tables."""

import datetime
import json
import os
import zipfile

import datasets
import loopback_hub
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import python, write_json, write_lines

from manyturn import ManyturnError, files, workbooks
from manyturn.nlu.columns import Columns
from manyturn.nlu.ontology import Ontology
from manyturn.nlu.splits import by_split
from manyturn.nlu.utterances import read_utterance_file
from manyturn.schema import Schema
from manyturn.tables import read_sheet

PAIRS = [("hi", ["greet"]), ("a table", ["book"])]
ROWS = [("text", "intent"), ("hi", "greet"), ("a table", "book")]


def pairs(path, split="train", **columns):
    return [(row["text"], row["intents"]) for row in read_utterance_file(path, Columns(**columns), split).rows]


def write_book(path, merge=None, hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
        if merge:
            sheet.merge_cells(merge)
    book.save(path)
    return path


def write_files(folder, contents):
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    return folder


def test_a_workbook_as_people_lay_it_out(tmp_path):
    rows = [(), (None, "Our examples"), (), (None, " Intent", "Text "), (None, "greet", "hi", None, "a note")]
    rows += [(None, None, "hello"), (), (None, 3.0, 7), (None, None, True)]
    book = write_book(tmp_path / "a#1.xlsx", "B5:B7", ["Old"], Notes=[("Read me",)], Old=ROWS, Form=ROWS[:1], Rows=rows)
    assert pairs(book) == [("hi", ["greet"]), ("hello", ["greet"]), ("7", ["3"]), ("TRUE", [])]
    assert read_utterance_file(book).places[2] == f"{book}#Rows, row 8"
    assert pairs(f"{book}#old") == PAIRS


def test_several_sheets_are_splits_or_must_be_chosen(tmp_path):
    other = [ROWS[0], ("bye", "leave")]
    book = write_book(tmp_path / "a.xlsx", Train=ROWS, Test=other)
    assert (pairs(book), pairs(book, "test"), read_utterance_file(book).other_splits) == (
        PAIRS,
        [("bye", ["leave"])],
        ["test"],
    )
    write_book(book, Hotel=ROWS, Bank=other)
    with pytest.raises(ManyturnError, match=r"Hotel, Bank each have utterances; name one as in .*a.xlsx#Hotel"):
        pairs(book)
    assert len(pairs(f"{book}#*")) == 3
    with pytest.raises(ManyturnError, match="did you mean 'Hotel'"):
        pairs(f"{book}#Hotl")
    with pytest.raises(ManyturnError, match="'Hotel' and 'Bank' both have"):
        read_sheet(book, ["text"])


def test_a_schemas_table_from_a_workbook(tmp_path):
    day, clock = datetime.datetime(2027, 3, 12), datetime.time(9, 30)
    rows = [("Name", "Price", "Day", "Opens"), ("Rex", 0.1 + 0.2, day, clock), ("Ada", 12.0, None, None)]
    write_book(tmp_path / "a.xlsx", Staff=[("Name",), ("Al",)], Shops=rows)
    assert read_sheet(tmp_path / "a.xlsx", ["name", "price"]).rows == [
        ["Rex", "0.3", "2027-03-12", "09:30"],
        ["Ada", "12", "", ""],
    ]
    service = {"table": f"{tmp_path}/a.xlsx#Staff", "slots": {"name": "the name"}}
    assert list(Schema.from_dict({"staff": service}).services["staff"].table) == [{"name": "Al"}]


def test_bad_workbooks_name_the_cause(tmp_path, monkeypatch):
    book = write_book(tmp_path / "a.xlsx", Rows=[*ROWS, ("#NAME?", "x")])
    with pytest.raises(ManyturnError, match="Rows, row 4: 'text' holds the spreadsheet's error"):
        pairs(book)
    with pytest.raises(ManyturnError, match="the workbook is empty"):
        pairs(write_book(book, Rows=[]))
    with pytest.raises(ManyturnError, match=r"it begins 'Words, Tag'.*text_column="):
        pairs(write_book(book, Rows=[("Words", "Tag"), ("hi", "greet")]))
    monkeypatch.setattr(workbooks, "MAX_FILE_BYTES", 100_000)
    with zipfile.ZipFile(book, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding", " " * 100_000)
    with pytest.raises(ManyturnError, match="unpacks to more"):
        pairs(book)


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("text,Category,notes", {}),
        ("text,intent,category", {}),
        ("Message,Intent,notes", {}),
        ("text,intent,question", {}),
        ("Customer said,Topic,label", {"text": "customer_said", "intents": "Topic"}),
        ("text,category,intent", {"intents": "category"}),
        ("text,intent,slots", {"slots": "-"}),
    ],
)
def test_columns(tmp_path, header, columns):
    (tmp_path / "a.csv").write_text(f"{header}\nhi,greet,O\na table,book,O O\n")
    rows = [("hi", "greet", "O"), ("a table", "book", "O O")]
    write_lines(tmp_path / "a.jsonl", [dict(zip(header.split(","), row)) for row in rows])
    assert pairs(tmp_path / "a.csv", **columns) == pairs(tmp_path / "a.jsonl", **columns) == PAIRS


def test_a_misspelt_column_is_not_replaced_by_a_usual_one(tmp_path):
    (tmp_path / "a.csv").write_text("text,label,Topic\nhi,1,greet\n")
    with pytest.raises(ManyturnError, match="unknown intent_column 'Topc'; did you mean 'Topic'"):
        pairs(tmp_path / "a.csv", intents="Topc")


RASA = """nlu:
- intent: fly
  examples: |
    - to [Oslo](city)
    # - to nowhere
    - to [the smoke]{"entity": "city", "value": "London"} on [fri](day)
- synonym: New York
  examples: |
    - NYC
    - the Big Apple
- synonym: credit
  examples: |
    - plastic
- lookup: cities
  examples: |
    - Bergen
    - New York
- lookup: colours
  examples: |
    - red
- regex: zip
  examples: |
    - \\d{5}
"""


def test_a_folder_and_lists_of_files(tmp_path):
    answered = json.dumps({"text": "x", "intents": [], "predicted_by": "m"})
    others = {"stories.yml": "stories: []", "ontology.json": '{"intents": []}', "README.txt": "Hi", "p.jsonl": answered}
    write_files(tmp_path, {"a.csv": "text,intent\nhi,greet", "~$b.xlsx": "", ".git/c.csv": "", **others})
    write_json(tmp_path / "more/b.json", [{"utterance": "a table", "category": "book"}])
    assert "not using README.txt, ontology.json, p.jsonl, stories.yml" in read_utterance_file(tmp_path).choices[1]
    for name in (tmp_path, f"{tmp_path}/a.csv, {tmp_path}/more", f"{tmp_path}/*.csv,{tmp_path}/**/[ab].*"):
        assert pairs(name) == PAIRS
    write_files(tmp_path, {"c.csv": "txet,intent\nhi,greet"})
    for name, message in {
        tmp_path: "c.csv: no header",
        f"{tmp_path}/*.tsv": "no file matches",
        "o/n": "hf:o/n",
    }.items():
        with pytest.raises(ManyturnError, match=message):
            pairs(name)


@pytest.mark.parametrize(
    ("train", "test"),
    [
        (["train.csv", "extra.csv"], ["Test.csv"]),
        (["training_data.yml"], ["test_data.yml"]),
        (["data/nlu.yml", "data/test_drive.yml"], ["tests/nlu.yml"]),
        (["data/train-00000-of-00001.parquet"], ["data/test-00000-of-00001.parquet"]),
    ],
)
def test_files_for_testing_are_never_trained_on(train, test):
    assert by_split(train + test) == {"train": train, "test": test}


def test_synonyms_and_lookup_tables(tmp_path):
    file = read_utterance_file(write_files(tmp_path, {"nlu.yml": RASA}) / "nlu.yml")
    marked = [slot for row in file.rows for slot in row["slots"]]
    assert "not using the regular expression 'zip'" in file.remarks[0]
    synonyms = file.lexicon.slot_synonyms({"city": "text", "day": "date"}, marked)["city"]
    assert [synonyms.get(words) for words in ("nyc", "new york", "the smoke", "oslo")] == [
        *["New York"] * 2,
        "London",
        None,
    ]
    assert file.lexicon.further_values(["city", "day"], marked) == (
        {"city": ["Bergen", "New York", "nyc", "the big apple"]},
        ["colours"],
    )
    content = {
        "common_examples": [{"text": "hi", "intent": "greet"}],
        "entity_synonyms": [{"value": "New York", "synonyms": ["NYC"]}],
        "lookup_tables": [{"name": "city", "elements": ["Bergen"]}],
    }
    lexicon = read_utterance_file(write_json(tmp_path / "a.json", {"rasa_nlu_data": content})).lexicon
    assert (lexicon.synonyms, lexicon.lookups) == ({"nyc": "New York"}, {"city": ["Bergen"]})
    ontology = write_json(tmp_path / "o.json", {"slots": {"city": {"synonyms": {"New York": ["NYC"]}}}})
    assert Ontology.from_file(ontology).slots["city"]["synonyms"] == lexicon.synonyms
    with pytest.raises(ManyturnError, match="line 13: 'nyc' is a synonym of both 'New York' and 'credit'"):
        pairs(write_files(tmp_path, {"nlu.yml": RASA.replace("plastic", "nyc")}) / "nlu.yml")


def labelled(column="label", labels=(1, 0), feature=None):
    features = {"text": datasets.Value("string"), column: feature or datasets.ClassLabel(names=["book", "greet"])}
    return datasets.Dataset.from_dict({"text": ["hi", "a table"], column: labels}, datasets.Features(features))


def test_local_datasets(tmp_path):
    several = labelled("labels", [[1], [0]], datasets.List(datasets.ClassLabel(names=["book", "greet"])))
    beside = labelled(feature=datasets.Value("int8")).add_column("label_text", ["greet", "book"])
    for number, dataset in enumerate([labelled(), labelled("topic"), several, beside]):
        dataset.save_to_disk(tmp_path / str(number))
        dataset.to_parquet(tmp_path / f"{number}.parquet")
        assert pairs(tmp_path / str(number)) == pairs(tmp_path / f"{number}.parquet") == PAIRS
    splits = {"train": labelled(), "dev": labelled().select([0]), "test": labelled(labels=[-1, -1])}
    datasets.DatasetDict(splits).save_to_disk(tmp_path / "all")
    assert (pairs(tmp_path / "all"), pairs(f"{tmp_path}/all#validation")) == (PAIRS, PAIRS[:1])
    with pytest.raises(ManyturnError, match="all#test, row 0: its class is withheld"):
        pairs(tmp_path / "all", "test")


def test_a_hub_dataset(tmp_path):
    labelled().to_parquet(tmp_path / "rows.parquet")
    card = "---\nconfigs:\n- config_name: plus\n  data_files:\n  - split: train\n    path: rows.parquet\n---\n"
    content = {"README.md": card.encode(), "rows.parquet": (tmp_path / "rows.parquet").read_bytes()}
    code = """
from manyturn.nlu.utterances import read_utterances
print([(row["text"], row["intents"]) for row in read_utterances("hf:team/intents:plus")])
try:
    read_utterances("hf:team/missing")
except ValueError as error:
    print(error)
"""
    with loopback_hub.serve() as hub:
        hub.repos["team/intents"] = {"kind": "dataset", "private": False, "files": content}
        own = {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path), "HF_TOKEN": ""}
        found, missing = python(code, env=os.environ | own | {"HF_HUB_DISABLE_XET": "1"}).splitlines()
    assert found == str(PAIRS)
    assert missing.startswith("hf:team/missing: cannot load the dataset")


@given(st.text("aé😀 \n\r", min_size=1), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.integers(4, 9))
def test_lines_do_not_depend_on_where_a_block_ends(tmp_path_factory, text, encoding, size):
    path = tmp_path_factory.getbasetemp() / "lines.txt"
    path.write_bytes(f"a{text}".encode(encoding))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "_BLOCK_BYTES", size)
        assert "".join(files.read_lines(path)) == files.read_text(path)


def test_a_formula_without_a_saved_result_is_refused_where_it_counts(tmp_path):
    book = write_book(tmp_path / "a.xlsx", Notes=[("=1",)], Rows=[*ROWS, ("bye", '=LOWER("Leave")')])
    with pytest.raises(ManyturnError, match="Rows, row 4: 'intent' holds a formula with no saved result"):
        pairs(book)
    with pytest.raises(ManyturnError, match="row 4: 'intent' holds a formula"):
        read_sheet(book, ["text", "intent"])
    assert read_sheet(book, ["text"]).rows[-1] == ["bye", ""]

    with zipfile.ZipFile(book) as old, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new:  # its result is empty text
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'<c r="B4">', b'<c r="B4" t="str">'))
    assert pairs(tmp_path / "b.xlsx") == [*PAIRS, ("bye", [])]
    with pytest.raises(ManyturnError, match="row 4: 'text' holds a formula"):
        pairs(write_book(book, Rows=[*ROWS, ("=A2", "=B2")]))
    assert pairs(write_book(book, Rows=[(*ROWS[0], "length"), *ROWS[1:], (None, None, "=LEN(A4)")])) == PAIRS


@pytest.mark.parametrize(("name", "content"), [("b.jsonl", '{"text": "bye"}'), ("b.csv", "text\nto [Ely](city)")])
def test_an_unlabelled_file_among_labelled_ones_is_refused(tmp_path, name, content):
    write_files(tmp_path, {"a.csv": "text,intent\nhi,greet", name: content})
    with pytest.raises(ManyturnError, match=f"{name}: no row has 'intents'"):
        pairs(tmp_path)


def test_a_table_of_slots_alone(tmp_path):
    (path := tmp_path / "a.csv").write_text("Text\nwell, to [Ely](city)\nhi")
    file = read_utterance_file(path)
    assert [(row["text"], len(row["slots"])) for row in file.rows] == [("well, to Ely", 1), ("hi", 0)]
    for content, message in {"text\nhi": "no slot is marked", "text,Topic\n[Ely](city),go": "intent_column="}.items():
        path.write_text(content)
        with pytest.raises(ManyturnError, match=message):
            pairs(path)
