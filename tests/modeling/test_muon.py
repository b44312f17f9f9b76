import copy

import pytest
import torch

from manyturn.modeling.training import muon
from manyturn.modeling.training.muon import MuonWithAdamW, orthogonalize


class Network(torch.nn.Sequential):
    def __init__(self):
        torch.manual_seed(0)
        layers = [torch.nn.Linear(*shape) for shape in [(8, 24), (24, 8), (8, 24), (24, 8)]]
        super().__init__(torch.nn.Embedding(5, 8), *layers)

    def get_output_embeddings(self):
        return None


def take_steps(model, optimizers, seeds):
    for seed in seeds:
        torch.manual_seed(seed)
        for parameter in model.parameters():
            parameter.grad = torch.randn_like(parameter) if parameter.requires_grad else None
        for optimizer in optimizers:
            optimizer.step()


def weights(model):
    return torch.nn.utils.parameters_to_vector(model.parameters()).detach()


@pytest.mark.parametrize("shape", [(3, 8, 24), (2, 24, 8)])
def test_each_matrix_of_a_stack_gets_singular_values_near_one(shape):
    torch.manual_seed(0)
    scales = torch.logspace(-3, 3, shape[0])[:, None, None]
    values = torch.linalg.svdvals(orthogonalize(torch.randn(shape) * scales))
    assert values.min() > 0.6
    assert values.max() < 1.25


@pytest.mark.parametrize("native_bf16", [False, True])
def test_the_update_is_torchs_and_uses_bf16_only_where_it_is_native(monkeypatch, native_bf16):
    types = set()
    monkeypatch.setattr(muon, "use_bf16", lambda setting, device: native_bf16)
    monkeypatch.setattr(muon, "orthogonalize", lambda stack: types.add(stack.dtype) or orthogonalize(stack))
    ours, theirs = Network(), Network()
    start = weights(ours)
    matrices = [layer.weight for layer in list(theirs)[1:]]
    rest = [theirs[0].weight, *(layer.bias for layer in list(theirs)[1:])]
    references = [
        torch.optim.Muon(matrices, 0.01, 0.5, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, 0.01, betas=(0.9, 0.98), weight_decay=0.0),
    ]
    take_steps(ours, [MuonWithAdamW(ours, 0.01, 0.5)], range(4))
    take_steps(theirs, references, range(4))
    assert (weights(ours) - weights(theirs)).norm() < 0.03 * (weights(theirs) - start).norm()
    assert types == {torch.bfloat16 if native_bf16 else torch.float32}


@pytest.mark.parametrize("trained", ["bias", "1.weight"])
def test_either_group_may_be_empty(trained):
    model = Network()
    for name, parameter in model.named_parameters():
        parameter.requires_grad = name.endswith(trained)
    before = copy.deepcopy(model.state_dict())
    take_steps(model, [MuonWithAdamW(model, 0.01, 0.0)], [0])
    for name, parameter in model.named_parameters():
        assert torch.equal(parameter, before[name]) != parameter.requires_grad


def test_a_resumed_optimizer_takes_the_same_steps():
    model = Network()
    optimizer = MuonWithAdamW(model, 0.01, 0.1)
    take_steps(model, [optimizer], [0, 1])
    resumed = copy.deepcopy(model)
    resumed_optimizer = MuonWithAdamW(resumed, 0.5, 0.0)
    resumed_optimizer.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    take_steps(model, [optimizer], [2])
    take_steps(resumed, [resumed_optimizer], [2])
    assert torch.equal(weights(model), weights(resumed))


def test_adamw_may_learn_faster_than_muon():
    muon, adamw = MuonWithAdamW(Network(), 0.01, 0.1, adamw_factor=3).param_groups
    assert (muon["lr"], adamw["lr"]) == pytest.approx((0.01, 0.03))
