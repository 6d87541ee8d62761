"""The Rademacher complexity penalty (Kuschel, Hasija and Marrinan, eq. 9 and 10)."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor


def log_constant(n_layers: int, x: Tensor) -> float:
    """The logarithm of T = 2^L · sqrt(ln(features) / samples) · max|X|.

    One feature counts as two, since ln 1 = 0 would switch the penalty off.
    """
    n_samples, n_features = x.shape
    largest = max(-float(x.min()), float(x.max()), 1e-300)
    spread = math.log(max(n_features, 2)) / n_samples
    return n_layers * math.log(2) + math.log(spread) / 2 + math.log(largest)


def rademacher_bound(weights: Sequence[Tensor], x: Any, top_k: int = 1) -> Tensor:
    """Eq. 9 for one encoder, as a differentiable float64 scalar.

    Each layer's weights are shaped (inputs, neurons), and `x` is samples × features. A layer's
    term is the sum, over its `top_k` (K) largest neurons, of a neuron's largest absolute weight.

    >>> round(float(rademacher_bound([torch.tensor([[1.0, -3.0]] * 3)], torch.ones(4, 3))), 4)
    3.1444
    """
    if top_k < 1:
        raise ValueError(f"top_k must be at least 1, not {top_k}.")
    neurons = [torch.as_tensor(w).abs().amax(dim=0).double() for w in weights]
    terms = torch.stack([each.topk(min(top_k, len(each))).values.sum() for each in neurons])
    return (
        terms.clamp_min(1e-300).log().sum() + log_constant(len(terms), torch.as_tensor(x))
    ).exp()


class Penalty:
    """Eq. 10 and its gradient for every layer of every view at once.

    `layers` are slices of the flat parameters, each shaped (views, neurons, inputs). The loss is
    `weight` times the bound plus `log_weight` times the mean logarithm of the layers' terms.
    """

    def __init__(
        self,
        flat: Tensor,
        layers: list[Tensor],
        constant: float,
        top_k: int,
        weight: float,
        log_weight: float,
    ) -> None:
        self.flat, self.constant, self.weight = flat, constant, weight
        count, widest = sum(len(each) for each in layers), max(each.shape[1] for each in layers)
        self.top_k, self.log_weight = min(top_k, widest), log_weight / count
        end = max(int(each.storage_offset()) + each.numel() for each in layers)
        self.source, self.size = flat[:end], torch.zeros_like(flat[:end])
        # One row per layer and view. Short rows are padded with neurons of size 0.
        self.maxima = flat.new_zeros(count, widest)
        self.starts = torch.zeros(count, widest, dtype=torch.long, device=flat.device)
        self.ends = torch.zeros_like(self.starts)
        self.parts, row = [], 0
        for each in layers:
            views, neurons, inputs = each.shape
            place = (slice(row, row + views), slice(neurons))
            start = int(each.storage_offset())
            offsets = torch.arange(views * neurons, device=flat.device).view(views, neurons)
            self.starts[place] = start + inputs * offsets
            self.ends[place] = self.starts[place] + inputs - 1
            self.parts.append(
                (self.size[start : start + each.numel()].view_as(each), self.maxima[place])
            )
            row += views
        self.span = torch.arange(max(each.shape[2] for each in layers), device=flat.device)

    def _terms(self) -> tuple[Tensor, Tensor, Tensor]:
        torch.abs(self.source, out=self.size)
        for size, maxima in self.parts:
            torch.amax(size, 2, out=maxima)
        largest, neurons = self.maxima.topk(self.top_k, 1, sorted=False)
        return largest, neurons, largest.sum(1, keepdim=True).clamp_min_(1e-30)

    def log_bound(self) -> float:
        return float(self._terms()[2].log().sum()) + self.constant

    def add_gradient(self, gradient: Tensor) -> Tensor:
        """Add the gradient, and return the sum of the logarithms of the layers' terms."""
        largest, neurons, terms = self._terms()
        log_product = terms.log().sum()
        pull: Any = self.log_weight
        if self.weight:
            # Capped so that Adam's squared gradients stay within float32.
            pull += (log_product + (self.constant + math.log(self.weight))).clamp_max_(30).exp_()
        places = torch.minimum(
            self.starts.gather(1, neurons).unsqueeze_(2) + self.span,
            self.ends.gather(1, neurons).unsqueeze_(2),
        )
        places = places.gather(2, self.size.take(places).argmax(2, keepdim=True)).squeeze_(2)
        slopes = self.flat.take(places).sign_().mul_(largest.sign_()).div_(terms).mul_(pull)
        gradient.index_add_(0, places.view(-1), slopes.view(-1))
        return log_product

    def loss(self, log_product: Tensor) -> Tensor:
        bound = (log_product.double() + self.constant).exp() if self.weight else 0
        return self.weight * bound + self.log_weight * log_product
