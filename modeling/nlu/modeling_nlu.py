"""Intents and slots in one pass: label attention or a single-intent head for the intents, a span CRF for the slots."""

from dataclasses import dataclass

import torch
from torch import nn
from torch.nn import functional as F
from transformers import AutoModel, PreTrainedModel
from transformers.utils import ModelOutput

from manyturn.modeling.inference.backbone import BackboneModel
from manyturn.modeling.inference.network import Graph
from manyturn.modeling.nlu.configuration_nlu import NluConfig
from manyturn.modeling.nlu.single_intent import SingleIntentHead
from manyturn.modeling.nlu.span_crf import IMPOSSIBLE, by_span, log_partition
from manyturn.modeling.utterances.lean_layers import lean_layers
from manyturn.modeling.utterances.tokens import graph_inputs

SPAN_PARTS = 3  # its first token, its last token and its inside
_SPAN_PRIOR = -4.0  # most spans are no slot
_BIAS_GAIN = 10.0  # lets the intents' biases keep up with the queries at one learning rate


@dataclass
class NluOutput(ModelOutput):
    """The loss, if labels were given, and the scores from which intents and slots are read."""

    loss: torch.Tensor | None = None
    intent_logits: torch.Tensor | None = None  # [batch, intents]
    span_scores: torch.Tensor | None = None  # [batch, last token, length - 1, slots]


class NluModel(BackboneModel):
    """Finds the intents and the slots of an utterance. The arguments are those of `BackboneModel`."""

    config: NluConfig

    def __init__(self, config: NluConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config, backbone)
        width = self.backbone.config.hidden_size
        self.make_intent_head()
        # For each part of a span: one score that all slots share, then one each.
        self.span_head = nn.Linear(width, SPAN_PARTS * (1 + len(config.slot_names)))
        nn.init.zeros_(self.span_head.weight)
        nn.init.zeros_(self.span_head.bias)
        self.embedding_noise = 0.0
        self.anchor_weight = 0.0
        self.post_init()

    def make_intent_head(self) -> None:
        """Put on an untrained head of the kind that the configuration asks for, in place of any other."""
        config, width = self.config, self.backbone.config.hidden_size
        self.single_intent_head = None
        self.centres: nn.Parameter | None = None
        if config.single_intent:
            self.single_intent_head = SingleIntentHead(len(config.intent_names), width, config.learns_out_of_scope)
        else:
            self.queries = nn.Parameter(torch.randn(len(config.query_intents or ()), width))
            self.intent_bias = nn.Parameter(torch.zeros(len(config.intent_names)))
            if config.has_centres:
                self.centres = nn.Parameter(torch.randn(len(config.intent_names), width))

    def graphs(self) -> dict[str, Graph]:
        """What the responder runs, and a bundle holds."""
        return {"scores": Graph(self, graph_inputs("word_starts", "word_ends"))}

    def forward(
        self,
        input_ids: torch.Tensor,
        attention_mask: torch.Tensor,
        word_starts: torch.Tensor,
        word_ends: torch.Tensor,
        labels: torch.Tensor | None = None,
        span_labels: torch.Tensor | None = None,
        anchors: torch.Tensor | None = None,
    ) -> NluOutput:
        """Score a batch.

        Args:
            input_ids: [batch, tokens]
            attention_mask: [batch, tokens]
            word_starts: [batch, tokens]: whether a span may begin at each token.
            word_ends: [batch, tokens]: whether one may end there.
            labels: [batch, intents]: 1 for each intent of an utterance.
            span_labels: [spans, 4]: each slot's row, last token, length - 1 and index among the slots.
            anchors: [batch, hidden size]: each utterance's vector before training, for a single-intent model.
        """
        embedded = self.backbone.get_input_embeddings()(input_ids)
        if self.training and self.embedding_noise:
            embedded = embedded + torch.randn_like(embedded) * self.embedding_noise * embedded.std()
        with lean_layers(self.backbone, attention_mask):
            hidden = self.backbone(inputs_embeds=embedded, attention_mask=attention_mask).last_hidden_state
        with torch.autocast(hidden.device.type, enabled=False):
            hidden = hidden.to(self.span_head.weight.dtype)
            if self.config.single_intent:
                intent_logits, loss = self._single_intent(hidden, attention_mask, labels, anchors)
            else:
                intent_logits, loss = self._several_intents(hidden, attention_mask, labels)
            span_scores = self._span_scores(hidden, word_starts, word_ends).float()
        if loss is not None:
            if span_labels is not None and self.config.slots:
                loss = loss + log_partition(span_scores).sum() - span_scores[span_labels.unbind(dim=1)].sum()
            loss = loss / len(input_ids)
        return NluOutput(loss=loss, intent_logits=intent_logits, span_scores=span_scores)

    def _single_intent(
        self,
        hidden: torch.Tensor,
        attention_mask: torch.Tensor,
        labels: torch.Tensor | None,
        anchors: torch.Tensor | None,
    ) -> tuple[torch.Tensor, torch.Tensor | None]:
        head, scope = self.single_intent_head, self.config.scope_similarity
        assert head is not None
        vectors = F.normalize((hidden * attention_mask[..., None]).sum(dim=1), dim=-1)
        similarities = head.similarities(vectors).float()
        loss = None if labels is None else head.loss(similarities, labels, scope)
        if loss is not None and anchors is not None:
            # Left free, the encoder would draw every text towards some intent, and nothing would be out of scope.
            loss = loss + self.anchor_weight * (1 - (vectors * anchors).sum(dim=1)).sum()
        return head.logits(similarities, scope), loss

    def _several_intents(
        self, hidden: torch.Tensor, attention_mask: torch.Tensor, labels: torch.Tensor | None
    ) -> tuple[torch.Tensor, torch.Tensor | None]:
        logits = self._intent_logits(hidden, attention_mask).float()
        loss = None if labels is None else F.binary_cross_entropy_with_logits(logits, labels, reduction="sum")
        return logits + logits.new_tensor(self.config.intent_offsets or 0.0), loss

    def _intent_logits(self, hidden: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        """An intent scores an utterance by the best match between any of its queries and any token."""
        by_query = _best_matches(hidden, attention_mask, self.queries)
        owners = torch.tensor(self.config.query_intents, dtype=torch.long, device=hidden.device).expand_as(by_query)
        by_intent = by_query.new_full((len(hidden), len(self.intent_bias)), -1).scatter_reduce(
            1, owners, by_query, "amax"
        )
        if self.centres is not None:  # among many keywords, one alone often matches by chance
            by_intent = (by_intent + _best_matches(hidden, attention_mask, self.centres)) / 2
        return self.config.similarity_scale * by_intent + _BIAS_GAIN * self.intent_bias

    def _span_scores(self, hidden: torch.Tensor, starts: torch.Tensor, ends: torch.Tensor) -> torch.Tensor:
        width = self.config.max_span_tokens
        parts = self.span_head(F.layer_norm(hidden, hidden.shape[-1:]) / 2).unflatten(-1, (SPAN_PARTS, -1))
        first, last, inside = (parts[..., :1] + parts[..., 1:]).unbind(dim=2)  # each [batch, tokens, slots]
        inside = inside * starts[..., None]
        # The inside of a span is the sum over its words after the first, which is a difference of running totals.
        so_far = inside.cumsum(dim=1)
        scores = by_span(first + inside - so_far, width, 0) + (last + so_far)[:, :, None] + _SPAN_PRIOR
        is_whole_words = by_span(starts, width, False) & ends[..., None]  # [batch, last token, length - 1]
        return scores.masked_fill(~is_whole_words[..., None], IMPOSSIBLE)

    @torch.no_grad()
    def start_from(self, queries: torch.Tensor, neutral_similarity: float) -> None:
        """Set the `queries`, and make each intent as likely as not at `neutral_similarity`."""
        self.queries.copy_(queries)
        if self.centres is not None:
            self.centres.copy_(self.mean_queries())
        self.intent_bias.fill_(self.neutral_bias(neutral_similarity))

    def mean_queries(self) -> torch.Tensor:
        """[intents, hidden size]: the unit mean of each intent's queries."""
        owners = torch.tensor(self.config.query_intents, device=self.queries.device)
        sums = self.queries.new_zeros(len(self.config.intent_names), self.queries.shape[1])
        return F.normalize(sums.index_add(0, owners, self.queries.detach()), dim=-1)

    def neutral_bias(self, similarity: float) -> float:
        """The bias that makes an intent as likely as not at this `similarity`."""
        return -self.config.similarity_scale * similarity / _BIAS_GAIN


def _best_matches(hidden: torch.Tensor, attention_mask: torch.Tensor, vectors: torch.Tensor) -> torch.Tensor:
    """[batch, vectors]: the cosine of each vector with the token that is nearest to it."""
    similarity = F.normalize(hidden, dim=-1) @ F.normalize(vectors, dim=-1).T
    return similarity.masked_fill(attention_mask[..., None] == 0, -1).amax(dim=1)


AutoModel.register(NluConfig, NluModel)
