"""Models that need no torch, for testing what calls them."""

import threading

from manyturn import ManyturnError
from manyturn.modeling.inference.answering import NLU_TASK, Answerer


class _Echo:
    thread_safe = False

    def __init__(self):
        self.model, self.batches, self.open, self.entered = self, None, threading.Event(), threading.Event()
        self.open.set()

    def answer(self, inputs, reference_time=None, threshold=None, schema=None):
        self.entered.set()
        assert self.open.wait(30)
        if self.batches is not None:
            self.batches.append(list(inputs))
        for text in inputs:
            if text.startswith("bad"):
                raise ManyturnError("cannot read it")
            if text.startswith("crash"):
                raise KeyError(text)
        options = {"reference_time": reference_time and str(reference_time), "threshold": threshold}
        return [{"echo": text, "options": options} for text in inputs]


class FakeNlu(Answerer):
    """Repeats each text. It refuses one that begins "bad", fails on "crash", and waits while `open` is cleared."""

    def __init__(self):
        self.task, self.responder, self.batch_size, self.default_options = NLU_TASK, _Echo(), None, {}
