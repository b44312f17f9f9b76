"""The `multiwoz` builder."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from datasets import List, Value

from manyturn import sources
from manyturn.errors import ManyturnError, wrong_type
from manyturn.ids import normalize_id
from manyturn.loaders.base import BenchmarkBuilder, BenchmarkConfig, Row, SplitFiles, well_formed
from manyturn.loaders.dialog import Dialog
from manyturn.loaders.multiwoz import layout, log_format, schema_format
from manyturn.loaders.samples import Sampling
from manyturn.multiwoz import Database
from manyturn.multiwoz.database import database_files, database_folder
from manyturn.schema.placeholders import check_style

_TEXT = Value("string")
_ACTS = List(List({"domain": _TEXT, "act": _TEXT, "slot": _TEXT, "value": _TEXT}))
_ARCHIVES = {"2.1": ("multiwoz", "MultiWOZ_2.1.zip"), "2.4": ("multiwoz_2.4", "MULTIWOZ2.4.zip")}


@dataclass
class MultiwozConfig(Sampling, BenchmarkConfig):
    """A version of the corpus.

    Attributes:
        delex: The placeholders' style, `adaptive` or `classical`.
        db_dir: The database's folder, if it is not `db` in or beside the corpus's.
    """

    delex: str = "adaptive"
    db_dir: str | None = None
    folder_name = "multiwoz"

    def check(self) -> None:
        check_style(self.delex)
        self.check_sampling()

    def find_files(self, folder: Path) -> SplitFiles:
        # Under $MANYTURN_DATA only a name can say which version the files are.
        if files := layout.find_version(folder, self.name, or_itself=self.data_dir is not None):
            return files
        raise ManyturnError(
            f"{folder} has no MultiWOZ {self.name}: expected a folder or zip named like {self.name} or "
            f"MultiWOZ_{self.name}, with the official files or one per split (train.json, val.json, test.json)"
        )

    def download_files(self) -> SplitFiles:
        if self.name != "2.2":
            return dict.fromkeys(layout.SPLIT_NAMES, (sources.download(*_ARCHIVES[self.name]),))
        paths = [sources.download("multiwoz", name) for name in sources.pins()["multiwoz"]["files"]]
        return layout.find_version(paths[0].parent, self.name, or_itself=False)

    def other_inputs(self) -> list[Path]:
        folder = database_folder(self.db_dir, self.data_dir)
        paths = list(database_files(folder).values()) if folder else []
        if self.name == "2.2" and (files := self.local_files()):
            acts, logs = _companions(next(iter(files.values()))[0])
            paths += [*acts, *(path for split in logs.values() for path in split)]
        return paths


class Multiwoz(BenchmarkBuilder):
    """MultiWOZ (Budzianowski et al., 2018): written dialogues about venues, trains and taxis in Cambridge."""

    BUILDER_CONFIG_CLASS = MultiwozConfig
    BUILDER_CONFIGS = [MultiwozConfig(name=version) for version in ("2.1", "2.2", "2.4")]
    DEFAULT_CONFIG_NAME = "2.1"
    FEATURES = {
        "dialog_id": _TEXT,
        "domains": List(_TEXT),
        "goal": _TEXT,
        **{name: List(_TEXT) for name in ("user", "system", "user_delex", "system_delex", "reference")},
        "state": List(List({"slot": _TEXT, "values": List(_TEXT)})),
        "user_acts": _ACTS,
        "acts": _ACTS,
        "booked": List(List(_TEXT)),
        "version": _TEXT,
    }
    LICENSE = "mit"
    HOMEPAGE = "https://github.com/budzianowski/multiwoz"

    def read(self, split: str, files: tuple[Path, ...]) -> Iterator[Row]:
        database = Database.load(self.config.db_dir, self.config.data_dir)
        delexicalizer, adaptive = database.delexicalizer(self.config.delex), database.delexicalizer("adaptive")
        for dialog in self._chosen_dialogs(split, files):
            row = {**dialog.to_row(delexicalizer), "version": self.config.name}
            if any(turn.spans is not None for turn in dialog.system):
                row["reference"] = [adaptive.replace(turn.text, turn.spans or ()) for turn in dialog.system]
            yield row

    def _chosen_dialogs(self, split: str, files: tuple[Path, ...]) -> Iterator[Dialog]:
        """A sample is drawn before any text is delexicalised, which is most of the work."""
        dialogs = _schema_dialogs(split, files) if self.config.name == "2.2" else _log_dialogs(split, files)
        if not self.config.is_selective(split):
            return dialogs
        outlines = ({**dialog.outline(), "dialog": dialog} for dialog in dialogs)
        return (outline["dialog"] for outline in self.config.choose(split, outlines))


def _log_dialogs(split: str, files: tuple[Path, ...]) -> Iterator[Dialog]:
    system_acts = layout.read_system_acts(files)
    for name, content in layout.read_logs(split, files):
        with well_formed(f"{files[0]}, dialogue {name}"):
            dialog = log_format.read_dialog(name, content, system_acts.get(name))
        yield dialog


def _schema_dialogs(split: str, files: tuple[Path, ...]) -> Iterator[Dialog]:
    acts, logs = _companions(files[0])
    extras = {}
    for name, content in layout.read_logs(split, logs[split]) if split in logs else ():
        with well_formed(f"{logs[split][0]}, dialogue {name}"):
            extras[name] = log_format.goal_and_bookings(content)
    annotations = {normalize_id(name): turns for path in acts for name, turns in layout.read_content(path).items()}
    for path in files:
        if not isinstance(contents := layout.read_content(path), list):
            raise ManyturnError(f"{path}: {wrong_type('a list of dialogues, as in version 2.2', contents)}")
        for number, content in enumerate(contents, 1):
            with well_formed(f"{path}, dialogue number {number}"):
                name = normalize_id(content["dialogue_id"])
                dialog = schema_format.read_dialog(name, content, annotations.get(name, {}))
                dialog.goal, dialog.booked = extras.get(name, (None, None))
                if dialog.booked and len(dialog.booked) != len(dialog.user):
                    raise ManyturnError(f"it has {len(dialog.user)} turns here and {len(dialog.booked)} in 2.1")
            yield dialog


def _companions(file: Path) -> tuple[list[Path], SplitFiles]:
    """What version 2.2 keeps elsewhere: acts and spans in `dialog_acts.json`, goals and bookings in version 2.1."""
    folder = file.parent if layout.is_one_split(file) else file.parent.parent
    logs = layout.find_version(folder, "2.1", or_itself=False) or layout.find_version(folder.parent, "2.1", False)
    return sorted(folder.glob("dialog_acts.json*"))[:1], logs
