"""For each kind of model that converses: what to tell a visitor about it, and what they might say next."""

from manyturn.scripts.demo_pages.guides.assistant import AssistantGuide
from manyturn.scripts.demo_pages.guides.babi import BabiGuide
from manyturn.scripts.demo_pages.guides.guide import Guide
from manyturn.scripts.demo_pages.guides.small_talk import SmallTalkGuide
from manyturn.scripts.demo_pages.guides.tracker import TrackerGuide
from manyturn.scripts.demo_pages.models import Served
from manyturn.scripts.model import option_names

__all__ = ["Guide", "guide_for"]


def guide_for(served: Served) -> Guide:
    """The guide that fits the `served` model. One of another package's families gets what its cards say."""
    pipeline = served.pipeline
    if pipeline.responder.reads_tool_messages:
        return BabiGuide(served)
    if "db_dir" in option_names(pipeline):  # it follows a schema
        replies = "actions" in option_names(pipeline) and getattr(pipeline.responder, "needs_database", True)
        return AssistantGuide(served) if replies else TrackerGuide(served)
    return SmallTalkGuide(served) if str(served.family.corpus).endswith(":ChatCorpus") else Guide(served)
