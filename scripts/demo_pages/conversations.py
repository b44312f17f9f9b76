"""Visitors' conversations, which are kept on disk so that they outlast the page and the server.

A page sends each message until it has seen it settled. One that arrives twice is known by its id, and is answered once.
"""

import hashlib
import logging
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError

from manyturn.assistant.wording import find_request_code
from manyturn.errors import ManyturnError
from manyturn.modeling.inference.messages import Message
from manyturn.states import State
from manyturn.writing import write_text

DAYS_KEPT = 7
LONGEST_MESSAGE, MOST_TURNS = 10_000, 1000  # characters; messages of the visitor's
_logger = logging.getLogger(__name__)


class Sent(BaseModel):
    """What a visitor typed, with the id of the last settled message that their page showed at the time."""

    id: str
    text: str
    seen: str = ""


class Reply(BaseModel):
    """What the tab shows of a model's answer. `found` has the rows that the user's search functions gave, by name."""

    response: str = ""
    state: State = {}
    acts: list[dict[str, str]] = []
    intent: str | None = None
    requested: list[str] = []
    calls: list[str] = []
    found: dict[str, list[dict[str, str]]] = {}


class Turn(BaseModel):
    """A visitor's message. It waits for a `refusal` or a `reply`, which is empty unless the role is `user`."""

    id: str
    seen: str
    role: str = "user"
    content: str = ""
    reply: Reply | None = None
    refusal: str | None = None

    @property
    def waits(self) -> bool:
        """Whether it is yet to be settled."""
        return self.reply is None and self.refusal is None


class _Record(BaseModel):
    turns: list[Turn] = []
    in_doubt: bool = False  # whether a reply that may have made a real call was begun and not finished


Read = Callable[[str, Sequence[Turn]], Message]
"""Gives the message that some typed text stands for after these turns, or raises a `ManyturnError`."""

Respond = Callable[[list[Message], bool], Reply]
"""Gives the reply to some messages. With True, the call that they confirm may have been made, and must not be again."""


def history(turns: Sequence[Turn]) -> list[Message]:
    """The chat messages of those `turns` that have been answered."""
    messages: list[Message] = []
    for turn in turns:
        if turn.reply is not None:
            messages.append({"role": turn.role, "content": turn.content})
            if turn.role == "user":
                messages.append({"role": "assistant", "content": turn.reply.response})
    return messages


class Conversation:
    """One conversation. Its messages are answered in order, on a thread that does not depend on the page.

    Args:
        file: Where it is kept, from its first message on.
        read: Checks typed text.
        respond: Runs the model.
    """

    def __init__(self, file: Path, read: Read, respond: Respond) -> None:
        self._file, self._read, self._respond = file, read, respond
        self._changed = threading.Condition()
        self._is_working = self._has_ended = False
        try:
            self._record = _Record.model_validate_json(file.read_bytes())
        except (FileNotFoundError, ValidationError):
            self._record = _Record()

    def receive(self, outbox: Sequence[Sent], patience: float) -> list[Turn]:
        """Take the messages in `outbox` that are new, and give the turns once all are settled or `patience` is over."""
        with self._changed:
            unsettled, known = {sent.id for sent in outbox}, {turn.id for turn in self._record.turns}
            if new := [sent for sent in outbox if sent.id not in known]:
                self._record.turns = [turn for turn in self._record.turns if not turn.refusal or turn.id in unsettled]
                for sent in new:
                    self._record.turns.append(self._checked(sent))
                self._save()
            if not self._is_working and self._next():
                self._is_working = True
                threading.Thread(target=self._work, daemon=True).start()
            self._changed.wait_for(lambda: not self._is_working, patience)
            return [turn.model_copy() for turn in self._record.turns]

    def end(self) -> None:
        """Delete it. An answer that has been begun is finished and dropped, and no other is begun."""
        with self._changed:
            self._has_ended, self._record = True, _Record()
            self._file.unlink(missing_ok=True)

    def _checked(self, sent: Sent) -> Turn:
        try:
            if len(sent.text) > LONGEST_MESSAGE:
                raise ManyturnError(f"the message is longer than the limit of {LONGEST_MESSAGE:,} characters")
            if len(self._record.turns) >= MOST_TURNS:
                raise ManyturnError(f"the conversation has reached the limit of {MOST_TURNS:,} messages; start again")
            return Turn(id=sent.id, seen=sent.seen, **self._read(sent.text, self._record.turns))
        except ManyturnError as error:
            return Turn(id=sent.id, seen=sent.seen, refusal=str(error))

    def _next(self) -> Turn | None:
        return None if self._has_ended else next((turn for turn in self._record.turns if turn.waits), None)

    def _work(self) -> None:
        while True:
            with self._changed:
                if (turn := self._next()) is None:
                    self._is_working = False
                    self._changed.notify_all()
                    return
                earlier, in_doubt = [one for one in self._record.turns if one.reply], self._record.in_doubt
            reply = refusal = None
            try:
                reply, in_doubt = self._answer(turn, earlier, in_doubt), False
            except ManyturnError as error:
                refusal = str(error)
            except Exception:
                _logger.exception("the model failed")
                refusal, in_doubt = "the model failed on it, and the server's log says why", self._record.in_doubt
            with self._changed:
                turn.reply, turn.refusal, self._record.in_doubt = reply, refusal, in_doubt
                try:
                    self._save()
                except ManyturnError as error:  # the visitor should still get the reply
                    _logger.error("%s", error)

    def _answer(self, turn: Turn, earlier: list[Turn], in_doubt: bool) -> Reply:
        if turn.role != "user":
            return Reply()
        messages = history(earlier)
        if messages and find_request_code(messages[-1]["content"]):  # a real action awaits a yes
            if turn.seen != earlier[-1].id:
                raise ManyturnError("you wrote it before the last reply was shown; check that reply, and send it again")
            with self._changed:
                self._record.in_doubt = True
                self._save()
                if self._has_ended:
                    return Reply()
        return self._respond([*messages, {"role": "user", "content": turn.content}], in_doubt)

    def _save(self) -> None:
        if not self._has_ended:
            write_text(self._file, self._record.model_dump_json())


class Conversations:
    """One model's conversations. Any that nobody has added to for `DAYS_KEPT` days is deleted when this is made.

    Args:
        folder: Where they are kept, beside those of other models. Only its owner may open it.
        identity: Tells the model from any other.
        read: Checks typed text.
        respond: Runs the model.
    """

    def __init__(self, folder: Path, identity: str, read: Read, respond: Respond) -> None:
        self._folder, self._identity, self._read, self._respond = folder, identity, read, respond
        self._open: weakref.WeakValueDictionary[str, Conversation] = weakref.WeakValueDictionary()
        self._lock = threading.Lock()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        oldest = time.time() - DAYS_KEPT * 24 * 3600
        for file in folder.glob("*.json"):
            if file.stat().st_mtime < oldest:
                file.unlink(missing_ok=True)

    def get(self, secret: str) -> Conversation:
        """The conversation of the page that made up this `secret`, which is new if there is none."""
        name = hashlib.sha256(f"{self._identity} {secret}".encode()).hexdigest()
        with self._lock:
            conversation = self._open.get(name) or Conversation(
                self._folder / f"{name}.json", self._read, self._respond
            )
            self._open[name] = conversation
            return conversation
