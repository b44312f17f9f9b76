"""The tracker: an encoder reads each exchange once, and a schema's descriptions query what it read."""

from dataclasses import dataclass

import torch
from torch import nn
from torch.nn import functional as F
from transformers import AutoModel, PreTrainedModel
from transformers.utils import ModelOutput

from manyturn.modeling.inference.backbone import BackboneModel
from manyturn.modeling.inference.network import Graph
from manyturn.modeling.tracker import losses
from manyturn.modeling.tracker.configuration_tracker import TrackerConfig
from manyturn.modeling.tracker.graphs import tracker_graphs
from manyturn.modeling.tracker.inputs import PADDING
from manyturn.modeling.tracker.matching import Described, Encoded, Matcher, exchange_maxima
from manyturn.modeling.tracker.updating import Updater, Window

# Padding costs a CPU time, and more passes cost a GPU time.
_TOKENS_PER_PASS = {"cpu": 768}
_TOKENS_PER_GPU_PASS = 65_536


@dataclass
class TrackerOutput(ModelOutput):
    """`logits` is [dialogs, turns]: the log-probability of each turn's gold state, given the one before."""

    loss: torch.Tensor | None = None
    logits: torch.Tensor | None = None


class TrackerModel(BackboneModel):
    """Tracks the state, intent and user's acts of a dialogue, for any schema.

    `forward` is for training, with every previous state given. `tracking.Tracker` runs the same parts turn by turn.

    Args:
        config: The sizes, and the encoder's name.
        backbone: The encoder, if it is already loaded.
    """

    config: TrackerConfig
    base_model_prefix = "tracker"

    def __init__(self, config: TrackerConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config, backbone)
        embedding_size = self.backbone.get_input_embeddings().embedding_dim
        # Not every encoder has token types, so the speaker is added to the words.
        self.speakers = nn.Embedding(2, embedding_size)
        nn.init.zeros_(self.speakers.weight)
        self.matcher = Matcher(config, self.backbone.config.hidden_size)
        self.updater = Updater(config, embedding_size)
        self.post_init()

    def graphs(self) -> dict[str, Graph]:
        """The computations that `tracking.Tracker` runs."""
        return tracker_graphs(self)

    def embed_tokens(self, ids: torch.Tensor, speakers: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The word embeddings alone, and with their speakers'. A description's speaker is `PADDING`."""
        words = self.backbone.get_input_embeddings()(ids.clamp(min=0))
        voices = self.speakers(speakers.clamp(min=0)) * (speakers != PADDING)[..., None]
        return words, words + voices.to(words.dtype)

    def encode(self, ids: torch.Tensor, speakers: torch.Tensor | None = None) -> Encoded:
        """Run the encoder on texts, those of like length together.

        Args:
            ids: [..., tokens], padded with `PADDING`. A text may be all padding.
            speakers: The same shape, for exchanges.
        """
        mask = ids != PADDING
        words, inputs = self.embed_tokens(ids, torch.full_like(ids, PADDING) if speakers is None else speakers)
        inputs, visible = inputs.flatten(0, -3), mask.flatten(0, -2)
        lengths, order = visible.sum(dim=1).sort(descending=True)
        lengths = [length for length in lengths.tolist() if length]
        budget, parts, done = _TOKENS_PER_PASS.get(ids.device.type, _TOKENS_PER_GPU_PASS), [], 0
        while done < len(lengths):
            longest = lengths[done]
            rows = order[done : min(done + max(budget // longest, 1), len(lengths))]
            output = self.backbone(inputs_embeds=inputs[rows, :longest], attention_mask=visible[rows, :longest])
            parts.append(F.pad(output.last_hidden_state, (0, 0, 0, ids.shape[-1] - longest)))
            done += len(rows)
        states = F.pad(torch.cat(parts), (0, 0, 0, 0, 0, len(order) - done)).index_select(0, order.argsort())
        precision = self.speakers.weight.dtype
        return Encoded(states.view(*ids.shape, -1).to(precision), words.to(precision), mask)

    def describe(
        self,
        query_ids: torch.Tensor,  # [services, queries, tokens]
        rarities: torch.Tensor,
        flags: torch.Tensor,
        needs: torch.Tensor,
        choice_ids: torch.Tensor,  # [services, choices, tokens]
        choice_queries: torch.Tensor,
    ) -> Described:
        """Encode services, from the arrays of `inputs.service_inputs`."""
        length = max(query_ids.shape[2], choice_ids.shape[2])
        padded = [F.pad(ids, (0, length - ids.shape[2]), value=PADDING) for ids in (query_ids, choice_ids)]
        both, count = self.encode(torch.cat(padded, dim=1)), query_ids.shape[1]
        texts = Encoded(*(field[:, :count, : query_ids.shape[2]] for field in both))
        choices = Encoded(*(field[:, count:, : choice_ids.shape[2]] for field in both))
        return self.matcher.describe(texts, rarities, flags, needs, choices, choice_queries)

    def value_vectors(self, value_ids: torch.Tensor) -> torch.Tensor:
        """The mean word embedding of each value: [values, tokens] to [values, size]."""
        words = self.backbone.get_input_embeddings()(value_ids.clamp(min=0)).to(self.speakers.weight.dtype)
        return (F.normalize((value_ids != PADDING).to(words.dtype), p=1)[..., None] * words).sum(dim=1)

    def forward(
        self,
        segments: torch.Tensor,  # [dialogs, tokens]: twice the turn plus the speaker, or PADDING
        token_places: torch.Tensor,  # [dialogs, tokens]: each one's place in the flattened `input_ids`
        word_starts: torch.Tensor,  # [dialogs, tokens]
        word_ends: torch.Tensor,
        entries: torch.Tensor,  # [dialogs, turns, entries, 4]: the state before each turn
        value_ids: torch.Tensor,  # [values, tokens]
        input_ids: torch.Tensor,  # [exchanges, tokens]
        speakers: torch.Tensor,
        services: dict[str, torch.Tensor],  # the arguments of `describe`
        threads: torch.Tensor,  # [threads, 2]: a dialogue and one of its services
        mentions: torch.Tensor,  # [threads, queries, tokens]
        targets: dict[str, torch.Tensor],  # the fields of `losses.Targets`
        labels: torch.Tensor,  # [dialogs, turns]: 1 for a real turn, else IGNORED
    ) -> TrackerOutput:
        """The loss of a batch from `TrackerProcessor`."""
        dialogs, service_numbers = threads.unbind(dim=1)
        described, encoded = self.describe(**services), self.encode(input_ids, speakers)
        states, embeddings = (F.embedding(token_places, field.flatten(0, 1)) for field in encoded[:2])
        said = Encoded(states, embeddings, segments != PADDING)
        matches = self.matcher(said, segments, dialogs, described.of(service_numbers), mentions)

        own_segments, turns = segments[dialogs], torch.arange(labels.shape[1], device=labels.device)
        tokens = matches.tokens.index_select(0, dialogs)
        window = Window(
            tokens, matches.by_query, matches.by_choice, own_segments, word_starts[dialogs], word_ends[dialogs]
        )
        values = self.value_vectors(value_ids)
        decisions = self.updater(
            window, described, service_numbers, turns.expand(len(threads), -1), entries[dialogs], values
        )

        wanted = losses.Targets(**targets)
        lengths = self.updater.span_lengths(window, decisions.states, wanted.spans[:, :4])
        right = losses.right_values(decisions, lengths, wanted, described.choices.shape[1], entries.shape[2])
        relevance = exchange_maxima(matches.relevance, own_segments, len(turns))
        loss = losses.other_losses(decisions, matches.owners, relevance, wanted) - right.sum()
        by_turn = right.new_zeros(labels.shape).index_add(0, dialogs, right.sum(dim=-1))
        return TrackerOutput(loss=loss / (labels > 0).sum(), logits=by_turn)


AutoModel.register(TrackerConfig, TrackerModel)
