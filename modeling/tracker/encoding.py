"""Running the tracker's encoder on texts of any lengths."""

from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from manyturn.modeling.inference.arrays import Arrays, in_batches
from manyturn.modeling.inference.network import Network
from manyturn.modeling.tracker.inputs import PADDING, id_rows, service_inputs, stack, value_tokens
from manyturn.modeling.tracker.queries import Queries
from manyturn.modeling.tracker.words import ExchangeReader

_TOKENS_AT_ONCE = 1024
_VALUES_KEPT = 8192


class Vectors(NamedTuple):
    """One text after the encoder, as [tokens, size]: in context, and before any."""

    states: np.ndarray
    embeddings: np.ndarray


class Encoder:
    """Encodes exchanges, services and values.

    Args:
        network: The tracker's.
        reader: Its tokenizer.
    """

    def __init__(self, network: Network, reader: ExchangeReader) -> None:
        self.network, self.reader = network, reader
        self._value_vectors: OrderedDict[str, np.ndarray] = OrderedDict()

    def texts(self, ids: Sequence[np.ndarray], speakers: Sequence[np.ndarray] | None = None) -> list[Vectors]:
        """Each text's vectors, from its tokens and, for an exchange, their speakers."""

        def run(numbers: list[int]) -> list[Vectors]:
            rows = id_rows(ids[number] for number in numbers)
            said_by = np.full_like(rows, PADDING) if speakers is None else stack([speakers[one] for one in numbers])
            output = self.network.run("encode", ids=rows, speakers=said_by)
            return [
                Vectors(states[: len(ids[number])], embeddings[: len(ids[number])])
                for number, states, embeddings in zip(numbers, output["states"], output["embeddings"])
            ]

        return in_batches(run, list(range(len(ids))), lambda number: len(ids[number]), _TOKENS_AT_ONCE)

    def services(self, services: Sequence[Queries]) -> Arrays:
        """The fields of `matching.Described`."""
        inputs = service_inputs(services, self.reader)
        is_token = {kind: inputs[f"{kind}_ids"] != PADDING for kind in ("query", "choice")}
        for kind, mask in is_token.items():
            rows = inputs[f"{kind}_ids"][mask.any(axis=-1)]
            encoded = self.texts([row[row != PADDING] for row in rows])
            for number, name in enumerate(Vectors._fields):
                # A schema may list no value at all, but it always has queries.
                size = encoded[0][number].shape[-1] if encoded else inputs[f"query_{name}"].shape[-1]
                inputs[f"{kind}_{name}"] = np.zeros((*mask.shape, size), dtype=np.float32)
                if encoded:
                    inputs[f"{kind}_{name}"][mask] = np.concatenate([text[number] for text in encoded])
        described = self.network.run("describe", **inputs)
        return {name.removeprefix("described_"): array for name, array in described.items()}

    def values(self, values: Sequence[str]) -> np.ndarray:
        """[values, size]: the mean word embedding of each."""
        vectors = {value: self._value_vectors.get(value) for value in values}
        new = [value for value, vector in vectors.items() if vector is None]
        for value, text in zip(new, self.texts([np.array(value_tokens(value, self.reader)) for value in new])):
            vectors[value] = self._value_vectors[value] = text.embeddings.mean(axis=0)
        while len(self._value_vectors) > _VALUES_KEPT:
            self._value_vectors.popitem(last=False)
        return np.array([vectors[value] for value in values])
