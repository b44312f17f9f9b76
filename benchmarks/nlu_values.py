"""How often the rules give NLU++'s own value for a gold span, on the files that played no part in writing them."""

import json
from collections import Counter

import datasets

from manyturn.loaders.nlupp import load_ontology
from manyturn.nlu.values import NLUPP_REFERENCE_TIME, canonical_value

types = {name: slot["type"] for name, slot in load_ontology("all").slots.items()}
rows = [row for split in datasets.load_dataset("nlupp", "all").values() for row in split if row["file"] >= 4]
right, total = Counter(), Counter()
for slot in (slot for row in rows for slot in row["slots"] if slot["value"] is not None):
    kind = types[slot["slot"]]
    is_right = canonical_value(slot["text"], kind, NLUPP_REFERENCE_TIME) == json.loads(slot["value"])
    for group in ("all", *(() if kind.endswith("period") else ("all but periods",)), kind):
        right[group] += is_right
        total[group] += 1
for group, count in total.most_common():
    print(f"{group}: {right[group]} of {count}, {right[group] / count:.1%}")
