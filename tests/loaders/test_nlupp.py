import json

import datasets
import pytest
from support import write_json

from manyturn import ManyturnError
from manyturn.loaders.nlupp import load_ontology


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nlupp")
    labels = {name: {"description": f"{name}?", "domain": [name]} for name in ("general", "banking", "hotels")}
    write_json(folder / "ontology.json", {"intents": labels, "slots": labels})
    for domain in ("banking", "hotels"):
        slots = {"general": {"span": [0, 2], "value": "12"}, domain: {"span": [3, 3 + len(domain)], "value": 12}}
        for number in range(20):
            write_json(
                folder / domain / f"fold{number}.json",
                [{"text": f"12 {domain}", "intents": ["general", domain], "slots": slots}],
            )
    return str(folder)


@pytest.mark.parametrize(("regime", "train"), [("low", {3}), ("mid", {6, 7}), ("large", set(range(20)) - {6, 7})])
def test_regimes(folder, regime, train):
    splits = datasets.load_dataset("nlupp", "all", regime=regime, fold=3, data_dir=folder)
    assert sorted(splits["train"]["file"]) == sorted([*train, *train])
    assert set(splits["test"]["file"]) == set(range(20)) - train


def test_values_keep_their_type(folder):
    row = datasets.load_dataset("nlupp", data_dir=folder, split="train")[0]
    assert [json.loads(slot["value"]) for slot in row["slots"]] == ["12", 12]


def test_cross_domain_keeps_only_general_labels(folder):
    test = datasets.load_dataset("nlupp", "banking-hotels", data_dir=folder, split="test")
    assert (len(test), test[0]["text"], test[0]["intents"], len(test[0]["slots"])) == (20, "12 hotels", ["general"], 1)
    assert list(load_ontology("banking-hotels", folder).intents) == ["general"]
    assert list(load_ontology("hotels", folder).slots) == ["general", "hotels"]


@pytest.mark.parametrize(
    ("options", "message"), [({"regime": "mid", "fold": 10}, "0 to 9"), ({"regime": "big"}, "unknown regime")]
)
def test_bad_settings(folder, options, message):
    with pytest.raises(ManyturnError, match=message):
        datasets.load_dataset("nlupp", data_dir=folder, **options)


def test_real_counts(real_data):
    splits = datasets.load_dataset("nlupp", "banking-hotels")
    assert splits.num_rows == {"train": 2071, "test": 1009}
    assert sum(not names for rows in datasets.load_dataset("nlupp", "all").values() for names in rows["intents"]) == 362
    assert [len(load_ontology(domain).intents) for domain in ("banking", "hotels")] == [48, 40]
