"""The tracker's computations as `tracking` runs them, on a checkpoint or in a bundle."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import torch

from manyturn.modeling.inference.network import Graph, Input
from manyturn.modeling.tracker.inputs import PADDING, Entry
from manyturn.modeling.tracker.matching import MATCH_CHANNELS, Described, Encoded
from manyturn.modeling.tracker.queries import FLAGS
from manyturn.modeling.tracker.updating import Window

if TYPE_CHECKING:
    from manyturn.modeling.tracker.modeling_tracker import TrackerModel

Tensors = dict[str, torch.Tensor]

# The lengths of the axes in the examples. They differ, so that an exporter takes no two axes for one.
_LENGTHS = {
    "texts": 2,
    "services": 3,
    "frames": 5,
    "queries": 6,
    "choices": 7,
    "entries": 9,
    "values": 10,
    "spans": 11,
    "tokens": 13,
    "query_tokens": 14,
    "choice_tokens": 15,
}


def tracker_graphs(model: "TrackerModel") -> dict[str, Graph]:
    """What `TrackerModel.graphs` returns."""
    states, embeddings = model.backbone.config.hidden_size, model.speakers.embedding_dim
    described = {
        name: _input(axes, *sizes, dtype=bool if name == "choice_owners" else np.float32)
        for name, (axes, *sizes) in model.matcher.described_shapes(embeddings).items()
    }
    window = {
        "tokens": _input("frames tokens", model.matcher.kept.out_features),
        "by_query": _input("frames queries tokens", MATCH_CHANNELS),
        "by_choice": _input("frames choices tokens", 2),
        "segments": _numbers("frames tokens"),
        "word_starts": _input("frames tokens", dtype=bool),
        "word_ends": _input("frames tokens", dtype=bool),
    }
    inputs = {
        "encode": {"ids": _numbers("texts tokens"), "speakers": _numbers("texts tokens")},
        "describe": {
            "query_ids": _numbers("services queries query_tokens"),
            "query_states": _input("services queries query_tokens", states),
            "query_embeddings": _input("services queries query_tokens", embeddings),
            "choice_ids": _numbers("services choices choice_tokens"),
            "choice_states": _input("services choices choice_tokens", states),
            "choice_embeddings": _input("services choices choice_tokens", embeddings),
            "rarities": _input("services queries query_tokens"),
            "flags": _input("services queries", FLAGS),
            "needs": _input("services queries queries", 2),
            "choice_queries": _numbers("services choices"),
        },
        "match": {
            "states": _input("tokens", states),
            "embeddings": _input("tokens", embeddings),
            "segments": _numbers("tokens"),
            "mentions": _input("services queries tokens", dtype=np.uint8),
            **described,
        },
        "update": {
            "services": _numbers("frames"),
            "turns": _numbers("frames"),
            "entries": _numbers("frames entries", len(Entry._fields)),
            "values": _input("values", embeddings),
            **window,
            **described,
        },
        "end_spans": {"spans": _numbers("spans", 4), "states": _input("frames queries", model.config.width), **window},
    }
    computes: dict[str, Callable[..., Tensors]] = {
        "encode": _encode,
        "describe": _describe,
        "match": _match,
        "update": _update,
        "end_spans": _end_spans,
    }
    return {name: Graph(functools.partial(compute, model), inputs[name]) for name, compute in computes.items()}


def _encode(model: "TrackerModel", ids: torch.Tensor, speakers: torch.Tensor) -> Tensors:
    words, inputs = model.embed_tokens(ids, speakers)
    states = model.backbone(inputs_embeds=inputs, attention_mask=ids != PADDING).last_hidden_state
    return {"states": states, "embeddings": words}


def _describe(model: "TrackerModel", **given: torch.Tensor) -> Tensors:
    texts, choices = (
        Encoded(given[f"{kind}_states"], given[f"{kind}_embeddings"], given[f"{kind}_ids"] != PADDING)
        for kind in ("query", "choice")
    )
    described = model.matcher.describe(
        texts, given["rarities"], given["flags"], given["needs"], choices, given["choice_queries"]
    )
    return {f"described_{name}": tensor for name, tensor in described._asdict().items()}


def _match(model: "TrackerModel", **given: torch.Tensor) -> Tensors:
    segments, mentions = given["segments"][None], given["mentions"]
    said = Encoded(given["states"][None], given["embeddings"][None], segments != PADDING)
    matches = model.matcher(said, segments, None, _described(given), mentions)
    return {
        "kept": matches.tokens[0],
        "query_matches": matches.by_query,
        "choice_matches": matches.by_choice,
        "relevance": matches.relevance,
    }


def _update(model: "TrackerModel", **given: torch.Tensor) -> Tensors:
    turns, entries = given["turns"][:, None], given["entries"][:, None]
    decisions = model.updater(_window(given), _described(given), given["services"], turns, entries, given["values"])
    return {name: logits[:, 0] for name, logits in decisions._asdict().items()}


def _end_spans(model: "TrackerModel", **given: torch.Tensor) -> Tensors:
    return {"lengths": model.updater.span_lengths(_window(given), given["states"][:, None], given["spans"])}


def _described(given: Tensors) -> Described:
    return Described(*(given[name] for name in Described._fields))


def _window(given: Tensors) -> Window:
    return Window(*(given[name] for name in Window._fields))


def _input(axes: str, *sizes: int, dtype: type = np.float32) -> Input:
    return Input(np.ones((*(_LENGTHS[axis] for axis in axes.split()), *sizes), dtype), axes)


def _numbers(axes: str, *sizes: int) -> Input:
    return Input(np.zeros_like(_input(axes, *sizes).example, dtype=np.int64), axes)
