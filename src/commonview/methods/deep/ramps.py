"""A quicker way to run IDCCAE's usual channels on the CPU.

A 1-H-1 ReLU network is a line with H kinks. Once each sample's piece of the line is known, the
output is one look-up and the gradients are sums per piece, so the H activations of every sample
and channel, which outgrow the cache, are never stored.
"""

import numpy as np
import torch
from torch import Tensor

from commonview.methods.deep.stack import Stack
from commonview.methods.views import row_blocks

MAX_KINKS = 255  # pieces are counted in bytes
_CACHE_BYTES = 2**18


class Ramps(Stack):
    def _arrays(self, gradients: bool = False) -> list[np.ndarray]:
        """Each layer's weights and biases, or their gradients, with one row per channel."""
        tensors = [self.weights[0], self.biases[0], self.weights[1], self.biases[1]]
        return [(t.grad if gradients else t).numpy().reshape(len(t), -1) for t in tensors]  # type: ignore[union-attr]

    @np.errstate(all="ignore")  # a weight of 0 has its kink at infinity
    def forward(self, x: Tensor, training: bool = False) -> Tensor:
        w1, b1, w2, b2 = self._arrays()
        channels, units = w1.shape
        inputs = np.ascontiguousarray(x.numpy())
        kinks, falling = -b1 / w1, np.signbit(w1)
        rows = np.arange(channels)[:, None]
        order = kinks.argsort() + rows * units
        passed = np.empty((channels, inputs.shape[2]), np.uint8)
        for part in row_blocks(channels, units * inputs.shape[2], _CACHE_BYTES):
            beyond = inputs[part] > kinks[part, :, None]
            beyond.view(np.uint8).sum(1, np.uint8, passed[part])
        pieces = passed + rows * (units + 1)
        # Far to the left the falling units are active. Each kink then adds or removes one.
        terms = np.stack([w1, b1]) * w2
        lines = np.empty((2, channels, units + 1), np.float32)
        lines[..., 0] = (terms * falling).sum(2)
        lines[1, :, :1] += b2
        lines[..., 1:] = np.where(falling, -terms, terms).reshape(2, -1).take(order, 1)
        slope, intercept = lines.cumsum(2).reshape(2, -1).take(pieces, 1)
        self.saved = inputs[:, 0], pieces, order, falling, slope
        return torch.from_numpy(slope * inputs[:, 0] + intercept)[:, None]

    @np.errstate(all="ignore")
    def backward(self, gradient: Tensor, to_input: bool = False) -> Tensor:
        inputs, pieces, order, falling, slope = self.saved
        w1, b1, w2, _ = self._arrays()
        channels, units = w1.shape
        g = gradient.numpy()[:, 0]
        sums = [
            np.bincount(pieces.ravel(), each.ravel(), channels * (units + 1))
            for each in (g * inputs, g)
        ]
        running = np.array(sums).reshape(2, channels, -1).cumsum(2)
        left = np.empty((2, channels * units))
        left[:, order] = running[..., :-1]
        left = left.reshape(2, channels, units)
        with_x, alone = np.where(falling, left, running[..., -1:] - left)
        values = w2 * with_x, w2 * alone, w1 * with_x + b1 * alone, running[1, :, -1:]
        for target, value in zip(self._arrays(gradients=True), values, strict=True):
            target[...] = value
        return torch.from_numpy(g * slope)[:, None] if to_input else gradient


def build_stack(
    weights: list[Tensor], activation: str, dropout: float, dtype: torch.dtype
) -> Stack:
    """`Ramps` where it applies, and a plain `Stack` otherwise."""
    first, last = weights[0], weights[-1]
    kinked = len(weights) == 2 and first.shape[2] == last.shape[1] == 1 and activation == "relu"
    if (
        kinked
        and first.is_cpu
        and not dropout
        and first.shape[1] <= MAX_KINKS
        and dtype == torch.float32
    ):
        return Ramps(weights, activation)
    return Stack(weights, activation, dropout, dtype)
