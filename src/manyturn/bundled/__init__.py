"""The released checkpoints that are installed with the package, as `setup.py` lists them."""

from pathlib import Path


def _checkpoint_folder(name: str) -> Path:
    here = Path(__file__).resolve().parent
    installed = here / name.replace("-", "_")
    # An editable install leaves it in the checkout.
    return installed if installed.is_dir() else here.parents[2] / "model_cards" / name


BASE_TRACKER = _checkpoint_folder("tracker-base")
"""The folder of the tracker for any schema. `from_pretrained` and the commands take it as they take any run folder."""


def checkpoint_location(name: str | Path) -> str:
    """`name` itself, unless it is just `tracker-base` and no such folder is at hand: then the installed one."""
    return str(BASE_TRACKER if name == "tracker-base" and not Path(name).exists() else name)
