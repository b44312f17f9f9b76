"""Makes `0.1.0.tar.xz`: tiny run folders and an export, with their invented data and the answers that they gave.

Run it with the Python of a checkout of that release: `python make.py CHECKOUT ARCHIVE`.
"""

import json
import os
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from tokenizers import ByteLevelBPETokenizer
from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast, pipeline, set_seed

from manyturn import registry
from manyturn.scripts.main import main

FOOD = [{"role": "user", "content": "I'm after cheap thai food, please."}]
BABI = {"config": "generated", "train_limit": 60, "eval_limit": 5, "hidden_size": 8, "learning_rate": 0.02}
NLU = {"train_file": "cafe.csv", "backbone": "encoder", "max_steps": 40, "learning_rate": 0.003, "threshold": 0.2}
TOWN = {"data_dir": "town", "held_out": None, "vocab_size": 320, "passes": 60, "value_swaps": 0, "learning_rate": 0.02}
LAYERS = {"utterance_layers": 1, "context_layers": 1, "decoder_layers": 1}
RECIPES = {
    "pointer": {"family": "pointer", **BABI, "max_steps": 30},
    "memn2n": {"family": "memn2n", **BABI, "mask": True, "passes": 2},
    "nlu": {"family": "nlu", **NLU},
    "nlu-adapter": {"family": "nlu", **NLU, "lora_rank": 2, "lora_learning_rate": 0.02},
    "nlu-seeds": {"family": "nlu", **NLU, "lora_rank": 2, "tuned_layers": 1, "seeds": [0, 1]},
    "nlu_mlp": {"family": "nlu_mlp", **NLU},
    "nlu_qa": {"family": "nlu_qa", **NLU},
    "nlu_qa-adapter": {"family": "nlu_qa", **NLU, "lora_rank": 2, "lora_learning_rate": 0.02},
    "simpletod": {"family": "simpletod", **TOWN, "hidden_size": 16, "layers": 1, "max_tokens": 192},
    "simpletod-adapter": {"family": "simpletod", **TOWN, "backbone": "decoder", "lora_rank": 2, "max_tokens": 192},
    "damd": {"family": "damd", **TOWN, "hidden_size": 8, "embedding_size": 8},
    "dialogbert": {
        "family": "dialogbert",
        "train_file": "chats.jsonl",
        "hidden_size": 8,
        "passes": 40,
        "learning_rate": 0.02,
        **LAYERS,
    },
}


def write_backbones(support):
    from transformers import BertConfig, BertModel

    encoder = support.write_tiny_encoder(Path("encoder"))
    sizes = {"hidden_size": 8, "intermediate_size": 16, "num_hidden_layers": 2, "initializer_range": 0.3}
    BertModel(BertConfig.from_pretrained(encoder, **sizes)).save_pretrained(encoder)
    bpe = ByteLevelBPETokenizer()
    bpe.train_from_iterator([json.dumps(support.restaurant_dialog()).lower()], vocab_size=400, show_progress=False)
    PreTrainedTokenizerFast(tokenizer_object=bpe).save_pretrained("decoder")
    sizes = {"n_embd": 8, "n_layer": 1, "n_head": 2, "n_positions": 256, "initializer_range": 0.3}
    config = GPT2Config(vocab_size=bpe.get_vocab_size(), bos_token_id=None, eos_token_id=None, **sizes)
    GPT2LMHeadModel(config).save_pretrained("decoder")


def ask(folder, family):
    task = registry.task_class(family)
    if family.startswith("nlu"):
        question, options = "Book a table for 2 on Friday", {"reference_time": "2027-03-10T09:00"}
    elif family in ("simpletod", "damd"):
        question, options = FOOD, {"db_dir": "town/db"}
    else:
        question, options = task.example_input, {}
    answer = pipeline(task.pipeline, model=folder)(question, **options)
    return {"pipeline": task.pipeline, "input": question, "options": options, "answer": answer}


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def make(checkout, archive):
    sys.path.insert(0, str(checkout / "tests"))
    import support

    set_seed(0)
    support.write_town(Path("town"))
    support.write_chats(Path("chats.jsonl"))
    shutil.copy(checkout / "docs/examples/cafe.csv", ".")
    write_backbones(support)
    answers = {}
    for name, settings in RECIPES.items():
        recipe = support.write_json(Path("../recipe.yaml"), {"per_device_train_batch_size": 4, **settings})
        assert main(["train", str(recipe), "--output-dir", f"runs/{name}"]) == 0
        for config in sorted(Path("runs", name).rglob("config.json")):
            answers[config.parent.as_posix()] = ask(str(config.parent), settings["family"])
    assert main(["export", "permuted_babi", "export", "num_dialogs=3", "--config", "generated"]) == 0
    support.write_json(Path("answers.json"), answers)
    for config in Path("runs").rglob("config.json"):  # a local backbone is saved with its whole path
        config.write_text(config.read_text().replace(os.getcwd(), "{here}"))
    with tarfile.open(archive, "w:xz") as file:
        file.add(".", filter=anonymous)


if __name__ == "__main__":
    paths = [Path(argument).resolve() for argument in sys.argv[1:]]
    with tempfile.TemporaryDirectory() as scratch:
        os.mkdir(work := Path(scratch, "work"))
        os.chdir(work)
        make(*paths)
