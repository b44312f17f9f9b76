import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write_json, write_lines

from manyturn import ManyturnError
from manyturn.nlu.ontology import Ontology
from manyturn.nlu.utterances import read_utterances, unify_spelling, unmark

FRIDAY = {"slot": "date", "text": "friday", "start": 10, "end": 16, "value": None}
EXPECTED = [
    {"text": "café, for friday", "intents": ["book", "table"], "slots": [FRIDAY]},
    {"text": "hmm", "intents": [], "slots": []},
]


@pytest.mark.parametrize(
    "content",
    [
        'text,intents\n"café, for [friday](date)","book, table"\nhmm,\n',
        '\ufefftext,intents\r\n"café, for [friday](date)",book|table\r\nhmm',
        'Text;Intents;\ncafé, for [friday](date);"book;table";\n;;\nhmm;;\n',
        "Our examples\n\nid\tIntents\t TEXT \n1\tbook;table;\tcafé, for [friday](date)\n2\t\thmm\n",
        '```csv\ntext,intents\n"café, for [friday](date)",book|table\nhmm\n```\n',
        'sep=,\ntext, intents\n"café, for [friday](date)", "book\ntable"\ntext,intents\nhmm, \n',
    ],
)
def test_a_csv_as_spreadsheets_save_it(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content.encode())
    assert read_utterances(tmp_path / "a.csv") == EXPECTED


def test_json_forms(tmp_path):
    first = {"text": "café, for friday", "intents": ["book", "table"]}
    nlupp = [{**first, "slots": {"date": {"text": "friday", "span": [10, 16]}}}, {"text": "hmm"}]
    assert read_utterances(write_json(tmp_path / "a.json", nlupp)) == EXPECTED
    assert read_utterances(write_lines(tmp_path / "a.jsonl", EXPECTED)) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"words,tags\nhi,greet\n", "no header with 'text' and 'intents'"),
        ("a.csv", b"text,intents\nhi,greet\nwell, hi,greet\n", "line 3: more cells"),
        ("a.csv", b'text,intents\n"hi,greet\nho,greet\n', "line 2: .*quotes"),
        ("a.csv", b"text,intents\n,greet\n", "line 2: expected the text"),
        ("a.csv", b"text,intents\non [friday] (date),x\n", "line 2: a slot mark is broken"),
        ("a.csv", b"text,intents\ncaf\xe9,x\n", "line 2: not UTF-8"),
        ("a.csv", b"text,intent,label\nhi,a,b\n", "both 'intent' and 'label'"),
        ("a.xlsx", b"PK", "save the sheet as CSV"),
        ("a.jsonl", b'{"text": "a"}\n\n{"text": }\n', "line 3: not valid JSON"),
        ("a.jsonl", b'{"text": "ab", "slots": [{"slot": "s", "start": 1, "end": 5}]}', "runs from 1 to 5"),
        ("a.json", b'[{"text": "ab", "slots": {"s": {"text": "b", "span": [0, 1]}}}]', "item 1: .*offsets hold 'a'"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ManyturnError, match=message):
        read_utterances(tmp_path / name)


WORDS = st.text("abé😀 ,;\"'", min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(WORDS, WORDS)))
def test_marks_give_offsets_into_the_plain_text(pairs):
    text, slots = unmark("".join(f"{before} [{value}](s) " for before, value in pairs))
    assert [text[slot["start"] : slot["end"]] for slot in slots] == [value for _, value in pairs]


@given(st.lists(WORDS, min_size=1), st.sampled_from(",;\t"))
def test_whatever_a_csv_writer_saves_is_read_back(tmp_path_factory, texts, separator):
    sheet, path = io.StringIO(), tmp_path_factory.getbasetemp() / "sheet.csv"
    csv.writer(sheet, delimiter=separator).writerows([("text", "intents"), *((text, "a,b") for text in texts)])
    path.write_bytes(sheet.getvalue().encode())
    assert [(row["text"], row["intents"]) for row in read_utterances(path)] == [(text, ["a", "b"]) for text in texts]


def test_labels_that_differ_in_case_are_one():
    rows = [{"intents": names, "slots": []} for names in (["Book"], ["book", "LOST CARD"])]
    assert [row["intents"] for row in unify_spelling(rows, ["lost_card"])] == [["Book"], ["Book", "lost_card"]]


def test_ontology(tmp_path):
    path = write_json(
        tmp_path / "o.json", {"intents": {"book": "make a booking"}, "slots": {"when": {"type": "date"}, "kids": "x"}}
    )
    ontology = Ontology.from_file(path)
    assert ontology.intents == {"book": {"description": "make a booking"}}
    assert [slot["type"] for slot in ontology.slots.values()] == ["date", "count"]
    with pytest.raises(ManyturnError, match="did you mean 'date'"):
        Ontology.from_file(write_json(path, {"slots": {"when": {"type": "dates"}}}))
