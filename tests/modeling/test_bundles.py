"""Making and opening bundles. Exporting takes seconds, so each model is exported once."""

import functools
import itertools
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from support import ROOT, python, write_tiny_encoder
from transformers import AutoTokenizer, pipeline, set_seed

import manyturn
from manyturn import ManyturnError
from manyturn.modeling.bundling import making
from manyturn.modeling.bundling.evidence import Trial
from manyturn.modeling.inference.opening import tasks_of
from manyturn.modeling.tracker.configuration_tracker import TrackerConfig
from manyturn.modeling.tracker.modeling_tracker import TrackerModel
from manyturn.modeling.training.corpus import Split
from manyturn.scripts.main import main

DOCS = (ROOT / "docs/bundles.md").read_text("utf-8")
BIKES = ROOT / "docs/examples/bikes.yaml"
TODAY = {"reference_time": "2027-03-10"}
TEXTS = ["book a table for friday", "", " ", "a", "cancel my room on monday🙏", "naïve 你好 ref4821", "please " * 90]
SAID = ["book Spokes for Friday", "4", "?", "yes"]


def assert_same(found, expected, tolerance=1e-4):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        found, expected = [found[key] for key in expected], list(expected.values())
    if isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair, tolerance)
    else:
        assert found == (pytest.approx(expected, abs=tolerance) if isinstance(expected, float) else expected)


def without_codes(answers):
    """A read-back ends with a random one."""
    return re.sub(r"\(Request \w+\)", "", json.dumps(answers))


def scores(answers):
    return [{intent["label"]: intent["score"] for intent in answer["intents"]} for answer in answers]


@pytest.fixture(scope="module", autouse=True)
def exports_are_remembered():
    exported, export = {}, making.export_graphs

    def remembered(model):
        if model.name_or_path not in exported:
            exported[model.name_or_path] = export(model)
        return exported[model.name_or_path]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(making, "export_graphs", remembered)
        yield


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return tmp_path_factory.mktemp("bundles")


@pytest.fixture(scope="module")
def trained(work, tiny_encoder):
    """From a family, or "single" for single intents, to its run, which holds out a few rows."""

    @functools.cache
    def trained(name):
        family, file = ("nlu", "bank.csv") if name == "single" else (name, "cafe.csv")
        settings = {"family": family, "train_file": str(ROOT / "docs/examples" / file), "backbone": str(tiny_encoder)}
        (work / "recipe.yaml").write_text(json.dumps(settings | {"max_steps": 30, "bf16": False, "bf16_eval": False}))
        assert main(["train", str(work / "recipe.yaml"), "--output-dir", str(work / name), "--json"]) == 0
        return str(work / name)

    return trained


@pytest.fixture(scope="module")
def cafe(work, trained):
    making.make_bundle(trained("nlu"), work / "bundles/cafe")
    return work / "bundles/cafe"


@pytest.fixture(scope="module")
def tracker(work):
    encoder = write_tiny_encoder(work / "encoder", 512)  # it reads replies letter by letter
    set_seed(0)
    sizes = {"width": 32, "lora_rank": 2, "intent_layers": 1, "value_layers": 1}
    config = TrackerConfig.for_backbone(str(encoder), 0.0, **sizes)
    TrackerModel.from_backbone(config).save_pretrained(work / "tracker")
    AutoTokenizer.from_pretrained(encoder).save_pretrained(work / "tracker")
    return str(work / "tracker")


@pytest.fixture(scope="module")
def bikes(work, tracker):
    """Its schema's files are gone once it is made."""
    examples = shutil.copytree(BIKES.parent, work / "examples")
    making.make_bundle(tracker, work / "bundles/bikes", schema=str(examples / BIKES.name), precision="fp32")
    shutil.rmtree(examples)
    return work / "bundles/bikes"


@pytest.mark.parametrize("family", ["nlu", "single", "nlu_mlp", "nlu_qa"])
def test_an_nlu_bundle_answers_as_its_pipeline_does(family, trained, tmp_path):
    making.make_bundle(trained(family), tmp_path / "made")
    bundle = manyturn.load(shutil.move(tmp_path / "made", tmp_path / "moved"), **TODAY)
    original = pipeline("multi-label-nlu", trained(family), **TODAY)
    texts = [text[:200] for text in TEXTS]
    assert_same(bundle(texts), original(texts))
    assert_same(scores(bundle(text, threshold=0) for text in texts), scores(original(texts, threshold=0)))
    assert_same(list(bundle(iter(texts), batch_size=2)), original(texts))
    assert bundle([]) == []


@pytest.mark.parametrize(
    ("given", "options"),
    [(7, {}), (["a", None], {}), ("a " * 200, {}), ("\ud800", {}), ("a", {"treshold": 1}), ("a", {"threshold": 2})],
    ids=["number", "none", "long", "surrogate", "misspelt", "range"],
)
def test_errors_are_the_pipelines(given, options, cafe, trained):
    with pytest.raises(ManyturnError) as expected:
        pipeline("multi-label-nlu", trained("nlu"))(given, **options)
    with pytest.raises(ManyturnError, match=f"^{re.escape(str(expected.value))}$"):
        manyturn.load(cafe)(given, **options)


@pytest.mark.parametrize("precision", ["int8", "int8-blocks"])
def test_a_quantised_answer_is_near_and_does_not_depend_on_its_batch(precision, cafe, trained, tmp_path):
    making.make_bundle(trained("nlu"), tmp_path, precision=precision)
    bundle, exact = manyturn.load(tmp_path, threshold=0), manyturn.load(cafe, threshold=0)
    together = scores(bundle(TEXTS))
    assert together != scores(exact(TEXTS))
    assert_same(together, scores(exact(TEXTS)), 0.05)
    with ThreadPoolExecutor(4) as threads:
        assert_same(scores(threads.map(bundle, TEXTS)), together, 1e-5)
    assert (tmp_path / "weights.bin").stat().st_size < (cafe / "weights.bin").stat().st_size


def test_without_evidence_it_is_not_quantised(cafe):
    manifest = manyturn.load(cafe).manifest
    assert (manifest["precision"], "evidence" in manifest) == ("fp32", False)
    assert "cafe.csv has 5 unseen utterances" in manifest["reason"]


def test_the_precision_is_measured_on_unseen_references(trained, tmp_path, run):
    words = itertools.permutations(["book", "table", "friday", "please", "my", "room"], 4)
    lines = ["text,intents", *(f"{' '.join(some)},book" for some in words)]
    (tmp_path / "more.csv").write_text("\n".join(lines))
    bundle = functools.partial(run, "bundle", trained("nlu"), tmp_path / "out", "--json", "--references")
    assert "has 5 unseen utterances" in bundle(ROOT / "docs/examples/cafe.csv").complaint
    assert not (tmp_path / "out").exists()
    evidence = bundle(tmp_path / "more.csv").json["evidence"]
    assert (evidence["data"], evidence["rows"]) == ("more.csv", 360)
    assert "f1" in evidence["scores"]["checkpoint"].keys() & evidence["scores"]["int8"].keys()


@pytest.mark.parametrize(
    ("int8", "blocks", "chosen"),
    [
        ((0.7951, 0.9), None, "int8"),
        ((0.795, 0.7), (0.8, 0.699), "int8-blocks"),
        ((0.9, 0.69), (0.79, 0.7), "fp32"),
    ],
)
def test_every_figure_must_stay_within_half_a_point(int8, blocks, chosen):
    figures, written = {"checkpoint": (0.8, 0.7), "int8": int8, "int8-blocks": blocks}, []

    def model(name):
        written.append(name)
        return SimpleNamespace(responder=lambda: SimpleNamespace(predict=lambda rows: figures[name]))

    trial = Trial(Split([], "rows"), lambda found, rows: dict(zip(("f1", "slot_f1"), found)), {})
    assert making.choose_precision(trial, model("checkpoint"), model)["precision"] == chosen == written[-1]


@pytest.mark.parametrize("task", ["dialog-response", "dialog-state"])
def test_a_tracker_bundle_answers_as_its_pipeline_does(task, bikes, tracker):
    options = TODAY | {"actions": {"book_bikes": lambda **_: {}}} if task == "dialog-response" else {}
    bundle, original = manyturn.load(bikes, task, **options), pipeline(task, tracker, schema=BIKES, **options)
    messages, histories = [], []
    for text in SAID:
        messages.append({"role": "user", "content": text})
        histories.append(list(messages))
        answer = bundle(messages)
        assert without_codes(answer) == without_codes(original(messages))
        messages.append({"role": "assistant", "content": answer.get("response", "Go on.")})
    assert without_codes(manyturn.load(bikes, task, **options)(histories)) == without_codes(original(histories))


@pytest.mark.parametrize(
    "schema",
    [
        {"rooms": {"slots": ["day"]}},
        {"rooms": {"slots": {"view": {"values": ["sea"]}}}, "taxis": {"slots": ["to", "from"]}},
    ],
    ids=["one slot and no values", "two services"],
)
def test_a_tracker_bundle_takes_any_other_schema(schema, bikes, tracker):
    messages = [{"role": "user", "content": "a room by the sea on friday"}]
    found = manyturn.load(bikes, "dialog-state")(messages, schema=schema)
    assert found == pipeline("dialog-state", tracker)(messages, schema=schema)


def test_an_assistant_is_measured_on_dialogues_simulated_from_its_schema(tracker, tmp_path, monkeypatch):
    monkeypatch.setattr("manyturn.modeling.bundling.evidence.FEWEST", 10)
    monkeypatch.setattr("manyturn.modeling.bundling.evidence.MOST", 20)
    evidence = making.make_bundle(tracker, tmp_path, schema=str(BIKES))["evidence"]
    assert evidence["data"] == "dialogues simulated from the schema"
    assert "joint_goal_accuracy" in evidence["scores"]["int8"]


def test_multiwozs_database_goes_inside(tracker, town, tmp_path, monkeypatch):
    def with_multiwoz(name, **options):
        checkpoint = load_checkpoint(name, **options)
        checkpoint.model.config.schema = "cambridge"
        return checkpoint

    load_checkpoint = making.load_checkpoint
    monkeypatch.setattr(making, "load_checkpoint", with_multiwoz)
    making.make_bundle(tracker, tmp_path, db_dir=str(town / "db"), precision="int8")
    schema = manyturn.load(tmp_path).responder.conversations(None, None).tracker.schema
    assert "the copper ladle" in [row["name"] for row in schema.services["restaurant"].table]


def test_the_docs_snippets_need_only_the_libraries_that_they_list(cafe, bikes, work):
    snippets = re.findall(r"```py\n(.*?)```", DOCS, re.DOTALL)
    listed = re.search(r"pip install (babel.*)", DOCS)[1].replace("python-", "").replace("pyyaml", "yaml")
    listed += " six"  # which pip installs with an older dateutil
    code = f"""
import sys
class OnlyListed:
    def find_spec(self, name, path, target=None):
        if path is None and name not in {{*sys.stdlib_module_names, "manyturn", *{listed.replace("-", "_").split()}}}:
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, OnlyListed())
{"".join(snippets)}
from manyturn.scripts.main import main
sys.exit(main(["predict", "bundles/cafe", {str(ROOT / "docs/examples/cafe.csv")!r}]))
"""
    assert len(snippets) == 2
    assert python(code, cwd=work).count('"slots"') > 20


def test_commands_take_a_bundle_or_say_why_not(cafe, bikes, run):
    assert tasks_of(bikes) == ["dialog-response", "dialog-state"]
    assert "is a bundle" in run("bundle", cafe, cafe.with_name("again")).complaint
    assert "is a bundle" in run("evaluate", cafe).complaint
    with pytest.raises(ManyturnError, match="serves the pipeline 'multi-label-nlu', not 'dialog-state'"):
        manyturn.load(cafe, "dialog-state")


def test_a_bundle_names_no_path_of_its_maker(cafe, work):
    for file in cafe.iterdir():
        assert not re.search(f"{re.escape(str(work.parent))}|site-packages".encode(), file.read_bytes()), file


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("name", ["bundle.json", "config.json", "tokenizer.json", "scores.onnx", "weights.bin"])
@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_bytes(b""), flip_a_bit])
def test_damage_is_named(name, harm, cafe, tmp_path):
    copy = shutil.copytree(cafe, tmp_path / "copy")
    harm(copy / name)
    if (name, harm) == ("bundle.json", flip_a_bit):
        (copy / name).write_text(json.dumps({"format": 1}))
    with pytest.raises(ManyturnError, match=f"copy is damaged: .*({name}|config.json)"):
        manyturn.load(copy)


def test_other_folders_are_told_apart(cafe, trained, tmp_path):
    (tmp_path / "bundle.json").write_text('{"format": 99}')
    complaints = {tmp_path: "later release", trained("nlu"): "is a checkpoint", cafe.parent: "did you mean"}
    for folder, complaint in (complaints | {tmp_path / "none": "not a folder"}).items():
        with pytest.raises(ManyturnError, match=complaint):
            manyturn.load(folder)


def test_only_a_bundle_is_replaced_and_only_when_asked(cafe, trained, tmp_path, run):
    copy, bundle = shutil.copytree(cafe, tmp_path / "copy"), functools.partial(run, "bundle", trained("nlu"))
    (copy / "notes.txt").write_text("mine")
    assert "--overwrite" in bundle(copy).complaint
    for folder in (tmp_path, trained("nlu")):
        assert "neither empty nor a bundle" in bundle(folder, "--overwrite").complaint
    assert "is a file" in bundle(copy / "notes.txt/inner").complaint
    serving = manyturn.load(copy, **TODAY)
    before = serving(TEXTS)
    assert "It is in int8" in bundle(copy, "--overwrite", "--precision", "int8").out
    assert manyturn.load(copy).manifest["precision"] == "int8"
    assert serving(TEXTS) == before
    assert {path.name for path in copy.iterdir()} == {"notes.txt", *(path.name for path in cafe.iterdir())}


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError("No space left on device")])
def test_a_failure_leaves_everything_as_it_was(failure, cafe, trained, tmp_path, run, monkeypatch):
    def fail(*_):
        raise failure

    monkeypatch.setattr(making, "write_json", fail)
    shutil.copytree(cafe, tmp_path / "old")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    for folder in ("old", "new/inner"):
        assert run("bundle", trained("nlu"), tmp_path / folder, "--overwrite", "--precision", "int8").status
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_what_cannot_be_bundled_is_refused(trained, tracker, tmp_path, run):
    assert "only NLU models" in run("bundle", ROOT / "model_cards/babi-pointer", tmp_path).complaint
    assert "only to a tracker" in run("bundle", trained("nlu"), tmp_path, "--schema", BIKES).complaint
    assert "has no schema" in run("bundle", tracker, tmp_path, "--task", "dialog-response").complaint
    assert list(tmp_path.iterdir()) == []
