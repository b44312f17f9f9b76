"""Holding a generated turn against the table, so that it is said only if it is true and answers the user."""

from manyturn.assistant import Reply
from manyturn.assistant.draft import Act
from manyturn.assistant.memory import Memory, Prompt
from manyturn.modeling.dialogs.phrasing import Phrasing, is_courtesy, sentences_of
from manyturn.schema import Database
from manyturn.schema.database import Record, rules_out
from manyturn.schema.placeholders import CHOICE

# After any other move, or where the assistant has any other act, there is something that the user must be told.
_OPEN_MOVES = ("news", "question", "another", "declined", "thanks", "goodbye")
_OPEN_ACTS = ("inform_count", "offer", "inform", "request", "offer_intent", "req_more", "goodbye")
_ACTS_BY_QUESTION = {"ask": "request", "offer_intent": "offer_intent", "anything_else": "req_more"}


class Guard:
    """Checks one generated response.

    Args:
        phrasing: That of the service under discussion, which has a table.
        database: The tables.
        memory: The conversation, up to the user's last message.
        safe: The assistant's own reply to it, which settles the row in question.

    Attributes:
        acts: What the response does.
        prompt: The question that it ends with.
        row: The row that it may speak of.
    """

    def __init__(self, phrasing: Phrasing, database: Database, memory: Memory, safe: Reply) -> None:
        self.phrasing, self.database, self.memory, self.safe = phrasing, database, memory, safe
        self.service, self.topic, self.key = phrasing.service, memory.topic, str(phrasing.service.key)
        self.safe_acts = {act["act"] for act in safe["acts"]}
        self.count = database.count(self.service.name, self.topic.values)
        self.row = self._row_in_question()
        self.acts: list[Act] = []
        self.prompt = Prompt()

    def checked(self, response: str) -> str | None:
        """The delexicalised `response` filled in, or None if it must be replaced."""
        sentences = sentences_of(response)
        if not sentences or not self._is_open():
            return None
        closing = []
        if prompt := self.phrasing.question(sentences[-1]):
            self.prompt, closing = prompt, [sentences.pop()]
        statements = list(map(self._statement, sentences))
        if not all(statements) or not self._may_ask() or not self._serves_the_user():
            return None
        if self.prompt.kind == "offer_intent":
            self._act("offer_intent", "intent", str(self.prompt.about))
        elif self.prompt.kind:
            self._act(_ACTS_BY_QUESTION[self.prompt.kind], self.prompt.about or "")
        elif "goodbye" in self.safe_acts:
            self._act("goodbye")
        return " ".join([*filter(None, statements), *closing])

    @property
    def offers(self) -> bool:
        """Whether the response offers its row."""
        return any(act["act"] == "offer" for act in self.acts)

    def _is_open(self) -> bool:
        """Whether the model may speak. A transaction is the assistant's from its first question to its result."""
        turn, intent = self.memory.turn, self.service.intents.get(self.topic.intent or "")
        is_unanswerable = turn.move == "question" and not turn.questions
        is_elsewhere = turn.subject or any(act["domain"] != self.service.name for act in self.safe["acts"])
        if is_unanswerable or is_elsewhere or self.topic.unclear or (intent and intent.transactional):
            return False
        return turn.move in _OPEN_MOVES and self.safe_acts.issubset(_OPEN_ACTS)

    def _row_in_question(self) -> Record | None:
        """The row that the assistant offers or the user has taken up, if its name leaves no doubt which it is."""
        offered = {act["slot"]: act["value"] for act in self.safe["acts"] if act["act"] == "offer"}
        names = (cells.get(self.key, "") for cells in (offered, self.topic.values, self.topic.offer or {}))
        name = next(filter(rules_out, names), None)
        rows = self.database.query(self.service.name, self.topic.values | {self.key: name}, limit=2) if name else []
        return rows[0] if len(rows) == 1 else None

    def _statement(self, sentence: str) -> str | None:
        if is_courtesy(sentence):
            return sentence if self.memory.turn.move in ("thanks", "goodbye") else None
        slots = self.phrasing.slots_stated(sentence)
        if slots is None or (sentence.endswith("?") and self.key not in slots):
            return None
        row = self._shared_cells(slots) if CHOICE in slots else self._own_cells(slots)
        cells = [slot for slot in slots if slot != CHOICE]
        if row is None or not all(row.get(slot) and not self.phrasing.is_a_sum(slot, row[slot]) for slot in cells):
            return None
        if CHOICE in slots:
            self._act("inform_count", "count", str(self.count))
        else:
            for slot in cells:
                is_offer = "offer" in self.safe_acts and slot not in self.memory.turn.questions
                self._act("offer" if is_offer else "inform", slot, row[slot])
        filled = self.phrasing.lexicalizer.fill(sentence, [row], {CHOICE: self.count}, missing="\0")
        return None if "\0" in filled else filled

    def _shared_cells(self, slots: list[str]) -> Record | None:
        """What is said beside the number of matches must hold for every one."""
        name, values = self.service.name, self.topic.values
        if self.count < 2 or self.key in slots or not self.safe_acts & {"offer", "request"}:
            return None
        first = self.database.query(name, values, limit=1)[0]
        shared = {slot: first[slot] for slot in slots if slot != CHOICE}
        if any(self.service.slots[slot].bound for slot in shared):
            return None
        return shared if self.database.count(name, values | shared) == self.count else None

    def _own_cells(self, slots: list[str]) -> Record | None:
        """Without its name, a sentence is about a row only if that was just named, or was asked about."""
        is_named = self.key in slots or any(act["slot"] == self.key for act in self.acts)
        is_asked_about = self.memory.turn.questions and "offer" not in self.safe_acts
        return self.row if is_named or is_asked_about else None

    def _may_ask(self) -> bool:
        """It asks nothing twice, offers no booking without a row, and lets the user go."""
        if "goodbye" in self.safe_acts:
            return self.prompt.kind is None
        if self.prompt.kind == "ask":
            is_narrowing = self.count > 1 and self.memory.turn.move == "news" and self.safe_acts & {"offer", "request"}
            is_new = self.prompt.about not in self.topic.values and self.prompt != self.memory.prompt
            return bool(is_narrowing) and is_new and not self.offers and not self.topic.offers
        if self.prompt.kind == "offer_intent":
            return self.row is not None and (self.offers or "offer_intent" in self.safe_acts)
        return True

    def _serves_the_user(self) -> bool:
        """It answers each question, tells all that the assistant would, and leaves the user with a next step."""
        told = {act["slot"] for act in self.acts if act["act"] in ("inform", "offer")}
        owed = {act["slot"] for act in self.safe["acts"] if act["act"] == "inform"}
        if not told >= owed.union(self.memory.turn.questions):
            return False
        if self.safe_acts & {"offer", "request"}:
            return self.prompt.kind == "ask" or (self.offers and "request" not in self.safe_acts)
        return bool(owed or self.prompt.kind or "goodbye" in self.safe_acts)

    def _act(self, act: str, slot: str = "", value: str = "") -> None:
        self.acts.append(Act(domain=self.service.name, act=act, slot=slot, value=value))
