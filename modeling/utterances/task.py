"""What the three NLU models share: data, scoring, and the form of their output."""

import functools
import itertools
import math
from abc import abstractmethod
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import torch
from transformers import AutoConfig, AutoTokenizer

from manyturn.errors import ManyturnError, unknown, wrong_type
from manyturn.loaders.nlupp import load_ontology
from manyturn.modeling.inference.backbone import BackboneModel
from manyturn.modeling.inference.batching import map_batches, to_device
from manyturn.modeling.nlu.processing_nlu import Found
from manyturn.modeling.training.task import Checkpoint, Row, Split, Task
from manyturn.modeling.utterances.data import UtteranceRecipe, own_splits
from manyturn.modeling.utterances.scores import intent_and_slot_scores
from manyturn.modeling.utterances.tokens import Tokens, encoder_inputs, tokenize
from manyturn.nlu.ontology import Ontology
from manyturn.nlu.utterances import read_utterances, unify_spelling
from manyturn.nlu.values import NLUPP_REFERENCE_TIME, canonical_value

R = TypeVar("R", bound=UtteranceRecipe)
TOKENS_PER_BATCH = 1024
_FIRST_UNTUNED_FILE = 4
_MAX_TOKENS = 512


class UtteranceTask(Task[R]):
    pipeline = "multi-label-nlu"
    datasets = ("nlupp",)
    example_input = "Please cancel it and try again tomorrow at 9 pm"
    model_class: ClassVar[type[BackboneModel]]
    finds_slots: ClassVar[bool] = True

    @classmethod
    @abstractmethod
    def find(cls, checkpoint: Checkpoint, texts: list[str]) -> list[Found]: ...

    @functools.cached_property
    def _own_splits(self) -> dict[str, list[Row]]:
        return own_splits(self.recipe)

    def load_split(self, split: str) -> Split:
        if self.recipe.dataset is not None:
            return super().load_split(split)
        if split not in self._own_splits:
            raise unknown("split", split, self._own_splits)
        source = self.recipe.eval_file if split == "test" and self.recipe.eval_file else self.recipe.train_file
        return Split(self._own_splits[split], Path(str(source)).name)

    def read_references(self, path: str | Path) -> list[Row]:
        return read_utterances(path)

    def ontology(self, rows: list[Row]) -> Ontology:
        if self.recipe.dataset is not None:
            return load_ontology(self.recipe.domain, self.recipe.data_dir)
        given = Ontology.from_file(self.recipe.ontology) if self.recipe.ontology else Ontology()
        # A label that only the hold-out has is still one that the user wants.
        found = Ontology.from_rows(rows if self.recipe.eval_file else itertools.chain(*self._own_splits.values()))
        return Ontology(found.intents | given.intents, found.slots | given.slots)

    def new_checkpoint(self, rows: list[Row], ontology: Ontology, **settings: Any) -> Checkpoint:
        recipe = self.recipe
        tokenizer = AutoTokenizer.from_pretrained(recipe.backbone)
        encoder = AutoConfig.from_pretrained(recipe.backbone).to_diff_dict()
        encoder |= {key: recipe.dropout for key, value in encoder.items() if "dropout" in key and type(value) is float}
        if tokenizer.pad_token_id is None:
            raise ManyturnError(f"{recipe.backbone} has no padding token; the backbone must be an encoder such as BERT")
        config = self.model_class.config_class(
            backbone=str(Path(recipe.backbone).resolve()) if Path(recipe.backbone).is_dir() else recipe.backbone,
            backbone_config=encoder,
            tuned_layers=recipe.tuned_layers,
            lora_rank=recipe.lora_rank,
            max_tokens=min(
                _MAX_TOKENS, tokenizer.model_max_length, encoder.get("max_position_embeddings", _MAX_TOKENS)
            ),
            threshold=recipe.threshold,
            intents=ontology.intents,
            slots=ontology.slots if self.finds_slots else {},
            **settings,
        )
        tokenize(tokenizer, [row["text"] for row in rows], config.max_tokens)
        return Checkpoint(self.model_class.from_backbone(config).eval(), tokenizer)

    def batch_plan(self, row_count: int) -> tuple[int, int]:
        """How many batches of what size to draw: `passes` over the rows, but at least `min_steps`."""
        given = self.recipe.training_arguments()
        size = given.get("per_device_train_batch_size", 8)
        steps = max(self.recipe.min_steps, math.ceil(self.recipe.passes * row_count / size))
        return given["max_steps"] if given.get("max_steps", 0) > 0 else steps, size

    def predict(self, checkpoint: Checkpoint, rows: list[Row]) -> list[Any]:
        reference_time = NLUPP_REFERENCE_TIME if self.recipe.dataset else None
        return self.answer(checkpoint, [row["text"] for row in rows], reference_time)

    def score(self, predictions: list[Any], rows: list[Row]) -> dict[str, Any]:
        if "file" not in rows[0]:  # the user's own references, which may spell a label their own way
            named = [[one["label"] for one in p["intents"]] + [one["slot"] for one in p["slots"]] for p in predictions]
            rows = unify_spelling(rows, itertools.chain(*named))
        scores = intent_and_slot_scores(predictions, rows, self.finds_slots)
        untuned = [index for index, row in enumerate(rows) if row.get("file", 0) >= _FIRST_UNTUNED_FILE]
        if untuned:
            predicted, gold = ([side[index] for index in untuned] for side in (predictions, rows))
            figures = intent_and_slot_scores(predicted, gold, self.finds_slots)
            scores |= {f"{name}_files_4_to_19": figures[name] for name in ("f1", "slot_f1") if name in figures}
        return scores

    @classmethod
    def answer(  # type: ignore[override]
        cls,
        checkpoint: Checkpoint,
        inputs: list[str],
        reference_time: datetime | str | None = None,
        threshold: float | None = None,
    ) -> list[dict[str, Any]]:
        config, now = checkpoint.model.config, _moment(reference_time)
        cutoff, names = config.threshold if threshold is None else threshold, config.intent_names
        answers = []
        for text, (probabilities, spans) in zip(inputs, cls.find(checkpoint, inputs)):
            scored = sorted(zip(names, probabilities), key=lambda pair: -pair[1]) if text.strip() else []
            slots = [
                {
                    "slot": slot,
                    "text": text[start:end],
                    "start": start,
                    "end": end,
                    "value": canonical_value(text[start:end], config.slots[slot]["type"], now),
                }
                for slot, start, end in spans
            ]
            answers.append(
                {"intents": [{"label": name, "score": p} for name, p in scored if p >= cutoff], "slots": slots}
            )
        return answers

    def optimizer(self, model: Any, arguments: Any) -> Any:
        """New heads learn faster than the pretrained encoder."""
        recipe = self.recipe
        if arguments.bf16:
            model.keep_frozen_in_bf16()
        encoder_rate = recipe.lora_learning_rate if recipe.lora_rank else arguments.learning_rate
        groups = [{"params": [], "lr": recipe.head_learning_rate}, {"params": [], "lr": encoder_rate}]
        for name, parameter in model.named_parameters():
            if parameter.requires_grad:
                groups[name.startswith("backbone.")]["params"].append(parameter)
        return torch.optim.AdamW(groups, weight_decay=arguments.weight_decay, fused=True)


def sentence_vectors(checkpoint: Checkpoint, texts: list[str]) -> torch.Tensor:
    model = checkpoint.model

    def run(batch: list[Tokens]) -> list[torch.Tensor]:
        return list(model.embed(**to_device(encoder_inputs(batch, checkpoint.tokenizer.pad_token_id), model.device)))

    return torch.stack(
        map_batches(run, tokenize(checkpoint.tokenizer, texts, model.config.max_tokens), len, TOKENS_PER_BATCH)
    )


def _moment(reference_time: datetime | str | None) -> datetime:
    if reference_time is None or isinstance(reference_time, datetime):
        return reference_time or datetime.now()
    try:
        return datetime.fromisoformat(str(reference_time))
    except ValueError:
        raise wrong_type("reference_time to be like 2022-03-15T09:00", reference_time) from None
