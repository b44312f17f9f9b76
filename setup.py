"""Maps the top-level folders into the one import package, `manyturn`."""

from setuptools import find_packages, setup

FOLDERS = {
    "manyturn": "src/manyturn",
    "manyturn.loaders": "loaders",
    "manyturn.metrics": "metrics",
    "manyturn.modeling": "modeling",
    "manyturn.scripts": "scripts",
}

setup(
    package_dir=FOLDERS,
    packages=[
        *FOLDERS,
        *(f"{name}.{child}" for name, folder in FOLDERS.items() for child in find_packages(folder)),
    ],
    package_data={"": ["*.json", "*.md", "*.yaml", "recipes/*.yaml", "py.typed"]},
    include_package_data=False,
)
