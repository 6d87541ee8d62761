"""The kernels' gradients, against autograd on the papers' formulas."""

import math
from itertools import combinations

import numpy as np
import pytest
import torch
from helpers import planted
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from commonview import DCCA, DCCAE, IDCCAE, rademacher_bound
from commonview.methods.deep.base import Random
from commonview.methods.deep.branches import weights_of
from commonview.methods.deep.dropout import Dropout
from commonview.methods.deep.objective import Correlation, DeviceCorrelation, MatchedCorrelation
from commonview.methods.deep.optimiser import Adam
from commonview.methods.deep.products import product
from commonview.methods.deep.trainer import Trainer

CPU = torch.device("cpu")


def with_gradient(objective, codes):
    codes = codes.detach().requires_grad_()
    value = objective([codes])
    return value.item(), torch.autograd.grad(value, codes)[0]


def test_the_bound_matches_a_case_worked_by_hand():
    first = torch.tensor([[1.0, -4.0, 0.5], [-2.0, 3.0, 0.25]])  # neurons: 2, 4, 0.5
    second = torch.tensor([[0.5], [-1.5], [1.0]])  # one neuron: 1.5
    x = torch.tensor([[1.0, -7.0]] * 8)
    constant = 2**2 * math.sqrt(math.log(2) / 8) * 7
    for top_k, terms in [(1, 4 * 1.5), (2, 6 * 1.5), (9, 6.5 * 1.5)]:
        assert float(rademacher_bound([first, second], x, top_k)) == pytest.approx(terms * constant)


def test_the_bound_survives_one_feature_and_huge_products():
    assert rademacher_bound([torch.ones(1, 3)], torch.ones(5, 1), 1) > 0
    assert 1e60 < rademacher_bound([torch.full((2, 2), 1e6)] * 10, torch.ones(2, 2), 1) < math.inf


def whitened(codes, ridge):
    white = []
    for z in codes:
        z = z - z.mean(0)
        root = torch.linalg.cholesky(z.T @ z / (len(z) - 1) + ridge * torch.eye(z.shape[1]))
        white.append(z @ root.inverse().T / math.sqrt(len(z) - 1))
    return white


def reference_correlation(codes, k, ridge):
    """Singular values for two views, MAXVAR's eigenvalues for more."""
    white = whitened(codes, ridge)
    if len(white) == 2:
        return torch.linalg.svdvals(white[0].T @ white[1])[:k].mean()
    stacked = torch.cat(white, 1)
    between = stacked.T @ stacked - torch.block_diag(*(w.T @ w for w in white))
    return torch.linalg.eigvalsh(between)[-k:].mean() / (len(white) - 1)


@pytest.mark.parametrize("widths", [[3, 3], [5, 4], [2, 2, 2], [40, 35], [15, 15, 15]])
def test_the_objective_passes_a_gradient_check(widths):
    objective = Correlation(widths, 2, 1e-3)
    codes = torch.from_numpy(np.hstack(planted(70, widths)[0]).T.copy())
    value, gradient = with_gradient(objective, codes)
    assert value == pytest.approx(float(reference_correlation(codes.T.split(widths, 1), 2, 1e-3)))
    step = 1e-6 * torch.randn(codes.shape, generator=torch.Generator().manual_seed(0)).double()
    change = float(objective([codes + step]) - objective([codes - step])) / 2
    assert float((gradient * step).sum()) == pytest.approx(change, rel=1e-5)


@pytest.mark.parametrize("widths", [[1, 1], [4, 4], [3, 3, 3]])
def test_the_matched_objective_and_its_gradient_match_autograd(widths):
    codes = torch.from_numpy(np.hstack(planted(70, widths)[0]).T.copy())
    value, gradient = with_gradient(MatchedCorrelation(widths, widths[0], 1e-3), codes)
    pairs = combinations(whitened(codes.requires_grad_().T.split(widths, 1), 1e-3), 2)
    expected = torch.stack([(a * b).sum(0) for a, b in pairs]).mean()
    expected.backward()
    assert value == pytest.approx(expected.item())
    assert_allclose(gradient, codes.grad, atol=1e-10)


def test_the_graph_safe_objective_agrees():
    codes = torch.from_numpy(np.hstack(planted(70, (4, 4))[0]).T.copy())
    objectives = DeviceCorrelation(4, 1e-4, CPU), Correlation([4, 4], 4, 1e-4)
    for ours, theirs in zip(*(with_gradient(each, codes) for each in objectives), strict=True):
        assert_allclose(ours, theirs, atol=1e-7)


@given(
    st.integers(0, 999),
    st.sampled_from([2, 3, 50]),
    st.sampled_from(["dead", "all dead", "tied", "white", "huge"]),
)
def test_degenerate_codes_give_finite_gradients_and_true_correlations(seed, n, kind):
    codes = torch.randn(6, n, generator=torch.Generator().manual_seed(seed))
    if kind == "white" and n > 6:
        codes = torch.linalg.qr((codes - codes.mean(1, keepdim=True)).T).Q.T * math.sqrt(n - 1)
    if kind in ("tied", "huge"):
        codes = codes[:3].repeat(2, 1) * (1e8 if kind == "huge" else 1)
    codes[: {"dead": 2, "all dead": 6}.get(kind, 0)] = 0
    value, gradient = with_gradient(Correlation([3, 3], 3, 1e-4), codes)
    assert -1e-9 <= value <= 1
    assert gradient.isfinite().all()
    matched, gradient = with_gradient(MatchedCorrelation([3, 3], 3, 1e-4), codes)
    assert abs(matched) <= value + 1e-3
    assert gradient.isfinite().all()


def reference_bound(matrices, x, top_k):
    terms = [w.abs().amax(0).topk(min(top_k, w.shape[1])).values.sum() for w in matrices]
    constant = 2 ** len(terms) * math.sqrt(math.log(x.shape[1]) / len(x)) * x.abs().max()
    return constant * torch.stack(terms).prod()


def test_the_bound_is_differentiable():
    torch.manual_seed(0)
    weights, x = [torch.randn(4, 5, requires_grad=True), torch.randn(5, 1)], torch.randn(9, 4)
    bounds = (bound(weights, x, 2) for bound in (rademacher_bound, reference_bound))
    assert_allclose(*(torch.autograd.grad(bound, weights[0])[0] for bound in bounds), rtol=1e-5)


def reference_loss(model, network, views):
    """The loss from per-view dense matrices, with channel-wise layers as block diagonals."""
    activate, leaves = getattr(torch, model.activation), {}

    def leaf(tensor):
        return leaves.setdefault(tensor, tensor.detach().double().requires_grad_())

    def run(stack, networks, x, channelwise):
        matrices = []
        for depth, (weight, bias) in enumerate(zip(stack.weights, stack.biases, strict=True)):
            matrix = torch.block_diag(*leaf(weight)[networks]).T
            matrices.append(matrix if channelwise else matrix[: x.shape[1]])
            x = (activate(x) if depth else x) @ matrices[-1] + leaf(bias)[networks].flatten()
        return x, matrices

    codes, bounds, error, remaining = [], [], 0, iter(views)
    channelwise = isinstance(model, IDCCAE)
    for branch in network.branches:
        ends = np.cumsum([0, *branch.features]) if channelwise else range(len(branch.features) + 1)
        for i in range(len(branch.features)):
            x, networks = next(remaining).double(), slice(ends[i], ends[i + 1])
            code, matrices = run(branch.encoder, networks, x, channelwise)
            codes.append(code)
            bounds.append(reference_bound(matrices, x, model.top_k))
            if branch.decoder:
                output = run(branch.decoder, networks, code, channelwise)[0][:, : x.shape[1]]
                error = error + model.reconstruction * ((output - x) ** 2).sum(1).mean()
    parts = [p for b in network.branches for p in (b.encoder, b.decoder) if p]
    weights = torch.cat([leaf(w).flatten() for part in parts for w in part.weights])
    bound, layers = torch.stack(bounds).prod(), len(views) * (len(model.hidden) + 1)
    loss = error - reference_correlation(codes, model.n_components, model.covariance_ridge)
    loss = loss + model.l1 * weights.abs().sum() + model.l2 * (weights**2).sum()
    loss = (
        loss
        + model.rademacher * bound
        + model.log_rademacher * (bound.log() - network.log_constant) / layers
    )
    loss.backward()
    return float(loss.detach()), leaves


@pytest.mark.parametrize("widths", [(4, 4), (5, 3), (3, 4, 3)])
@pytest.mark.parametrize(
    "model",
    [
        DCCA(hidden=(6, 5), l1=0.01, l2=0.02, rademacher=1e-3, top_k=3),
        DCCA(hidden=(130,), activation="tanh", log_rademacher=0.5),
        DCCAE(hidden=(6, 5), activation="sigmoid", reconstruction=0.3, rademacher=1e-3, top_k=99),
        IDCCAE(hidden=(7,), reconstruction=0.3, rademacher=1e-3, log_rademacher=0.5, top_k=4),
        IDCCAE(hidden=(4, 3), activation="tanh", reconstruction=0.3, log_rademacher=0.5),
    ],
    ids=repr,
)
def test_the_whole_loss_and_its_gradient_match_autograd(model, widths):
    torch.manual_seed(0)
    arrays, _ = planted(40, widths)
    model.scaling_ = [model.scaling] * len(arrays)
    model._fit_scalers(arrays)
    views = model._tensors(arrays)
    network = model._network(views, Random(torch.default_generator, torch.default_generator))
    for branch in network.branches:
        for bias in [
            *branch.encoder.biases,
            *(branch.decoder.biases[:-1] if branch.decoder else []),
        ]:
            bias.data.normal_(0, 0.3)
    expected, leaves = reference_loss(model, network, views)
    model.set_params(epochs=1, learning_rate=0, early_stopping=False)
    with torch.no_grad():
        trainer = Trainer(
            network, network.pack(views), torch.arange(40), None, torch.default_generator
        )
        trainer.run(None)
    assert trainer.history["loss"][0] == pytest.approx(expected, rel=1e-4)
    for parameter, leaf in leaves.items():
        decay = 2 * model.l2 * parameter.detach() * (parameter in set(weights_of(network)))
        assert_allclose(parameter.grad + decay, leaf.grad, atol=2e-4, rtol=2e-3)


def test_every_parameter_starts_at_a_multiple_of_16_bytes():
    model, (arrays, _) = DCCAE(image_shape=(2, 3), filters=(3, 5), hidden=(7,)), planted()
    model.scaling_ = [model.scaling] * len(arrays)
    model._fit_scalers(arrays)
    with torch.no_grad():
        network = model._network(model._tensors(arrays), Random(*[torch.Generator()] * 2))
    assert {t.data_ptr() % 16 for p in network.parameters() for t in (p, p.grad)} == {0}


def test_adam_is_torchs_on_a_loss_with_l2():
    torch.manual_seed(0)
    ours, one = torch.randn(50, requires_grad=True), torch.ones(())
    theirs, ours.grad = ours.detach().clone().requires_grad_(), torch.zeros(50)
    adam, reference = Adam(ours, 20, 0.3), torch.optim.Adam([theirs], lr=0.01)
    for slopes in torch.randn(5, 50):
        ours.grad.zero_()
        adam.step((ours @ slopes,), (one,), 0.01)
        reference.zero_grad()
        (theirs @ slopes + 0.3 * (theirs[:20] ** 2).sum()).backward()
        reference.step()
    assert_allclose(ours.detach(), theirs.detach(), atol=1e-6)


def test_large_products_are_right_in_every_layout():
    a, b = torch.randn(2, 1, 300, 300, generator=torch.Generator().manual_seed(0))
    for left, right in [(a, b), (a.mT, b), (a, b.mT)]:
        assert_allclose(product(left, right), left @ right, atol=1e-3)


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    mask = Dropout(0.3, torch.default_generator)(torch.ones(1, 301, 333).mT)
    assert float((mask == 0).float().mean()) == pytest.approx(0.3, abs=0.01)
    assert float(mask.mean()) == pytest.approx(1, abs=0.01)
