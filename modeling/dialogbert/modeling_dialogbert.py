"""DialogBERT (Gu, Yoo and Ha, 2021): a hierarchical encoder, and a decoder that attends to its utterance vectors."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import nn
from transformers import AutoModel, AutoModelForSeq2SeqLM, BertLMHeadModel, Cache, GenerationMixin, PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput
from transformers.utils import ModelOutput

from manyturn.modeling.dialogbert import objectives
from manyturn.modeling.dialogbert.configuration_dialogbert import DialogBertConfig
from manyturn.modeling.dialogbert.hierarchy import TOKEN_GRAIN, HierarchicalEncoder, length_groups, round_up
from manyturn.modeling.inference.library_versions import CACHE_KEYWORD

IGNORED = -100
"""The label of a place that holds no token."""


@dataclass
class DialogBertOutput(ModelOutput):
    """What the model gives for a batch with labels.

    Args:
        loss: In training, the weighted sum of `losses`. Otherwise the generation loss alone.
        logits: The shape of `labels`, and then the vocabulary. Left out in training.
        losses: In training, each objective's own loss.
    """

    loss: torch.Tensor | None = None
    logits: torch.Tensor | None = None
    losses: dict[str, torch.Tensor] | None = None


class ReplyScores(NamedTuple):
    """How well the decoder foresees recorded replies.

    Attributes:
        loss: [replies], summed over each one's tokens.
        right_tokens: [replies], how many of those were the likeliest. Not counted in training.
    """

    loss: torch.Tensor
    right_tokens: torch.Tensor


class DialogBertModel(PreTrainedModel, GenerationMixin):
    """Writes a reply to a context of utterances.

    Args:
        config: The sizes, and the weights of the extra objectives. One that weighs nothing gets no head.
    """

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

    def get_encoder(self, *_: object, **__: object) -> HierarchicalEncoder:
        """What `generate` runs once, before the first token."""
        return self.encoder

    def get_input_embeddings(self) -> nn.Module:
        """The table of tokens, which the encoder and the decoder share."""
        return self.decoder.get_input_embeddings()

    def generate(self, input_ids: torch.Tensor, **options: Any) -> torch.Tensor:
        """Write a reply to each context.

        Args:
            input_ids: [contexts, utterances, tokens], the newest utterance first.
            **options: As for `GenerationMixin.generate`.
        """
        # The mask is over utterances, which the library could not work out for itself.
        options["attention_mask"] = self.encoder.present(input_ids).long()
        return super().generate(input_ids, **options)

    def forward(
        self,
        input_ids: torch.Tensor | None = None,
        attention_mask: torch.Tensor | None = None,
        labels: torch.Tensor | None = None,
        reply_lengths: torch.Tensor | None = None,
        decoder_input_ids: torch.Tensor | None = None,
        encoder_outputs: BaseModelOutput | None = None,
        cache: Cache | None = None,
        use_cache: bool = False,
        **others: Any,
    ) -> ModelOutput:
        """Score the recorded replies or, without `labels`, take a step of decoding.

        Args:
            input_ids: [contexts, utterances, tokens], the newest utterance first.
            attention_mask: [contexts, utterances]. Needed only with `encoder_outputs`.
            labels: [contexts, tokens], a reply for each. With `reply_lengths` it is [dialogs, tokens] instead, each
                dialogue's replies end to end, because `Trainer.predict` keeps one row of output for a row of data.
            reply_lengths: [contexts], the number of tokens in each reply.
            decoder_input_ids: [contexts, tokens], the replies so far.
            encoder_outputs: The encoded contexts, in place of `input_ids`.
            cache: The decoder's keys and values so far.
            use_cache: Whether to return them.
            **others: The cache, from releases of `transformers` that give it another name.
        """
        if labels is not None:
            replies = labels if reply_lengths is None else _one_reply_a_row(labels, reply_lengths)
            if self.training:
                return self._training_losses(input_ids, replies)
            return self._evaluation_loss(input_ids, replies, labels)
        if encoder_outputs is None:
            encoder_outputs, attention_mask = self.encoder(input_ids), self.encoder.present(input_ids)
        return self.decoder(
            decoder_input_ids,
            encoder_hidden_states=encoder_outputs[0],
            encoder_attention_mask=attention_mask,
            use_cache=use_cache,
            **{CACHE_KEYWORD: others.get(CACHE_KEYWORD, cache)},
        )

    def score_replies(self, contexts: torch.Tensor, present: torch.Tensor, replies: torch.Tensor) -> ReplyScores:
        """Score recorded replies, in groups of like length.

        Args:
            contexts: [replies, utterances, hidden], from the encoder.
            present: [replies, utterances].
            replies: [replies, tokens], padded with `IGNORED`.
        """
        losses = torch.zeros(len(replies), device=replies.device)
        right_tokens = torch.zeros_like(replies[:, 0])
        for rows, real_rows, length in length_groups((replies != IGNORED).sum(dim=1)):
            wanted = replies[rows, :length]
            logits = self._logits(contexts[rows], present[rows], wanted)
            by_token = nn.functional.cross_entropy(logits.flatten(0, 1).float(), wanted.flatten(), reduction="none")
            losses = losses.index_put((rows[:real_rows],), by_token.view_as(wanted).sum(dim=1)[:real_rows])
            if not self.training:
                right_tokens[rows] = (logits.argmax(dim=-1) == wanted).sum(dim=1)
        return ReplyScores(losses, right_tokens)

    def _logits(self, contexts: torch.Tensor, present: torch.Tensor, replies: torch.Tensor) -> torch.Tensor:
        shifted = nn.functional.pad(replies[:, :-1], (1, 0), value=self.config.decoder_start_token_id)
        shifted = shifted.masked_fill(shifted == IGNORED, self.config.pad_token_id)
        output = self.decoder(shifted, encoder_hidden_states=contexts, encoder_attention_mask=present, use_cache=False)
        return output.logits

    def _evaluation_loss(
        self, input_ids: torch.Tensor, replies: torch.Tensor, labels: torch.Tensor
    ) -> DialogBertOutput:
        contexts = self.encoder(input_ids).last_hidden_state
        by_token = self._logits(contexts, self.encoder.present(input_ids), replies)[replies != IGNORED]
        labelled = labels != IGNORED
        logits = by_token.new_zeros(*labels.shape, by_token.shape[1]).index_put((labelled,), by_token)
        return DialogBertOutput(loss=nn.functional.cross_entropy(by_token.float(), labels[labelled]), logits=logits)

    def _training_losses(self, input_ids: torch.Tensor, replies: torch.Tensor) -> DialogBertOutput:
        config, present = self.config, self.encoder.present(input_ids)
        vectors, mask_vector = self._vectors_and_mask(input_ids)
        versions = {"true": (vectors, present)}
        if config.ranking_weight:
            shuffled = objectives.shuffle_some(vectors, present, config.shuffled_share)
            versions["shuffled"] = (shuffled.vectors, shuffled.present)
        if config.regression_weight:
            masked = objectives.mask_one(vectors, present, mask_vector)
            versions["masked"] = (masked.vectors, masked.present)
        contexts = self._contextualize_together(versions)

        summed = self.score_replies(contexts["true"], present, replies).loss.sum()
        loss = summed / (replies != IGNORED).sum()
        losses = {"generation": loss}
        if config.ranking_weight:
            projected = self.ranker(contexts["shuffled"])
            losses["ranking"] = objectives.ranking_loss(projected, shuffled.ages, shuffled.present)
            loss = loss + config.ranking_weight * losses["ranking"]
        if config.regression_weight:
            copies = torch.arange(len(masked.places), device=masked.places.device)
            predicted = self.regressor(contexts["masked"][copies, masked.places])
            losses["regression"] = objectives.regression_loss(predicted, masked.targets)
            loss = loss + config.regression_weight * losses["regression"]
        return DialogBertOutput(loss=loss, losses=losses)

    def _vectors_and_mask(self, input_ids: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The utterances' vectors and, from the same call of the encoder, that of a masked utterance."""
        config = self.config
        extra_context = torch.full_like(input_ids[:1], config.pad_token_id)
        for place, token in enumerate((config.decoder_start_token_id, config.mask_token_id, config.eos_token_id)):
            extra_context[0, 0, place].fill_(token)
        vectors = self.encoder.utterance_vectors(torch.cat([input_ids, extra_context]))
        return vectors[:-1], vectors[-1, 0]

    def _contextualize_together(
        self, versions: dict[str, tuple[torch.Tensor, torch.Tensor]]
    ) -> dict[str, torch.Tensor]:
        """Run the context encoder once over several `(vectors, present)` pairs."""
        vectors, present = zip(*versions.values())
        contexts = self.encoder.contextualize(torch.cat(vectors), torch.cat(present))
        return dict(zip(versions, contexts.split([len(version) for version in vectors])))


def _one_reply_a_row(labels: torch.Tensor, reply_lengths: torch.Tensor) -> torch.Tensor:
    """[replies, tokens], from labels that hold each dialogue's replies end to end."""
    places = torch.arange(round_up(int(reply_lengths.max()), TOKEN_GRAIN), device=labels.device)
    filled = places < reply_lengths[:, None]
    return labels.new_full(filled.shape, IGNORED).masked_scatter(filled, labels[labels != IGNORED])


AutoModel.register(DialogBertConfig, DialogBertModel)
AutoModelForSeq2SeqLM.register(DialogBertConfig, DialogBertModel)
