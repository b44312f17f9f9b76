"""Where a simulated user's sentences come from. Those of the corpora are extracted once, and kept in the cache."""

import hashlib
import sys
from pathlib import Path
from typing import NamedTuple

from manyturn import sources
from manyturn.errors import ManyturnError, unknown
from manyturn.files import read_json
from manyturn.metrics.task_success import roles
from manyturn.modeling.simulation import corpora, extraction, vocabulary
from manyturn.modeling.simulation.extraction import Sentence
from manyturn.writing import write_json

SOURCES = ("auto", "validation", "test", "own")


class Sentences(NamedTuple):
    """What a user can say, besides our own sentences.

    Attributes:
        name: What the signature calls them. For a corpus's, it has a hash, since copies of a corpus differ.
        real: The corpora's sentences.
    """

    name: str
    real: list[Sentence]


def load_sentences(source: str) -> Sentences:
    """The sentences of a `source`: a split of the corpora, `own` for none, or `auto` for `validation` if possible."""
    if source not in SOURCES:
        raise unknown("source of sentences", source, SOURCES)
    if source == "own":
        return Sentences("own", [])
    split = "validation" if source == "auto" else source
    try:
        files = corpora.CorpusFiles.of(split)
    except ManyturnError as error:
        if source != "auto":
            raise ManyturnError(f"{error}; or use the sentences 'own', which need no corpus") from None
        print(
            "The simulated user speaks with manyturn's own few sentences, which are less varied than real people's, "
            f"since SGD and MultiWOZ cannot be had: {error}",
            file=sys.stderr,
        )
        return Sentences("own", [])
    path = sources.cache_folder() / "simulation" / f"{split}-{_stamp(files)}.json"
    if not path.exists():
        extracted = extraction.extract(corpora.read_turns(split, files))
        write_json(path, [[one.act, one.text, one.roles, sorted(one.words)] for one in extracted])
    rows = read_json(path)
    real = [Sentence(act, text, tuple(gaps), frozenset(words)) for act, text, gaps, words in rows]
    return Sentences(f"{split}-{hashlib.sha256(repr(rows).encode()).hexdigest()[:8]}", real)


def _stamp(files: corpora.CorpusFiles) -> str:
    """Changes with the corpora's files, and with the code that reads them."""
    paths = sorted({*(member.path for member in files.sgd), *files.multiwoz})
    stamps = repr([(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]).encode()
    code = [Path(str(module.__file__)).read_bytes() for module in (corpora, extraction, vocabulary, roles)]
    return hashlib.sha256(b"".join([stamps, *code])).hexdigest()[:16]
