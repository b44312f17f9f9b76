"""Maps the top-level folders into the one import package, `manyturn`."""

from pathlib import Path

from setuptools import find_packages, setup

FOLDERS = {
    "manyturn": "src/manyturn",
    "manyturn.loaders": "loaders",
    "manyturn.metrics": "metrics",
    "manyturn.modeling": "modeling",
    "manyturn.scripts": "scripts",
}

# The released checkpoints that are installed with the package. `manyturn.bundled` finds them.
CHECKPOINTS = {"manyturn.bundled.tracker_base": "model_cards/tracker-base"}
SHIPPED = {name: folder for name, folder in CHECKPOINTS.items() if Path(folder).is_dir()}

setup(
    package_dir=FOLDERS | SHIPPED,
    packages=[
        *FOLDERS,
        *SHIPPED,
        *(f"{name}.{child}" for name, folder in FOLDERS.items() for child in find_packages(folder)),
    ],
    package_data={
        "": ["*.json", "*.md", "*.yaml", "recipes/*.yaml", "phrases/*.yaml", "py.typed"],
        **{name: ["*", "*/*"] for name in SHIPPED},
    },
    include_package_data=False,
)
