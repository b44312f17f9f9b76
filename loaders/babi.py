"""The bAbI dialog text format and its file names, shared by the original and the permuted tasks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from datasets import List, Value

from manyturn import sources
from manyturn.errors import ManyturnError
from manyturn.files import numbered_lines, read_text
from manyturn.loaders.base import BenchmarkConfig, Row, SplitFiles

FEATURES = {
    "dialog_id": Value("string"),
    "user": List(Value("string")),
    "answers": List(List(Value("string"))),
    "facts": List(List(Value("string"))),
}
SPLIT_ENDINGS = {"train": "trn", "validation": "dev", "test": "tst", "test_oov": "tst-oov"}
_NUMBERED = re.compile(r" *(\d{1,9}) +([^\t]*\S[^\t]*)(?:\t(.*))?")


@dataclass
class BabiConfig(BenchmarkConfig):
    """The files of one `task`, which are downloaded from the entry `source` of the pins."""

    task: int = 5
    source: str = ""

    def split_of(self, file_name: str) -> str | None:
        """Reads both `dialog-babi-task5-full-dialogs-trn.txt` and `dialog-babi-task5trn.txt`."""
        for split, ending in SPLIT_ENDINGS.items():
            if re.fullmatch(rf"dialog-babi-task{self.task}(-[a-z-]*)?{ending}\.txt", file_name.lower()):
                return split
        return None

    def find_files(self, folder: Path) -> SplitFiles:
        paths = sorted(folder.iterdir())
        found = {split: tuple(path for path in paths if self.split_of(path.name) == split) for split in SPLIT_ENDINGS}
        for split, files in found.items():
            if len(files) > 1:
                raise ManyturnError(f"{folder}: both {files[0].name} and {files[1].name} could be the {split} split")
        if not any(found.values()):
            raise ManyturnError(f"{folder} has no file named like dialog-babi-task{self.task}-*-trn.txt")
        return {split: files for split, files in found.items() if files}

    def download_files(self) -> SplitFiles:
        names = {self.split_of(name): name for name in sources.pins()[self.source]["files"]}
        return {split: (sources.download(self.source, names[split]),) for split in SPLIT_ENDINGS}


def read_dialogs(path: Path, split: str) -> Iterator[Row]:
    """Yield a row per dialogue. Line number 1 starts a dialogue, so blank lines carry no meaning.

    Args:
        path: The file.
        split: Its split, with which each `dialog_id` starts.
    """
    dialogs: list[list[tuple[int, str, str | None]]] = []
    for number, line in numbered_lines(read_text(path)):
        if not (match := _NUMBERED.fullmatch(line)):
            raise ManyturnError(f"{path}, line {number}: expected a number, a space and text, got {line[:40]!r}")
        expected = len(dialogs[-1]) + 1 if dialogs else 1
        if int(match[1]) == 1:
            dialogs.append([])
        elif int(match[1]) != expected:
            raise ManyturnError(f"{path}, line {number}: numbered {match[1]} where {expected} was expected")
        dialogs[-1].append((number, match[2].strip(), match[3]))
    if not dialogs:
        raise ManyturnError(f"{path}: the file is empty")
    for index, lines in enumerate(dialogs):
        yield {"dialog_id": f"{split}-{index}", **_turns(path, lines)}


def _turns(path: Path, lines: list[tuple[int, str, str | None]]) -> Row:
    row: Row = {"user": [], "answers": [], "facts": []}
    facts: list[str] = []
    for number, text, replies in lines:
        if _is_fact(text) and not (replies or "").strip():
            facts.append(text)
            continue
        answers = [answer.strip() for answer in (replies or "").strip().split("|")]
        if not all(answers) or any("\t" in answer for answer in answers):
            raise ManyturnError(
                f"{path}, line {number}: expected an utterance, one tab and its replies, "
                "or a fact such as 'name R_phone value'"
            )
        row["user"].append(text)
        row["answers"].append(answers)
        row["facts"].append(facts)
        facts = []
    if facts:
        raise ManyturnError(f"{path}, line {lines[-1][0]}: the dialogue ends with facts that no turn follows")
    return row


def _is_fact(text: str) -> bool:
    # A turn that lost its tab must not pass as a fact.
    words = text.split()
    return len(words) >= 3 and words[1].lower().startswith("r_")
