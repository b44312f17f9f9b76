"""A schema file as a tree whose every part can say where it stands."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import yaml

from manyturn.errors import ManyturnError, unknown, wrong_type
from manyturn.files import read_json, read_text, without_code_fence
from manyturn.text import tidy

MAX_SCHEMA_BYTES = 2**24
_MERGE_TAG = "tag:yaml.org,2002:merge"
_FLAGS = {"true": True, "yes": True, "false": False, "no": False}


class _TextLoader(yaml.SafeLoader):
    """Reads every scalar as text, where YAML would make `no` false and `19:00` the number 1140."""

    yaml_implicit_resolvers = {"<": [(_MERGE_TAG, re.compile("^<<$"))]}

    def compose_mapping_node(self, anchor: str | None) -> yaml.MappingNode:
        mapping = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in mapping.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value!r} appears twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return mapping


@dataclass(frozen=True)
class Part:
    """A value in a schema, the keys and positions that lead to it, and the file that it came from, if any."""

    value: object
    path: tuple[str | int, ...] = ()
    file: Path | None = None

    def error(self, problem: object) -> ManyturnError:
        """The error for a `problem` with this part, naming its place."""
        if self.file is not None:
            return ManyturnError(f"{self.file}, line {_line_of(self.file, self.path)}: {problem}")
        return ManyturnError(f"{'.'.join(map(str, ('schema', *self.path)))}: {problem}")

    @property
    def is_empty(self) -> bool:
        """Whether nothing was written here."""
        return self.value is None or self.value == ""

    def __getitem__(self, key: str) -> "Part":
        """The part under `key`, which is empty if there is none."""
        value = self.value.get(key) if isinstance(self.value, Mapping) else None
        return Part(value, (*self.path, key), self.file)

    def entries(self, expected: str) -> Iterator[tuple[str, "Part"]]:
        """The `(key, part)` pairs of a mapping. `expected` describes it for an error."""
        if self.is_empty:
            return
        if not isinstance(self.value, Mapping):
            raise self.error(wrong_type(expected, self.value))
        for key in self.value:
            yield Part(key, (*self.path, key), self.file).text(), self[key]

    def check_keys(self, owner: str, allowed: Collection[str]) -> None:
        """Refuse anything but a mapping whose keys are `allowed`. `owner` names it for an error."""
        for key, part in self.entries(f"{owner} to have keys such as {', '.join(list(allowed)[:2])}"):
            if key not in allowed and part.is_empty and " " in key:
                raise part.error(f"{key!r} is no key of {owner}; inside {{ }}, quote text that has a comma")
            if key not in allowed:
                raise part.error(unknown(f"key of {owner}:", key, allowed))

    def items(self) -> list["Part"]:
        """The items of a list. Anything else is a list of itself."""
        if isinstance(self.value, list | tuple):
            return [Part(item, (*self.path, index), self.file) for index, item in enumerate(self.value)]
        return [] if self.is_empty else [self]

    def text(self) -> str:
        """The part as text, which is empty if the part is."""
        if isinstance(self.value, bool):
            return "yes" if self.value else "no"
        if isinstance(self.value, str | int | float):
            return tidy(str(self.value))
        if self.value is not None:
            hint = "; quote text that has a colon" if isinstance(self.value, Mapping) else ""
            raise self.error(f"{wrong_type('text', self.value)}{hint}")
        return ""

    def texts(self) -> tuple[str, ...]:
        """The part as a list of texts, none of them empty or repeated."""
        texts: dict[str, None] = {}
        for item in self.items():
            text = item.text()
            if not text or text in texts:
                raise item.error(f"{text!r} is listed twice" if text else "an item of this list is empty")
            texts[text] = None
        return tuple(texts)

    def flag(self) -> bool:
        """The part as true or false, which an empty part is."""
        text = self.text().lower() or "false"
        if text not in _FLAGS:
            raise self.error(wrong_type("true or false", self.value))
        return _FLAGS[text]


def read_document(path: Path) -> Part:
    """The whole of a YAML or JSON file."""
    if path.is_file() and path.stat().st_size > MAX_SCHEMA_BYTES:
        raise ManyturnError(f"{path}: larger than a schema's limit of {MAX_SCHEMA_BYTES >> 20} MB")
    if path.suffix.lower() == ".json":
        return Part(read_json(path), file=path)
    text = _yaml_text(path)
    try:
        return Part(yaml.load(text, _TextLoader), file=path)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(path, error) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise ManyturnError(f"{path}, line {line}: not valid YAML ({error.reason})") from None
    except RecursionError:
        raise ManyturnError(f"{path}: nested too deeply to be a schema") from None


def _yaml_text(path: Path) -> str:
    """Text copied from a web page brings its code fence and no-break spaces with it."""
    return without_code_fence(read_text(path)).replace("\N{NO-BREAK SPACE}", " ")


def _syntax_error(path: Path, error: yaml.MarkedYAMLError) -> ManyturnError:
    problem, mark = str(error.problem), error.problem_mark
    if error.context_mark and re.search("flow|quoted|simple key", error.context or ""):
        mark = error.context_mark  # where the unclosed bracket or quote opened, which may be long before
    if "'\\t'" in problem:
        problem = "it has a tab; indent with spaces"
    elif problem.startswith("mapping values"):
        problem += "; check the indentation, and quote text that has a colon"
    elif "flow" in (error.context or ""):
        problem += "; close every bracket, and inside one quote text that has punctuation"
    return ManyturnError(f"{path}, line {mark.line + 1 if mark else 1}: not valid YAML ({problem})")


def _line_of(file: Path, path: tuple[str | int, ...]) -> int:
    """The line of the deepest step of `path` that the file has. JSON is YAML too, once it has no tabs."""
    try:
        node = yaml.compose(_yaml_text(file).replace("\t", " "), yaml.BaseLoader)
    except yaml.YAMLError:
        return 1
    line = node.start_mark.line if node else 0
    for step in path:
        if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
            start = node = node.value[step]
        elif isinstance(node, yaml.MappingNode) and (pairs := [pair for pair in node.value if pair[0].value == step]):
            start, node = pairs[0]
        else:
            break
        line = start.start_mark.line
    return line + 1
