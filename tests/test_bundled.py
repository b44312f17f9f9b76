import pytest
from support import ROOT

from manyturn import ManyturnError, bundled


def test_a_checkpoint_is_found_in_a_wheel_or_a_checkout(tmp_path, monkeypatch):
    assert bundled.checkpoint_folder("babi-pointer") == ROOT.resolve() / "model_cards/babi-pointer"
    package = tmp_path / "site-packages/manyturn/bundled"
    monkeypatch.setattr(bundled, "__file__", str(package / "__init__.py"))
    with pytest.raises(ManyturnError, match="missing from this installation"):
        bundled.checkpoint_folder("tracker-base")
    (package / "tracker_base").mkdir(parents=True)
    (package / "tracker_base/config.json").touch()
    assert bundled.checkpoint_folder("tracker-base") == package.resolve() / "tracker_base"
