"""The guide to an open-domain model."""

import re
from collections.abc import Sequence

from manyturn.scripts.demo_pages.conversations import Turn
from manyturn.scripts.demo_pages.guides.guide import Guide

_ENGLISH = (
    ["How was your weekend?", "What shall we have for dinner?", "I have just started a new job."],
    ["Why is that?", "That sounds good.", "What do you think I should do?"],
)
_KOREAN = (["오늘 날씨가 좋네요", "배고파요", "요즘 너무 피곤해요"], ["왜요?", "좋아요", "어떻게 하면 좋을까요?"])
_HANGUL = re.compile("[가-힣]")


class SmallTalkGuide(Guide):
    """Its examples are in Korean if most of the model's vocabulary is, and otherwise in English."""

    def what(self) -> str:
        return "A research model that makes small talk, in the style of the conversations that it was trained on."

    def limits(self) -> str:
        return "It knows no facts and carries out no tasks. Its replies are often incoherent, and nothing filters them."

    def examples(self, turns: Sequence[Turn]) -> list[str]:
        vocabulary = self.pipeline.responder.tokenizer.get_vocab()
        is_korean = sum(bool(_HANGUL.search(token)) for token in vocabulary) > len(vocabulary) / 2
        openers, answers = _KOREAN if is_korean else _ENGLISH
        return answers if turns else openers
