"""The hierarchical encoder: a vector for each utterance, then a second encoder over those vectors."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import nn
from transformers import BertModel
from transformers.modeling_outputs import BaseModelOutput
from transformers.models.bert.modeling_bert import BertEncoder

from manyturn.modeling.dialogbert.configuration_dialogbert import DialogBertConfig

_LENGTH_CLASSES = (8, 16, 32, 64)
_ROW_GRAIN = 4


def length_groups(lengths: torch.Tensor) -> Iterator[tuple[torch.Tensor, int, int]]:
    """Rows of like length, how many of them are real, and their padded length.

    The last row is repeated up to a round number, since few distinct shapes let a CPU's bf16 kernels be reused.
    """
    classes = torch.bucketize(lengths, lengths.new_tensor(_LENGTH_CLASSES))
    for number in classes.unique():
        rows = (classes == number).nonzero()[:, 0]
        longest = int(lengths[rows].max())
        yield torch.cat([rows, rows[-1:].expand(-len(rows) % _ROW_GRAIN)]), len(rows), longest + -longest % 8


class HierarchicalEncoder(nn.Module):
    main_input_name = "input_ids"

    def __init__(self, config: DialogBertConfig) -> None:
        super().__init__()
        self.config = config
        self.utterances = BertModel(config.stack(config.utterance_layers), add_pooling_layer=False)
        self.ages = nn.Embedding(config.max_utterances, config.hidden_size)
        self.age_norm = nn.LayerNorm(config.hidden_size)
        self.context = BertEncoder(config.stack(config.context_layers))

    def forward(self, input_ids: torch.Tensor, **_: Any) -> BaseModelOutput:
        """`input_ids` is [batch, utterances, tokens], the newest utterance first."""
        present = self.present(input_ids)
        return BaseModelOutput(last_hidden_state=self.contextualize(self.utterance_vectors(input_ids), present))

    def present(self, input_ids: torch.Tensor) -> torch.Tensor:
        return input_ids[..., 0] != self.config.pad_token_id

    def utterance_vectors(self, input_ids: torch.Tensor) -> torch.Tensor:
        """[batch, utterances, hidden]. An utterance is encoded once, however many of the contexts hold it."""
        present = self.present(input_ids)
        distinct, places = input_ids[present].unique(dim=0, return_inverse=True)
        visible, order, parts = distinct != self.config.pad_token_id, [], []
        for rows, count, length in length_groups(visible.sum(dim=1)):
            states = self.utterances(distinct[rows, :length], attention_mask=visible[rows, :length]).last_hidden_state
            order.append(rows[:count])
            parts.append(states[:count, 0])
        vectors = torch.cat(parts)[torch.cat(order).argsort()[places]]
        return vectors.new_zeros(*present.shape, vectors.shape[-1]).index_put((present,), vectors)

    def contextualize(self, vectors: torch.Tensor, present: torch.Tensor) -> torch.Tensor:
        inputs = self.age_norm(vectors) + self.config.hidden_size**0.5 * self.ages.weight[: vectors.shape[1]]
        hidden = torch.where(present, 0.0, -1e4).to(inputs.dtype)[:, None, None]
        return self.context(inputs, hidden).last_hidden_state
