"""The Rademacher complexity penalty (Kuschel, Hasija and Marrinan, eq. 9 and 10)."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

_MOST = math.exp(30)


def log_constant(n_layers: int, x: Tensor) -> float:
    """The logarithm of T = 2^L · sqrt(ln(features) / samples) · max|X|.

    One feature counts as two, since ln 1 = 0 would switch the penalty off.
    """
    n_samples, n_features = x.shape
    largest = max(-float(x.min()), float(x.max()), 1e-300)
    spread = math.log(max(n_features, 2)) / n_samples
    return n_layers * math.log(2) + math.log(spread) / 2 + math.log(largest)


class LogProduct:
    """The logarithm of eq. 9's product over layers, of all views at once.

    A layer's term is the sum, over its K largest neurons, of a neuron's largest absolute weight.
    `layers` are shaped (views, neurons, inputs), and lie in `flat`, which ends with a zero.
    """

    def __init__(self, flat: Tensor, layers: list[Tensor], top_k: int) -> None:
        rows = [row for layer in layers for row in layer]
        self.count, widest = len(rows), max(map(len, rows))
        starts = torch.full((self.count, widest), len(flat) - 1, device=flat.device)
        for own, row in zip(starts, rows, strict=True):
            own[: len(row)] = row.storage_offset() + row.shape[1] * torch.arange(len(row))
        largest = torch.zeros_like(starts)
        parts = zip(layers, largest.split([len(layer) for layer in layers]), strict=True)
        self.parts = [
            (_array(w), _array(own[:, : w.shape[1]])) for w, own in parts if w.shape[2] > 1
        ]
        self.values, self.starts, self.largest = map(_array, (flat.detach(), starts, largest))
        self.rows = _array(torch.arange(self.count, device=flat.device)[:, None] * widest)
        self.flat, self.top_k = flat, min(int(top_k), widest)

    def __call__(self, plus: float = 0.0) -> Tensor:
        return _Kernel.apply(self.flat, self, plus)

    def counted(self) -> Any:
        """Layers × K: the places of the weights that count."""
        for weights, largest in self.parts:
            largest[...] = abs(weights).argmax(2)
        places = self.starts + self.largest
        sizes = -abs(self.values.take(places))
        if self.top_k == 1:
            return places.take(self.rows + sizes.argmin(1)[:, None])
        order = sizes.argpartition(self.top_k - 1) if self.flat.is_cpu else sizes.argsort()
        return places.take(self.rows + order[:, : self.top_k])


def _array(x: Tensor) -> Any:
    """On the CPU numpy shares the tensor's memory, and its calls cost a fifth as much."""
    return x.numpy() if x.is_cpu else x


class _Kernel(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, flat: Tensor, product: LogProduct, plus: float) -> Tensor:
        xp: Any = np if flat.is_cpu else torch
        ctx.flat, ctx.places = flat, product.counted()
        weights = product.values.take(ctx.places)
        terms = abs(weights).sum(1) + 1e-30
        ctx.slopes = xp.sign(weights) / terms[:, None]
        total = xp.asarray(xp.log(terms).sum() + plus, dtype=xp.float64)
        return torch.from_numpy(total) if flat.is_cpu else total

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor | None, None, None]:
        """So few weights count that, in training, their slopes go straight into `grad`."""
        training = ctx.flat.is_leaf
        gradient = ctx.flat.grad if training else torch.zeros_like(ctx.flat)
        pull: Any = outer.item() if outer.is_cpu else outer.float()
        if training:  # capped, so that Adam's squared gradients stay within float32
            pull = min(pull, _MOST) if outer.is_cpu else pull.clamp(max=_MOST)
        _array(gradient)[ctx.places] += ctx.slopes * pull
        return None if training else gradient, None, None


def rademacher_bound(weights: Sequence[Any], x: Any, top_k: int = 1) -> Tensor:
    """Compute eq. 9 for one encoder.

    A layer's term is the sum, over its K largest neurons, of a neuron's largest absolute weight.

    Parameters
    ----------
    weights : list of Tensor or ndarray
        Each layer's, shaped (inputs, neurons).
    x : Tensor or ndarray
        The encoder's input, samples × features.
    top_k : int
        The paper's K.

    Returns
    -------
    Tensor
        A differentiable float64 scalar.

    Examples
    --------
    >>> round(float(rademacher_bound([torch.tensor([[1.0, -3.0]] * 3)], torch.ones(4, 3))), 4)
    3.1444
    """
    if top_k < 1:
        raise ValueError(f"top_k must be at least 1, not {top_k}.")
    turned = [torch.as_tensor(w).double().T for w in weights]
    flat = torch.cat([*(w.flatten() for w in turned), turned[0].new_zeros(1)])
    parts = flat.detach()[:-1].split([w.numel() for w in turned])
    layers = [part.view(1, *w.shape) for part, w in zip(parts, turned, strict=True)]
    return LogProduct(flat, layers, top_k)(log_constant(len(layers), torch.as_tensor(x))).exp()
