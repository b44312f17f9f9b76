"""The assistant with the released tracker."""

import io
import re

from support import ROOT


def test_the_transcript_in_the_docs_is_real(run, monkeypatch):
    page = (ROOT / "docs/assistant.md").read_text("utf-8")
    command, transcript = re.search(r"```sh\nmanyturn (.*)\n```\n\n```text\n([^`]*)```", page).groups()
    said = re.findall(r"^you: (.*\n)", transcript, re.MULTILINE)
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr("sys.stdin", io.StringIO("".join(said)))
    replies = run(*command.split()).out.splitlines()
    assert len(said) > 5 and replies == re.findall(r"^(?:bot|call): .*", transcript, re.MULTILINE)
