"""The Rademacher complexity penalty (Kuschel, Hasija and Marrinan, eq. 9 and 10)."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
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
        gradient: Tensor,
        layers: list[Tensor],
        constant: float,
        top_k: int,
        weight: float,
        log_weight: float,
    ) -> None:
        self.constant, self.weight = constant, weight
        count, widest = sum(len(each) for each in layers), max(each.shape[1] for each in layers)
        self.top_k, self.log_weight = min(top_k, widest), log_weight / count
        # The same code runs in torch on a GPU and in numpy on the CPU, where numpy shares the
        # tensors' memory and its calls cost a fifth as much.
        self.xp: Any = np if flat.is_cpu else torch
        view: Any = Tensor.numpy if flat.is_cpu else Tensor.detach
        end = max(int(each.storage_offset()) + each.numel() for each in layers)
        size = torch.zeros_like(flat[:end])
        # One row per layer and view. Short rows are padded with the zero that ends `flat`.
        starts = torch.full((count, widest), len(flat) - 1, device=flat.device)
        largest = torch.zeros_like(starts)
        self.parts, row = [], 0
        for each in layers:
            views, neurons, inputs = each.shape
            place, start = (
                (slice(row, row := row + views), slice(neurons)),
                int(each.storage_offset()),
            )
            starts[place] = torch.arange(start, start + each.numel(), inputs).view(views, neurons)
            if inputs > 1:
                self.parts.append(
                    (view(size[start : start + each.numel()].view_as(each)), view(largest[place]))
                )
        self.rows = view(torch.arange(count, device=flat.device)[:, None] * widest)
        self.flat, self.gradient, self.encoders = view(flat), view(gradient), view(flat[:end])
        self.size, self.starts, self.largest = view(size), view(starts), view(largest)

    def _top(self) -> tuple[Any, Any, Any]:
        """Where each layer's K counted weights are, their values, and each layer's term."""
        xp = self.xp
        xp.abs(self.encoders, out=self.size)
        for size, largest in self.parts:
            largest[...] = size.argmax(2)
        places = self.starts + self.largest
        sizes = abs(self.flat.take(places))
        if self.top_k == 1:
            neurons = sizes.argmax(1)[:, None]
        elif xp is np:
            neurons = sizes.argpartition(-self.top_k)[:, -self.top_k :]
        else:
            neurons = sizes.topk(self.top_k).indices
        neurons = neurons + self.rows
        places = places.take(neurons)
        return places, self.flat.take(places), sizes.take(neurons).sum(1) + 1e-30

    def log_bound(self) -> float:
        return float(self.xp.log(self._top()[2]).sum()) + self.constant

    def add_gradient(self) -> Any:
        """Add the gradient, and return the sum of the logarithms of the layers' terms."""
        xp = self.xp
        places, weights, terms = self._top()
        log_product = xp.log(terms).sum()
        pull = self.log_weight
        if self.weight:
            # Capped so that Adam's squared gradients stay within float32.
            exponent = log_product + (self.constant + math.log(self.weight))
            pull = pull + xp.exp(exponent - (exponent - 30) * (exponent > 30))
        self.gradient[places] += xp.sign(weights) * (pull / terms)[:, None]
        return log_product

    def loss(self, log_product: Tensor) -> Tensor:
        bound = (log_product.double() + self.constant).exp() if self.weight else 0
        return self.weight * bound + self.log_weight * log_product
