"""Finding the examples, synonyms and lookup tables in Rasa's training files."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from manyturn.errors import ManyturnError, located
from manyturn.files import numbered_lines, read_text, without_code_fence
from manyturn.nlu.lexicon import Lexicon

YAML_SUFFIXES = (".yml", ".yaml")
_KINDS = ("intent", "synonym", "lookup", "regex")
_NLU_KEY = re.compile(r"""^\s*["']?nlu["']?\s*:""", re.MULTILINE | re.IGNORECASE)

Located = tuple[str, dict[str, Any]]
Records = list[Located]


def yaml_records(path: str | Path, lexicon: Lexicon) -> Records:
    """`(location, record)` pairs for the examples of the intents under `nlu`.

    Args:
        path: A file like Rasa's `nlu.yml`.
        lexicon: Gains the file's synonyms and lookup tables.
    """
    try:
        # Nodes know their lines, and leave an intent called `yes` or `no` as text.
        root = yaml.compose(without_code_fence(read_text(path)), yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ManyturnError(f"{path}: not valid YAML ({' '.join(str(error).split())})") from None
    entries = _fields(root, path).get("nlu")
    if isinstance(entries, yaml.ScalarNode) and not entries.value:  # one of a folder's files may have nothing yet
        return []
    if not isinstance(entries, yaml.SequenceNode):
        raise ManyturnError(f"{path}: no list under 'nlu', as Rasa's training data has")
    records: Records = []
    for entry in entries.value:
        fields = _fields(entry, path)
        kinds = [kind for kind in _KINDS if isinstance(fields.get(kind), yaml.ScalarNode)]
        if len(kinds) != 1 or "examples" not in fields or not fields[kinds[0]].value.strip():
            raise ManyturnError(
                f"{path}, line {_line(entry)}: expected an 'intent', 'synonym', 'lookup' or 'regex', and its 'examples'"
            )
        kind, name = kinds[0], fields[kinds[0]].value.strip()
        if kind == "regex":
            lexicon.unused.append(f"the regular expression {name!r}")
            continue
        for line, text in _examples(fields["examples"], path):
            place = f"{path}, line {line}"
            if kind == "intent":
                records.append((place, {"text": text, "intents": name}))
            elif kind == "synonym":
                lexicon.add_synonym(text, name, place)
            else:
                lexicon.add_lookup(name, text)
    return records


def has_nlu_data(path: str | Path) -> bool:
    """Whether a YAML file is one with examples, and not Rasa's stories, rules, domain or settings."""
    return _NLU_KEY.search(read_text(path)) is not None


def unwrapped(records: Iterable[Located], lexicon: Lexicon) -> Iterator[Located]:
    """The examples of a file in Rasa's JSON format. Any other `records` come back as they are.

    Args:
        records: `(location, object)` pairs.
        lexicon: Gains the file's synonyms and lookup tables.
    """
    for place, record in records:
        if "rasa_nlu_data" not in record:
            yield place, record
            continue
        with located(place):
            content = _rasa_json(record["rasa_nlu_data"])
        for entry in content.entity_synonyms:
            for words in entry.synonyms:
                lexicon.add_synonym(words, entry.value, place)
        for table in content.lookup_tables:
            if isinstance(table.elements, str):
                lexicon.unused.append(f"the lookup table {table.name!r}, which is in another file")
            for words in [] if isinstance(table.elements, str) else table.elements:
                lexicon.add_lookup(table.name, words)
        lexicon.unused += [f"the regular expression {pattern.get('name')!r}" for pattern in content.regex_features]
        for number, example in enumerate(content.common_examples, 1):
            yield f"{place}, example {number}", example


class _Synonyms(NamedTuple):
    value: str
    synonyms: list[str]


class _Lookup(NamedTuple):
    name: str
    elements: list[str] | str  # or the name of a file


@dataclass
class _RasaJson:
    common_examples: list[dict[str, Any]] = field(default_factory=list)
    entity_synonyms: list[_Synonyms] = field(default_factory=list)
    lookup_tables: list[_Lookup] = field(default_factory=list)
    regex_features: list[dict[str, Any]] = field(default_factory=list)


def _rasa_json(content: object) -> _RasaJson:
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(_RasaJson).validate_python(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise ManyturnError(f"{'.'.join(map(str, ['rasa_nlu_data', *first['loc']]))}: {first['msg']}") from None


def _examples(node: yaml.Node, path: str | Path) -> Iterator[tuple[int, str]]:
    """`(line, text)` pairs, from a block of lines that begin with a dash, or from a list."""
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            text = _fields(item, path).get("text", item)
            if not isinstance(text, yaml.ScalarNode):
                raise ManyturnError(f"{path}, line {_line(item)}: expected the text of an example")
            yield _line(text), text.value.strip()
        return
    if not isinstance(node, yaml.ScalarNode) or node.style != "|":
        raise ManyturnError(f"{path}, line {_line(node)}: write 'examples: |', with the examples below it")
    for number, line in numbered_lines(node.value):
        if line.lstrip().startswith("#"):  # an example that was commented out
            continue
        if not line.lstrip().startswith("-"):
            raise ManyturnError(f"{path}, line {_line(node) + number}: an example must begin with '- '")
        yield _line(node) + number, line.lstrip().removeprefix("-").strip()


def _fields(node: yaml.Node | None, path: str | Path) -> dict[str, yaml.Node]:
    fields: dict[str, yaml.Node] = {}
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if not isinstance(key, yaml.ScalarNode) or key.value in fields:
            raise ManyturnError(f"{path}, line {_line(key)}: a key is repeated or is not text; is a '- ' missing?")
        fields[key.value] = value
    return fields


def _line(node: yaml.Node) -> int:
    return node.start_mark.line + 1
