"""How long importing the package and asking for help take, each in a new process."""

import functools
import subprocess
import sys

from timing import seconds

COMMANDS = {
    "python alone": ["-c", "pass"],
    "import manyturn": ["-c", "import manyturn"],
    "manyturn --help": ["-m", "manyturn.scripts", "--help"],
    "manyturn train --help": ["-m", "manyturn.scripts", "train", "--help"],
    "manyturn score --help": ["-m", "manyturn.scripts", "score", "--help"],
}

for name, arguments in COMMANDS.items():
    run = functools.partial(subprocess.run, [sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
    print(f"{name}: {seconds(run, repeats=9):.3f} s")
