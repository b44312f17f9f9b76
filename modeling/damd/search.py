"""Decoding one of DAMD's spans, once or in several different ways."""

from collections.abc import Callable

import torch

from manyturn.modeling.damd.modeling_damd import PADDING, DamdModel, Encoding
from manyturn.modeling.inference.sampling import Sampler


class Search:
    """One decoder's pass over a batch of turns. Its methods return each turn's tokens, end tag included.

    Args:
        model: The model.
        name: The decoder.
        sources: What it attends to.
        situation: [turns, situation size].
        bounds: The tags that open and end the span.
        limit: The most tokens to write.
        bias: What to add to the log-probabilities of some tokens.
    """

    def __init__(
        self,
        model: DamdModel,
        name: str,
        sources: list[Encoding],
        situation: torch.Tensor,
        bounds: list[int],
        limit: int,
        bias: dict[int, float] | None = None,
    ) -> None:
        self.model, self.decoder, self.sources, self.situation = model, model.decoders[name], sources, situation
        (self.start, self.end), self.limit = bounds, limit
        self.state = self.decoder.first_state(sources, situation)
        self.weights = None
        if bias:
            self.weights = torch.ones(model.config.vocab_size, device=model.device)
            self.weights[list(bias)] = torch.tensor(list(bias.values()), device=model.device).exp()

    def greedy(self) -> list[list[int]]:
        """The likeliest token at each step."""
        return self._run(lambda probabilities, _rows, _step: probabilities.argmax(dim=-1))

    def sample(self, draws: torch.Tensor, sampler: Sampler) -> list[list[list[int]]]:
        """Several samples for each turn.

        Args:
            draws: [turns, samples, limit]: each turn's own random numbers, so that its batch does not matter.
            sampler: Shapes each distribution.
        """
        turns, samples, _ = draws.shape
        self._keep(torch.arange(turns, device=draws.device).repeat_interleave(samples))

        def draw(probabilities: torch.Tensor, rows: torch.Tensor, step: int) -> torch.Tensor:
            return sampler.draw(probabilities.log(), draws.flatten(0, 1)[rows, step])

        sequences = self._run(draw)
        return [sequences[first : first + samples] for first in range(0, len(sequences), samples)]

    def beam(self, width: int, penalty: float) -> list[list[list[int]]]:
        """Several different spans for each turn, the best first (Li et al., 2016).

        Args:
            width: How many.
            penalty: The nth best continuation of a hypothesis loses n times this.
        """
        turns, device = len(self.state), self.state.device
        self._keep(torch.arange(turns, device=device).repeat_interleave(width))
        tokens = torch.full((turns * width, 1), self.start, device=device)
        ranks, first_rows = torch.arange(width, device=device), width * torch.arange(turns, device=device)[:, None]
        only_the_first = torch.where(ranks == 0, 0.0, -torch.inf)
        scores = only_the_first.repeat(turns)[:, None]  # a turn's hypotheses start out the same, so one is enough
        for _ in range(self.limit):
            if (ended := (tokens == self.end).any(dim=1, keepdim=True)).all():
                break
            gains, words = self._step(tokens[:, -1]).log().topk(width)
            gains = torch.where(ended, only_the_first, gains - penalty * ranks)  # an ended one lives on once, as it is
            scores, best = (scores + gains).view(turns, -1).topk(width)
            scores, parents = scores.view(-1, 1), (first_rows + best // width).flatten()
            chosen = words.masked_fill(ended, PADDING).view(turns, -1).gather(1, best).view(-1, 1)
            tokens, self.state = torch.cat([tokens[parents], chosen], dim=1), self.state[parents]
        return [list(map(_unpadded, turn)) for turn in tokens[:, 1:].view(turns, width, -1).tolist()]

    def _run(self, choose: Callable[[torch.Tensor, torch.Tensor, int], torch.Tensor]) -> list[list[int]]:
        rows = torch.arange(len(self.state), device=self.state.device)
        written, tokens = rows.new_full((len(rows), self.limit), PADDING), torch.full_like(rows, self.start)
        for step in range(self.limit):
            written[rows, step] = tokens = choose(self._step(tokens), rows, step)
            live = (tokens != self.end).nonzero()[:, 0]
            if not len(live):
                break
            if len(live) < len(rows):
                rows, tokens = rows[live], tokens[live]
                self._keep(live)
        return list(map(_unpadded, written.tolist()))

    def _keep(self, rows: torch.Tensor) -> None:
        self.state, self.situation = self.state[rows], self.situation[rows]
        self.sources = [source.rows(rows) for source in self.sources]

    def _step(self, tokens: torch.Tensor) -> torch.Tensor:
        """[rows, vocabulary]: the probability of generating each word, plus that of copying it."""
        words = self.model.embed(tokens[:, None])
        states, queries, copy_scores = self.decoder(words, self.state, self.sources, self.situation)
        self.state, size = states[:, 0], self.model.config.vocab_size
        both = torch.cat([self.model.word_logits(queries), copy_scores], dim=-1)[:, 0].float().softmax(dim=-1)
        source_ids = torch.cat([source.ids for source in self.sources], dim=1).clamp(min=0)
        chances = both[:, :size].scatter_add(1, source_ids, both[:, size:])
        return chances if self.weights is None else torch.nn.functional.normalize(chances * self.weights, p=1)


def _unpadded(tokens: list[int]) -> list[int]:
    return [token for token in tokens if token != PADDING]
