"""Telling users, before training, what was understood of their files and what can never be learnt."""

import difflib
import reprlib
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator

from manyturn.errors import ManyturnError
from manyturn.modeling.utterances.corpus import UtteranceCorpus
from manyturn.modeling.utterances.labels import unknown_labels_remark
from manyturn.modeling.utterances.processing_utterances import UtteranceProcessor
from manyturn.modeling.utterances.tokens import Tokens
from manyturn.nlu.labels import label_key
from manyturn.nlu.utterances import Utterance
from manyturn.nlu.values import canonical_value

_SHOWN = 5  # cases of each kind of remark
_MOST_LISTED = 200
_WIDTH = 100
_PERHAPS_OUT_OF_SCOPE = {"none", "other", "unknown", "fallback"}


class Survey:
    """The user's rows, as one model sees them.

    Args:
        corpus: Has read the files.
        processor: The model's.
        training: The rows to train on.
        scored: The rows to score afterwards.
    """

    def __init__(
        self, corpus: UtteranceCorpus, processor: UtteranceProcessor, training: list[Utterance], scored: list[Utterance]
    ) -> None:
        self.corpus, self.recipe, self.config = corpus, corpus.recipe, processor.config
        self.training, self.scored = training, scored
        self.intents = Counter(intent for row in training for intent in row["intents"])
        self.slots = Counter(slot["slot"] for row in training for slot in row["slots"])
        self.illegible: list[Utterance] = []
        self.unlearnable: list[str] = []
        for row, tokens in zip(training, processor.tokenize([row["text"] for row in training])):
            if _is_mostly_unknown(tokens, processor.tokenizer.unk_token_id):
                self.illegible.append(row)
            for slot, reason in processor.unlearnable(tokens, row["slots"]) if self.recipe.finds_slots else ():
                mark = f"[{textwrap.shorten(slot['text'], 60)}]({slot['slot']})"
                self.unlearnable.append(f"{corpus.place(row['text'])}: {mark} can never be learnt: it {reason}")

    def refuse_if_pointless(self) -> None:
        """Raise `ManyturnError` if training could come to nothing."""
        if 2 * len(self.illegible) > len(self.training):
            raise ManyturnError(
                f"{self.corpus.place(self.illegible[0]['text'])}: {self.config.backbone} does not know the words of "
                f"this row, or of {len(self.illegible)} of the {len(self.training)}; choose an encoder for their "
                "language, such as backbone=sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
            )
        if self.intents:
            return
        if not self.recipe.finds_slots or not self.slots:
            raise ManyturnError(f"{self.recipe.train_file}: no row to train on has an intent for this model to learn")
        if len(self.unlearnable) == self.slots.total():
            raise ManyturnError(f"{self.unlearnable[0]}; no other slot can, and there are no intents")

    def report(self) -> str:
        """A few lines for a person to check."""
        rows = f"Training on {len(self.training):,} utterances from {self.recipe.train_file}"
        if self.scored:
            rows += f", and scoring {len(self.scored):,} from {self.recipe.eval_file or 'its hold-out'}"
        intents = [f"{name} ({self.intents[name]:,})" for name in self.config.intent_names]
        if without := sum(not row["intents"] for row in self.training):
            intents.append(f"and {without:,} without any")
        slots = [f"{name} ({self.config.slots[name]['type']}, {self.slots[name]:,})" for name in self.config.slot_names]
        lines = [rows, _listing("Intents", intents if self.config.intents else []), _listing("Slots", slots)]
        if self.config.single_intent:
            lines.append("No row has two intents, so the model will give one or none; single_intent=false allows more")
        remarks = [
            self.corpus.remarks,
            self.unlearnable,
            [f"{self.corpus.place(row['text'])}: the encoder does not know these words" for row in self.illegible],
            list(self._on_labels()),
            list(self._on_contradictions()),
            list(self._on_values()),
        ]
        for kind in remarks:
            lines += [f"Note: {remark}" for remark in kind[:_SHOWN]]
            if len(kind) > _SHOWN:
                lines.append(f"      and {len(kind) - _SHOWN:,} more like those")
        return "\n".join(lines)

    def _on_labels(self) -> Iterator[str]:
        if remark := unknown_labels_remark(self.scored, self.config, self.recipe.finds_slots):
            yield remark
        keys = set(map(label_key, self.config.out_of_scope or ()))
        for name in sorted(name for name in self.corpus.ontology().intents if label_key(name) in keys):
            yield f"{name!r} is learnt and scored as no intent; out_of_scope=[] makes it an intent like any other"
        if self.config.single_intent:
            yield from self._on_out_of_scope()
        if self.slots and not self.recipe.finds_slots:
            yield f"The {self.recipe.family} model learns no slots, so {self.slots.total():,} are not used"
        unseen = [name for name in self.config.intent_names if not self.intents[name]]
        unseen += [name for name in self.config.slot_names if not self.slots[name]]
        if unseen:
            yield f"No row to train on has {', '.join(map(repr, unseen))}"
        everywhere = [name for name, count in self.intents.items() if count == len(self.training)]
        if everywhere and not self.recipe.init_from:
            yield f"Every row has {everywhere[0]!r}, so the model may find it in any text; add some rows without it"
        for names, counts in ((self.config.intent_names, self.intents), (self.config.slot_names, self.slots)):
            usual = [name for name in names if counts[name] > 1]
            for name in [name for name in names if counts[name] <= 1][:100]:
                for meant in difflib.get_close_matches(name, usual, n=1, cutoff=0.8):
                    yield f"{self._place_of(name)}: {name!r} is rare, and may be a slip for {meant!r}"

    def _place_of(self, label: str) -> str:
        """Where the first row with this intent or slot stands."""
        for row in (*self.training, *self.scored):
            if label in row["intents"] or any(slot["slot"] == label for slot in row["slots"]):
                return self.corpus.place(row["text"])
        return str(self.recipe.ontology or self.recipe.train_file)

    def _on_out_of_scope(self) -> Iterator[str]:
        labels = set(map(label_key, self.corpus.ontology().intents))
        if self.recipe.out_of_scope != type(self.recipe).model_fields["out_of_scope"].default:
            for name in self.recipe.out_of_scope:
                if label_key(name) not in labels:
                    yield f"out_of_scope names {name!r}, which no row has"
        if unlabelled := [row for row in self.corpus.own_rows() if not row["intents"]]:
            others = f", as do {len(unlabelled) - 1:,} more" if unlabelled[1:] else ""
            place = self.corpus.place(unlabelled[0]["text"])
            yield f"{place}: this row has no label, so it counts as out of scope{others}"
        for name in self.config.intent_names:
            if label_key(name) in _PERHAPS_OUT_OF_SCOPE:
                yield f"{name!r} is an ordinary intent; if it means no intent, give out_of_scope={name}"

    def _on_contradictions(self) -> Iterator[str]:
        labellings: defaultdict[str, set[frozenset[str]]] = defaultdict(set)
        for row in self.training:
            labellings[row["text"]].add(frozenset(row["intents"]))
        for text, seen in labellings.items():
            if len(seen) > 1:
                yield (
                    f"{self.corpus.place(text)}: {reprlib.repr(text)} comes again with other intents; "
                    "put all the intents of an utterance in one row"
                )

    def _on_values(self) -> Iterator[str]:
        """A slot whose words can seldom be read as its type probably has the wrong one."""
        words: defaultdict[str, set[str]] = defaultdict(set)
        for slot in (slot for row in self.training for slot in row["slots"]):
            words[slot["slot"]].add(slot["text"])
        for name in self.config.slot_names:
            kind, sample = self.config.slots[name]["type"], sorted(words[name])[:200]
            unread = [text for text in sample if canonical_value(text, kind) is None]
            if 2 * len(unread) > len(sample):
                yield (
                    f"Most values of {name!r}, such as {unread[0]!r}, cannot be read as a {kind}; "
                    "give it another type in an ontology"
                )


def _is_mostly_unknown(tokens: Tokens, unknown_id: int | None) -> bool:
    """Punctuation and emoji do not count, unless the text has nothing else."""
    if unknown_id not in tokens.ids:
        return False
    pieces = [(token, tokens.text[start:end]) for token, (start, end) in zip(tokens.ids, tokens.offsets) if start < end]
    counted = [token for token, text in pieces if any(map(str.isalnum, text))] or [token for token, _ in pieces]
    return 2 * sum(token == unknown_id for token in counted) >= len(counted)


def _listing(title: str, items: list[str]) -> str:
    if len(items) > _MOST_LISTED:  # the last may be a count of the rows without any
        items = [*items[: _MOST_LISTED - 1], f"{len(items) - _MOST_LISTED:,} more", items[-1]]
    line = f"{title}: {', '.join(items) or 'none'}"
    return textwrap.fill(line, _WIDTH, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False)
