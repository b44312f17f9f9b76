"""The NLU++ paper's second baseline: an extractive question-answering model, asked about each label in turn."""

import torch
from torch.nn import functional as F
from transformers import AutoModel, AutoModelForQuestionAnswering, PreTrainedModel
from transformers.modeling_outputs import QuestionAnsweringModelOutput

from manyturn.modeling.inference.backbone import BackboneModel
from manyturn.modeling.inference.network import Graph
from manyturn.modeling.nlu_qa.configuration_nlu_qa import QaConfig
from manyturn.modeling.utterances.lean_layers import lean_layers
from manyturn.modeling.utterances.tokens import graph_inputs


class QaModel(BackboneModel):
    """Points at the answer to a question about an utterance. The arguments are those of `BackboneModel`."""

    config: QaConfig
    backbone_class = AutoModelForQuestionAnswering

    def __init__(self, config: QaConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config, backbone)
        self.post_init()

    def graphs(self) -> dict[str, Graph]:
        """What the responder runs, and a bundle holds."""
        return {"scores": Graph(self, graph_inputs())}

    def forward(
        self, input_ids: torch.Tensor, attention_mask: torch.Tensor, labels: torch.Tensor | None = None
    ) -> QuestionAnsweringModelOutput:
        """Score each token as the start and as the end of the answer.

        Args:
            input_ids: [questions, tokens], or [utterances, questions, tokens].
            attention_mask: The same shape.
            labels: [questions, 2], or [utterances, questions, 2]: the answer's first and last token. Token 0 stands
                for "no answer".

        Returns:
            Logits of [questions, tokens], or of [utterances, tokens, questions]: the `Trainer` keeps one row of output
            for a row of data, and can pad only the second axis.
        """
        if input_ids.ndim == 3:
            flat_labels = None if labels is None else labels.flatten(0, 1)
            flat = self.forward(input_ids.flatten(0, 1), attention_mask.flatten(0, 1), flat_labels)
            return QuestionAnsweringModelOutput(
                loss=flat.loss,
                start_logits=flat.start_logits.reshape(input_ids.shape).mT,
                end_logits=flat.end_logits.reshape(input_ids.shape).mT,
            )
        inputs = {"attention_mask": attention_mask}
        if self.config.separator_id is not None:
            is_separator = (input_ids == self.config.separator_id).long()
            separators_before = is_separator.cumsum(dim=1) - is_separator
            inputs["token_type_ids"] = (separators_before > 0).long()
        with lean_layers(self.backbone, attention_mask):
            output = self.backbone(input_ids, **inputs)
        if labels is None:
            return output
        # The backbone's own loss would count padding among the possible answers.
        logits = torch.stack([output.start_logits, output.end_logits], dim=-1).float()
        loss = F.cross_entropy(logits.masked_fill(attention_mask[..., None] == 0, -torch.inf), labels)
        return QuestionAnsweringModelOutput(loss=loss, start_logits=output.start_logits, end_logits=output.end_logits)


AutoModel.register(QaConfig, QaModel)
