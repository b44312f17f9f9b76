"""Time and memory to prepare a `data.json` of the official size, built by repeating the validation split.

Usage: multiwoz_loading.py val.json.zip
"""

import itertools
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import seconds

from manyturn.loaders.archives import read_content

DIALOGS, MEGABYTES = 10_438, 374
LOAD = """
import sys, manyturn, datasets
print(datasets.load_dataset("multiwoz", data_dir=sys.argv[1], cache_dir=sys.argv[1] + "/cache").num_rows)
print(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""

dialogs = list(read_content(Path(sys.argv[1])).values())
for turn in (turn for dialog in dialogs for turn in dialog["log"]):
    for key in turn.keys() - {"text", "metadata", "dialog_act", "span_info"}:
        del turn[key]
    for mark in ".,?!":  # the official text is untokenised, so its spans must be searched for
        turn["text"] = turn["text"].replace(f" {mark}", mark)
text = json.dumps({f"D{n}.json": one for n, one in zip(range(DIALOGS), itertools.cycle(dialogs))}, indent=4)

with tempfile.TemporaryDirectory() as folder:
    Path(folder, "data.json").write_text(text.ljust(MEGABYTES * 10**6))
    for name, first in (("val", 0), ("test", 1000)):
        Path(folder, f"{name}ListFile.txt").write_text("\n".join(f"D{n}.json" for n in range(first, first + 1000)))
    elapsed = seconds(lambda: subprocess.run([sys.executable, "-c", LOAD, folder], check=True))
    print(f"{Path(folder, 'data.json').stat().st_size / 1e6:.0f} MB in {elapsed:.1f} s, imports included")
