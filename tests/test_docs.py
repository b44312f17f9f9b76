"""The Python in the README, the docs and the cards runs, and their links lead somewhere."""

import re

import datasets
import pytest
from support import ROOT

PAGES = sorted(path for pattern in ("*.md", "docs/*.md", "*/*/README.md") for path in ROOT.glob(pattern))
PAGES = [page for page in PAGES if page.relative_to(ROOT).parts[0] != "runs"]
SNIPPETS = [
    pytest.param(page, code, id=f"{page.relative_to(ROOT)}:{number}")
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
]


@pytest.mark.parametrize(("page", "code"), SNIPPETS)
def test_snippet(page, code, request, tmp_path, monkeypatch, capsys):
    if re.search(r"multiwoz|dialog_babi|nlupp", code):
        request.getfixturevalue("real_data")
    if 'load_dataset("multiwoz", split="test")' in code:
        test = request.getfixturevalue("real_multiwoz_test")
        monkeypatch.setattr(datasets, "load_dataset", lambda name, split: test)
    (tmp_path / "model_cards").symlink_to(ROOT / "model_cards")
    monkeypatch.chdir(tmp_path / "model_cards" if "model_cards" in page.parts else tmp_path)
    exec(code, {})
    assert "assert " in code or capsys.readouterr().out.strip()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    prose = re.sub(r"```.*?```|`\[[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!http)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
