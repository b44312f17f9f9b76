"""The `aihub_sns` builder."""

import itertools
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from datasets import List, Value

from manyturn.loaders import aihub
from manyturn.loaders.base import Row


@dataclass
class SnsConfig(aihub.AihubConfig):
    """Where the messenger corpus is."""

    folder_name = "aihub_sns"


class AihubSns(aihub.AihubBuilder):
    """AIHub's Korean messenger corpus (한국어 SNS)."""

    BUILDER_CONFIG_CLASS = SnsConfig
    BUILDER_CONFIGS = [SnsConfig(name="default")]
    FEATURES = {
        "dialog_id": Value("string"),
        "utterances": List(Value("string")),
        "speakers": List(Value("string")),
        "topic": Value("string"),
    }
    DIALOGS_AT = "data.item"

    def row(self, dialog: dict[str, Any]) -> Row:
        said = [(str(message["participantID"]), message["utterance"].strip()) for message in dialog["body"]]
        runs = itertools.groupby(((speaker, text) for speaker, text in said if text), key=itemgetter(0))
        turns = [(speaker, " ".join(text for _, text in run)) for speaker, run in runs]
        info = dialog["header"]["dialogueInfo"]
        return {
            "dialog_id": str(info["dialogueID"]),
            "utterances": [text for _, text in turns],
            "speakers": [speaker for speaker, _ in turns],
            "topic": info["topic"],
        }
