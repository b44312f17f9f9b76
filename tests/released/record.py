"""Record what released checkpoints predict for a few invented rows: `python tests/released/record.py NAME...`.

Run it only for a checkpoint whose weights were replaced. It needs `MANYTURN_DATA`.
"""

import json
import sys
import tempfile
from pathlib import Path

from manyturn.scripts.main import main

HERE = Path(__file__).parent
CARDS = HERE.parents[1] / "model_cards"
# The rows for each family, and the settings that keep its predictions the same on any machine.
FAMILIES = {
    "pointer": ("babi.jsonl", []),
    "memn2n": ("babi.jsonl", []),
    "nlu": ("utterances.jsonl", ["bf16_eval=false"]),
    "simpletod": ("dialogs.jsonl", ["bf16_eval=false", "offer_bonus=0"]),
    "damd": ("dialogs.jsonl", ["bf16_eval=false", "offer_bonus=0"]),
    "dialogbert": ("chats.jsonl", ["bf16_eval=false", "decoding=greedy"]),
    "tracker": ("dialogs.jsonl", ["bf16_eval=false"]),
}


def predict(name):
    rows, settings = FAMILIES[json.loads((CARDS / name / "config.json").read_text("utf-8"))["family"]]
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "predictions.jsonl")
        files = ["--references", str(HERE / rows), "--predictions", str(output)]
        assert main(["evaluate", str(CARDS / name), *settings, *files, "--json"]) == 0
        return [json.loads(line)["prediction"] for line in output.read_text("utf-8").splitlines()]


if __name__ == "__main__":
    for name in sys.argv[1:]:
        lines = [json.dumps(prediction) + "\n" for prediction in predict(name)]
        (HERE / "predictions" / f"{name}.jsonl").write_text("".join(lines), "utf-8")
