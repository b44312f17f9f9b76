"""Running DialogBERT on recorded dialogues and in a chat."""

import itertools
from typing import Any

from manyturn.errors import ManyturnError
from manyturn.modeling.dialogbert.decoding import write_replies
from manyturn.modeling.dialogbert.processing_dialogbert import DialogBertProcessor, Example
from manyturn.modeling.dialogbert.setting import Setting
from manyturn.modeling.inference.batching import map_batches, to_device
from manyturn.modeling.inference.messages import Message, spoken_turns
from manyturn.modeling.inference.responder import Responder
from manyturn.modeling.inference.rows import Answer, Row
from manyturn.modeling.inference.settings import validated

_EXAMPLES_AT_ONCE = 256


class DialogBertResponder(Responder):
    def predict(self, rows: list[Row], setting: Setting | None = None) -> list[Any]:
        """For each utterance after the first: the model's own `response`, and how it scores the recorded one."""
        model, processor = self.model, DialogBertProcessor(self.model.config, self.tokenizer)
        dialogs = [processor.encode(row["utterances"]) for row in rows]
        examples = list(itertools.chain(*dialogs))
        replies = write_replies(model, processor, [context for context, _ in examples], setting or Setting())
        texts = [text for row in rows for text in row["utterances"][1:]]
        turns = [
            {
                "response": reply,
                "loss": loss,
                "right_tokens": int(right),
                "tokens": len(ids),
                "bytes": len((text if ids[-1] == model.config.eos_token_id else self.tokenizer.decode(ids)).encode()),
            }
            for reply, text, (_, ids), (loss, right) in zip(
                replies, texts, examples, _losses(model, processor, examples)
            )
        ]
        if all(row.get("stranger") for row in rows):
            misled = [
                (other[min(turn, len(other) - 1)][0], reply)
                for row, dialog in zip(rows, dialogs)
                for other in [processor.encode(row["stranger"])]
                for turn, (_, reply) in enumerate(dialog)
            ]
            for turn, (loss, _) in zip(turns, _losses(model, processor, misled)):
                turn["loss_out_of_context"] = loss
        remaining = iter(turns)
        return [list(itertools.islice(remaining, len(dialog))) for dialog in dialogs]

    def answer(self, inputs: list[list[Message]], **options: Any) -> list[Answer]:
        setting = validated(Setting.model_validate, options, "options")
        processor = DialogBertProcessor(self.model.config, self.tokenizer)
        if any(messages[-1]["role"] == "tool" for messages in inputs):
            raise ManyturnError("this model takes no tool messages")
        recent = (spoken_turns(messages)[-processor.config.max_utterances :] for messages in inputs)
        contexts = [processor.context(processor.tokenize(said)) for said in recent]
        return [{"response": reply} for reply in write_replies(self.model, processor, contexts, setting)]


def _losses(model: Any, processor: DialogBertProcessor, examples: list[Example]) -> list[list[float]]:
    def run(batch: list[Example]) -> list[list[float]]:
        ids, labels = to_device(processor.collate([batch]), model.device).values()
        return model.score_replies(model.encoder(ids)[0], model.encoder.present(ids), labels).tolist()

    return map_batches(run, examples, lambda _: 1, _EXAMPLES_AT_ONCE)
