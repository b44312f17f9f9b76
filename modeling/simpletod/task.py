"""How SimpleTOD is trained, scored and talked to."""

import dataclasses
import math
import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError
from tqdm.auto import tqdm

from manyturn.errors import ManyturnError
from manyturn.metrics.inform_success_bleu.scoring import InformSuccessBleuScorer
from manyturn.metrics.joint_goal_accuracy.scoring import JointGoalScorer
from manyturn.modeling.hardware import best_device
from manyturn.modeling.messages import Message
from manyturn.modeling.multiwoz.data import MultiwozRecipe, MultiwozTask
from manyturn.modeling.multiwoz.replies import fill_response
from manyturn.modeling.multiwoz.value_swap import ValueSwapper
from manyturn.modeling.muon import MuonWithAdamW
from manyturn.modeling.simpletod import language_model
from manyturn.modeling.simpletod import sequences as text
from manyturn.modeling.simpletod.conversation import Setting, converse
from manyturn.modeling.simpletod.decoding import Conversation, decode
from manyturn.modeling.simpletod.processing_simpletod import Packed, SimpleTodProcessor
from manyturn.modeling.simpletod.tree_attention import TREE_ATTENTION
from manyturn.modeling.task import Checkpoint, Row, TrainingData
from manyturn.multiwoz import Database, normalize_text
from manyturn.multiwoz.domains import domain_of_turn
from manyturn.multiwoz.ontology import DOMAINS

_DIALOGS_AT_ONCE = 64


class SimpleTodRecipe(Setting, MultiwozRecipe):
    model_config = ConfigDict(extra="allow")

    mode: Literal["end_to_end", "state_tracking"] = "end_to_end"
    backbone: str | None = None
    lora_rank: NonNegativeInt = 0
    merge: bool = False
    layers: PositiveInt = 4
    hidden_size: int = Field(256, gt=0, multiple_of=16)
    vocab_size: int = Field(3072, ge=300)
    max_tokens: int = Field(1024, ge=128)
    muon: bool = False
    passes: PositiveFloat = 1
    value_swaps: float = Field(0.5, ge=0, le=1)


@dataclasses.dataclass
class _Examples:
    """Dialogues in the order of training, each swapped and packed when it is asked for."""

    rows: list[Row]
    processor: SimpleTodProcessor
    swapper: ValueSwapper
    recipe: SimpleTodRecipe

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> list[Packed]:
        row = self.rows[index]
        swapped = self.swapper.swap(row, self.recipe.value_swaps, random.Random(f"{self.recipe.seed}/{index}"))
        # The responses were written about the original values, so those are what the database is asked.
        return self.processor.pack(swapped, text.gold_turns(row))


class SimpleTodTask(MultiwozTask[SimpleTodRecipe]):
    """SimpleTOD (Hosseini-Asl et al., 2020): one causal language model tracks the state, acts and replies.

    At each turn it reads the dialogue so far and writes the belief. Given how many database rows match that belief, it
    then writes its action and a delexicalised response.
    """

    recipe_class = SimpleTodRecipe
    example_input = [{"role": "user", "content": "I am looking for a cheap restaurant in the centre."}]
    limits = (
        "It knows only MultiWOZ's Cambridge domains, in English, and needs the MultiWOZ database to reply. "
        "Bookings are simulated: a reference, a taxi and its phone number are made up."
    )

    def wants_acts(self) -> bool:
        return self.recipe.mode == "end_to_end"

    def build(self, rows: list[Row]) -> Checkpoint:
        recipe = self.recipe
        if recipe.backbone:
            checkpoint = language_model.pretrained_model(recipe.backbone, recipe.lora_rank)
        elif recipe.lora_rank:
            raise ManyturnError("lora_rank needs a pretrained backbone")
        else:
            sizes = (recipe.vocab_size, recipe.layers, recipe.hidden_size, recipe.max_tokens)
            checkpoint = language_model.new_model(self._texts(rows), *sizes)
        model, config = checkpoint.model, checkpoint.model.config
        if not model._supports_attention_backend:
            raise ManyturnError(f"{config.model_type} lacks the attention interface that decoding needs")
        if best_device().type == "cpu":
            model.set_attn_implementation(TREE_ATTENTION)
        windows = (getattr(config, name, None) for name in ("max_position_embeddings", "sliding_window"))
        actions = self.wants_acts() and any(row["acts"] for row in rows)
        format = text.Format(
            recipe.mode,
            recipe.delex,
            recipe.database != "absent",
            actions,
            min([recipe.max_tokens, *filter(None, windows)]),
        )
        config.update({"family": "simpletod", "simpletod": dataclasses.asdict(format)})
        return checkpoint

    def encode(self, checkpoint: Checkpoint, rows: list[Row]) -> TrainingData:
        recipe, processor = self.recipe, make_processor(checkpoint, self.database)
        rng = random.Random(recipe.seed)
        order = [row for _ in range(math.ceil(recipe.passes)) for row in rng.sample(rows, len(rows))]
        examples = _Examples(
            order[: math.ceil(recipe.passes * len(rows))], processor, ValueSwapper(self.database, rows), recipe
        )
        return TrainingData(examples, processor.collate, ordered=True)

    def optimizer(self, model: Any, arguments: Any) -> Any:
        return MuonWithAdamW(model, arguments.learning_rate, arguments.weight_decay) if self.recipe.muon else None

    def save(self, checkpoint: Checkpoint, folder: Path) -> None:
        language_model.save_model(checkpoint, folder, self.recipe.merge)

    @classmethod
    def load_model(cls, name: str, **options: Any) -> Any:
        return language_model.load_model(name, **options)

    def predict(self, checkpoint: Checkpoint, rows: list[Row]) -> list[Any]:
        processor, setting = make_processor(checkpoint, self.database), self.recipe
        if setting.database != "absent" and not processor.format.database:
            raise ManyturnError("this model was trained without the database segment; set database=absent")
        if setting.oracle_action and not (processor.format.actions and all(row["acts"] for row in rows)):
            raise ManyturnError("oracle_action needs a model trained with actions, and dialogues that have acts")
        conversations = (
            converse(
                processor,
                processor.contexts(row["user"], row["system"]),
                setting,
                text.gold_turns(row) if setting.needs_gold else None,
            )
            for row in rows
        )
        return _run(checkpoint, conversations, len(rows))

    def score(self, predictions: list[Any], rows: list[Row]) -> dict[str, Any]:
        recipe, turns = self.recipe, [turn for dialog in predictions for turn in dialog]
        scores = JointGoalScorer().score(predictions, rows)
        if "response" in turns[0] and all(row["goal"] and row["reference"] for row in rows):
            scorer = InformSuccessBleuScorer(db_dir=recipe.db_dir, data_dir=recipe.data_dir, require_placeholders=False)
            end_to_end = scorer.score(predictions, rows)
            domains = {name: scores["per_domain"].get(name, {}) | own for name, own in end_to_end["per_domain"].items()}
            signature = f"{scores['signature']} {end_to_end['signature']}"
            scores |= {**end_to_end, "per_domain": domains, "signature": signature}
        decoding = "greedy" if recipe.decoding == "greedy" else f"nucleus(p={recipe.top_p},t={recipe.temperature})"
        sources = {"belief": recipe.oracle_belief, "action": recipe.oracle_action}
        oracles = [f"{name}:{'oracle' if is_oracle else 'generated'}" for name, is_oracle in sources.items()]
        return {
            **scores,
            "setting": "|".join([recipe.mode, *oracles, f"database:{recipe.database}", decoding]),
            "malformed_turns": sum("malformed" in turn for turn in turns),
            "malformed_segments": dict(Counter(segment for turn in turns for segment in turn.get("malformed", ()))),
        }

    @classmethod
    def answer(
        cls, checkpoint: Checkpoint, inputs: list[Any], db_dir: str | None = None, **options: Any
    ) -> list[dict[str, Any]]:
        try:
            setting = Setting(**options)
        except ValidationError as error:
            raise ManyturnError(f"{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}") from None
        if setting.needs_gold:
            raise ManyturnError("a conversation has no gold annotation for an oracle setting")
        needs_database = checkpoint.model.config.simpletod["mode"] == "end_to_end"
        processor = make_processor(checkpoint, Database.load(db_dir) if needs_database else None)
        histories = list(map(_history, inputs))
        last_turns = (
            converse(processor, processor.contexts(history[::2], history[1::2])[-1:], setting) for history in histories
        )
        return [
            _reply(turn, history, processor.database)
            for (turn,), history in zip(_run(checkpoint, last_turns, len(inputs)), histories)
        ]

    def _texts(self, rows: list[Row]) -> Iterator[str]:
        for row in rows:
            yield from map(text.utterance_text, (*row["user"], *row["system"]))
            for turn in text.gold_turns(row):
                yield text.belief_text(turn.state, self.recipe.mode == "state_tracking")
                if self.wants_acts():
                    yield text.database_text(turn.state, self.database) + text.action_text(turn.acts or [])
                    yield " " + turn.response


def make_processor(checkpoint: Checkpoint, database: Database | None) -> SimpleTodProcessor:
    return SimpleTodProcessor(text.Format(**checkpoint.model.config.simpletod), checkpoint.tokenizer, database)


def _run(checkpoint: Checkpoint, conversations: Iterator[Conversation[Any]], count: int) -> list[Any]:
    finished = decode(checkpoint.model, conversations, _DIALOGS_AT_ONCE)
    results = dict(tqdm(finished, "Decoding", count, leave=False, delay=2, disable=None))
    return [results[number] for number in range(count)]


def _history(messages: list[Message]) -> list[str]:
    """Normalised utterances that alternate from the user's first to the user's last."""
    history = [""]
    for message in messages:
        if message["role"] == "tool":
            raise ManyturnError("this model queries its own database and takes no tool messages")
        if message["role"] != "system":
            if (message["role"] == "user") != len(history) % 2:
                history.append("")
            history[-1] += " " + message["content"]
    return list(map(normalize_text, history))


def _reply(turn: dict[str, Any], history: list[str], database: Database | None) -> dict[str, Any]:
    state, response, acts = turn["state"], turn.get("response", ""), turn.get("acts", [])
    domain = next((act["domain"] for act in acts if act["domain"] in DOMAINS), None)
    domain = domain or domain_of_turn(history[-1], state, state, next(reversed(state), None))
    filled = fill_response(response, state, domain, history, database) if database else ""
    return {**turn, "response": filled, "state": state, "acts": acts, "response_delex": response}
