"""The `sgd` builder."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from datasets import List, Value

from manyturn import sources
from manyturn.errors import ManyturnError, wrong_type
from manyturn.loaders.base import BenchmarkBuilder, BenchmarkConfig, Row, SplitFiles, well_formed
from manyturn.loaders.samples import Sampling
from manyturn.loaders.sgd import layout
from manyturn.loaders.sgd.rows import dialog_row
from manyturn.loaders.sgd.schemas import read_schema

_TEXT = Value("string")
_ACTS = List(List(dict.fromkeys(("domain", "act", "slot", "value", "canonical_value"), _TEXT)))
_SPANS = List(List({"slot": _TEXT, "start": Value("int32"), "end": Value("int32")}))
_TRAINING_SCHEMA = "train/schema.json"  # which says what is unseen in the other splits


@dataclass
class SgdConfig(Sampling, BenchmarkConfig):
    """The corpus has one version, and no settings but those of `Sampling`."""

    folder_name = "sgd"

    def check(self) -> None:
        self.check_sampling()

    def folder(self) -> Path:
        """The local copy, or where downloads go."""
        return sources.local_folder(self.folder_name, self.data_dir) or sources.cache_folder() / "sgd"

    def find_files(self, folder: Path) -> SplitFiles:
        files, splits = layout.catalog(folder), {}
        for split, name in layout.FOLDERS.items():
            if dialogs := layout.dialog_files(files, split):
                needed = (*dialogs, f"{name}/schema.json", _TRAINING_SCHEMA)
                splits[split] = tuple(dict.fromkeys(layout.find(files, one, folder).path for one in needed))
        if not splits:
            raise ManyturnError(f"{folder} has no file like train/dialogues_001.json, zipped or not")
        return splits

    def download_files(self) -> SplitFiles:
        for name in sources.pins()["sgd"]["files"]:
            if not name.startswith("sgd_x/"):
                sources.download("sgd", name)
        return self.find_files(self.folder())


class Sgd(BenchmarkBuilder):
    """Schema-Guided Dialogue (Rastogi et al., 2020): conversations with 45 services, each described by a schema."""

    BUILDER_CONFIG_CLASS = SgdConfig
    BUILDER_CONFIGS = [SgdConfig(name="default")]
    FEATURES = {
        "dialog_id": _TEXT,
        **dict.fromkeys(("domains", "categorical_slots", "unseen_domains"), List(_TEXT)),
        "service_intents": List({"service": _TEXT, "name": _TEXT, "transactional": Value("bool"), "defaults": _TEXT}),
        **dict.fromkeys(("user", "system", "user_delex", "system_delex"), List(_TEXT)),
        "state": List(List({"slot": _TEXT, "values": List(_TEXT)})),
        **dict.fromkeys(("frames", "intents", "requested"), List(List(_TEXT))),
        **dict.fromkeys(("user_acts", "acts"), _ACTS),
        **dict.fromkeys(("user_spans", "system_spans"), _SPANS),
        "calls": List(List(dict.fromkeys(("service", "name", "arguments", "results"), _TEXT))),
        "incomplete": _TEXT,
    }
    LICENSE = "cc-by-sa-4.0"
    HOMEPAGE = "https://github.com/google-research-datasets/dstc8-schema-guided-dialogue"

    def read(self, split: str, files: tuple[Path, ...]) -> Iterator[Row]:
        yield from self.config.choose(split, self._all_rows(split, files), self._test_services)

    def _test_services(self) -> list[str]:
        file = layout.catalog(self.config.folder()).get("test/schema.json")
        return list(read_schema(file).services) if file else []

    def _all_rows(self, split: str, files: tuple[Path, ...]) -> Iterator[Row]:
        catalog = layout.catalog(self.config.folder())
        schema = read_schema(catalog[f"{layout.FOLDERS[split]}/schema.json"])
        seen = read_schema(catalog[_TRAINING_SCHEMA]).services
        incomplete = layout.shortfall(catalog, split)
        for name in layout.dialog_files(catalog, split):
            file = catalog[name]
            if not isinstance(dialogs := file.read_json(), list):
                raise ManyturnError(f"{file}: {wrong_type('a list of dialogues', dialogs)}")
            for number, dialog in enumerate(dialogs, 1):
                with well_formed(f"{file}, dialogue {number}"):
                    row = dialog_row(dialog, schema)
                unseen = [service for service in row["domains"] if service not in seen]
                yield {**row, "unseen_domains": unseen, "incomplete": incomplete}
