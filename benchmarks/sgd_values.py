"""How often the grammar gives SGD's canonical date or time, and how long a span takes that it has not met before.

python benchmarks/sgd_values.py "$MANYTURN_DATA/sgd/test.zip"

The argument is a zip of one split's `dialogues_*.json` files. The grammar was written on `train`.
"""

import json
import re
import statistics
import sys
import time
import zipfile
from collections import Counter, defaultdict
from datetime import datetime

from manyturn.nlu.values import canonical_value

TODAY = datetime(2019, 3, 1, 9, 0)
LAYOUTS = {
    "date": (re.compile(r"\d{4}-\d\d-\d\d"), "{year}-{month:02}-{day:02}"),
    "time": (re.compile(r"\d\d:\d\d"), "{hour:02}:{minute:02}"),
}


def actions(path):
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if "dialogues_" in name:
                turns = (turn for dialog in json.loads(archive.read(name)) for turn in dialog["turns"])
                yield from (action for turn in turns for frame in turn["frames"] for action in frame["actions"])


spans = Counter(
    (slot_type, text, canonical)
    for action in actions(sys.argv[1])
    for text, canonical in zip(action["values"], action["canonical_values"])
    for slot_type, (pattern, _) in LAYOUTS.items()
    if pattern.fullmatch(canonical)
)
outcomes, seconds = defaultdict(Counter), {}
for (slot_type, text, canonical), count in spans.items():
    start = time.process_time()
    value = canonical_value(text, slot_type, TODAY)
    seconds.setdefault(text, time.process_time() - start)
    # SGD writes midnight as 24:00.
    is_right = value and LAYOUTS[slot_type][1].format(**value) == canonical.replace("24:", "00:")
    outcomes[slot_type]["right" if is_right else "wrong" if value else "unread"] += count
for slot_type, counts in sorted(outcomes.items()):
    shares = (f"{counts[name]} {name} ({counts[name] / counts.total():.2%})" for name in ("right", "unread", "wrong"))
    print(f"{slot_type}: {counts.total()} spans, {', '.join(shares)}")
percentiles = statistics.quantiles(seconds.values(), n=100)
median, slow = percentiles[49] * 1e3, percentiles[98] * 1e3
print(f"{len(seconds)} different spans: median {median:.2f} ms, 99th centile {slow:.2f} ms")
