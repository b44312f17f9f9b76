"""The tracker against SimpleTOD and GPT-2, and how its cost grows. Usage: tracker_speed.py [CHECKPOINT [DIALOGS]]"""

import itertools
import statistics
import subprocess
import sys
import tempfile

import torch
from datasets import load_dataset
from timing import seconds, side_by_side
from transformers import AutoModelForCausalLM, AutoTokenizer, pipeline

import manyturn
from manyturn import multiwoz
from manyturn.modeling.inference.checkpoint import load_checkpoint
from manyturn.scripts.main import main

SAMPLED_TURNS = 10
MEMORY_PROBE = """
import re, sys
sys.path.insert(0, sys.argv[1])
from tracker_speed import conversation_seconds, made_up_schema, pipeline
tracker = pipeline("dialog-state", model=sys.argv[2], schema=made_up_schema(int(sys.argv[3]), int(sys.argv[4])))
print(sum(conversation_seconds(tracker, [("Which one?", "The red one, for two of us on Friday.")] * 20)))
print(int(re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1]) / 1024)  # getrusage counts the parent too
"""


def conversation_seconds(tracker, exchanges):
    """The time of each turn, passing the whole history every time as a caller does."""
    messages, times = [], []
    for system, user in exchanges:
        messages = [*messages, {"role": "assistant", "content": system}, {"role": "user", "content": user}]
        times.append(seconds(lambda: tracker(messages)))  # noqa: B023
    return times


def exchanges_of(row):
    return list(zip(["", *row["system"]], row["user"]))


def made_up_schema(services, slots):
    described = {
        f"slot{number}": {"description": f"choice number {number} of the order", "values": ["red", "green", "blue"]}
        if number % 3 == 0
        else f"detail number {number} of the order"
        for number in range(slots)
    }
    return {
        f"shop{number}": {"description": f"Order from shop {number}", "slots": described} for number in range(services)
    }


def whole_split(name, rows):
    tracker, simpletod = load_checkpoint(name).responder(), load_checkpoint("model_cards/simpletod").responder()
    schema = multiwoz.load_schema()
    theirs = seconds(lambda: simpletod.predict(rows))
    with tempfile.TemporaryDirectory() as folder:
        main(["bundle", name, folder, "--precision", "int8"])
        bundle = manyturn.load(folder, "dialog-state").responder
        ours = seconds(lambda: bundle.predict(rows, lambda _: schema))
        side_by_side(f"{len(rows)} test dialogues, an int8 bundle", ours, "SimpleTOD in fp32", theirs)
    for precision in (torch.float32, torch.bfloat16):  # of the encoder, as with bf16_eval
        tracker.model.backbone.to(precision)
        ours = seconds(lambda: tracker.predict(rows, lambda _: schema))
        side_by_side(f"{len(rows)} test dialogues, {precision}", ours, "SimpleTOD in fp32", theirs)


def one_turn(name, rows):
    """GPT-2 is made to write as many tokens as the gold belief has."""
    tracker = pipeline("dialog-state", model=name, schema=multiwoz.load_schema())
    gpt2 = AutoModelForCausalLM.from_pretrained("openai-community/gpt2")
    tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2")
    ours = theirs = 0.0
    for row in rows[:SAMPLED_TURNS]:
        turn = len(row["user"]) // 2
        exchanges = exchanges_of(row)[: turn + 1]
        ours += conversation_seconds(tracker, exchanges)[-1]
        prompt = tokenizer(" ".join(itertools.chain(*exchanges)), return_tensors="pt")
        belief = " , ".join(f"{one['slot'].replace('-', ' ')} {one['values'][0]}" for one in row["state"][turn])
        length = len(tokenizer(belief).input_ids) + 1
        options = {"min_new_tokens": length, "max_new_tokens": length, "pad_token_id": tokenizer.eos_token_id}
        with torch.inference_mode():
            theirs += seconds(lambda: gpt2.generate(**prompt, do_sample=False, **options))  # noqa: B023
    side_by_side("One turn", ours / SAMPLED_TURNS, "GPT-2's generate", theirs / SAMPLED_TURNS)


def long_conversations(name, rows):
    """Turns 2 and 100 have the same words."""
    tracker, early, late = pipeline("dialog-state", model=name, schema=multiwoz.load_schema()), [], []
    for first in range(5):
        exchanges = [exchange for row in rows[first : first + 30] for exchange in exchanges_of(row)][:99]
        times = conversation_seconds(tracker, [*exchanges, exchanges[1]])
        early.append(times[1])
        late.append(times[99])
    print(f"Turn 2: {statistics.median(early):.4f} s, turn 100: {statistics.median(late):.4f} s")


def many_slots(name):
    for services, slots in ((3, 10), (30, 10), (1, 30), (1, 300)):
        arguments = [sys.path[0], name, str(services), str(slots)]
        probe = subprocess.run([sys.executable, "-c", MEMORY_PROBE, *arguments], capture_output=True, check=True)
        time, megabytes = map(float, probe.stdout.split())
        print(f"{services} services of {slots} slots: 20 turns in {time:.2f} s, at most {megabytes:.0f} MB")


if __name__ == "__main__":
    checkpoint = sys.argv[1] if sys.argv[1:] else "model_cards/tracker-multiwoz"
    test = load_dataset("multiwoz", split="test").to_list()
    whole_split(checkpoint, test[: int(sys.argv[2]) if sys.argv[2:] else None])
    one_turn(checkpoint, test)
    long_conversations(checkpoint, test)
    many_slots(checkpoint)
