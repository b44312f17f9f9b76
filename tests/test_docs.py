"""The Python and the commands in the README, the docs and the cards run, and their links lead somewhere."""

import io
import re
import shlex
import sys
import zipfile

import datasets
import pytest
from support import CHATS, ROOT

PAGES = sorted(path for pattern in ("*.md", "docs/*.md", "*/*/README.md") for path in ROOT.glob(pattern))
PAGES = {str(page.relative_to(ROOT)): page for page in PAGES if page.relative_to(ROOT).parts[0] != "runs"}
UNRELEASED = "model_cards/dialogbert-dailydialog/README.md"  # its snippet needs the weights that its recipe trains


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[name].read_text(encoding="utf-8"), re.DOTALL)


def commands(name):
    """A launcher's line counts as the command that it launches."""
    found = re.findall(r"^(?:manyturn|.* -m manyturn\.scripts) (.*)", "".join(blocks(name, "sh")), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in found]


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
    verb, target = command[:2]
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
        if name != UNRELEASED and "SFTTrainer" not in code  # modeling/test_fine_tuning.py runs that one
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


@pytest.mark.parametrize("name", [name for name in PAGES if commands(name)])
def test_commands(name, in_a_clone, small_data, tiny_encoder, chat_server, run, monkeypatch):
    monkeypatch.setenv("MANYTURN_DATA", str(small_data))
    monkeypatch.setattr("gradio.Blocks.launch", lambda *_, **__: None)
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    monkeypatch.setattr("manyturn.scripts.server.logs.configure_logging", lambda *_: None)
    for command in commands(name):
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


@pytest.mark.parametrize("name", PAGES)
def test_links(name):
    prose = re.sub(r"```.*?```|`\[[^`]*`", "", PAGES[name].read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!http)([^)#]+)", prose)
    assert [target for target in targets if not (PAGES[name].parent / target).exists()] == []
