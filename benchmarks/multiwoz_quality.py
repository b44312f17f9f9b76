"""How well spans are located and values matched, and what the metric gives to gold and to empty replies.

Usage: multiwoz_quality.py test.json.zip [untokenised data.json ...]
"""

import re
import sys
from collections import Counter
from pathlib import Path

import datasets

from manyturn.loaders.archives import read_content
from manyturn.loaders.multiwoz import log_format
from manyturn.metrics.inform_success_bleu.scoring import InformSuccessBleuScorer
from manyturn.multiwoz import Delexicalizer
from manyturn.spans import is_tokenized

SLOTS = ("name", "phone", "postcode", "address", "reference", "id")

for path in sys.argv[1:]:
    spans = [
        span
        for dialog in read_content(Path(path)).values()
        for tokenized in [is_tokenized(turn["text"] for turn in dialog["log"])]
        for turn in dialog["log"]
        if "span_info" in turn
        for span in log_format.locate_spans(turn, tokenized)
    ]
    print(f"{Path(path).name}: {sum(map(bool, spans))} of {len(spans)} spans located")

delexicalizer = Delexicalizer()
right, found, gold = Counter(), Counter(), Counter()
for name, content in read_content(Path(sys.argv[1])).items():
    dialog = log_format.read_dialog(name, content)
    references = [delexicalizer.replace(turn.text, turn.spans or ()) for turn in dialog.system]
    for utterance in (*dialog.user, *dialog.system):
        utterance.spans = utterance.acts = None
    for pair in zip(dialog.to_row(delexicalizer)["system_delex"], references):
        matched, annotated = (Counter(re.findall(r"\[value_(\w+)\]", text)) for text in pair)
        right, found, gold = right + (matched & annotated), found + matched, gold + annotated
for slots in [SLOTS, *([slot] for slot in SLOTS)]:
    hits, predicted, wanted = (sum(counts[slot] for slot in slots) for counts in (right, found, gold))
    print(f"value matching, {'+'.join(slots)}: recall {hits / wanted:.3f}, precision {hits / predicted:.3f}")

test = datasets.load_dataset("multiwoz", split="test")
EVERYTHING = "[value_name] [value_id] [value_phone] [value_address] [value_postcode] [value_reference]"
for name, replies, options in [
    ("gold responses", test["reference"][:], {}),
    ("gold responses as ordinary text", test["system"][:], {"delexicalize": True}),
    ("placeholders only", [[EVERYTHING] * len(turns) for turns in test["user"]], {}),
]:
    scores = InformSuccessBleuScorer(gold_states=True, **options).score(replies, test)
    print(name, {key: round(scores[key], 1) for key in ("inform", "success", "bleu", "combined")})
