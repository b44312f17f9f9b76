"""Any chat model as a system under test."""

import functools
import random
from collections.abc import Callable
from typing import Any, Literal

from datasets import Dataset
from pydantic import NonNegativeInt, PositiveInt
from tqdm.auto import tqdm

from manyturn.errors import ManyturnError, wrong_type
from manyturn.loaders.nlupp import load_ontology
from manyturn.loaders.splits import load_split
from manyturn.modeling.inference.messages import Message
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.inference.settings import Settings, validated
from manyturn.modeling.prompted.hub_model import HubModel
from manyturn.modeling.prompted.prompts import BabiPrompts, NluPrompts, Prompts, StatePrompts
from manyturn.modeling.training.corpus import Scores
from manyturn.modeling.training.processes import join_processes, shared_out

Chat = Callable[[list[Message]], str]
"""A function from chat messages to the reply."""


class Setting(Settings):
    """Which rows a chat model is asked about, and how."""

    dataset: Literal["permuted_babi", "dialog_babi", "nlupp", "multiwoz"]
    """The benchmark. For `multiwoz` the task is state tracking."""
    config: str | None = None
    """The benchmark's configuration, such as its version or task."""
    split: str = "test"
    """The split to score."""
    limit: PositiveInt | None = None
    """Score only this many rows."""
    shots: NonNegativeInt = 0
    """How many examples from the training split each prompt shows."""
    seed: int = 0
    """Seeds the choice of those examples."""
    max_new_tokens: PositiveInt = 200
    """The longest reply of a Hub model."""
    bf16_eval: Literal["auto"] | bool = False
    """Run a Hub model in bfloat16. `auto` does so where the hardware has it."""
    data_dir: str | None = None
    """A folder that holds the benchmark's files, in place of a download."""
    db_dir: str | None = None
    """A folder that holds MultiWOZ's databases."""
    regime: str | None = None
    """How much of NLU++ is for training: `low`, `mid` or `large`."""
    fold: NonNegativeInt | None = None
    """Which of that regime's folds to use."""

    def load(self, split: str) -> Dataset:
        """One split of the benchmark."""
        options = self.model_dump(include={"data_dir", "db_dir", "regime", "fold"}, exclude_none=True)
        return load_split(self.dataset, self.config, split, **options)


def evaluate_chat(chat: Chat | str, dataset: str, **settings: object) -> Scores:
    """Score a chat model on a benchmark.

    Args:
        chat: A function from chat messages to a reply, or the name of a Hub model.
        dataset: `permuted_babi`, `dialog_babi`, `nlupp` or `multiwoz`.
        **settings: The other fields of `Setting`.

    Returns:
        The benchmark's figures, with the number of `replies` and of `unparsed_replies`.
    """
    scores, _, _ = predict_and_score(chat, dataset=dataset, **settings)
    return scores


def predict_and_score(chat: Chat | str, **settings: object) -> tuple[Scores, list[Row], list[Any]]:
    """As `evaluate_chat`, and also give what was scored.

    Args:
        chat: A function from chat messages to a reply, or the name of a Hub model.
        **settings: The fields of `Setting`.

    Returns:
        The scores, the rows, and a prediction for each row in the form that the benchmark's metric takes.
    """
    setting = validated(Setting.model_validate, settings, "settings")
    split = setting.load(setting.split)
    rows = split.to_list()[: setting.limit]
    prompts, shots = _prompts(setting, split.config_name), _shots(setting)
    asked = [prompts.ask(row, shots) for row in rows]
    replies = _replies(chat, [conversation for turns in asked for conversation in turns], setting)

    remaining, predictions, unparsed = iter(replies), [], 0
    for row, turns in zip(rows, asked):
        answers = []
        for _ in turns:
            try:
                answers.append(prompts.read(next(remaining), row))
            except ValueError:
                answers.append(prompts.wrong)
                unparsed += 1
        predictions.append(prompts.prediction(answers))
    scores = {
        **prompts.score(predictions, rows),
        "replies": len(replies),
        "unparsed_replies": unparsed,
        "setting": f"prompted|shots:{setting.shots}|seed:{setting.seed}",
        "data": f"{setting.dataset}/{split.config_name}",
        "rows": len(rows),
    }
    return scores, rows, predictions


def _prompts(setting: Setting, config: str) -> Prompts[Any]:
    if setting.dataset == "nlupp":
        return NluPrompts(load_ontology(config, setting.data_dir))
    return StatePrompts() if setting.dataset == "multiwoz" else BabiPrompts()


def _shots(setting: Setting) -> list[Row]:
    if not setting.shots:
        return []
    if setting.split == "train":
        raise ManyturnError("shots come from the training split, which therefore cannot be the one scored")
    train = setting.load("train")
    if setting.shots > len(train):
        raise ManyturnError(f"shots is {setting.shots}, and the training split has {len(train)} rows")
    chosen = random.Random(setting.seed).sample(range(len(train)), setting.shots)
    return train.select(chosen).to_list()


def _replies(chat: Chat | str, conversations: list[list[Message]], setting: Setting) -> list[str]:
    join_processes()
    if isinstance(chat, str):
        return shared_out(HubModel(chat, setting.max_new_tokens, setting.bf16_eval), conversations)
    return shared_out(functools.partial(_ask_one_by_one, chat), conversations)


def _ask_one_by_one(chat: Chat, conversations: list[list[Message]]) -> list[str]:
    replies = []
    for messages in tqdm(conversations, "Asking", leave=False, delay=2, disable=None):
        reply = chat(messages)
        if not isinstance(reply, str):
            raise wrong_type("the chat function to return a string", reply)
        replies.append(reply)
    return replies
