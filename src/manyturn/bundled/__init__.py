"""The released checkpoints that are installed with the package, as `setup.py` lists them."""

from pathlib import Path

from manyturn.errors import ManyturnError


def checkpoint_folder(name: str) -> Path:
    """Find a checkpoint that came with the package.

    Args:
        name: Its folder's name in `model_cards/`, such as "tracker-base".

    Returns:
        The folder, which `from_pretrained` and the commands take as they take any run folder.

    Raises:
        ManyturnError: If the installation lacks it.
    """
    here = Path(__file__).resolve().parent
    installed = here / name.replace("-", "_")
    in_checkout = here.parents[2] / "model_cards" / name  # where an editable install leaves it
    for folder in (installed, in_checkout):
        if (folder / "config.json").is_file():
            return folder
    raise ManyturnError(f"the checkpoint {name} is missing from this installation; install manyturn again")
