"""The NLU++ paper's second baseline: an extractive question-answering model, asked about each label in turn."""

import torch
from transformers import AutoModel, AutoModelForQuestionAnswering, PreTrainedModel
from transformers.modeling_outputs import QuestionAnsweringModelOutput

from manyturn.modeling.inference.backbone import BackboneModel
from manyturn.modeling.inference.network import Graph
from manyturn.modeling.nlu_qa.configuration_nlu_qa import QaConfig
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
        starts, ends = (None, None) if labels is None else labels.unbind(dim=1)
        return self.backbone(input_ids, attention_mask=attention_mask, start_positions=starts, end_positions=ends)


AutoModel.register(QaConfig, QaModel)
