"""The `aihub_emotion` builder."""

from dataclasses import dataclass
from typing import Any

from datasets import List, Value

from manyturn.loaders import aihub
from manyturn.loaders.base import Row


@dataclass
class EmotionConfig(aihub.AihubConfig):
    """Where the emotional dialogue corpus is."""

    folder_name = "aihub_emotion"


class AihubEmotion(aihub.AihubBuilder):
    """AIHub's Korean emotional dialogue corpus (감성 대화)."""

    BUILDER_CONFIG_CLASS = EmotionConfig
    BUILDER_CONFIGS = [EmotionConfig(name="default")]
    FEATURES = {"dialog_id": Value("string"), "utterances": List(Value("string")), "emotion": Value("string")}
    DIALOGS_AT = "item"

    def row(self, dialog: dict[str, Any]) -> Row:
        content = dialog["talk"]["content"]
        turns = sorted(content, key=lambda name: (name[2:], name))  # HS01, SS01, HS02, ...
        return {
            "dialog_id": str(dialog["talk"]["id"]["talk-id"]),
            "utterances": [text for name in turns if (text := (content[name] or "").strip())],
            "emotion": dialog["profile"]["emotion"]["type"],
        }
