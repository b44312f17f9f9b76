"""The hierarchical encoder: a vector for each utterance, then a second encoder over those vectors."""

import bisect
import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import nn
from transformers import BertModel
from transformers.modeling_outputs import BaseModelOutput
from transformers.models.bert.modeling_bert import BertEncoder

from manyturn.modeling.dialogbert.configuration_dialogbert import DialogBertConfig

HIDDEN = -1e4
"""Added to a score, it leaves that score no share of a softmax, in any precision."""

# A CPU pays for every padded token, and an accelerator for every further call.
_CPU_LENGTH_BOUNDS = (8, 16, 32, 64, math.inf)
_ACCELERATOR_LENGTH_BOUNDS = (32, math.inf)
# Rounding to few distinct shapes lets a CPU's bf16 kernels be reused.
_ROW_GRAIN = 4
TOKEN_GRAIN = 8


class LengthGroup(NamedTuple):
    """Sequences of like length, which are run together.

    Attributes:
        rows: Their places in the batch. The last is repeated up to a round number.
        real_rows: How many there are without those repeats.
        length: A round number of tokens that holds the longest.
    """

    rows: torch.Tensor
    real_rows: int
    length: int


def length_groups(lengths: torch.Tensor) -> Iterator[LengthGroup]:
    """Split a batch into groups that need little padding.

    Args:
        lengths: [batch], the number of tokens in each sequence.
    """
    ascending, order = lengths.sort(stable=True)
    sizes = ascending.tolist()  # the only wait for the device
    start = 0
    for bound in _CPU_LENGTH_BOUNDS if lengths.is_cpu else _ACCELERATOR_LENGTH_BOUNDS:
        end = bisect.bisect_right(sizes, bound)
        if end > start:
            rows = order[start:end]
            repeats = rows[-1:].expand(round_up(len(rows), _ROW_GRAIN) - len(rows))
            yield LengthGroup(torch.cat([rows, repeats]), len(rows), round_up(sizes[end - 1], TOKEN_GRAIN))
        start = end


def round_up(number: int, grain: int) -> int:
    """The least multiple of `grain` that is not below `number`."""
    return grain * math.ceil(number / grain)


class HierarchicalEncoder(nn.Module):
    """Reads contexts given as `input_ids` of shape [batch, utterances, tokens], the newest utterance first.

    Args:
        config: The sizes of the two stacks.
    """

    main_input_name = "input_ids"

    def __init__(self, config: DialogBertConfig) -> None:
        super().__init__()
        self.config = config
        self.utterances = BertModel(config.stack(config.utterance_layers), add_pooling_layer=False)
        self.ages = nn.Embedding(config.max_utterances, config.hidden_size)
        self.age_norm = nn.LayerNorm(config.hidden_size)
        self.context = BertEncoder(config.stack(config.context_layers))

    def forward(self, input_ids: torch.Tensor, **_: object) -> BaseModelOutput:
        """Each utterance's vector in its context: [batch, utterances, hidden]."""
        present = self.present(input_ids)
        return BaseModelOutput(last_hidden_state=self.contextualize(self.utterance_vectors(input_ids), present))

    def present(self, input_ids: torch.Tensor) -> torch.Tensor:
        """[batch, utterances]: which places of each context hold an utterance."""
        return input_ids[..., 0] != self.config.pad_token_id

    def utterance_vectors(self, input_ids: torch.Tensor) -> torch.Tensor:
        """[batch, utterances, hidden]. An utterance is encoded once, however many of the contexts hold it."""
        filled = self.present(input_ids).nonzero(as_tuple=True)
        distinct, copy_of = input_ids[filled].unique(dim=0, return_inverse=True)
        visible = distinct != self.config.pad_token_id
        encoded_rows, encoded = [], []
        for rows, real_rows, length in length_groups(visible.sum(dim=1)):
            states = self.utterances(distinct[rows, :length], attention_mask=visible[rows, :length]).last_hidden_state
            encoded_rows.append(rows[:real_rows])
            encoded.append(states[:real_rows, 0])
        vectors = torch.cat(encoded)[torch.cat(encoded_rows).argsort()]  # in the order of `distinct`
        return vectors.new_zeros(*input_ids.shape[:2], vectors.shape[1]).index_put(filled, vectors[copy_of])

    def contextualize(self, vectors: torch.Tensor, present: torch.Tensor) -> torch.Tensor:
        """Let the utterances of each context see one another, and their own ages.

        Args:
            vectors: [batch, utterances, hidden], from `utterance_vectors`.
            present: [batch, utterances].
        """
        # The scale makes an age about as large as the normalised vector that it is added to.
        ages = math.sqrt(self.config.hidden_size) * self.ages.weight[: vectors.shape[1]]
        inputs = self.age_norm(vectors) + ages
        mask = torch.where(present, 0.0, HIDDEN).to(inputs.dtype)[:, None, None]
        return self.context(inputs, mask).last_hidden_state
