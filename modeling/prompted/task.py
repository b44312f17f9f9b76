"""From a setting to the rows that are asked about, and the prompts that ask."""

import random
from typing import Any

from manyturn import multiwoz
from manyturn.errors import ManyturnError
from manyturn.loaders import sgd
from manyturn.loaders.nlupp import load_ontology
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.inference.settings import validated
from manyturn.modeling.prompted.prompts import BabiPrompts, Model, NluPrompts, Prompts
from manyturn.modeling.prompted.response_prompts import EndToEndPrompts
from manyturn.modeling.prompted.scoring import Scoring
from manyturn.modeling.prompted.setting import Setting, refuse_keys
from manyturn.modeling.prompted.state_prompts import StatePrompts
from manyturn.modeling.prompted.template import Template, load_template
from manyturn.modeling.training.corpus import Scores
from manyturn.schema import Schema, Service


def read_settings(settings: dict[str, object]) -> tuple[Setting, Scoring]:
    """Check `settings`, which are the fields of `Setting` and any options of the benchmark's scorers."""
    refuse_keys(settings)
    own = {name: value for name, value in settings.items() if name in Setting.model_fields}
    setting = validated(Setting.model_validate, own, "settings")
    return setting, Scoring(setting, {name: value for name, value in settings.items() if name not in own})


class PromptedTask:
    """One split of a benchmark, ready to be put to any model.

    Args:
        setting: Which rows, and how they are worded.
        scoring: Their scorers.

    Attributes:
        rows: The dialogues or utterances to ask about.
        shots: The training rows that each prompt shows.
        prompts: What words the questions and reads the replies.
    """

    def __init__(self, setting: Setting, scoring: Scoring) -> None:
        self.setting, self.scoring = setting, scoring
        template, response_template = map(load_template, (setting.template, setting.response_template))
        self._wording = f"prompted|template:{template.name if template else 'default'}"
        if response_template:
            self._wording += f"|response_template:{response_template.name}"
        split = setting.load(setting.split)
        self._source = f"{setting.dataset}/{split.config_name}"
        self.rows: list[Row] = split.take(min(setting.limit or len(split), len(split))).to_list()
        scoring.check(self.rows)
        self.shots = _shots(setting)
        self.prompts: Prompts[Any] | EndToEndPrompts
        if setting.task == "end_to_end":
            _check_goals(self.rows)
            database = multiwoz.Database.load(setting.db_dir, setting.data_dir)
            self.prompts = EndToEndPrompts(database, template, response_template, scoring.gold_states)
        else:
            self.prompts = _prompts(setting, split.config_name, template)

    def run(self, model: Model) -> tuple[Scores, list[Any]]:
        """The scores of `model`, and its prediction for each row."""
        predicted = self.prompts.predict(model, self.rows, self.shots)
        scores = self.scoring.score(predicted.predictions, self.rows)
        return {
            **scores,
            "signature": f"{scores['signature']} {self._wording}",
            "replies": predicted.replies,
            "unparsed_replies": predicted.unparsed,
            "setting": self.setting.describe(),
            "data": self._source,
            "rows": len(self.rows),
        }, predicted.predictions


def _check_goals(rows: list[Row]) -> None:
    """The scorer would say so too, but only when every call had been paid for."""
    if any(row[column] is None for row in rows for column in ("goal", "reference", "booked")):
        raise ManyturnError("end_to_end needs goals, spans and bookings; version 2.1's test split has them")


def _prompts(setting: Setting, config: str, template: Template | None) -> Prompts[Any]:
    if setting.dataset == "nlupp":
        return NluPrompts(load_ontology(config, setting.data_dir), template)
    if setting.dataset == "multiwoz":
        return StatePrompts(multiwoz.load_schema(tables=False), template)
    if setting.dataset == "sgd":
        services: dict[str, Service] = {}
        for split in ["train", setting.split] if setting.shots else [setting.split]:
            services |= sgd.load_schema(split, data_dir=setting.data_dir).services
        return StatePrompts(Schema(services), template, per_dialog=True)
    return BabiPrompts(template)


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
