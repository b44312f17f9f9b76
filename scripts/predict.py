"""`manyturn predict`."""

import argparse
import heapq
import itertools
import json
import os
import re
import shlex
import sys
import tempfile
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import IO, TYPE_CHECKING, Any

from manyturn.errors import ManyturnError, located
from manyturn.modeling.inference.checkpoint import checkpoint_file, saved_config
from manyturn.nlu.columns import TEXT_HINT, Columns
from manyturn.nlu.label_rules import LabelRules
from manyturn.nlu.sources import PREDICTED_BY, Source
from manyturn.scripts import arguments
from manyturn.scripts.model import add_conversation_options, model_name, open_pipeline, option_names
from manyturn.scripts.predict_inputs import Input, read_inputs
from manyturn.writing import OutputKind, check_output, reporting_full_disk, write_lines

if TYPE_CHECKING:
    from manyturn.modeling.inference.answering import Answerer

_ANSWERS = OutputKind("answers from manyturn predict", lambda line: PREDICTED_BY in line)
# A window of inputs is sorted by length, so that its batches need little padding.
_WINDOW_INPUTS, _WINDOW_CHARACTERS = 2048, 4_000_000
_BATCH = 256
_LONGEST_TRIED = 16
_SIGN_OF_A_PATH = re.compile(r"[/\\*#]|\.[A-Za-z]")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments on `parser`."""
    parser.add_argument("model", help="a run folder, a bundle or a Hub id")
    add_conversation_options(parser, skip=("actions",))
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="JSON Lines with `text` or `messages`, a table or workbook with a text column, Rasa's YAML, "
        "one text a line, a folder of those, or hf:OWNER/DATASET",
    )
    parser.add_argument("--split", default="test", help="of a dataset or a folder that has several; default: test")
    arguments.add_columns(parser)
    parser.add_argument("--output", metavar="FILE", help="write the JSON Lines here instead of printing them")


def run(args: argparse.Namespace) -> None:
    """Answer each input of `args.files`, and give the answers as JSON Lines under the inputs' ids."""
    check_output(args.output, _ANSWERS, inputs=args.files)
    for name in args.files:
        _refuse_utterance(name, args.model)
    config = saved_config(args.model)
    labels = config if "intents" in config else {}  # only an NLU model has any
    columns = Columns.from_settings(args).recalling(_saved_recipe(args.model) if labels else {})
    source = Source(args.files, columns, args.split, labelled=False)
    # Every input is read and checked before the first answer. They wait on disk, as a pipe cannot be read twice.
    with tempfile.TemporaryFile("w+", encoding="ascii") as waiting:
        with reporting_full_disk(tempfile.gettempdir()):
            waiting.writelines(json.dumps(one) + "\n" for one in read_inputs(source, labels.get("slots") or ()))
        check_output(args.output, _ANSWERS, inputs=source.files)
        for remark in source.remarks:
            print(remark, file=sys.stderr)
        rules = LabelRules.of_model(labels.get("intents"), labels.get("out_of_scope"))
        predictor = _Predictor(
            open_pipeline(args.model, args), {**rules.stated(), PREDICTED_BY: model_name(args.model)}
        )
        predictor.check(_reread(waiting))
        lines = predictor.lines(_reread(waiting))
        if args.output:
            write_lines(args.output, lines)
        else:
            sys.stdout.writelines(lines)


def _refuse_utterance(name: str, model: str) -> None:
    is_there = any(os.path.exists(one.strip()) for one in [name, *name.split(",")])
    if " " in name and not is_there and not _SIGN_OF_A_PATH.search(name):
        raise ManyturnError(
            f"{name}: no such file; to answer it as a text, run: "
            f"echo {shlex.quote(name)} | manyturn predict {shlex.quote(model)} /dev/stdin"
        )


def _saved_recipe(model: str) -> dict[str, Any]:
    if (path := checkpoint_file(model, "recipe.yaml")) is None:
        return {}
    from manyturn.modeling.training.recipe import read_settings

    return read_settings(path)


class _Predictor:
    def __init__(self, model: "Answerer", about_model: dict[str, Any]) -> None:
        self.model, self.about_model, self.options = model, about_model, dict(model.default_options)
        if "reference_time" in option_names(model):  # a run that passes midnight keeps one "tomorrow"
            self.options.setdefault("reference_time", datetime.now())

    def check(self, inputs: Iterable[Input]) -> None:
        """Find what the model would refuse now, and not after an hour's work: most likely, a text that is too long."""
        longest: list[tuple[int, int, Input]] = []
        count = 0
        for count, one in enumerate(inputs, 1):
            self._model_input(one)
            keep = heapq.heappush if len(longest) < _LONGEST_TRIED else heapq.heappushpop
            keep(longest, (one.size, -count, one))
        if count > _WINDOW_INPUTS:
            self._answers([one for _, _, one in sorted(longest, key=lambda entry: -entry[1])])

    def lines(self, inputs: Iterable[Input]) -> Iterator[str]:
        """A line of JSON for each of `inputs`, in their order."""
        positions = itertools.count()
        for window in _windows(inputs):
            numbered = sorted(zip(window, positions), key=lambda pair: pair[0].size)
            lines = {}
            for start in range(0, len(numbered), _BATCH):
                batch = numbered[start : start + _BATCH]
                for (one, position), answer in zip(batch, self._answers([one for one, _ in batch]), strict=True):
                    line = {"id": position, **one.kept, **answer, **self.about_model}
                    lines[position] = json.dumps(line, ensure_ascii=False) + "\n"
            yield from (lines[position] for position in sorted(lines))

    def _answers(self, batch: list[Input]) -> list[Any]:
        checked = list(map(self._model_input, batch))
        try:
            return self.model.answer(checked, **self.options)
        except ManyturnError:
            self.model.answer([], **self.options)  # a mistake in the options is no input's
            for one, alone in zip(batch, checked):
                with located(one.place):
                    self.model.answer([alone], **self.options)
            raise

    def _model_input(self, one: Input) -> Any:
        with located(one.place):
            if self.model.takes_messages and one.messages is not None:
                return self.model.preprocess(one.messages)
            if "text" not in one.kept:
                raise ManyturnError(f"this model takes a 'text', and not 'messages'; {TEXT_HINT}")
            text = one.kept["text"]
            return self.model.preprocess([{"role": "user", "content": text}] if self.model.takes_messages else text)


def _reread(file: IO[str]) -> Iterator[Input]:
    file.seek(0)
    return (Input(*json.loads(line)) for line in file)


def _windows(inputs: Iterable[Input]) -> Iterator[list[Input]]:
    window: list[Input] = []
    characters = 0
    for one in inputs:
        window.append(one)
        characters += one.size
        if len(window) == _WINDOW_INPUTS or characters >= _WINDOW_CHARACTERS:
            yield window
            window, characters = [], 0
    if window:
        yield window
