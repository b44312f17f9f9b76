"""Any chat model as a system under test."""

import itertools
import random
from collections.abc import Callable
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveInt
from tqdm.auto import tqdm

from manyturn.errors import ManyturnError, wrong_type
from manyturn.loaders.nlupp import load_ontology
from manyturn.loaders.splits import load_split
from manyturn.modeling.inference.messages import Message
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.inference.settings import validated
from manyturn.modeling.prompted.hub_model import HubModel
from manyturn.modeling.prompted.prompts import BabiPrompts, NluPrompts, Prompts, StatePrompts
from manyturn.modeling.training.processes import join_processes, shared_out

Chat = Callable[[list[Message]], str]


class Setting(BaseModel):
    model_config = ConfigDict(extra="forbid")

    dataset: Literal["permuted_babi", "dialog_babi", "nlupp", "multiwoz"]
    config: str | None = None
    split: str = "test"
    limit: PositiveInt | None = None
    shots: NonNegativeInt = 0
    seed: int = 0
    max_new_tokens: PositiveInt = 200
    bf16_eval: Literal["auto"] | bool = False
    data_dir: str | None = None
    db_dir: str | None = None
    regime: str | None = None
    fold: NonNegativeInt | None = None

    def load(self, split: str) -> Any:
        options = self.model_dump(include={"data_dir", "db_dir", "regime", "fold"}, exclude_none=True)
        return load_split(self.dataset, self.config, split, **options)


def evaluate_chat(chat: Chat | str, dataset: str, **settings: Any) -> dict[str, Any]:
    """Score a function from chat messages to a reply, or a Hub model by name. `settings` are those of `Setting`."""
    return predict_and_score(chat, dataset=dataset, **settings)[0]


def predict_and_score(chat: Chat | str, **settings: Any) -> tuple[dict[str, Any], list[Row], list[Any]]:
    """The scores, the rows and their predictions."""
    setting = validated(Setting.model_validate, settings, "settings")
    split = setting.load(setting.split)
    rows, shots, prompts = split.to_list()[: setting.limit], _shots(setting), _prompts(setting, split.config_name)
    join_processes()
    if isinstance(chat, str):
        answer: Any = HubModel(chat, setting.max_new_tokens, setting.bf16_eval)
    else:
        answer = lambda asked: list(map(chat, tqdm(asked, "Asking", leave=False, delay=2, disable=None)))  # noqa: E731

    asked = [prompts.ask(row, shots) for row in rows]
    replies = iter(shared_out(answer, list(itertools.chain(*asked))))
    read = [[_read(prompts, next(replies), row) for _ in turns] for row, turns in zip(rows, asked)]
    predictions = [prompts.prediction([prompts.wrong if one is None else one for one in turns]) for turns in read]
    scores = {
        **prompts.score(predictions, rows),
        "replies": sum(map(len, read)),
        "unparsed_replies": sum(turns.count(None) for turns in read),
        "setting": f"prompted|shots:{setting.shots}|seed:{setting.seed}",
        "data": f"{setting.dataset}/{split.config_name}",
        "rows": len(rows),
    }
    return scores, rows, predictions


def _prompts(setting: Setting, config: str) -> Prompts:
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
    return train.select(random.Random(setting.seed).sample(range(len(train)), setting.shots)).to_list()


def _read(prompts: Prompts, reply: Any, row: Row) -> Any:
    if not isinstance(reply, str):
        raise wrong_type("the chat function to return a string", reply)
    try:
        return prompts.read(reply, row)
    except ValueError:
        return None
