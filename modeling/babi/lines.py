"""A bAbI dialogue as lines of words, from a row or from chat messages."""

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from manyturn.errors import ManyturnError
from manyturn.modeling.inference.messages import Message
from manyturn.modeling.inference.rows import Row

SILENCE = "<SILENCE>"
PAD, ENTITY = 0, 1
USER, BOT, FACT = range(3)
MAX_TURNS, MAX_WORDS, MAX_LINE_WORDS = 500, 20_000, 500


def conversation_row(messages: list[Message]) -> Row:
    """Each line of a `tool` message is a fact. Where the user said nothing before a reply, that is a silence."""
    row: Row = {"user": [], "answers": [], "facts": []}
    words, facts = [], []
    for message in [*messages, {"role": "assistant", "content": ""}]:
        if message["role"] == "user":
            words += message["content"].split()
        elif message["role"] == "tool":
            facts += [line for line in message["content"].splitlines() if line.strip()]
        elif message["role"] == "assistant":
            row["user"].append(" ".join(words) or SILENCE)
            row["answers"].append([message["content"]])
            row["facts"].append(facts)
            words, facts = [], []
    return row


def dialog_lines(row: Row) -> list[tuple[int, int, list[str]]]:
    """Each line's words, after the first turn that sees it and its speaker. The history holds first answers."""
    lines = []
    for turn, (user, facts) in enumerate(zip(row["user"], row["facts"])):
        if turn:
            lines.append((turn, BOT, row["answers"][turn - 1][0].split()))
        lines += [(turn, FACT, fact.split()) for fact in facts]
        lines.append((turn, USER, user.split()))
    lengths = [len(words) for _, _, words in lines]
    sizes = {"turns": (len(row["user"]), MAX_TURNS), "words": (sum(lengths), MAX_WORDS)}
    for what, (size, limit) in {**sizes, "words in one line": (max(lengths), MAX_LINE_WORDS)}.items():
        if size > limit:
            raise ManyturnError(f"a dialogue has {size} {what}; the bAbI models take {limit}")
    return lines


def plain(word: str) -> str:
    """The form in which words are compared."""
    return word.strip(".,!?;:").lower() or word


def word_tokenizer(words: list[str]) -> PreTrainedTokenizerFast:
    vocabulary = {word: index for index, word in enumerate(["<PAD>", "<ENTITY>", *words])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token="<ENTITY>"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<PAD>", unk_token="<ENTITY>")
