import ast
import doctest
import importlib
import pkgutil
import shutil
import subprocess
import sys
import types

import pytest
from support import ROOT, python

import manyturn
from manyturn import hooks, registry

LAYERS = {
    "src/manyturn": set(),
    "loaders": {"loaders"},
    "metrics": {"metrics"},
    "modeling": {"loaders", "metrics", "modeling"},
}
USE_NAMES = """
print(len(load_dataset("permuted_babi", "generated", num_dialogs=3, split="test")))
print(evaluate.load("multi_answer_acc").compute(predictions=[["a"]], references=[[["b", "a"]]])["per_dialog"])
print(type(AutoModel.from_config(AutoConfig.for_model("manyturn-pointer"))).__name__)
print("dialog-response" in pipelines.get_supported_tasks())
"""
LIBRARIES = (
    "import evaluate; from datasets import load_dataset; from transformers import AutoConfig, AutoModel, pipelines"
)


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".") for alias in node.names)


@pytest.mark.parametrize("folder", LAYERS)
def test_layers_import_only_what_they_may(folder):
    forbidden = [f"manyturn.{name}" for name in {"loaders", "metrics", "modeling", "scripts"} - LAYERS[folder]]
    forbidden += [] if folder == "modeling" else ["torch", "transformers"]
    imports = [(path.name, name) for path in (ROOT / folder).rglob("*.py") for name in imported_modules(path)]
    imports = [found for found in imports if found[0] != "internals.py"]  # it imports a library only when called
    assert imports
    assert [found for found in imports if found[1].startswith(tuple(forbidden))] == []


@pytest.mark.parametrize(
    "imports",
    [
        f"import manyturn; {LIBRARIES}",
        f"{LIBRARIES}; import manyturn",
        f"import manyturn.modeling.nlu.modeling_nlu; {LIBRARIES}",
    ],
    ids=["package first", "libraries first", "a model first"],
)
def test_names_resolve_in_any_import_order(imports, tmp_path):
    assert python(imports + USE_NAMES, cwd=tmp_path).split() == ["3", "1.0", "PointerModel", "True"]


def test_import_and_help_load_nothing_heavy():
    code = """
import contextlib, sys
from manyturn.scripts.main import COMMANDS, main
for arguments in [["--help"], *([name, "--help"] for name in COMMANDS)]:
    with contextlib.suppress(SystemExit), contextlib.redirect_stdout(None):
        main(arguments)
print(sorted({"torch", "datasets", "transformers", "evaluate"} & set(sys.modules)))
"""
    assert python(code) == "[]"


def test_other_names_pass_through(tmp_path):
    import datasets

    (tmp_path / "rows.csv").write_text("a\n1\n")
    assert datasets.load_dataset("csv", data_files=str(tmp_path / "rows.csv"), split="train")[0] == {"a": 1}


def test_a_moved_seam_is_reported():
    with pytest.raises(ImportError, match=r"needs datasets\.load\.dataset_module_factory"):
        hooks._register_datasets(types.ModuleType("datasets.load"))


def test_docstring_examples():
    names = [module.name for module in pkgutil.walk_packages(manyturn.__path__, "manyturn.")]
    for layer in ("loaders", "metrics", "modeling"):
        package = importlib.import_module(f"manyturn.{layer}")
        names += [module.name for module in pkgutil.walk_packages(package.__path__, f"manyturn.{layer}.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in set(names) if "__main__" not in name]
    assert sum(result.attempted for result in results) > 10
    assert sum(result.failed for result in results) == 0


def test_wheel_trains_and_scores_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    ignored = shutil.ignore_patterns(".*", "build", "runs", "model_cards", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, source, ignore=ignored)
    tracker = shutil.copytree(ROOT / "model_cards/tracker-base", source / "model_cards/tracker-base")
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, source], check=True)
    assert sorted(path.name for path in site.iterdir() if path.suffix != ".dist-info") == ["bin", "manyturn"]
    for kind, names in (("loaders", registry.DATASETS), ("metrics", registry.METRICS)):
        assert all(len((site / "manyturn" / kind / name / "README.md").read_text("utf-8")) > 500 for name in names)
    shipped = site / "manyturn/bundled/tracker_base"
    files = [path.relative_to(tracker) for path in tracker.rglob("*") if path.is_file()]
    assert sum((shipped / file).stat().st_size for file in files) < 20e6
    code = f"""
import sys
sys.path.insert(0, {str(site)!r})
from manyturn import bundled
from manyturn.scripts import main
assert str(bundled.BASE_TRACKER) == {str(shipped.resolve())!r}
assert main.__file__.startswith({str(site)!r})
sys.exit(main.main("train babi-pointer config=generated max_steps=2 train_limit=50 eval_limit=5 --json".split()))
"""
    assert "per_dialog" in python(code, cwd=tmp_path)
