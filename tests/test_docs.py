"""The Python and the commands in the README, the docs and the cards run, and their links lead somewhere."""

import io
import re
import runpy
import shlex
import sys
import zipfile
from pathlib import Path

import datasets
import pytest
from support import CHATS, ROOT

PAGES = sorted(path for pattern in ("*.md", "docs/**/*.md", "*/*/README.md") for path in ROOT.glob(pattern))
PAGES = {str(page.relative_to(ROOT)): page for page in PAGES if page.relative_to(ROOT).parts[0] != "runs"}
TUTORIALS = [name for name in PAGES if name.startswith("docs/tutorials/")]
FIRST_TUTORIAL = "docs/tutorials/build-an-assistant.md"
BLOCK = re.compile(
    r"(?:Save\sthis\sas\s`(?P<file>[^`]+)`:\s+)?```(?P<language>\w+)\n(?P<code>.*?)```(?:\s+```text\n(?P<output>.*?)```)?",
    re.DOTALL,
)


def text_of(name):
    return PAGES[name].read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", text_of(name), re.DOTALL)


def files_to_save(name):
    return {block["file"]: block["code"] for block in BLOCK.finditer(text_of(name)) if block["file"]}


def commands(name):
    """A launcher's line counts as the command that it launches."""
    found = re.findall(r"^(?:manyturn|.* -m manyturn\.scripts) (.*)", "".join(blocks(name, "sh")), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in found]


def commands_of_its_own(name):
    """Those that no tutorial runs."""
    in_tutorials = [command for tutorial in TUTORIALS for command in commands(tutorial)]
    return [command for command in commands(name) if command not in in_tutorials]


@pytest.fixture
def in_a_clone(tmp_path, monkeypatch):
    for folder in ("model_cards", "docs"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def small_data(data_root, town, tmp_path_factory):
    """The real data, but for the corpora that take long to train on."""
    root = tmp_path_factory.mktemp("small")
    for folder in (
        town,
        *(data_root / name for name in ("permuted_babi", "dialog_babi", "nlupp", "korean_chatbot")),
    ):
        (root / folder.name).symlink_to(folder)
    for split in ("train", "dev", "test"):
        with zipfile.ZipFile(data_root / f"sgd/{split}.zip") as archive:
            archive.extractall(root / "sgd", [f"{split}/schema.json", f"{split}/dialogues_001.json"])
    (root / "sgd/sgd_x.zip").symlink_to(data_root / "sgd/sgd_x.zip")
    (root / "dailydialog").mkdir()
    for split, chats in {"train": CHATS[:3], "test": CHATS[3:]}.items():
        text = "".join(" __eou__ ".join([*said, "\n"]) for said in chats)
        (root / f"dailydialog/dialogues_{split}.txt").write_text(text)
    return root


def shortened(command, encoder):
    """What to add so that a command ends in a moment, and uploads nothing."""
    verb, target, *_ = *command, ""
    if verb == "train":
        family = {
            "nlu": [f"backbone={encoder}"],
            "sim": ["backbone=null", "layers=1", "hidden_size=32", "max_tokens=128", "held_out=1"],
            "tra": ["per_device_train_batch_size=2", "held_out=1", "bf16=false"],
            **{name: ["simulated_turns=30", "goals=2", "sentences=own", "bf16=false"] for name in ("ass", "cam")},
            "dam": ["held_out=1"],
            "dia": ["hidden_size=16", "max_new_tokens=3"],
        }
        folds = ["fold=[0,1]"] if "fold=all" in command else []
        return ["max_steps=2", "train_limit=50", "eval_limit=5", *family.get(target[:3], []), *folds]
    if verb == "evaluate" and "--limit" in command:
        return ["max_new_tokens=2", "--limit", "1"]
    if verb == "simulate":
        return ["--goals", "2", "--sentences", "own"]
    if verb == "serve":
        return ["--port", "0"]
    return ["--dry-run"] if verb == "publish" else []


@pytest.mark.parametrize(
    ("name", "number"),
    [
        (name, number)
        for name in PAGES
        for number, code in enumerate(blocks(name, "python"))
        if name not in TUTORIALS
        if "SFTTrainer" not in code  # modeling/test_fine_tuning.py runs that one
    ],
)
def test_snippet(name, number, in_a_clone, request, monkeypatch, capsys):
    code = blocks(name, "python")[number]
    if re.search(r"sgd|multiwoz|cambridge|dialog_babi|nlupp|simpletod|damd|memn2n", code):
        request.getfixturevalue("real_data")
    if 'load_dataset("multiwoz", split="test")' in code:
        test = request.getfixturevalue("real_multiwoz_test")
        monkeypatch.setattr(datasets, "load_dataset", lambda name, split: test)
    if name.startswith("model_cards"):
        monkeypatch.chdir("model_cards")
    exec(code, {})
    assert "assert " in code or capsys.readouterr().out.strip()


@pytest.mark.parametrize("name", [name for name in PAGES if commands_of_its_own(name)])
def test_commands(name, in_a_clone, small_data, tiny_encoder, chat_server, run, monkeypatch):
    monkeypatch.setenv("MANYTURN_DATA", str(small_data))
    monkeypatch.setattr("gradio.Blocks.launch", lambda *_, **__: None)
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    monkeypatch.setattr("manyturn.scripts.server.logs.configure_logging", lambda *_: None)
    for command in commands_of_its_own(name):
        monkeypatch.setattr("sys.stdin", io.StringIO("hello\n"))
        if command[:2] == ["score", "ssa"]:  # here the raters have done their part
            for sheet in in_a_clone.glob(f"{command[2]}/*.csv"):
                sheet.write_text(sheet.read_text("utf-8").replace('"",""\n', "yes,no\n"), "utf-8")
        if "tokenizer=morpheme" in command and sys.version_info >= (3, 13):  # MeCab-ko has no wheel there
            continue
        if "--endpoint" in command:
            command[command.index("--endpoint") + 1] = chat_server.url
        outcome = run(*command, *shortened(command, tiny_encoder))
        assert outcome.status == 0, (command, outcome.complaint)


def comparable_lines(output):
    """Without what a reader types, the marks of a cut, random request codes and the release's number."""
    output = re.sub(r"\(Request \w+\)|\|manyturn:\S+", "", output)
    return [line.rstrip() for line in output.splitlines() if line != "..." and not line.startswith("you: ")]


@pytest.mark.usefixtures("data_root")  # since they download the tracker's encoder
@pytest.mark.parametrize("name", TUTORIALS)
def test_a_tutorial_needs_only_its_own_files_and_shows_real_output(
    name, tmp_path, tiny_encoder, run, monkeypatch, capsys
):
    def follow(line):
        program, *arguments = shlex.split(line)
        if program == "python":
            runpy.run_path(*arguments)
            return capsys.readouterr().out
        outcome = run(*arguments, *(shortened(arguments, tiny_encoder) if arguments[0] == "train" else []))
        assert outcome.status == 0, (line, outcome.complaint)
        return outcome.out

    monkeypatch.chdir(tmp_path)
    for file, content in (files_to_save(FIRST_TUTORIAL) | files_to_save(name)).items():
        Path(file).write_text(content, encoding="utf-8")
    learns_nothing = "manyturn train nlu" in text_of(name)  # on the tiny encoder
    for block in BLOCK.finditer(text_of(name)):
        if block["file"] or block["language"] == "text":
            continue
        shown = block["output"] or ""
        typed = re.findall(r"^you: (.*\n)", shown, re.MULTILINE)
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(typed)))
        if block["language"] == "python":
            exec(block["code"], {})
            printed = capsys.readouterr().out
        else:
            printed = "".join(map(follow, block["code"].splitlines()))
        if not learns_nothing:
            assert [line for line in comparable_lines(shown) if line not in comparable_lines(printed)] == []


def test_the_first_tutorial_agrees_with_the_examples_and_the_readme():
    saved = files_to_save(FIRST_TUTORIAL)
    for file in ("bikes.csv", "bikes.yaml"):
        assert saved[file] == (ROOT / "docs/examples" / file).read_text(encoding="utf-8")
    assert saved["bikes.yaml"] in blocks("docs/schemas.md", "yaml")
    assert blocks("README.md", "text")[0] in text_of(FIRST_TUTORIAL)


def prose(page):
    return re.sub(r"```.*?```|`\[[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(name):
    """The path and the anchor of each link within the repository."""
    found = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(PAGES[name]))
    return [((PAGES[name].parent / path).resolve() if path else PAGES[name], anchor) for path, anchor in found]


@pytest.mark.parametrize("name", PAGES)
def test_links(name):
    assert [path for path, _ in links(name) if not path.exists()] == []
    assert [f"{path.name}#{anchor}" for path, anchor in links(name) if anchor and anchor not in anchors(path)] == []


def test_the_index_lists_every_page():
    listed = {path for path, _ in links("docs/README.md")} | {PAGES["docs/README.md"]}
    assert [name for name, page in PAGES.items() if name.startswith("docs/") and page not in listed] == []
