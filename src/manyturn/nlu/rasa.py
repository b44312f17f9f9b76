"""Finding the examples in Rasa's training files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from manyturn.errors import ManyturnError
from manyturn.files import numbered_lines, read_text

YAML_SUFFIXES = (".yml", ".yaml")

Records = list[tuple[str, dict[str, Any]]]


def yaml_records(path: str | Path) -> Records:
    """`(location, record)` pairs for the examples of the intents under `nlu`.

    Args:
        path: A file like Rasa's `nlu.yml`. Its synonyms, patterns and lookup tables are no utterances.
    """
    try:
        # Nodes know their lines, and leave an intent called `yes` or `no` as text.
        root = yaml.compose(read_text(path), yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ManyturnError(f"{path}: not valid YAML ({' '.join(str(error).split())})") from None
    entries = _fields(root, path).get("nlu")
    if not isinstance(entries, yaml.SequenceNode):
        raise ManyturnError(f"{path}: no list under 'nlu', as Rasa's training data has")
    records: Records = []
    for entry in entries.value:
        fields = _fields(entry, path)
        if fields.keys() & {"synonym", "regex", "lookup"}:
            continue
        if not isinstance(fields.get("intent"), yaml.ScalarNode) or "examples" not in fields:
            raise ManyturnError(f"{path}, line {_line(entry)}: expected an 'intent' and its 'examples'")
        for line, text in _examples(fields["examples"], path):
            records.append((f"{path}, line {line}", {"text": text, "intents": fields["intent"].value}))
    return records


def unwrapped(records: Records) -> Records:
    """The examples of a file in Rasa's JSON format. Any other `records` come back as they are."""
    if len(records) != 1 or "rasa_nlu_data" not in records[0][1]:
        return records
    place, content = records[0][0], records[0][1]["rasa_nlu_data"]
    examples = content.get("common_examples") if isinstance(content, dict) else None
    if not isinstance(examples, list) or not all(isinstance(example, dict) for example in examples):
        raise ManyturnError(f"{place}: expected a list of objects under 'common_examples'")
    return [(f"{place}, example {number}", example) for number, example in enumerate(examples, 1)]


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
