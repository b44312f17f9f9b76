"""The `nlupp` builder."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from datasets import List, Value

from manyturn import sources
from manyturn.errors import ManyturnError, unknown
from manyturn.loaders.base import BenchmarkBuilder, BenchmarkConfig, Row, SplitFiles
from manyturn.nlu.ontology import Ontology
from manyturn.nlu.utterances import read_utterances

FILES = 20
FOLDS = {"low": 20, "mid": 10, "large": 10}
_DOMAINS = {  # trained on, tested on
    "banking": (("banking",), ("banking",)),
    "hotels": (("hotels",), ("hotels",)),
    "all": (("banking", "hotels"), ("banking", "hotels")),
    "banking-hotels": (("banking",), ("hotels",)),
    "hotels-banking": (("hotels",), ("banking",)),
}


def _crosses_domains(config: str) -> bool:
    training_domains, test_domains = _DOMAINS[config]
    return training_domains != test_domains


def _files(numbers: set[int], domains: tuple[str, ...]) -> list[str]:
    return [f"{domain}/fold{number}.json" for number in sorted(numbers) for domain in domains]


def fold_count(config: str, regime: str) -> int:
    """How many folds there are.

    Args:
        config: `banking`, `hotels`, `all`, `banking-hotels` or `hotels-banking`.
        regime: How much is trained on: `low`, `mid` or `large`.
    """
    if config not in _DOMAINS:
        raise unknown("NLU++ domain", config, _DOMAINS)
    if regime not in FOLDS:
        raise unknown("regime", regime, FOLDS)
    return 1 if _crosses_domains(config) else FOLDS[regime]


def load_ontology(config: str = "banking", data_dir: str | Path | None = None) -> Ontology:
    """The intents and slots of a config, with their descriptions.

    Args:
        config: One that crosses domains has only those that both share.
        data_dir: The corpus's folder. Without it, the file comes from `$MANYTURN_DATA` or a download.
    """
    if config not in _DOMAINS:
        raise unknown("NLU++ domain", config, _DOMAINS)
    folder = sources.local_folder("nlupp", data_dir)
    ontology = Ontology.from_file(folder / "ontology.json" if folder else sources.download("nlupp", "ontology.json"))
    own_domains = () if _crosses_domains(config) else _DOMAINS[config][0]
    return ontology.within("general", *own_domains)


@dataclass
class NluppConfig(BenchmarkConfig):
    """A domain, or a pair to train on and to test on.

    Attributes:
        regime: Trains on a twentieth of the data (`low`), a tenth (`mid`) or nine tenths (`large`).
        fold: Which such part, from 0.
    """

    regime: str = "low"
    fold: int = 0
    folder_name = "nlupp"

    def check(self) -> None:
        folds = fold_count(self.name, self.regime)
        if type(self.fold) is not int or not 0 <= self.fold < folds:
            raise ManyturnError(f"fold is {self.fold!r}; {self.name} in regime {self.regime} has 0 to {folds - 1}")

    def file_names(self) -> dict[str, list[str]]:
        """The files of `train` and of `test`."""
        every = set(range(FILES))
        own = {self.fold} if self.regime == "low" else {2 * self.fold, 2 * self.fold + 1}
        if _crosses_domains(self.name):
            training, test = every, every
        elif self.regime == "large":
            training, test = every - own, own
        else:
            training, test = own, every - own
        training_domains, test_domains = _DOMAINS[self.name]
        return {"train": _files(training, training_domains), "test": _files(test, test_domains)}

    def find_files(self, folder: Path) -> SplitFiles:
        files = {split: tuple(folder / name for name in names) for split, names in self.file_names().items()}
        held = {split: paths for split, paths in files.items() if any(path.is_file() for path in paths)}
        for path in (path for paths in (held or files).values() for path in paths):
            if not path.is_file():
                raise ManyturnError(f"{path}: no such file")
        return held

    def download_files(self) -> SplitFiles:
        return {
            split: tuple(sources.download("nlupp", name) for name in names)
            for split, names in self.file_names().items()
        }

    def other_inputs(self) -> list[Path]:
        folder = sources.local_folder("nlupp", self.data_dir)
        return list(folder.glob("ontology.json")) if folder else []


class Nlupp(BenchmarkBuilder):
    """NLU++ (Casanueva et al., 2022): utterances about banking and hotels, each with several intents and slots."""

    BUILDER_CONFIG_CLASS = NluppConfig
    BUILDER_CONFIGS = [NluppConfig(name=name) for name in _DOMAINS]
    DEFAULT_CONFIG_NAME = "banking"
    FEATURES = {
        "text": Value("string"),
        "intents": List(Value("string")),
        "slots": List(
            {
                "slot": Value("string"),
                "text": Value("string"),
                "start": Value("int32"),
                "end": Value("int32"),
                "value": Value("string"),
            }
        ),
        "file": Value("int32"),
    }
    LICENSE = "cc-by-4.0"
    HOMEPAGE = "https://github.com/PolyAI-LDN/task-specific-datasets"

    def read(self, split: str, files: tuple[Path, ...]) -> Iterator[Row]:
        name = self.config.name
        shared = load_ontology(name, self.config.data_dir) if _crosses_domains(name) else None
        for path in files:
            for row in read_utterances(path):
                if shared:
                    row["intents"] = [intent for intent in row["intents"] if intent in shared.intents]
                    row["slots"] = [slot for slot in row["slots"] if slot["slot"] in shared.slots]
                row.pop("id", None)
                yield {**row, "file": int(path.stem.removeprefix("fold"))}
