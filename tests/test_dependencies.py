import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from support import ROOT

REQUIREMENTS = list(map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]))


def pins(name):
    lines = [line.split("==") for line in (ROOT / name).read_text().splitlines() if not line.startswith("#")]
    return {canonicalize_name(library): Version(version) for library, version in lines}


def test_the_oldest_versions_tested_are_the_lower_bounds():
    oldest = pins("constraints-oldest.txt")
    for requirement in REQUIREMENTS:
        [bound] = [Version(one.version) for one in requirement.specifier if one.operator == ">="]
        pinned = oldest[canonicalize_name(requirement.name)]
        assert pinned in requirement.specifier, requirement
        assert (pinned.major, pinned.minor) == (bound.major, bound.minor), requirement


def test_development_pins_every_dependency():
    current = pins("constraints.txt")
    for requirement in REQUIREMENTS:
        assert current[canonicalize_name(requirement.name)] in requirement.specifier, requirement
