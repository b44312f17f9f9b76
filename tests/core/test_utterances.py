import csv
import io

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import write_json, write_lines

from manyturn import ManyturnError
from manyturn.files import read_text
from manyturn.nlu.columns import Columns
from manyturn.nlu.label_rules import cells_to_keep_whole
from manyturn.nlu.ontology import Ontology
from manyturn.nlu.slots import unmark
from manyturn.nlu.sources import Source
from manyturn.nlu.utterances import read_utterance_file, read_utterances, spelling_remarks, unify_spelling
from manyturn.scripts import predict_inputs
from manyturn.tables import read_sheet

FRIDAY = {"slot": "date", "text": "friday", "start": 10, "end": 16, "value": None}
EXPECTED = [
    {"text": "café, for friday", "intents": ["book", "table"], "slots": [FRIDAY]},
    {"text": "hmm", "intents": [], "slots": []},
]


def read_inputs(path):
    return [(one.place, one.kept) for one in predict_inputs.read_inputs(Source(path, Columns(), "test", False))]


@pytest.mark.parametrize(
    "content",
    [
        'text,intents\n"café, for [friday](date)","book, table"\nhmm,\n',
        '\ufefftext,intents\r\n"café, for [friday](date)",book|table\r\nhmm',
        'Text;Intents;\ncafé, for [friday](date);"book;table";\n;;\nhmm;;\n',
        'Our "examples\n\nno.\tIntents\t TEXT \n1\tbook;table;\tcafé, for [friday](date)\n2\t\thmm\n',
        '```csv\ntext,intents\n"café, for [friday](date)",book|table\nhmm\n```\n',
        "| text | intents |\n|---|:---:|\n| café, for [friday](date) | book, table |\n| hmm | - |\n",
        'text,Intent 1,Intent 2\r"café, for [friday](date)",book,table\rhmm,N/A,\r',
        """,text,intents,slots\n0,"café, for friday",['book' 'table'],"[(10, 16, 'date')]"\n1,hmm,[],[]\n""",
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
        ("a.csv", "text,intents\n안녕하세요,x\n".encode("cp949"), "line 2: neither UTF-8 nor"),
        ("a.csv", "text,intents\ncafé,x\n".encode() + b"caf\xe9,x", "line 2: neither UTF-8 nor"),
        ("a.csv", "text,intents\nhi,x".encode("utf-16-le"), "save the file as UTF-8"),
        ("a.tsv", b'text\tintents\n"hello there\tgreet\nbook it\tbook\nthe 12"\tsize\nbye\tbye', "line 2: a quote"),
        ("a.csv", b'text,intents\nhi,greet\n"hello,greet\nthe 12",size\n', "line 3: a quote .* on line 4"),
        ("a.csv", b"text,intents\nhi,['greet'\n", "line 2: cannot read"),
        ("a.csv", b"text,intents\non [friday](date,x\n", "line 2: a slot mark is broken"),
        ("a.csv", b"text,intents\nto [Oslo](place),x\nto (place)[Rome],x\n", "line 3: a slot mark is broken"),
        ("a.csv", b'text,intents\nto [Oslo]{"role": "to"},x\n', "line 2: .*names no slot"),
        (
            "a.jsonl",
            b'{"text": "a", "intents": ["a"]}\n{"text": "b", "intnets": ["b"]}',
            "line 2: unknown key 'intnets'",
        ),
        ("a.jsonl", b'{"text": "a", "intents": ["a"]}\n{"text": "b", "class": "b"}', "line 2: unknown key 'class'"),
        ("a.jsonl", b'{"text": "a", "intent": "a", "tags": [{"start": 0}]}', "unknown key 'tags', and no 'slots'"),
        ("a.jsonl", b'{"text": "a", "intent": "a", "label": "b"}', "both 'intent' and 'label'"),
        ("a.jsonl", b'{"text": "a", "labels": [0, 1, 0]}', "one flag for each label"),
        ("a.jsonl", b'{"text": "a", "label": true}', "list of names"),
        ("a.jsonl", b'{"text": "[a](b)", "slots": [[0, 1, "b"]]}', "both marked in the text and listed"),
        ("a.jsonl", b'{"text": "a a", "slots": {"b": "a"}}', "needs a start and an end"),
        ("a.jsonl", b'{"text": "a"}\n{"text": "cut \\ud83d"}', "line 2: .*half of a character"),
        (
            "a.jsonl",
            '{"text": "🎉 book Friday, thanks", "slots": [{"slot": "date", "start": 8, "end": 14}]}'.encode(),
            "line 1: .*'riday,', which cuts a word.*UTF-16",
        ),
        ("a.csv", b"text,intent,label\nhi,a,b\n", "both 'intent' and 'label'"),
        ("a.xlsx", b"PK", "cannot be read as a workbook"),
        ("a.jsonl", b'{"text": "a"}\n\n{"text": }\n', "line 3: not valid JSON"),
        ("a.jsonl", b'{"text": "ab", "slots": [{"slot": "s", "start": 1, "end": 5}]}', "runs from 1 to 5"),
        ("a.json", b'[{"text": "ab", "slots": {"s": {"text": "b", "span": [0, 1]}}}]', "item 1: .*offsets hold 'a'"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ManyturnError, match=message):
        read_utterances(tmp_path / name)


@pytest.mark.parametrize(
    ("written", "intents"),
    [
        ("['cancel', 'book']", ["cancel", "book"]),
        ('["cancel, or not", "book"]', ["cancel, or not", "book"]),
        ("('book',)", ["book"]),
        ("[cancel, book]", ["cancel", "book"]),
        ("[]", []),
        ("nan", []),
        ("greet+fly", ["greet", "fly"]),
        ("c++; 18+; don't know (yet)", ["c++", "18+", "don't know (yet)"]),
        ("[3 14]", ["3", "14"]),
        ("1.0", ["1"]),
        (0, ["0"]),
        ([1, 2.0], ["1", "2"]),
        ({"name": "book"}, ["book"]),
        ([{"label": "book", "score": 0.9}], ["book"]),
    ],
)
def test_labels_as_programs_write_them(tmp_path, written, intents):
    (row,) = read_utterances(write_lines(tmp_path / "a.jsonl", [{"text": "a", "label": written}]))
    assert row["intents"] == intents


def test_lists_as_pandas_writes_them(tmp_path):
    (tmp_path / "a.csv").write_text("text,intents\na,\"['cancel', 'book']\"\nb,['book']\nc,[]\n")
    assert [row["intents"] for row in read_utterances(tmp_path / "a.csv")] == [["cancel", "book"], ["book"], []]


@pytest.mark.parametrize(
    ("record", "value"),
    [
        ({"text": "fly to [Oslo](city:Oslo, Norway)"}, "Oslo, Norway"),
        ({"text": 'fly to [Oslo]{"entity": "city", "role": "to"}'}, None),
        ({"text": 'fly to [Oslo][{"entity": "city", "value": "OSL"}]'}, "OSL"),
        ({"text": "fly to [Oslo](city)", "slots": []}, None),
        ({"text": "fly to Oslo", "entities": [{"start": 7, "end": 11, "entity": "city", "value": "Oslo"}]}, "Oslo"),
        ({"text": "fly to Oslo", "spans": [{"Start": "7", "End": 11.0, "label": "city"}]}, None),
        ({"text": "fly to Oslo", "slots": {"city": "oslo"}}, None),
    ],
)
def test_slots_as_other_tools_write_them(tmp_path, record, value):
    (row,) = read_utterances(write_json(tmp_path / "a.json", [record]))
    assert row["text"] == "fly to Oslo"
    assert row["slots"] == [{"slot": "city", "text": "Oslo", "start": 7, "end": 11, "value": value}]


def test_brackets_that_are_no_marks_stay_and_what_is_unused_is_remarked(tmp_path):
    texts = ["See [my order](https://shop.example/o/123) please", "Order [URGENT] (again) is late", "[a](b.com) [1]"]
    (tmp_path / "a.csv").write_text("ID,text,intents,Author\n" + "".join(f"007,{text},x,me\n" for text in texts))
    file = read_utterance_file(tmp_path / "a.csv")
    assert [(row["id"], row["text"], row["slots"]) for row in file.rows] == [("007", text, []) for text in texts]
    assert "not using 'Author'" in file.remarks[0]
    assert "line 3: '[URGENT] (again)' is read as plain text" in file.remarks[1]


@pytest.mark.parametrize(("encoding", "separator"), [("cp1252", ","), ("utf-16", "\t"), ("utf-8", ";")])
def test_encodings_that_excel_saves(tmp_path, encoding, separator):
    texts = ["A café table for Zoë", "It’s £12 too much", "½ €"]
    lines = [f"text{separator}intents", *(f"{text}{separator}x" for text in texts)]
    (tmp_path / "a.txt").write_bytes("\r\n".join(lines).encode(encoding))
    assert [row["text"] for row in read_utterances(tmp_path / "a.txt")] == texts
    assert [record["text"] for _, record in read_inputs(tmp_path / "a.txt")] == texts


@given(
    st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r\ufeff")),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
@example("? é", "utf-8-sig")
def test_any_unicode_is_read_as_it_is(tmp_path_factory, text, encoding):
    path = tmp_path_factory.getbasetemp() / "any.txt"
    path.write_bytes(text.encode(encoding))
    assert read_text(path) == text


def test_cells_of_several_lines_are_not_taken_for_stray_quotes(tmp_path):
    text = "Hi,\nit was 1,200, sadly.\nThanks, Al"
    (tmp_path / "a.csv").write_text(f'text,intents\n"{text}",refund\nbye,bye')
    file = read_utterance_file(tmp_path / "a.csv")
    assert [row["text"] for row in file.rows] == [text, "bye"]
    assert file.places[1].endswith("line 5")


def test_a_whole_sheet_is_found_under_a_title_that_is_also_a_heading(tmp_path):
    (tmp_path / "a.csv").write_text("Name;;\n\nName;Price range;Notes;\nRex; low\n;;\nAda;high;new;\n")
    sheet = read_sheet(tmp_path / "a.csv", ["name", "price_range", "area"])
    assert sheet.headings == ["Name", "Price range", "Notes"]
    assert (sheet.rows, sheet.lines) == ([["Rex", "low", ""], ["Ada", "high", "new"]], [4, 6])


def test_inputs_to_predict_keep_their_ids_and_text(tmp_path):
    texts = ["See [my order](https://shop.example/o/123) please", "Order [URGENT] (again), [x](y"]
    (tmp_path / "a.csv").write_text(f'id,text\nT-17,{texts[0]}\n,\nT-19,"{texts[1]}"\n')
    inputs = [record for _, record in read_inputs(tmp_path / "a.csv")]
    assert inputs == [{"id": "T-17", "text": texts[0]}, {"id": "T-19", "text": texts[1]}]
    (tmp_path / "a.csv").write_text("Utterance,Intent\non [friday](date),book\n")
    assert read_inputs(tmp_path / "a.csv")[0][1]["text"] == "on friday"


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
    assert [row["intents"] for row in unify_spelling(rows, ["lost_card"])] == [["book"], ["book", "lost_card"]]


def test_ontology(tmp_path):
    path = write_json(
        tmp_path / "o.json", {"intents": {"book": "make a booking"}, "slots": {"when": {"type": "date"}, "kids": "x"}}
    )
    ontology = Ontology.from_file(path)
    assert ontology.intents == {"book": {"description": "make a booking"}}
    assert [slot["type"] for slot in ontology.slots.values()] == ["date", "count"]
    with pytest.raises(ManyturnError, match="did you mean 'date'"):
        Ontology.from_file(write_json(path, {"slots": {"when": {"type": "dates"}}}))


@pytest.mark.parametrize(
    "content",
    [
        {"slots": {"arrival": "date", "party": "count"}},
        {"Slots": {"arrival": {"Type": "Date"}, "party": "Number"}, "intents": None},
        {"slots": [{"name": "arrival", "type": "date"}, {"name": "party", "type": "integer"}]},
    ],
)
def test_short_forms_of_an_ontology(tmp_path, content):
    ontology = Ontology.from_file(write_json(tmp_path / "o.json", content))
    assert ontology.slots == {"arrival": {"type": "date"}, "party": {"type": "count"}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"slots": {"arrival": "dates"}}, "did you mean 'date'"),
        ({"slot": {}}, "did you mean 'slots'"),
        ({"intents": {"book": {"keywords": [1]}}}, "book: .*keywords like"),
        ({"intents": ["Book", "book"]}, "appears twice"),
        ({"slots": {"arrival": {"typ": "date"}}}, "arrival: unknown key 'typ'"),
    ],
)
def test_a_bad_ontology_names_the_cause(tmp_path, content, message):
    with pytest.raises(ManyturnError, match=message):
        Ontology.from_file(write_json(tmp_path / "o.json", content))


@pytest.mark.parametrize("written", [["reserve", " get a table", "", "reserve"], "reserve, get a table,"])
def test_keywords_are_a_list_or_one_line(tmp_path, written):
    ontology = Ontology.from_file(write_json(tmp_path / "o.json", {"intents": {"book": {"Keywords": written}}}))
    assert ontology.intents == {"book": {"keywords": ["reserve", "get a table"]}}


RASA_YAML = """version: "3.1"
nlu:
- intent: no
  examples: |
    - not [friday](date)

    - nope
- synonym: friday
  examples: |
    - fri
- intent: book+table
  examples:
  - text: |
      a table
    metadata: {sentiment: neutral}
"""


def test_rasas_own_files(tmp_path):
    (path := tmp_path / "nlu.yml").write_text(RASA_YAML)
    file = read_utterance_file(path)
    labelled = [("not friday", ["no"]), ("nope", ["no"]), ("a table", ["book", "table"])]
    assert [(row["text"], row["intents"]) for row in file.rows] == labelled
    assert file.places == [f"{path}, line {line}" for line in (5, 7, 13)]
    assert [one["text"] for _, one in read_inputs(str(path))] == [text for text, _ in labelled]

    example = {"text": "not friday", "intent": "no", "entities": [{"start": 4, "end": 10, "entity": "date"}]}
    write_json(tmp_path / "nlu.json", {"rasa_nlu_data": {"common_examples": [example]}})
    assert read_utterances(tmp_path / "nlu.json") == file.rows[:1]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.yml", RASA_YAML.replace("- nope", "nope"), "line 7: an example must begin"),
        ("a.yml", RASA_YAML.replace("- intent: book", "  intent: book"), "line 12: a key is repeated"),
        ("a.yml", RASA_YAML.replace("intent: no", "intnet: no"), "line 3: expected an 'intent'"),
        ("a.yml", "intents: [greet]", "no list under 'nlu'"),
        ("a.csv", "intent,text\ngreet,hi\n,hello\n,hey\nbook,a room\n,a table\n,a seat\n", "line 3: .* merged cells"),
        ("a.csv", "text,intent\nhi,greet\n#NAME?,book\n", "line 3: 'text' holds the spreadsheet's error"),
        ("a.csv", "text,intent\nhi,greet\na room;book\n", "line 3: the row is separated by ';'"),
        ("a.json", '{"text":{"0":"hi"},"intent":{"0":"greet"}}', 'orient="records"'),
    ],
)
def test_files_that_would_be_misread(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(ManyturnError, match=message):
        read_utterances(tmp_path / name)


def test_labels_as_numpy_pandas_and_pasting_leave_them(tmp_path):
    cells = ["[np.str_('book'), np.str_('table')]", "[np.int64(3)]", "book\u200b", float("nan")]
    file = write_lines(tmp_path / "a.jsonl", [{"text": "hi", "intent": cell} for cell in cells])
    assert [row["intents"] for row in read_utterances(file)] == [["book", "table"], ["3"], ["book"], []]


@given(st.permutations(["Book Callback", "book_callback", "book_callback", "Stop", "stop"]))
def test_the_commonest_spelling_wins_in_any_order(names):
    rows = [{"intents": [name], "slots": []} for name in names]
    assert {row["intents"][0] for row in unify_spelling(rows)} == {"book_callback", "stop"}
    assert spelling_remarks(rows)[0] == "'book_callback' (2) and 'Book Callback' (1) are one label"


@pytest.mark.parametrize(
    ("cells", "known", "single_intent", "whole"),
    [
        (["a, b & c", "d + e", "f"], [], None, ["a, b & c", "d + e"]),
        (["a, b", "a"], [], None, []),
        (["a, b", "b, a"], [], None, []),
        (["a, b", "b, c"], [], None, []),
        (["['a', 'b']", "c\nd"], [], None, []),
        (["a, b"], ["a"], None, []),
        (["a, b", "a"], ["A, B"], None, ["A, B"]),
        (["a, b"], [], False, []),
        (["a, b", "a", "c"], [], True, ["a, b"]),
        (["a, b", "a", "b"], [], True, []),
    ],
)
def test_which_cells_are_one_label(tmp_path, cells, known, single_intent, whole):
    file = read_utterance_file(write_lines(tmp_path / "a.jsonl", [{"text": "x", "intent": cell} for cell in cells]))
    labellings = [row["intents"] for row in file.rows]
    assert sorted(cells_to_keep_whole(file.split_cells, labellings, known, single_intent)) == whole
