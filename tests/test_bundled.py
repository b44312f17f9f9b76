from support import ROOT

from manyturn import bundled


def test_the_base_tracker_is_known_by_name_unless_a_folder_has_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert bundled.checkpoint_location("tracker-base") == str(ROOT.resolve() / "model_cards/tracker-base")
    assert bundled.checkpoint_location("owner/tracker-base") == "owner/tracker-base"
    (tmp_path / "tracker-base").mkdir()
    assert bundled.checkpoint_location("tracker-base") == "tracker-base"
