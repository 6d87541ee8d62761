"""Several multilayer perceptrons of one shape, run as one, with gradients written by hand.

Small networks spend their time in Python and autograd, not arithmetic. A stack runs both views,
or all of IDCCAE's channels, in one batched product per layer. Activations are shaped
(networks, units, samples).
"""

import math
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor

_aten = torch.ops.aten
# Each activation, in place, and its gradient from (gradient of the output, output), in place.
ACTIVATIONS: dict[str, tuple[Callable, Callable]] = {
    "relu": (torch.relu_, lambda g, y: _aten.threshold_backward.grad_input(g, y, 0, grad_input=g)),
    "sigmoid": (torch.sigmoid_, lambda g, y: _aten.sigmoid_backward.grad_input(g, y, grad_input=g)),
    "tanh": (torch.tanh_, lambda g, y: _aten.tanh_backward.grad_input(g, y, grad_input=g)),
}
# torch sends float32 products to MKL, which leaves AVX-512 unused on AMD processors. oneDNN
# uses it on all of them, and pays off from about this many multiplications.
_LARGE = 2**24
_ONEDNN = (
    torch.backends.mkldnn.is_available()
    and torch.backends.cpu.get_cpu_capability() == "AVX512"
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)


def _product(a: Tensor, b: Tensor) -> Tensor:
    networks, rows, inner = a.shape
    if inner == 1:
        return a * b
    large = networks == 1 and rows * inner * b.shape[2] >= _LARGE
    if large and _ONEDNN and a.is_cpu and a.dtype == torch.float32:
        return torch.ops.mkldnn._linear_pointwise(a[0].contiguous(), b[0].T, None, "none", [], "")[
            None
        ]
    return torch.bmm(a, b)


def glorot(shapes: list[list[int]], device: torch.device) -> list[Tensor]:
    """Glorot-uniform layers for networks with these sizes, padded with zeros to the widest.

    Padding meets only zeros in the data, so it gets no gradient and stays zero.
    """
    widest = [max(sizes) for sizes in zip(*shapes, strict=True)]
    layers = [torch.zeros(len(shapes), out, inputs) for inputs, out in pairwise(widest)]
    for network, sizes in enumerate(shapes):
        for layer, (inputs, out) in zip(layers, pairwise(sizes), strict=True):
            limit = math.sqrt(6 / (inputs + out))
            layer[network, :out, :inputs].uniform_(-limit, limit)
    return [layer.to(device) for layer in layers]


def drop(x: Tensor, rate: float) -> Tensor:
    """A dropout mask, laid out like x, that keeps its expected value.

    Each random 64-bit word decides four units, which is several times faster than `bernoulli_`.
    """
    mask = torch.empty_like(x)
    words = torch.empty(-(-x.numel() // 4), dtype=torch.int64, device=x.device)
    draws = words.random_(-(2**63), None).view(torch.int16).as_strided(x.shape, mask.stride())
    return mask.copy_(draws.ge_(int(rate * 2**16) - 2**15)).mul_(1 / (1 - rate))


class Stack:
    """Weights are shaped (networks, neurons, inputs). The last layer is linear."""

    def __init__(
        self,
        weights: list[Tensor],
        activation: str,
        dropout: float = 0.0,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        self.weights = weights
        self.biases = [weight.new_zeros(*weight.shape[:2], 1) for weight in weights]
        self.buffers: list[Tensor] = []
        self.activate, self.differentiate = ACTIVATIONS[activation]
        self.dropout, self.dtype = dropout, dtype
        self.tape: list[tuple[Tensor, Tensor, Tensor, Tensor | None]] = []

    def forward(self, x: Tensor, training: bool = False) -> Tensor:
        self.tape = []
        reduced = training and self.dtype != torch.float32
        if reduced:
            x = x.to(self.dtype)
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            activated, mask = self.activate(x) if depth else x, None
            if depth and training and self.dropout:
                mask = drop(x, self.dropout)
                x = x * mask
            if reduced:
                weight, bias = weight.to(self.dtype), bias.to(self.dtype)
            if training:
                self.tape.append((weight, x, activated, mask))
            x = _product(weight, x).add_(bias)
        return x

    def backward(self, gradient: Tensor, to_input: bool = False) -> Tensor:
        """Write each parameter's `grad`; with `to_input`, return the input's gradient."""
        if gradient.dtype != self.dtype:
            gradient = gradient.to(self.dtype)
        for depth in reversed(range(len(self.weights))):
            weight, x, activated, mask = self.tape.pop()
            self.weights[depth].grad.copy_(_product(gradient, x.mT))  # type: ignore[union-attr]
            self.biases[depth].grad.copy_(gradient.sum(2, keepdim=True))  # type: ignore[union-attr]
            if depth or to_input:
                gradient = _product(weight.mT, gradient)
            if depth:
                self.differentiate(gradient if mask is None else gradient.mul_(mask), activated)
        return gradient
