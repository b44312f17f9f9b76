"""The wording around a question: ours, or a user's own."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from manyturn.errors import ManyturnError, located, unknown
from manyturn.files import read_text
from manyturn.modeling.inference.messages import Message

Exchange = tuple[str, str]
"""A question and its answer."""

_FIELD = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_FIELDS = ("schema", "input")
_FIELD_IN_SINGLE_BRACES = re.compile(r"(?<!\{)\{(schema|input)\}")


@dataclass(frozen=True)
class Template:
    """An instruction, in which `{{schema}}` stands for the labels or slots and `{{input}}` for the question.

    Attributes:
        opening: What comes before the first question.
        closing: What comes after the last.
        name: What a signature calls it.
    """

    opening: str
    closing: str = ""
    name: str = "default"

    @classmethod
    def parse(cls, text: str, name: str = "default") -> "Template":
        """The template with this `text`. Without an `{{input}}`, the question follows after an empty line."""
        for field in _FIELD.findall(text):
            if field not in _FIELDS:
                raise unknown("field", field, _FIELDS)
        if single := _FIELD_IN_SINGLE_BRACES.search(text):
            raise ManyturnError(f"{single[0]} needs double braces")
        if not text.strip():
            raise ManyturnError("the template is empty")
        text = _FIELD.sub(r"{{\1}}", text.strip())
        if text.count("{{input}}") > 1:
            raise ManyturnError("{{input}} can stand only once")
        opening, has_input, closing = text.partition("{{input}}")
        return cls(opening if has_input else f"{opening}\n\n", closing, name)

    @classmethod
    def load(cls, path: str | Path) -> "Template":
        """The template in a text file, named after the file and a digest of its wording."""
        text = "\n".join(read_text(path).strip().splitlines())
        file_name = re.sub(r"[\s|:]", "_", Path(path).name)  # these separate the parts of a signature
        with located(path):
            return cls.parse(text, f"{file_name}@{short_digest(text)}")

    def chat(self, schema: str, exchanges: list[Exchange], question: str) -> list[Message]:
        """A conversation. The instruction opens its first message, since not every chat template has a system role.

        Args:
            schema: What `{{schema}}` stands for.
            exchanges: The examples, or the turns so far.
            question: What the model is to answer.
        """
        messages = []
        for asked, answered in exchanges:
            messages += [{"role": "user", "content": asked}, {"role": "assistant", "content": answered}]
        messages.append({"role": "user", "content": question + self.closing.replace("{{schema}}", schema)})
        messages[0]["content"] = self.opening.replace("{{schema}}", schema) + messages[0]["content"]
        return messages


def load_template(path: Path | None) -> Template | None:
    """The template in the file at `path`, if a setting names one."""
    return Template.load(path.expanduser()) if path else None


def short_digest(text: str) -> str:
    """Stands for `text` in a signature."""
    return hashlib.sha256(text.encode()).hexdigest()[:8]
