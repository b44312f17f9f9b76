"""The NLU++ paper's second baseline: an extractive question-answering model, asked about each label in turn."""

from typing import Any

import torch
from transformers import AutoModel, AutoModelForQuestionAnswering, PreTrainedModel

from manyturn.modeling.inference.backbone import BackboneModel
from manyturn.modeling.nlu_qa.configuration_nlu_qa import QaConfig


class QaModel(BackboneModel):
    config: QaConfig
    backbone_class = AutoModelForQuestionAnswering

    def __init__(self, config: QaConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config, backbone)
        self.post_init()

    def forward(
        self,
        input_ids: torch.Tensor,
        attention_mask: torch.Tensor,
        start_positions: torch.Tensor | None = None,  # the first token stands for "no answer"
        end_positions: torch.Tensor | None = None,
    ) -> Any:
        return self.backbone(
            input_ids, attention_mask=attention_mask, start_positions=start_positions, end_positions=end_positions
        )


AutoModel.register(QaConfig, QaModel)
