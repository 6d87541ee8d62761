"""Everything that needs a card. `make gpu-check` runs it with the library's core dependencies."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.base import clone

from benchmarks.harness import planted
from commonview import DCCA, DCCAE, IDCCAE, load

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
VIEWS = planted(300, (6, 5), 2)


@pytest.mark.parametrize(
    "model",
    [
        DCCA(batch_size=100),
        DCCAE(rademacher=1e-3, top_k=3),
        IDCCAE(log_rademacher=0.1),
        DCCAE(cuda_graph=True, log_rademacher=0.1),
        DCCA(image_shape=(2, 3), filters=(3, 5)),
        DCCA(objective="matched", l1=1e-4),
    ],
    ids=repr,
)
def test_cuda_agrees_with_the_cpu_and_its_model_loads_there(model, tmp_path):
    model = clone(model).set_params(epochs=20, early_stopping=False)
    on_card = clone(model).set_params(device="cuda").fit(VIEWS)
    assert_allclose(on_card.history_["loss"], model.fit(VIEWS).history_["loss"], atol=5e-3)
    on_card.save(tmp_path / "model")
    assert load(tmp_path / "model").score(VIEWS) == pytest.approx(model.score(VIEWS), abs=0.01)


def test_a_graph_is_unharmed_by_what_is_allocated_between_its_replays():
    def litter(_):
        [torch.full((size,), np.nan, device="cuda") for size in [2 * 6 * 300, 1000] * 50]
        return {}

    model = DCCA(epochs=20, early_stopping=False, device="cuda")
    expected = clone(model).fit(VIEWS).history_["loss"]
    model.set_params(cuda_graph=True).fit(VIEWS, monitor=litter)
    assert_allclose(model.history_["loss"], expected, atol=5e-3)


@pytest.mark.parametrize("options", [{}, {"cuda_graph": True}, {"precision": "bfloat16"}], ids=str)
def test_dropout_follows_the_seed_on_the_current_card_and_no_global_generator_moves(options):
    model = DCCAE(epochs=10, dropout=0.3, device="cuda", **options)
    with torch.cuda.device(torch.cuda.device_count() - 1):
        before = torch.cuda.get_rng_state()
        first, again = (clone(model).fit(VIEWS).history_["loss"] for _ in "ab")
        assert torch.equal(torch.cuda.get_rng_state(), before)
    assert_allclose(first, again, atol=1e-4)
