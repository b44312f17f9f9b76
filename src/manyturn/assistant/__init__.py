"""An assistant for any schema. A tracker reads; this package, which needs no torch, decides, acts and speaks."""

from manyturn.assistant.actions import ActionFailed
from manyturn.assistant.assistant import Assistant, Listener, Reply
from manyturn.assistant.memory import Tracked

__all__ = ["ActionFailed", "Assistant", "Listener", "Reply", "Tracked"]
