"""Keep tiny bundles of today's format, with their answers, so that later releases are tested on them.

Usage: keep_bundles.py BUNDLE...  `tests/modeling/test_bundles.py` leaves suitable ones in pytest's temporary folder.
"""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

import manyturn
from manyturn.modeling.inference.bundle_files import FORMAT
from manyturn.modeling.inference.opening import tasks_of

TEXT = "book a table for two on friday"

answers = {}
with tarfile.open(Path(__file__).with_name(f"bundles-{FORMAT}.tar.xz"), "w:xz") as archive:
    for number, folder in enumerate(sys.argv[1:]):
        if "dialog-state" in tasks_of(folder):
            task, given, options = "dialog-state", [{"role": "user", "content": TEXT}], {}
        else:
            task, given, options = "multi-label-nlu", TEXT, {"reference_time": "2027-03-10", "top_k": 1}
        bundle = manyturn.load(folder, task)
        name = f"{number}-{bundle.model.config.family}-{bundle.manifest['precision']}"
        answers[name] = {"task": task, "input": given, "options": options, "answer": bundle(given, **options)}
        archive.add(folder, name)
    with tempfile.TemporaryDirectory() as work:
        Path(work, "answers.json").write_text(json.dumps(answers, indent=2))
        archive.add(Path(work, "answers.json"), "answers.json")
