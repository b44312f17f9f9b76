import csv
import io

import evaluate
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.metrics.agreement import AnnotationTask
from support import write_lines

from manyturn import ManyturnError
from manyturn.metrics.ssa.scoring import SsaScorer
from manyturn.metrics.ssa.sheets import write_sheet


def rated(*answers):
    return [{"sensible": one[0] == "y", "specific": one[1] == "y"} for one in answers]


def rows_of(path):
    return list(csv.reader(io.StringIO(path.read_text("utf-8-sig"))))


def test_majority_vote_through_every_interface():
    ratings = [rated("yy", "yy", "nn"), rated("yn", "yy", "yn"), rated("ny", "ny", "yy"), rated("yy", "nn")]
    metric = evaluate.load("ssa")
    scores = metric.compute(predictions=ratings)
    assert (scores["sensibleness"], scores["specificity"], scores["ssa"]) == (0.5, 0.25, 0.375)
    assert scores["agreement"]["sensible"]["pairs"] == 0.5
    metric.add(prediction=ratings[0])
    metric.add_batch(predictions=ratings[1:])
    assert metric.compute() == scores


@given(st.lists(st.lists(st.sampled_from(["yy", "nn"]), min_size=2, max_size=4), max_size=8))
def test_alpha_agrees_with_nltk(votes):
    votes = [["yy", "nn"], *votes]
    task = AnnotationTask([(rater, item, one) for item, own in enumerate(votes) for rater, one in enumerate(own)])
    agreement = SsaScorer().score([rated(*own) for own in votes])["agreement"]
    assert agreement["sensible"]["alpha"] == pytest.approx(task.alpha())


@pytest.mark.parametrize("ratings", [[], [{"sensible": True}], [{"sensible": "no", "specific": 0}], "yes", [1]])
def test_no_rating_is_invented(ratings):
    with pytest.raises(ManyturnError, match="row 0"):
        SsaScorer().score([ratings])


@given(st.lists(st.text('=+-@;,|\t\r\n" 1/가'), min_size=3, max_size=3))
def test_no_cell_is_a_formula_under_any_separator(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("sheet") / "sheet.csv"
    write_sheet(path, [(texts[0], texts[:2], texts[2])])
    assert [cell[0] for cell in rows_of(path)[1][:3]] == ["#", "A", "A"]
    for separator in ",;\t|":
        cells = [
            cell for row in csv.reader(io.StringIO(path.read_text("utf-8-sig")), delimiter=separator) for cell in row
        ]
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)


@pytest.fixture
def sheet(run, tmp_path):
    references = write_lines(tmp_path / "r.jsonl", [{"id": "a", "utterances": ["hi", "=1+1", "안녕"]}])
    predictions = write_lines(tmp_path / "p.jsonl", [{"id": "a", "prediction": ["hello", {"response": "@네"}]}])
    command = ("sheet", predictions, tmp_path / "sheet.csv", "--references", references)
    assert run(*command).status == 0
    assert "exists" in run(*command).complaint
    (tmp_path / "rated").mkdir()
    return tmp_path / "sheet.csv"


def fill(sheet, name, answers, separator=","):
    header, *rows = rows_of(sheet)
    with (sheet.parent / "rated" / name).open("w", encoding="utf-8", newline="") as file:
        filled = [[*row[:3], *own] for row, own in zip(sorted(rows), answers)]
        csv.writer(file, delimiter=separator).writerows([["Ratings"], [], map(str.title, header), *filled])


def test_sheets_as_raters_return_them(run, sheet):
    assert "nobody has rated" in run("score", "ssa", sheet).complaint
    fill(sheet, "one.csv", [("Yes", "no"), ("0", "")])
    fill(sheet, "two.csv", [("1", "FALSE"), ("", "")], ";")
    scores = run("score", "ssa", sheet.parent / "rated", "--json").json
    assert (scores["ssa"], scores["agreement"]["sensible"]["pairs"]) == (0.25, 1)
    assert "sensible" in run("score", "ssa", sheet.parent / "rated").out
    assert (
        run("compare", "ssa", sheet.parent / "rated", sheet.parent / "rated/one.csv", "--json").json["ssa"]["b"] == 0.25
    )


@pytest.mark.parametrize(
    ("answer", "message"), [(("maybe", "1"), "line 4: sensible is 'maybe'"), (("1", ""), "specific is blank")]
)
def test_unclear_ratings(run, sheet, answer, message):
    fill(sheet, "one.csv", [answer, ("1", "1")])
    assert message in run("score", "ssa", sheet.parent / "rated").complaint
