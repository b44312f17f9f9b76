"""Running DialogBERT on recorded dialogues and in a chat."""

import itertools

from manyturn.errors import ManyturnError
from manyturn.modeling.chats.rows import ChatRow, ReplyPrediction, plain_spacing
from manyturn.modeling.dialogbert.decoding import sequences_at_once, write_replies
from manyturn.modeling.dialogbert.processing_dialogbert import DialogBertProcessor, Example
from manyturn.modeling.dialogbert.setting import Setting
from manyturn.modeling.inference.batching import map_batches
from manyturn.modeling.inference.checkpoint import Checkpoint
from manyturn.modeling.inference.messages import Message, spoken_turns
from manyturn.modeling.inference.responder import Responder
from manyturn.modeling.inference.rows import Answer
from manyturn.modeling.inference.settings import validated


class DialogBertResponder(Responder):
    """Serves the `dialog-response` pipeline, and predicts open-domain dialogues for scoring.

    Args:
        checkpoint: The model, already on its device, and its tokenizer.
    """

    setting_class = Setting

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint)
        self.processor = DialogBertProcessor(self.model.config, self.tokenizer)

    def answer(self, inputs: list[list[Message]], **options: object) -> list[Answer]:
        """A `response` to each conversation.

        Args:
            inputs: Conversations that end with the user's message.
            **options: The fields of `Setting`.
        """
        setting = validated(Setting.model_validate, options, "options")
        contexts = []
        for messages in inputs:
            if messages[-1]["role"] == "tool":
                raise ManyturnError("this model takes no tool messages")
            recent = spoken_turns(messages)[-self.model.config.max_utterances :]
            contexts.append(self.processor.context(self.processor.tokenize(recent)))
        return [{"response": reply} for reply in write_replies(self.model, self.processor, contexts, setting)]

    def predict(self, rows: list[ChatRow], setting: Setting | None = None) -> list[list[ReplyPrediction]]:
        """For each utterance after a dialogue's first: the model's own reply, and how it scores the recorded one.

        Args:
            rows: Dialogues. If all have a `stranger`, the recorded replies are also scored in its contexts.
            setting: How to decode.
        """
        dialogs = [self.processor.encode(row["utterances"]) for row in rows]
        examples = [example for dialog in dialogs for example in dialog]
        recorded = [text for row in rows for text in row["utterances"][1:]]
        contexts = [example.context for example in examples]
        responses = write_replies(self.model, self.processor, contexts, setting or Setting())
        turns = [
            ReplyPrediction(
                response=response,
                loss=loss,
                right_tokens=right_tokens,
                tokens=len(example.reply),
                bytes=self._bytes_scored(text, example),
            )
            for response, text, example, (loss, right_tokens) in zip(
                responses, recorded, examples, self._score(examples)
            )
        ]
        if all(row.get("stranger") for row in rows):
            misled = [one for row, dialog in zip(rows, dialogs) for one in self._out_of_context(dialog, row)]
            for turn, (loss, _) in zip(turns, self._score(misled)):
                turn["loss_out_of_context"] = loss
        remaining = iter(turns)
        return [list(itertools.islice(remaining, len(dialog))) for dialog in dialogs]

    def _out_of_context(self, dialog: list[Example], row: ChatRow) -> list[Example]:
        """The same replies, each after the stranger's context of that turn, or after its last."""
        wrong = self.processor.encode(row["stranger"] or [])
        last = len(wrong) - 1
        return [Example(wrong[min(turn, last)].context, example.reply) for turn, example in enumerate(dialog)]

    def _bytes_scored(self, text: str, example: Example) -> int:
        is_whole = example.reply[-1] == self.model.config.eos_token_id
        return len((plain_spacing(text) if is_whole else self.tokenizer.decode(example.reply)).encode())

    def _score(self, examples: list[Example]) -> list[tuple[float, int]]:
        """Each reply's summed loss, and how many of its tokens were the likeliest."""
        model = self.model

        def score(batch: list[Example]) -> list[tuple[float, int]]:
            input_ids = self.processor.pad_contexts([example.context for example in batch]).to(model.device)
            replies = self.processor.pad_replies([example.reply for example in batch]).to(model.device)
            contexts = model.encoder(input_ids).last_hidden_state
            scores = model.score_replies(contexts, model.encoder.present(input_ids), replies)
            return list(zip(scores.loss.tolist(), scores.right_tokens.tolist()))

        return map_batches(score, examples, size=lambda _: 1, budget=sequences_at_once(model.device))
