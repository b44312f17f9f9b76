"""Every test gets its own caches and sees no real data, unless it asks for `real_data`."""

import os
import shutil
import tarfile
import tempfile
from pathlib import Path

import pytest

if "MANYTURN_DATA" in os.environ:  # kept under another name, which pytest-xdist's workers inherit
    os.environ["MANYTURN_TEST_DATA"] = os.environ.pop("MANYTURN_DATA")
REAL_DATA = os.environ.get("MANYTURN_TEST_DATA")
_HOME = tempfile.TemporaryDirectory(prefix="manyturn-tests-")
os.environ |= {
    "HF_DATASETS_CACHE": f"{_HOME.name}/datasets",
    "HF_METRICS_CACHE": f"{_HOME.name}/metrics",
    "HF_ASSETS_CACHE": f"{_HOME.name}/assets",
    "HF_EVALUATE_OFFLINE": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
}

import hypothesis  # noqa: E402
import support  # noqa: E402
from loopback_chat import ChatServer  # noqa: E402

from manyturn import sources  # noqa: E402
from manyturn.scripts.main import main  # noqa: E402

hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, max_examples=100, database=None)
hypothesis.settings.load_profile("quick")

# No test may reach for a real download.
for _pin in sources.pins().values():
    _pin["url"] = "http://127.0.0.1:9/"


@pytest.fixture(scope="session")
def data_root():
    if not REAL_DATA or not Path(REAL_DATA).is_dir():
        outcome = pytest.fail if os.environ.get("MANYTURN_REQUIRE_DATA") else pytest.skip
        outcome("needs the real benchmarks: set MANYTURN_DATA to their folder")
    return Path(REAL_DATA).resolve()


@pytest.fixture
def real_data(data_root, monkeypatch):
    monkeypatch.setenv("MANYTURN_DATA", str(data_root))
    return data_root


@pytest.fixture(scope="session")
def real_multiwoz_test(data_root):
    from manyturn.loaders.splits import load_split

    return load_split("multiwoz", None, "test", data_dir=str(data_root / "multiwoz"))


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """A folder laid out like `$MANYTURN_DATA/multiwoz`, with an invented town in it."""
    return support.write_town(tmp_path_factory.mktemp("data") / "multiwoz")


@pytest.fixture
def in_town(town, monkeypatch):
    monkeypatch.setenv("MANYTURN_DATA", str(town.parent))
    return town


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    return support.write_tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def stored(tmp_path_factory):
    """What release 0.1.0 wrote: `runs/*`, `export`, their data and `answers.json`. See `stored/make.py`."""
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(support.ROOT / "tests/stored/0.1.0.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    for config in folder.glob("runs/**/config.json"):
        config.write_text(config.read_text().replace("{here}", folder.as_posix()))
    return folder


@pytest.fixture
def in_stored(stored, monkeypatch):
    """The recipes there name their files from that folder."""
    monkeypatch.chdir(stored)
    return stored


@pytest.fixture
def chat_server(monkeypatch, tmp_path):
    """A loopback endpoint, with an empty cache of replies and none of the developer's keys."""
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(sources, "cache_folder", lambda: tmp_path / "assets")
    with ChatServer() as server:
        yield server


@pytest.fixture
def run(capsys):
    """Run the command in this process, and return its exit status, output and errors."""

    def run(*arguments):
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return support.Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def distinct_encoder(tmp_path_factory, tiny_encoder):
    """A random encoder that, like a pretrained one, tells words apart. Learning on it does not hang on the seed."""
    from transformers import AutoModel

    folder = shutil.copytree(tiny_encoder, tmp_path_factory.mktemp("distinct"), dirs_exist_ok=True)
    model = AutoModel.from_pretrained(folder).requires_grad_(False)
    model.get_input_embeddings().weight.mul_(3)
    for weight in model.encoder.parameters():
        weight.mul_(4 if weight.ndim == 2 else 1)
    model.save_pretrained(folder)
    return folder
