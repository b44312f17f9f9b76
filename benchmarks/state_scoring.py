"""`joint_goal_accuracy` under each `match`, and its CPU time beside one `sacrebleu.corpus_bleu` call.

Usage: state_scoring.py PREDICTIONS.json ...
"""

import json
import sys
import time
from pathlib import Path

import sacrebleu

from manyturn.loaders.splits import load_split
from manyturn.metrics.joint_goal_accuracy.matching import MATCHES
from manyturn.metrics.joint_goal_accuracy.scoring import JointGoalScorer

test = load_split("multiwoz", None, "test")
for path in map(Path, sys.argv[1:]):
    predictions = json.loads(path.read_text(encoding="utf-8"))
    for match in MATCHES:
        start = time.process_time()
        scores = JointGoalScorer(match=match, allow_partial=True).score(predictions, test)
        print(f"{path.stem} {match}: {100 * scores['joint_goal_accuracy']:.1f} in {time.process_time() - start:.2f} s")

responses = [text for texts in test["system_delex"] for text in texts]
references = [text for texts in test["reference"] for text in texts]
start = time.process_time()
sacrebleu.corpus_bleu(responses, [references], force=True)
print(f"sacrebleu on the same turns: {time.process_time() - start:.2f} s")
