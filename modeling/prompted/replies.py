"""Getting many replies: several at a time, each asked for once, and kept on disk as it arrives."""

import dataclasses
import hashlib
import json
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from tqdm.auto import tqdm

from manyturn.writing import write_text

Request = dict[str, Any]
"""Everything that decides a reply, as JSON can hold it."""


class ToolCall(TypedDict):
    """A call as a model wrote it. Its `arguments` should be a JSON object, and its `id` is the server's."""

    id: str
    name: str
    arguments: str


@dataclass(frozen=True)
class Reply:
    """What a model wrote.

    Attributes:
        text: Its words.
        prompt_tokens: The length of the prompt, if the server gave it.
        completion_tokens: The length of the reply, if the server gave it.
        cut: Whether the limit on tokens ended it.
        cached: Whether it was read from the cache.
        tool_calls: The tools that it called.
    """

    text: str
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cut: bool = False
    cached: bool = False
    tool_calls: list[ToolCall] = dataclasses.field(default_factory=list)


class ReplyCache:
    """One small file for each reply, so that neither a killed run nor two at once can spoil the others.

    Args:
        folder: Where the files are. With None, replies last only as long as this object.
        source: Tells apart the servers that may be sent the same request.
    """

    def __init__(self, folder: Path | None, source: str = "") -> None:
        self.folder, self.source = folder, source
        self._of_this_run: dict[str, Reply] = {}
        if folder:
            folder.mkdir(parents=True, exist_ok=True)  # fails now, before any call is paid for

    def key(self, request: Request) -> str:
        """The digest under which the reply to `request` is kept."""
        return hashlib.sha256(json.dumps([self.source, request]).encode()).hexdigest()

    def get(self, key: str) -> Reply | None:
        """The reply kept under `key`. A damaged file counts as none, so that it is asked for again."""
        if key in self._of_this_run or not self.folder:
            return self._of_this_run.get(key)
        try:
            return Reply(**json.loads(_path(self.folder, key).read_bytes()) | {"cached": True})
        except (FileNotFoundError, ValueError, TypeError):
            return None

    def put(self, key: str, reply: Reply) -> None:
        """Keep `reply` under `key`."""
        self._of_this_run[key] = reply
        if self.folder:
            write_text(_path(self.folder, key), json.dumps(dataclasses.asdict(reply)))


def _path(folder: Path, key: str) -> Path:
    return folder / key[:2] / f"{key[2:]}.json"


def gather_replies(
    send: Callable[[Request], Reply], requests: Sequence[Request], cache: ReplyCache, concurrency: int
) -> list[Reply]:
    """The reply to each request. After a failure no new call starts, and those under way are still kept.

    Args:
        send: Makes one call.
        requests: What to ask. Equal ones share a call.
        cache: Has the replies that need no call, and gets each new one.
        concurrency: How many calls may be under way. With 1 they are made in the caller's thread.
    """
    keys = list(map(cache.key, requests))
    distinct = dict(zip(keys, requests))
    replies = {key: reply for key in distinct if (reply := cache.get(key))}
    missing = [key for key in distinct if key not in replies]
    stopped, drawing = threading.Event(), threading.Lock()
    tokens = 0

    def fetch(key: str) -> None:
        nonlocal tokens
        if stopped.is_set():
            return
        try:
            reply = replies[key] = send(distinct[key])
            cache.put(key, reply)
        except BaseException:
            stopped.set()
            raise
        with drawing:
            tokens += (reply.prompt_tokens or 0) + (reply.completion_tokens or 0)
            bar.set_postfix_str(f"{tokens:,} tokens" if tokens else "", refresh=False)
            bar.update()

    bar = tqdm(desc="Asking", total=len(distinct), initial=len(replies), leave=False, delay=2, disable=None)
    with bar, ThreadPoolExecutor(concurrency) as pool:
        try:
            list(pool.map(fetch, missing) if concurrency > 1 else map(fetch, missing))
        finally:
            stopped.set()
    return [replies[key] for key in keys]
