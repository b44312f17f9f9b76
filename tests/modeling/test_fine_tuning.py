"""The recipe in docs/fine-tuning.md, as it is written there, on the invented town."""

import re

import pytest
from support import ROOT


@pytest.mark.usefixtures("data_root", "in_town")  # the first, since it downloads a pretrained model
def test_the_documented_recipe_learns_and_its_adapter_can_be_evaluated(run, tmp_path, monkeypatch):
    pytest.importorskip("trl")  # which does not install beside the oldest `datasets`
    page = (ROOT / "docs/fine-tuning.md").read_text(encoding="utf-8")
    [recipe] = [code for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "SFTTrainer" in code]
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(recipe, names)
    first, last = [entry for entry in names["trainer"].state.log_history if "eval_joint_goal_accuracy" in entry]
    assert last["eval_loss"] < first["eval_loss"]

    settings = ["template=short.txt", "max_new_tokens=40", "--split", "validation", "--limit", "1", "--json"]
    scores = run("evaluate", "runs/smollm", "--dataset", "multiwoz", *settings).json
    print(first, last)
    assert scores["slot_f1"] == last["eval_slot_f1"] > 0
    assert scores["unparsed_replies"] == last["eval_unparsed_replies"]
