"""DialogBERT (Gu, Yoo and Ha, 2021): a hierarchical encoder, and a decoder that attends to its utterance vectors."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from transformers import AutoModel, AutoModelForSeq2SeqLM, BertLMHeadModel, GenerationMixin, PreTrainedModel
from transformers.utils import ModelOutput

from manyturn.modeling.dialogbert import objectives
from manyturn.modeling.dialogbert.configuration_dialogbert import DialogBertConfig
from manyturn.modeling.dialogbert.hierarchy import HierarchicalEncoder, length_groups
from manyturn.modeling.inference.library_versions import CACHE_KEYWORD

IGNORED = -100


@dataclass
class DialogBertOutput(ModelOutput):
    loss: torch.Tensor | None = None
    logits: torch.Tensor | None = None  # [batch, tokens, vocabulary]; left out in training
    losses: dict[str, torch.Tensor] | None = None


class DialogBertModel(PreTrainedModel, GenerationMixin):
    config: DialogBertConfig
    base_model_prefix = "dialogbert"
    accepts_loss_kwargs = False
    _tied_weights_keys = {
        "encoder.utterances.embeddings.word_embeddings.weight": "decoder.bert.embeddings.word_embeddings.weight"
    }

    def __init__(self, config: DialogBertConfig) -> None:
        super().__init__(config)
        width = config.hidden_size
        self.encoder = HierarchicalEncoder(config)
        self.decoder = BertLMHeadModel(
            config.stack(config.num_hidden_layers, is_decoder=True, add_cross_attention=True)
        )
        if config.regression_weight:
            self.regressor = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, width))
        if config.ranking_weight:
            self.ranker = nn.Linear(width, width, bias=False)
        self.post_init()

    def get_encoder(self, *_: Any, **__: Any) -> HierarchicalEncoder:
        return self.encoder

    def get_input_embeddings(self) -> nn.Module:
        return self.decoder.get_input_embeddings()

    def generate(self, input_ids: torch.Tensor, **options: Any) -> torch.Tensor:
        """The mask is over utterances, which the library could not work out for itself."""
        return super().generate(input_ids, **options | {"attention_mask": self.encoder.present(input_ids).long()})

    def forward(
        self,
        input_ids: torch.Tensor | None = None,  # [batch, utterances, tokens], the newest utterance first
        attention_mask: torch.Tensor | None = None,  # [batch, utterances]; follows from `input_ids`
        labels: torch.Tensor | None = None,  # [batch, tokens]
        decoder_input_ids: torch.Tensor | None = None,
        encoder_outputs: Any = None,
        cache: Any = None,
        use_cache: bool = False,
        **others: Any,
    ) -> ModelOutput:
        if self.training and labels is not None:
            return self._training_losses(input_ids, labels)
        if encoder_outputs is None:
            encoder_outputs, attention_mask = self.encoder(input_ids), self.encoder.present(input_ids)
        output = self.decoder(
            self._shifted(labels) if decoder_input_ids is None else decoder_input_ids,
            encoder_hidden_states=encoder_outputs[0],
            encoder_attention_mask=attention_mask,
            use_cache=use_cache,
            **{CACHE_KEYWORD: others.get(CACHE_KEYWORD, cache)},
        )
        loss = (
            None
            if labels is None
            else nn.functional.cross_entropy(output.logits.flatten(0, 1).float(), labels.flatten())
        )
        return type(output)(loss=loss, **output)  # the library's own class names the cache as `generate` expects

    def score_replies(self, contexts: torch.Tensor, present: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        """[batch, 2]: each reply's summed loss and, outside training, how many of its tokens were the likeliest."""
        scores = torch.zeros(len(labels), 2, device=labels.device)
        for rows, count, length in length_groups((labels != IGNORED).sum(dim=1)):
            wanted = labels[rows, :length]
            logits = self.decoder(
                self._shifted(wanted),
                encoder_hidden_states=contexts[rows],
                encoder_attention_mask=present[rows],
                use_cache=False,
            ).logits
            losses = nn.functional.cross_entropy(logits.flatten(0, 1).float(), wanted.flatten(), reduction="none")
            right = torch.zeros_like(wanted) if self.training else logits.argmax(dim=-1) == wanted
            sums = torch.stack([losses.view_as(wanted).sum(dim=1), right.sum(dim=1).float()], dim=1)
            scores = scores.index_put((rows[:count],), sums[:count])
        return scores

    def _training_losses(self, input_ids: torch.Tensor, labels: torch.Tensor) -> DialogBertOutput:
        config, encoder, losses = self.config, self.encoder, {}
        present, vectors = encoder.present(input_ids), encoder.utterance_vectors(input_ids)
        ages, shuffled = objectives.shuffle_some(present, config.shuffled_share if config.ranking_weight else 0)
        contexts = encoder.contextualize(vectors.gather(1, ages[..., None].expand_as(vectors)), present)
        scores = self.score_replies(contexts[~shuffled], present[~shuffled], labels[~shuffled])
        loss = losses["generation"] = scores[:, 0].sum() / (labels[~shuffled] != IGNORED).sum().clamp(min=1)
        if config.ranking_weight:
            losses["ranking"] = objectives.ranking_loss(
                self.ranker(contexts[shuffled]), ages[shuffled], present[shuffled]
            )
            loss = loss + config.ranking_weight * losses["ranking"]
        if config.regression_weight:
            blank = input_ids.new_tensor([[config.decoder_start_token_id, config.mask_token_id, config.eos_token_id]])
            masked, chosen = objectives.mask_one(vectors, present, encoder.utterances(blank).last_hidden_state[:, 0])
            predicted = self.regressor(encoder.contextualize(masked, present)[chosen])
            losses["regression"] = objectives.regression_loss(predicted, vectors[chosen])
            loss = loss + config.regression_weight * losses["regression"]
        return DialogBertOutput(loss=loss, losses=losses)

    def _shifted(self, labels: torch.Tensor) -> torch.Tensor:
        ids = nn.functional.pad(labels[:, :-1], (1, 0), value=self.config.decoder_start_token_id)
        return ids.masked_fill(ids == IGNORED, self.config.pad_token_id)


AutoModel.register(DialogBertConfig, DialogBertModel)
AutoModelForSeq2SeqLM.register(DialogBertConfig, DialogBertModel)
