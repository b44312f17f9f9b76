"""The `korean_chatbot` builder."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from datasets import List, Value

from manyturn import sources
from manyturn.errors import ManyturnError
from manyturn.loaders.base import BenchmarkBuilder, BenchmarkConfig, Row, SplitFiles
from manyturn.loaders.seeded_split import SPLITS, split_of
from manyturn.tables import read_table

_FILE = "ChatbotData.csv"
_COLUMNS = {"Q": ("q",), "A": ("a",), "label": ("label",)}


@dataclass
class KoreanChatbotConfig(BenchmarkConfig):
    """The corpus has no published split, so `seed` draws one."""

    seed: int = 0
    folder_name = "korean_chatbot"

    def find_files(self, folder: Path) -> SplitFiles:
        # Upstream has also named it "ChatbotData .csv".
        found = [path for path in sorted(folder.iterdir()) if path.name.replace(" ", "").lower() == _FILE.lower()]
        if not found:
            raise ManyturnError(f"{folder} has no {_FILE}")
        return dict.fromkeys(SPLITS, (found[0],))

    def download_files(self) -> SplitFiles:
        return dict.fromkeys(SPLITS, (sources.download("korean_chatbot", _FILE),))


class KoreanChatbot(BenchmarkBuilder):
    """Song Young-sook's Korean question and answer pairs."""

    BUILDER_CONFIG_CLASS = KoreanChatbotConfig
    BUILDER_CONFIGS = [KoreanChatbotConfig(name="default")]
    FEATURES = {"dialog_id": Value("string"), "utterances": List(Value("string")), "label": Value("int32")}
    SPLITS_MAY_BE_EMPTY = True
    LICENSE = "mit"
    HOMEPAGE = "https://github.com/songys/Chatbot_data"

    def read(self, split: str, files: tuple[Path, ...]) -> Iterator[Row]:
        questions: dict[str, int] = {}  # a repeated question stays in one split
        for number, (place, row) in enumerate(read_table(files[0], _COLUMNS)):
            if not row["Q"] or not row["A"] or not (row["label"].isdecimal() and len(row["label"]) < 10):
                raise ManyturnError(f"{place}: expected a question, an answer and a number as the label")
            position = questions.setdefault("".join(filter(str.isalnum, row["Q"])) or row["Q"], len(questions))
            if split_of(position, self.config.seed) == split:
                yield {"dialog_id": f"pair-{number}", "utterances": [row["Q"], row["A"]], "label": int(row["label"])}
