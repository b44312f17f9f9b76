import json
import pickle
import random
import shutil
import unicodedata
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, python, write_json

from manyturn import ManyturnError, Schema, multiwoz
from manyturn.multiwoz.ontology import SEARCHABLE_DOMAINS, SLOTS
from manyturn.schema import Database, Domains

BIKES = ROOT / "docs/examples/bikes.yaml"
YAML, CSV = BIKES.read_text("utf-8"), BIKES.with_suffix(".csv").read_text("utf-8")
DATABASE = Database(Schema.load(BIKES))
SGD_SERVICE = {
    "service_name": "Boats_1",
    "description": "Hire boats",
    "slots": [
        {"name": "hull", "description": "Hull", "is_categorical": True, "possible_values": ["Wood", "Steel"]},
        {"name": "port", "description": "Port", "is_categorical": False, "possible_values": ["Oban"]},
        {"name": "start_date", "description": "First day", "is_categorical": False, "possible_values": []},
    ],
    "intents": [
        {
            "name": "HireBoat",
            "description": "Hire one",
            "is_transactional": True,
            "required_slots": ["port"],
            "optional_slots": {"hull": "Wood", "start_date": "dontcare"},
            "result_slots": ["port"],
        }
    ],
}


@pytest.fixture
def load(tmp_path):
    def load(yaml=YAML, csv=CSV):
        (tmp_path / "bikes.yaml").write_text(yaml, encoding="utf-8")
        (tmp_path / "bikes.csv").write_text(csv, encoding="utf-8")
        return Schema.load(tmp_path / "bikes.yaml")

    return load


def shops(constraints, database=DATABASE):
    return [row["shop"] for row in database.query("bikes", constraints)]


def test_a_service():
    bikes = DATABASE.schema.services["bikes"]
    assert bikes.state_slots == ("shop", "area", "kind", "budget", "day", "riders", "helmets")
    assert (bikes.key, bikes.reference_slots) == ("shop", ("reference",))
    assert [bikes.known_values(slot) for slot in ("area", "helmets", "day")] == [
        ("north", "south", "centre"),
        ("yes", "no"),
        (),
    ]
    assert [slot.name for slot in bikes.slots.values() if slot.categorical] == ["helmets"]
    assert bikes.intents["book_bikes"].transactional and not bikes.intents["find_shop"].transactional


def test_yaml_keeps_text_as_text(load):
    schema = load("No:\n  slots:\n    on: {values: [yes, No, 19:00, 007, 1.50, 2027-03-12, null]}\n")
    assert schema.slot("No-on").values == ("yes", "No", "19:00", "007", "1.50", "2027-03-12", "null")
    assert schema.state_slots == ("No-on",)


def test_a_name_suggests_a_type_unless_the_values_deny_it():
    slots = {
        "day": "",
        "number_of_seats": "",
        "price_per_day": "",
        "price": {"values": ["cheap"]},
        "time": {"type": "text"},
    }
    service = Schema.from_dict({"a": {"slots": slots}}).services["a"]
    assert [slot.type for slot in service.slots.values()] == ["date", "count", "money", "text", "text"]


def test_sgd_schemas_load_as_they_are(tmp_path):
    schema = Schema.load(write_json(tmp_path / "schema.json", [SGD_SERVICE]))
    hull, port, start = schema.services["Boats_1"].slots.values()
    assert (hull.values, port.values, port.examples, start.type) == (("Wood", "Steel"), (), ("Oban",), "date")
    hire = schema.services["Boats_1"].intents["HireBoat"]
    assert (hire.arguments, hire.defaults) == (("port", "hull", "start_date"), {"hull": "Wood"})
    assert Schema.from_dict(schema.to_dict()) == schema


def test_a_saved_schema_has_no_rows_and_takes_them_back():
    saved = json.dumps(DATABASE.schema.to_dict())
    assert "Spokes" not in saved and "bikes.csv" not in saved
    schema = Schema.from_dict(json.loads(saved))
    assert schema == DATABASE.schema
    with pytest.raises(ManyturnError, match="without its rows"):
        Database(schema).count("bikes")
    rows = list(DATABASE.schema.services["bikes"].table)
    assert shops({"budget": "21"}, Database(schema.with_tables({"bikes": rows}))) == ["The Chain Gang", "Gear Up"]


@pytest.mark.parametrize(
    ("right", "wrong", "line", "message"),
    [
        ("  slots:", "  slot:", 4, "did you mean 'slots'"),
        ("type: date", "type: data", 10, "did you mean 'date'"),
        ("bound: upper", "bound: most", 9, "choose from lower, upper"),
        ("[shop, day, riders]", "[shop, days, riders]", 18, "did you mean 'day'"),
        ("[shop, day, riders]", "shop, day", 18, "in brackets"),
        ("[shop, day, riders]", "[shop, day, riders", 18, "close every bracket"),
        ("optional: [helmets]", "optional: [day]", 19, "both required and optional"),
        ("transactional: true", "transactional: maybe", 20, "true or false"),
        ("    area: part of town", "    shop: part of town", 6, "appears twice"),
        ("    area: part of town", "    Shop: part of town", 6, "appears twice"),
        ("part of town", "where: in town", 6, "quote text that has a colon"),
        ("day of the hire,", "day, or first day, of the hire,", 10, "quote text that has a comma"),
        ("    phone", "\tphone", 8, "indent with spaces"),
        ("[yes, no]", "[yes, no], synonyms: {maybe: perhaps}", 12, "choose from no, yes"),
        ("bikes:\n  d", "bike-hire:\n  d", 1, "hyphen"),
        ("bikes.csv", "bike.csv", 3, "is not a file"),
        ("column: price", "column: prize", 9, "no column 'prize'; did you mean 'price'"),
        ("    phone:", "    phones:", 8, "no column 'phones'"),
        ("area", "district", 6, "'find_shop' searches by 'district'"),
        ("shop", "store", 3, "no slot takes its values from 'shop'"),
    ],
)
def test_a_mistake_is_one_line_with_its_place(load, right, wrong, line, message):
    with pytest.raises(ManyturnError, match=rf"bikes\.yaml, line {line}: .*{message}") as raised:
        load(YAML.replace(right, wrong))
    assert "\n" not in str(raised.value)


def test_a_mistake_in_json_or_a_mapping_has_its_place(tmp_path):
    content = [{**SGD_SERVICE, "intents": [{**SGD_SERVICE["intents"][0], "required_slots": ["harbour"]}]}]
    text = json.dumps(content, indent="\t")
    (tmp_path / "schema.json").write_text(text)
    line = text.count("\n", 0, text.index("harbour")) + 1
    with pytest.raises(ManyturnError, match=f"line {line}: unknown slot 'harbour'"):
        Schema.load(tmp_path / "schema.json")
    with pytest.raises(ManyturnError, match=r"schema\.0\.intents\.0\.required_slots\.0: unknown slot"):
        Schema.from_dict(content)


KEYS = st.sampled_from(["a", "b", "slots", "intents", "values", "required", "optional", "synonyms", "key", "name", 1])
TREES = st.recursive(
    st.none() | st.booleans() | KEYS,
    lambda parts: st.lists(parts, max_size=3) | st.dictionaries(KEYS, parts, max_size=3),
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(TREES, TREES)
def test_any_content_is_a_schema_that_can_be_saved_or_a_clear_error(slot, intent):
    for content in (slot, {"a": slot}, {"a": {"slots": {"a": slot, "b": ""}, "intents": {"a": intent}}}):
        try:
            schema = Schema.from_dict(content)
        except ManyturnError:
            continue
        assert Schema.from_dict(json.loads(json.dumps(schema.to_dict()))) == schema


@pytest.mark.parametrize(
    "csv",
    [
        CSV.replace(",", ";"),
        "Our shops\n\n" + CSV.replace("shop,area", "Shop, AREA ").replace("\nGear", "\n,,,,\nGear"),
        "".join(f"{number or ''},{line}\n" for number, line in enumerate(CSV.splitlines())),
        unicodedata.normalize("NFD", CSV).replace(" ", "\N{NO-BREAK SPACE}"),
        CSV + "Total,,,,140.50\n",
    ],
    ids=["semicolons", "title", "row numbers", "decomposed", "total"],
)
def test_tables_as_people_save_them(load, csv):
    bikes = load(csv=csv).services["bikes"]
    assert (bikes.key, list(bikes.table)) == ("shop", list(DATABASE.schema.services["bikes"].table))


@pytest.mark.parametrize(
    ("yaml", "csv", "message"),
    [
        (YAML, CSV.replace(",21", ",ask us"), r"bikes\.csv, line 4: 'budget' is a bound"),
        (YAML, CSV.replace("Gear Up", ""), r"bikes\.csv, line 3: no shop"),
        (YAML, CSV.replace("price", "Area"), "both 'area' and 'Area'"),
        (YAML, "".join(line.partition(",")[2] for line in CSV.splitlines(True)), "line 5: .* no column 'shop'"),
        (YAML.replace("part of town", "{values: [north, south]}"), CSV, r"line 5: unknown value of area 'centre'"),
    ],
)
def test_a_table_that_denies_its_schema_is_refused(load, yaml, csv, message):
    with pytest.raises(ManyturnError, match=message):
        load(yaml, csv)


@pytest.mark.parametrize(
    ("constraints", "found"),
    [
        ({"area": "North", "kind": "dontcare", "riders": "2"}, ["Spokes", "The Chain Gang"]),
        ({"kind": "e-bike", "area": "south"}, ["Café Vélo"]),
        ({"shop": "cafe velo"}, ["Café Vélo"]),
        ({"shop": "chain gang"}, ["The Chain Gang"]),
        ({"shop": "chain"}, []),
        ({"budget": "£29"}, ["Café Vélo", "The Chain Gang", "Gear Up"]),
        ({"budget": "not much"}, []),
    ],
)
def test_search(constraints, found):
    assert shops(constraints) == found
    assert DATABASE.count("bikes", constraints) == len(found)


def test_typed_values_compare_by_meaning_and_near_ones_stay_apart():
    rows = [
        {"class": "C", "day": "Friday", "starts": "9:30", "rating": 4.5, "online": True},
        {"class": "C#", "day": "2027-03-13", "starts": "19:00", "rating": 45, "online": False},
        {"class": "Go", "day": None, "starts": "#N/A", "rating": 4.0, "online": None},
    ]
    slots = {"class": "", "day": "", "starts": {"type": "time", "bound": "lower"}, "rating": ""}
    schema = Schema.from_dict({"school": {"table": rows, "slots": slots | {"online": {"values": ["Yes", "No"]}}}})
    database = pickle.loads(pickle.dumps(Database(schema, reference_time=datetime(2027, 3, 10))))
    for constraints, found in [
        ({"class": "c"}, ["C"]),
        ({"day": "19 March"}, ["C"]),
        ({"day": "Saturday"}, ["C#"]),
        ({"starts": "7pm"}, ["C#"]),
        ({"starts": "9am"}, ["C", "C#"]),
        ({"rating": "4.50"}, ["C"]),
        ({"rating": "4"}, ["Go"]),
        ({"online": "no"}, ["C#"]),
    ]:
        assert [row["class"] for row in database.query("school", constraints)] == found, constraints
    with pytest.raises(ManyturnError, match="did you mean 'rating'"):
        database.count("school", {"ratings": "4"})


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 9)), min_size=1), st.sampled_from("ab"), st.integers(0, 9)
)
def test_the_index_agrees_with_a_scan(cells, area, least):
    rows = [{"name": f"n{number}", "area": one, "size": size} for number, (one, size) in enumerate(cells)]
    schema = Schema.from_dict({"a": {"table": rows, "slots": {"name": "", "area": "", "size": {"bound": "lower"}}}})
    scanned = sorted((row for row in rows if row["area"] == area and row["size"] >= least), key=lambda row: row["size"])
    found = Database(schema).query("a", {"area": area, "size": str(least)})
    assert [row["name"] for row in found] == [row["name"] for row in scanned]


@pytest.mark.parametrize(
    ("style", "expected"),
    [
        ("adaptive", "[value_shop] charges [value_budget] for [value_riders] of you, not 7. ring [value_phone]."),
        ("classical", "[bikes_shop] charges [bikes_budget] for [bikes_riders] of you, not 7. ring [bikes_phone]."),
    ],
)
def test_lexicalize_undoes_delexicalization(style, expected):
    text = "Gear Up charges 18.50 for 3 of you, not 7. ring 01632 960102."
    assert DATABASE.delexicalizer(style)(text, {"bikes-riders": 3}) == expected
    assert DATABASE.lexicalize(expected, "bikes", DATABASE.query("bikes", {"shop": "gear up"}), {"riders": 3}) == text


def test_a_duration_can_be_a_bound():
    rows = [{"film": "Long", "length": "2 hours"}, {"film": "Short", "length": "80 minutes"}]
    slots = {"film": "", "length": {"type": "time_period", "bound": "upper"}}
    database = Database(Schema.from_dict({"films": {"table": rows, "slots": slots}}))
    assert database.query("films", {"length": "an hour and a half"}) == rows[1:]


def test_what_cannot_be_filled_stays():
    booking = DATABASE.simulated_booking("bikes", random.Random(0))
    filled = DATABASE.lexicalize("[value_reference] [value_day] [sic]", "bikes", values=booking)
    assert filled == f"{booking['reference']} [value_day] [sic]"


def test_turns_follow_the_state_and_then_the_words():
    domains = Domains(Schema.from_dict({"Buses_1": {"slots": ["to"]}, "car_hire": {"slots": ["to"]}}))
    bus = domains.read_state({"buses_1-To": "Ely"})
    user = ["hello", "to Ely", "thanks", "and car hire?", "or the buses", "yes"]
    acts = [None] * 5 + [[{"domain": "car_hire"}]]
    assert domains.track(user, [{}, *[bus] * 5], acts) == [
        None,
        "Buses_1",
        "Buses_1",
        "car_hire",
        "Buses_1",
        "car_hire",
    ]


def test_multiwoz_is_a_schema(town, tmp_path):
    bare = multiwoz.load_schema(tables=False)
    assert {name: service.state_slots for name, service in bare.services.items()} == SLOTS
    assert tuple(name for name, service in bare.services.items() if service.key) == SEARCHABLE_DOMAINS
    schema = multiwoz.load_schema(data_dir=town)
    assert schema.services["restaurant"].known_values("food") == ("thai", "greek")
    shutil.copytree(town / "db", tmp_path, dirs_exist_ok=True)
    assert Schema.load(shutil.copy(ROOT / "src/manyturn/multiwoz/schema.yaml", tmp_path)) == schema
    domains = multiwoz.domains_for(Schema.from_dict(json.loads(json.dumps(schema.to_dict(), sort_keys=True))))
    domains.check_state({"hospital": {"department": "x"}, "hotel": {"area": "north"}})
    for state, message in [({"bikes": {"area": "x"}}, "no domain 'bikes'"), ({"hotel": {"pool": "x"}}, "'pool'")]:
        with pytest.raises(ManyturnError, match=message):
            domains.check_state(state)


def test_real_multiwoz_keeps_to_its_schema(real_data, real_multiwoz_test):
    domains = multiwoz.domains_for(multiwoz.load_schema(real_data / "multiwoz/db"))
    assert len(domains.schema.services["train"].table) == 2828
    for states in real_multiwoz_test["state"]:
        domains.check_state(domains.read_state(states[-1]))


def test_schemas_load_on_first_use_and_without_torch():
    loaded = "print(sorted({'manyturn.schema', 'torch', 'datasets'} & set(sys.modules)))"
    printed = python(f"import sys, manyturn; {loaded}; manyturn.Schema; {loaded}")
    assert printed.splitlines() == ["[]", "['manyturn.schema']"]


def test_types_that_names_and_descriptions_suggest():
    types = {
        "wait_time": "time_period",
        "journey_start_time": "time",
        "time_of_day": "time",
        "day_price": "money",
        "price_per_day": "money",
        "day_pass": "text",
        "number_of_days": "count",
    }
    slots = dict.fromkeys(types, "what it is") | {"opens": "time"}
    read = Schema.from_dict({"vets": {"slots": slots}}).services["vets"].slots
    assert {name: slot.type for name, slot in read.items()} == types | {"opens": "time"}


VETS = """
vets:
  table:
    - {vet: Paws, town: St. Albans, fee: £45, day: Mon, parking: Y}
    - {vet: Ark, town: St Albans, fee: $30, day: Tues, parking: N}
  slots:
    vet: name
    town: town
    day: day
    fee: {type: money, bound: upper}
    parking: {values: [yes, no]}
"""


@pytest.mark.parametrize(
    ("constraints", "vets"),
    [
        ({"town": "st albans"}, ["Paws", "Ark"]),
        ({"fee": "50"}, ["Paws", "Ark"]),
        ({"fee": "under £50"}, ["Paws"]),
        ({"fee": "over £50"}, []),
        ({"day": "23 March 2027"}, ["Ark"]),
        ({"parking": "yes"}, ["Paws"]),
    ],
)
def test_a_table_as_people_fill_it_in(load, constraints, vets):
    database = Database(load(VETS), datetime(2027, 3, 10))
    assert [row["vet"] for row in database.query("vets", constraints)] == vets


def test_a_price_keeps_one_sign(load):
    database = Database(load(VETS))
    rows = database.query("vets", {"vet": "Paws"})
    assert database.lexicalize(database.delexicalizer()("Paws costs £45."), "vets", rows) == "Paws costs £45."


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[yes, no]}", "[yes, no], synonyms: {yes: [free], no: [Free]}}", "'Free' cannot mean both 'yes' and 'no'"),
        ("  slots:", "  intents: {find: {optional: {parking: maybe}}}\n  slots:", "default of 'parking': 'maybe'"),
    ],
)
def test_a_schema_that_contradicts_itself(load, old, new, message):
    with pytest.raises(ManyturnError, match=message):
        load(VETS.replace(old, new))


@pytest.mark.parametrize(
    ("slot", "cells", "is_closed"),
    [
        ("whether dogs are allowed", ["Yes", "no", ""], True),
        ("dogs", ["TRUE", "FALSE"], True),
        ("dogs", ["Y", "N"], True),
        ("dogs", ["N", "N"], False),
        ("whether dogs are allowed", ["yes", "on request"], False),
        ({"description": "whether dogs are allowed", "type": "text"}, ["yes", "no"], False),
        ("Whether or not dogs are coming", None, True),
        ("whether dogs or cats are coming", None, False),
        ("names of the dogs", None, False),
    ],
)
def test_a_yes_or_no_slot_is_known_without_listing_its_values(slot, cells, is_closed):
    rows = [{"site": f"Site {number}", "dogs": cell} for number, cell in enumerate(cells or ())]
    service = {"slots": {"site": "name of the site", "dogs": slot}} | ({"table": rows} if rows else {})
    schema = Schema.from_dict({"camping": service})
    assert schema.services["camping"].slots["dogs"].values == (("yes", "no") if is_closed else ())
    if rows and is_closed:
        assert [row["site"] for row in Database(schema).query("camping", {"dogs": "no"})] == ["Site 1"]
