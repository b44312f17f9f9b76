"""A benchmark turn by turn, as chat messages to fine-tune a model on."""

import functools
from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

from datasets import Dataset

from manyturn.errors import ManyturnError, wrong_type
from manyturn.modeling.inference.messages import Message
from manyturn.modeling.inference.rows import Row
from manyturn.modeling.prompted.prompts import Prompts
from manyturn.modeling.prompted.task import PromptedTask, read_settings
from manyturn.modeling.training.corpus import Scores

if TYPE_CHECKING:
    from torch import Tensor
    from transformers import PreTrainedModel, PreTrainedTokenizerBase


class _Turn(NamedTuple):
    row: Row
    prompt: list[Message]
    completion: list[Message]


class TurnView:
    """One example for each turn of a split, with the very prompts that `evaluate_chat` sends.

    Args:
        dataset: `permuted_babi`, `dialog_babi`, `nlupp`, `multiwoz` or `sgd`.
        split: The split.
        **settings: As for `evaluate_chat`, such as `template`, `limit`, `train_sample` or a scorer's option.
    """

    def __init__(self, dataset: str, split: str, **settings: object) -> None:
        setting, scoring = read_settings({"dataset": dataset, "split": split, **settings})
        if setting.endpoint is not None:
            raise ManyturnError("a view of turns asks no endpoint; evaluate_chat does")
        self._task = PromptedTask(setting, scoring)
        if not isinstance(self._task.prompts, Prompts):
            raise ManyturnError("end_to_end has no view of turns, since its second prompt depends on the first reply")
        self._prompts: Prompts[Any] = self._task.prompts

    def __len__(self) -> int:
        return len(self._turns)

    def messages(self) -> Dataset:
        """The examples in one column, `messages`, whose last message is the right reply."""
        return Dataset.from_dict({"messages": [turn.prompt + turn.completion for turn in self._turns]})

    def prompt_completions(self) -> Dataset:
        """The same messages in the columns `prompt` and `completion`, so that only the reply need be trained on."""
        prompts, completions = [turn.prompt for turn in self._turns], [turn.completion for turn in self._turns]
        return Dataset.from_dict({"prompt": prompts, "completion": completions})

    def parse(self, reply: str, index: int) -> Any:
        """Read what a model wrote.

        Args:
            reply: Its text, without the prompt.
            index: The position of the example that it answers.

        Returns:
            A flat state, an utterance's intents and slots, or the bot's line. None if the reply is malformed.

        Raises:
            ManyturnError: If `reply` is not text, or there is no example at `index`.
        """
        if not isinstance(reply, str):
            raise wrong_type("the reply to be text", reply)
        if not isinstance(index, Integral) or not -len(self) <= index < len(self):
            raise wrong_type(f"the index of an example, from 0 to {len(self) - 1:,}", index)
        try:
            return self._prompts.read(reply, self._turns[index].row)
        except ValueError:
            return None

    def score(self, replies: Sequence[str]) -> Scores:
        """The benchmark's figures for one of the `replies` to each example. A malformed one is wrong."""
        if (
            isinstance(replies, str)
            or not isinstance(replies, Iterable)
            or not all(isinstance(reply, str) for reply in replies)
        ):
            raise wrong_type("a list of texts", replies)
        if len(replies) != len(self):
            raise ManyturnError(f"there are {len(replies):,} replies to {len(self):,} examples")
        scores, _ = self._task.run(lambda _: list(replies))
        return scores

    def compute_metrics(
        self, model: "PreTrainedModel", tokenizer: "PreTrainedTokenizerBase"
    ) -> Callable[[object], dict[str, float]]:
        """A `compute_metrics` for any `Trainer`, which has the model answer these examples greedily.

        It passes over the predictions that the trainer gives it, since those were made with the right reply in view.

        Args:
            model: The model being trained.
            tokenizer: Its tokenizer.
        """
        from manyturn.modeling.prompted.hub_model import LoadedModel

        # Shared caches would swap the attention of a model that is still being trained.
        answer = LoadedModel(model, tokenizer, self._task.setting.max_new_tokens, share_caches=False)

        def compute(_: object) -> dict[str, float]:
            scores = self.score(answer([turn.prompt for turn in self._turns]))
            return {name: value for name, value in scores.items() if isinstance(value, int | float)}

        return compute

    @functools.cached_property
    def _turns(self) -> list[_Turn]:
        return [
            _Turn(row, question.messages, [{"role": "assistant", "content": answer}])
            for row in self._task.rows
            for question, answer in zip(self._prompts.ask(row, self._task.shots), self._prompts.answers(row))
        ]


def drop_logits(_logits: object, labels: "Tensor") -> "Tensor":
    """A `preprocess_logits_for_metrics`, without which a `Trainer` keeps every logit and soon fills the memory."""
    return labels[:, :1]
