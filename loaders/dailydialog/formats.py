"""DailyDialog as its authors published it, and as ConvLab-3 converted it."""

from collections import defaultdict
from pathlib import Path

from manyturn.errors import ManyturnError
from manyturn.files import numbered_lines, read_text
from manyturn.loaders.archives import read_content
from manyturn.loaders.base import Row, well_formed

_LABELS = {
    "act": dict(zip("1234", ("inform", "question", "directive", "commissive"))),
    "emotion": dict(zip("0123456", ("no emotion", "anger", "disgust", "fear", "happiness", "sadness", "surprise"))),
}


def read_convlab(path: Path) -> dict[str, list[Row]]:
    """The rows of each split in ConvLab-3's `dialogues.json`, zipped or not."""
    splits = defaultdict(list)
    for number, dialog in enumerate(read_content(path, "dialogues"), 1):
        with well_formed(f"{path}, dialogue {number}"):
            turns = dialog["turns"]
            row = {
                "dialog_id": dialog["original_id"],
                "utterances": [turn["utterance"].strip() for turn in turns],
                "acts": [turn["dialogue_acts"]["binary"][0]["intent"] for turn in turns],
                "emotions": [turn["emotion"] for turn in turns],
                "topic": next(iter(dialog["domains"]), None),
            }
            splits[dialog["data_split"]].append(row)
    return splits


def read_original(files: tuple[Path, ...], split: str) -> list[Row]:
    """`files` are the text, then any label files."""
    rows: list[Row] = []
    for number, line in numbered_lines(read_text(files[0])):
        if "__eou__" not in line:
            raise ManyturnError(f"{files[0]}, line {number}: no __eou__ ends its utterances")
        utterances = [text.strip() for text in line.strip().removesuffix("__eou__").split("__eou__")]
        labels = dict.fromkeys(("acts", "emotions", "topic"))
        rows.append({"dialog_id": f"{split}-{len(rows)}", "utterances": utterances, **labels})
    for path in files[1:]:
        kind, lines = path.name.split("_")[1], list(numbered_lines(read_text(path)))
        if len(lines) != len(rows):
            raise ManyturnError(f"{path}: {len(lines)} lines for the {len(rows)} dialogues of {files[0].name}")
        for row, (number, line) in zip(rows, lines):
            row[f"{kind}s"] = [_LABELS[kind].get(code) for code in line.split()]
            if len(row[f"{kind}s"]) != len(row["utterances"]) or None in row[f"{kind}s"]:
                wanted = f"{len(row['utterances'])} numbers from {min(_LABELS[kind])} to {max(_LABELS[kind])}"
                raise ManyturnError(f"{path}, line {number}: expected {wanted}")
    return rows
