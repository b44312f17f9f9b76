"""How often the grammar gives NLU++'s own value for a gold span, on the files that played no part in writing it."""

import json
from collections import Counter, defaultdict

import datasets

from manyturn.loaders.nlupp import load_ontology
from manyturn.nlu.values import NLUPP_REFERENCE_TIME, SlotSpan, canonical_value, resolve_slots

types = {name: slot["type"] for name, slot in load_ontology("all").slots.items()}
rows = [row for split in datasets.load_dataset("nlupp", "all").values() for row in split if row["file"] >= 4]
outcomes = defaultdict(Counter)
for row in rows:
    spans = [SlotSpan(slot["slot"], types[slot["slot"]], slot["start"], slot["end"]) for slot in row["slots"]]
    together = resolve_slots(row["text"], spans, NLUPP_REFERENCE_TIME)
    for slot, span, in_context in zip(row["slots"], spans, together):
        if slot["value"] is None:
            continue
        alone = canonical_value(slot["text"], span.type, NLUPP_REFERENCE_TIME)
        for group, value in (("all", alone), ("all, read with the utterance", in_context), (span.type, alone)):
            outcome = "right" if value == json.loads(slot["value"]) else "unread" if value is None else "wrong"
            outcomes[group][outcome] += 1
for group, counts in sorted(outcomes.items()):
    shares = (f"{counts[name]} {name} ({counts[name] / counts.total():.1%})" for name in ("right", "unread", "wrong"))
    print(f"{group}: {counts.total()} spans, {', '.join(shares)}")
