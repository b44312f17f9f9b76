"""Invented data and tiny models for the tests."""

import json
import re
import string
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def complaint(self):
        """The one line that a user's mistake gives."""
        assert self.status != 0
        assert "Traceback" not in self.err
        return self.err.strip().splitlines()[-1]


def python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content), encoding="utf-8")
    return path


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def _venue(number, name, area, **columns):
    codes = {"phone": f"0122300000{number}", "postcode": f"cb{number}1aa", "address": f"{number} quince lane"}
    return {"id": str(number), "name": name, "area": area, **codes, **columns}


def _train(name, leaves, arrives):
    route = {"day": "friday", "departure": "cambridge", "destination": "ely", "price": "4.40 pounds"}
    return {"trainID": name, "leaveAt": leaves, "arriveBy": arrives, "duration": "20 minutes", **route}


_COMFORTS = {"parking": "yes", "internet": "no"}
_ADMISSION = {"entrance fee": "free", "openhours": "?"}
TABLES = {
    "restaurant": [
        _venue(1, "the copper ladle", "north", food="thai", pricerange="cheap"),
        _venue(2, "north star diner", "south", food="greek", pricerange="expensive"),
        _venue(3, "lotus raft", "north", food="thai", pricerange="moderate"),
    ],
    "hotel": [_venue(4, "heron guest house", "east", type="guesthouse", stars="4", pricerange="cheap", **_COMFORTS)],
    "attraction": [_venue(5, "vault arena", "west", type="mutliple sports", pricerange="?", **_ADMISSION)],
    "train": [
        _train("TR0001", "09:10", "09:30"),
        _train("TR0002", "21:10", "21:30"),
        _train("TR0003", "23:50", "00:10"),
    ],
    "taxi": [{"taxi_colors": ["green"], "taxi_types": ["fiat"]}],
}


def _utterance(marked, act, metadata=None):
    """`{Name:lotus raft}` marks a span. The text is tokenised."""
    words, spans = [], []
    for slot, value, word in re.findall(r"{(\w+):([^}]+)}|(\S+)", marked):
        if slot:
            spans.append([act, slot, value, len(words), len(words) + len(value.split()) - 1])
        words += (value or word).split()
    acts = {act: [span[1:3] for span in spans] or [["none", "none"]]}
    return {"text": " ".join(words), "metadata": metadata or {}, "dialog_act": acts, "span_info": spans}


# What sets each split apart: how a request opens, how an offer does, the party's size and the reference.
_WORDING = {
    "train": ("I 'm after", "Try", "2", "AB12CD34"),
    "val": ("We fancy", "Consider", "3", "EF56GH78"),
    "test": ("Suggest some", "Try", "5", "JK90LM12"),
}


def restaurant_dialog(name="the copper ladle", food="thai", price="cheap", phone="01223000001", split="train"):
    request, offer, people, reference = _WORDING[split]

    def state(booked):
        book = {"booked": [{"reference": reference}], "people": people} if booked else {"booked": [], "people": ""}
        return {"restaurant": {"semi": {"food": food, "pricerange": price, "area": "not mentioned"}, "book": book}}

    wishes = {"info": {"food": food, "pricerange": price}, "reqt": ["phone"], "book": {"people": people}}
    log = [
        _utterance(f"{request} {{Price:{price}}} {{Food:{food}}} food , please .", "Restaurant-Inform"),
        _utterance(f"{offer} {{Name:{name}}} , on {{Phone:{phone}}} .", "Restaurant-Inform", state(False)),
        _utterance(f"Book it for {{People:{people}}} people .", "Restaurant-Inform"),
        _utterance(f"Done , your reference is {{Ref:{reference}}} .", "Booking-Book", state(True)),
    ]
    return {"goal": {"restaurant": wishes, "taxi": {}, "message": ["Find a place to eat."]}, "log": log}


def train_dialog(split="train"):
    requests = {"train": ("A train", "21:00"), "val": ("Any train", "20:30"), "test": ("Which train", "20:45")}
    vehicle, after = requests[split]
    wanted = {"day": "friday", "destination": "ely", "leaveAt": after}
    state = {"train": {"semi": wanted, "book": {"booked": []}}}
    log = [
        _utterance(f"{vehicle} to {{Dest:ely}} on {{Day:friday}} after {{Leave:{after}}} ?", "Train-Inform"),
        _utterance("{Id:TR0002} leaves at {Leave:21:10} .", "Train-Inform", state),
    ]
    return {"goal": {"train": {"info": wanted, "reqt": ["trainID"]}}, "log": log}


def untokenized(dialog):
    return {**dialog, "log": [{**turn, "text": re.sub(r" (?=[.,?]|'m)", "", turn["text"])} for turn in dialog["log"]]}


def states_only(dialog):
    log = [{"text": turn["text"], "metadata": json.loads(json.dumps(turn["metadata"]))} for turn in dialog["log"]]
    for slots in (slots for turn in log for slots in turn["metadata"].values()):
        slots["book"]["booked"] = []
    return {"goal": {}, "log": log}


def write_town(folder):
    """No dialogue is in two splits, and each has words and values of its own, so that a leak would show."""
    for domain, rows in TABLES.items():
        write_json(folder / "db" / f"{domain}_db.json", rows)
    diner = ("north star diner", "greek", "expensive", "01223000002")
    raft = ("lotus raft", "thai", "moderate", "01223000003")
    for split, second in {"train": diner, "val": raft, "test": diner}.items():
        dialogs = [restaurant_dialog(split=split), restaurant_dialog(*second, split=split), train_dialog(split)]
        write_json(folder / "2.1" / f"{split}.json", {f"{split.upper()}{n}.json": one for n, one in enumerate(dialogs)})
    return folder


def write_tiny_encoder(folder, max_tokens=128):
    from transformers import BertConfig, BertModel, BertTokenizer, set_seed

    words = "book cancel table room friday monday please my the a for on yes no".split()  # noqa: SIM905
    characters = string.ascii_lowercase + string.digits + string.punctuation
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters, *(f"##{one}" for one in characters), *words]
    tokenizer = BertTokenizer(vocab={token: index for index, token in enumerate(dict.fromkeys(tokens))})
    set_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    config = BertConfig(vocab_size=len(tokenizer), max_position_embeddings=max_tokens, **sizes)
    BertModel(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def assert_every_parameter_moves(builder, rows, folder):
    """Train a few steps with the stock Trainer."""
    from manyturn.modeling.training.trainer import make_trainer, training_arguments

    checkpoint = builder.build(rows)
    before = {name: one.clone() for name, one in checkpoint.model.named_parameters() if one.requires_grad}
    make_trainer(builder, checkpoint, rows, training_arguments(builder.recipe, folder)).train()
    after = dict(checkpoint.model.named_parameters())
    assert before
    assert [name for name, start in before.items() if start.equal(after[name].cpu())] == []
    return checkpoint


CHATS = [
    ["Is it raining?", "Yes, take an umbrella.", "I lost mine.", "Borrow the blue one."],
    ["What is for dinner?", "Soup and bread."],
    ["The train is late again.", "Shall we walk?", "It is too far."],
    ["Did you sleep well?", "Not a wink, the neighbours had a party until dawn and sang every song they knew."],
    ["Where are my keys?", "Under the newspaper."],
]


def write_chats(path, chats=CHATS):
    roles = ("user", "assistant")
    return write_lines(
        path, [{"messages": [{"role": roles[n % 2], "content": text} for n, text in enumerate(said)]} for said in chats]
    )


def write_bike_dialogs(path):
    """Annotated dialogues for docs/examples/bikes.yaml."""
    wishes = [(area, kind) for area in ("north", "south") for kind in ("road", "electric", "cargo")]
    turns = [
        {"user": f"{kind} in the {area}", "state": {"area": area, "kind": kind}, "system": "ok"}
        for area, kind in wishes
    ]
    return write_lines(path, [{"turns": [turn]} for turn in turns])


def tiny_recipes(folder, town, encoder):
    """For each family, settings that train in a moment."""
    import manyturn.registry

    multiwoz = {"data_dir": str(town), "held_out": None, "vocab_size": 400, "hidden_size": 32, "passes": 4}
    babi = {"config": "generated", "train_limit": 60, "eval_limit": 7, "hidden_size": 8}
    nlu = {"train_file": str(ROOT / "docs/examples/cafe.csv"), "backbone": str(encoder), "max_steps": 4}
    layers = dict.fromkeys(("utterance_layers", "context_layers", "decoder_layers"), 1)
    recipes = {
        "tracker": {"data_dir": str(town), "held_out": None, "backbone": str(encoder), "width": 16, "passes": 4},
        "assistant": {
            "schema": str(ROOT / "docs/examples/bikes.yaml"),
            "train_file": str(write_bike_dialogs(folder / "bikes.jsonl")),
            "backbone": str(encoder),
            "width": 16,
            "frozen_layers": 0,
            "simulated_turns": 12,
            "goals": 0,
        },
        "pointer": babi | {"max_steps": 4},
        "memn2n": babi | {"mask": True, "passes": 2},
        **dict.fromkeys(("nlu", "nlu_mlp", "nlu_qa"), nlu),
        "simpletod": multiwoz | {"layers": 1, "max_tokens": 128},
        "damd": multiwoz,
        "dialogbert": {
            "train_file": str(write_chats(folder / "chats.jsonl")),
            "hidden_size": 16,
            "passes": 4,
            **layers,
        },
    }
    assert recipes.keys() == manyturn.registry.FAMILIES.keys()
    return {name: {"family": name, "per_device_train_batch_size": 2, **own} for name, own in recipes.items()}
