"""The folders of `modeling/` keep to the jobs that docs/architecture.md gives them."""

import ast

from support import ROOT, python

from manyturn import registry

MODELING = ROOT / "modeling"
SOURCES = [
    path for name in ("src", "loaders", "metrics", "modeling", "scripts") for path in (ROOT / name).rglob("*.py")
]
# What the libraries document for subclasses to write, and the methods of Python's named tuples.
DOCUMENTED = {
    *("_init_weights", "_tied_weights_keys", "_keys_to_ignore_on_save", "_keys_to_ignore_on_load_missing"),
    *("_forward", "_sanitize_parameters"),
    *("_info", "_split_generators", "_generate_examples", "_generate_tables", "_compute"),
    *("_replace", "_asdict", "_fields", "_make"),
}


def is_private(name):
    return name.startswith("_") and not name.startswith("__") and name != "_" and name not in DOCUMENTED


def private_uses(*sources):
    """Private names that these files reach for, or override, and do not own.

    They own the attributes that they both define and read. One that they only define is there for a library to
    read, and one that they only read was defined by a library.
    """
    defined, read, foreign = set(), set(), set()
    for node in (node for source in sources for node in ast.walk(ast.parse(source))):
        if isinstance(node, ast.Attribute):
            is_own = isinstance(node.value, ast.Name) and node.value.id in ("self", "cls")
            if isinstance(node.ctx, ast.Store):
                (defined if is_own else foreign).add(node.attr)
            elif ast.unparse(node.value) == "super()":
                foreign.add(node.attr)
            else:
                read.add(node.attr)
        elif isinstance(node, ast.ClassDef):
            for member in node.body:
                if isinstance(member, ast.FunctionDef):
                    defined.add(member.name)
                    if member.decorator_list or not node.bases:  # no library calls it by name
                        read.add(member.name)
                elif isinstance(member, ast.Assign | ast.AnnAssign):
                    defined.update(map(ast.unparse, getattr(member, "targets", None) or [member.target]))
        elif isinstance(node, ast.ImportFrom | ast.Import):
            names = [f"{getattr(node, 'module', '')}.{alias.name}" for alias in node.names]
            foreign.update(part for name in names if not name.startswith("manyturn") for part in name.split("."))
        elif isinstance(node, ast.Call):
            foreign.update(keyword.arg or "" for keyword in node.keywords)
            if ast.unparse(node.func) in ("getattr", "setattr", "hasattr") and isinstance(node.args[1], ast.Constant):
                foreign.add(node.args[1].value)
    return sorted(filter(is_private, foreign | (defined ^ read)))


def test_the_search_for_private_names_finds_each_kind():
    source = """
from library._hidden import thing
class Ours(Theirs):
    _flag = False
    def _overridden(self):
        return self._helper(other._field, getattr(other, "_named"), _keyword=1)
    def _helper(self): ...
"""
    assert private_uses(source) == ["_field", "_flag", "_hidden", "_keyword", "_named", "_overridden"]


def test_only_one_file_uses_the_libraries_private_names():
    assert private_uses((ROOT / "src/manyturn/internals.py").read_text("utf-8"))
    assert private_uses(*(path.read_text("utf-8") for path in SOURCES if path.name != "internals.py")) == []


def test_modeling_has_no_loose_files_and_a_folder_for_each_family():
    assert [path.name for path in MODELING.glob("*.py")] == ["__init__.py"]
    assert {path.parent.name for path in MODELING.glob("*/family.py")} - {"inference"} == set(registry.FAMILIES)


def test_the_architecture_page_names_every_folder():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    assert [path.parent.name for path in MODELING.glob("*/__init__.py") if f"`{path.parent.name}/`" not in page] == []


def test_help_needs_no_heavy_library_and_answering_no_training_code():
    code = """
import contextlib, importlib, sys
from manyturn import registry
from manyturn.scripts.main import main
from manyturn.scripts.train import RECIPES

for name in RECIPES:
    with contextlib.suppress(SystemExit), contextlib.redirect_stdout(None):
        main(["train", name, "--help"])
print(sorted({"torch", "datasets", "transformers"} & set(sys.modules)))

for name in [name for name in sys.modules if name.startswith("manyturn.modeling.")]:
    del sys.modules[name]
importlib.import_module("manyturn.modeling.inference.pipelines")
for family in map(registry.family, registry.FAMILIES):
    family.processor_class, [family.responder_class(pipeline) for pipeline in family.responders]
print(sorted(name for name in sys.modules if name.startswith("manyturn.modeling.training")))
"""
    assert python(code).splitlines() == ["[]", "[]"]
