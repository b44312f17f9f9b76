import numpy as np
import pytest
import torch

from manyturn.modeling.inference.sampling import Sampler, row_generator

CHANCES = torch.tensor([0.1, 0.5, 0.0, 0.25, 0.15])


@pytest.mark.parametrize(
    ("sampler", "weights"),
    [
        (Sampler(), [0.1, 0.5, 0, 0.25, 0.15]),
        (Sampler(top_k=2), [0, 0.5, 0, 0.25, 0]),
        (Sampler(top_k=99, top_p=0.8), [0, 0.5, 0, 0.25, 0.15]),
        (Sampler(top_p=1e-6), [0, 1, 0, 0, 0]),
        (Sampler(temperature=0.5), [0.01, 0.25, 0, 0.0625, 0.0225]),
    ],
)
def test_evenly_spread_numbers_give_the_distribution(sampler, weights):
    uniforms = np.linspace(0, 1 - 1e-9, 2000)
    drawn = sampler.draw(CHANCES.log().expand(len(uniforms), -1), uniforms)
    shares = drawn.bincount(minlength=5) / len(uniforms)
    assert shares.tolist() == pytest.approx(np.array(weights) / sum(weights), abs=2e-3)
    assert (shares > 0).tolist() == [weight > 0 for weight in weights]


def test_a_row_draws_by_its_seed_and_content():
    first, again, *others = (row_generator(*key).random() for key in [(0, "hi"), (0, "hi"), (1, "hi"), (0, "ho")])
    assert first == again
    assert first not in others
