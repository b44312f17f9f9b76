"""The NLU++ paper's first baseline: an MLP with sigmoid outputs on a sentence encoder's vector."""

import torch
from torch import nn
from transformers import AutoModel, PreTrainedModel
from transformers.modeling_outputs import SequenceClassifierOutput

from manyturn.modeling.inference.backbone import BackboneModel
from manyturn.modeling.inference.network import Graph
from manyturn.modeling.nlu_mlp.configuration_nlu_mlp import MlpConfig
from manyturn.modeling.utterances.tokens import graph_inputs


class MlpModel(BackboneModel):
    """Finds the intents of an utterance. The arguments are those of `BackboneModel`."""

    config: MlpConfig

    def __init__(self, config: MlpConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config, backbone)
        self.head = nn.Sequential(
            nn.Linear(self.backbone.config.hidden_size, config.mlp_size),
            nn.Tanh(),
            nn.Dropout(config.mlp_dropout),
            nn.Linear(config.mlp_size, len(config.intent_names)),
        )
        self.post_init()

    def graphs(self) -> dict[str, Graph]:
        """What the responder runs, and a bundle holds."""
        return {"scores": Graph(self, graph_inputs())}

    def forward(
        self,
        input_ids: torch.Tensor | None = None,
        attention_mask: torch.Tensor | None = None,
        sentence_vectors: torch.Tensor | None = None,
        labels: torch.Tensor | None = None,
    ) -> SequenceClassifierOutput:
        """Score a batch of tokens, or of their vectors.

        Args:
            input_ids: [batch, tokens]
            attention_mask: [batch, tokens]
            sentence_vectors: [batch, hidden size], from `embed`. A frozen encoder need only run once.
            labels: [batch, intents]: 1 for each intent of an utterance.
        """
        logits = self.head(self.embed(input_ids, attention_mask) if sentence_vectors is None else sentence_vectors)
        loss = None if labels is None else nn.functional.binary_cross_entropy_with_logits(logits, labels)
        return SequenceClassifierOutput(loss=loss, logits=logits)


AutoModel.register(MlpConfig, MlpModel)
