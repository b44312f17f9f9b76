"""Muon for a network's inner matrices and AdamW for the rest, as the single optimizer that `Trainer` needs."""

from typing import Any

import torch


class MuonWithAdamW(torch.optim.Optimizer):
    def __init__(self, model: Any, learning_rate: float, weight_decay: float) -> None:
        embeddings = [module for module in model.modules() if isinstance(module, torch.nn.Embedding)]
        tables = {table.weight for table in (*embeddings, model.get_output_embeddings()) if table is not None}
        trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
        matrices = dict.fromkeys(parameter for parameter in trained if parameter.ndim == 2 and parameter not in tables)
        rest = [parameter for parameter in trained if parameter not in matrices]
        self.parts = [
            torch.optim.Muon(list(matrices), learning_rate, weight_decay, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(rest, learning_rate, betas=(0.9, 0.98), weight_decay=0.0),
        ]
        super().__init__([part.param_groups[0] for part in self.parts], {})

    def step(self, closure: Any = None) -> None:
        # Loading a checkpoint replaces the groups and the state, so they are handed over at each step.
        for part, group in zip(self.parts, self.param_groups):
            part.param_groups, part.state = [group], self.state
            part.step()
