"""Each released checkpoint still predicts what it did when it was released."""

import json
from unittest.mock import ANY

import pytest
from released.record import CARDS, HERE, predict

RELEASED = sorted(path.parent.name for path in CARDS.glob("*/*.safetensors"))


def roughly(value):
    """A slot's canonical `value` comes from rules, which improve, and not from the weights."""
    if isinstance(value, dict):
        return {key: ANY if key == "value" else roughly(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(roughly, value))
    return pytest.approx(value, rel=1e-3, abs=1e-3) if isinstance(value, float) else value


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_checkpoint_gives_its_recorded_predictions(name, real_data):
    recorded = (HERE / "predictions" / f"{name}.jsonl").read_text("utf-8").splitlines()
    assert predict(name) == roughly([json.loads(line) for line in recorded])
