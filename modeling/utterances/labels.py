"""Labels as the NLU models learn and find them."""

import torch

from manyturn.modeling.inference.rows import Row

Found = tuple[list[float], list[tuple[str, int, int]]]  # each intent's probability; each slot's name, start and end


def multi_hot(rows: list[Row], intents: list[str]) -> torch.Tensor:
    return torch.tensor([[intent in row["intents"] for intent in intents] for row in rows], dtype=torch.float32)
