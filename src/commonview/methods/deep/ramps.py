"""A quicker kernel for IDCCAE's usual channels on the CPU.

A 1-H-1 ReLU network is a line with H kinks. Once each sample's piece of the line is known, the
output is one look-up and the gradients are sums per piece, so the H activations of every sample
and channel, which outgrow the cache, are never stored.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from commonview.methods.deep.stack import Stack
from commonview.methods.views import row_blocks

MAX_KINKS = 255  # pieces are counted in bytes
_CACHE_BYTES = 2**18


class Ramps(Stack):
    """A stack of one hidden ReLU layer and no dropout, with the same parameters and outputs."""

    def forward(self, x: Tensor) -> Tensor:
        if not x.is_cpu or x.dtype != torch.float32:
            return super().forward(x)
        return _Lines.apply(x, self.layers[0][0], self.layers[0] + self.layers[1])


class _Lines(torch.autograd.Function):
    """Like a stack's kernel, it writes over the parameters' `grad`."""

    @staticmethod
    @np.errstate(all="ignore")  # a weight of 0 has its kink at infinity
    def forward(ctx: Any, inputs: Tensor, _: Tensor, parameters: tuple[Tensor, ...]) -> Tensor:
        ctx.parameters, x = parameters, np.ascontiguousarray(inputs.numpy()[:, 0])
        w1, b1, w2, b2 = (p.numpy().reshape(len(p), -1) for p in parameters)
        channels, units = w1.shape
        kinks, falling = -b1 / w1, np.signbit(w1)
        rows = np.arange(channels)[:, None]
        order = kinks.argsort() + rows * units
        passed = np.empty(x.shape, np.uint8)
        for part in row_blocks(channels, units * x.shape[1], _CACHE_BYTES):
            beyond = x[part, None] > kinks[part, :, None]
            beyond.view(np.uint8).sum(1, np.uint8, passed[part])
        pieces = passed + rows * (units + 1)
        # Far to the left the falling units are active. Each kink then adds or removes one.
        terms = np.stack([w1, b1]) * w2
        lines = np.empty((2, channels, units + 1), np.float32)
        lines[..., 0] = (terms * falling).sum(2)
        lines[1, :, :1] += b2
        lines[..., 1:] = np.where(falling, -terms, terms).reshape(2, -1).take(order, 1)
        slope, intercept = lines.cumsum(2).reshape(2, -1).take(pieces, 1)
        ctx.saved = x, w1, b1, w2, pieces, order, falling, slope
        return torch.from_numpy((slope * x + intercept)[:, None])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, w1, b1, w2, pieces, order, falling, slope = ctx.saved
        channels, units = w1.shape
        g = gradient.numpy()[:, 0]
        sums = [
            np.bincount(pieces.ravel(), each.ravel(), channels * (units + 1)) for each in (g * x, g)
        ]
        running = np.array(sums).reshape(2, channels, -1).cumsum(2)
        left = np.empty((2, channels * units))
        left[:, order] = running[..., :-1]
        left = left.reshape(2, channels, units)
        with_x, alone = np.where(falling, left, running[..., -1:] - left)
        values = w2 * with_x, w2 * alone, w1 * with_x + b1 * alone, running[1, :, -1:]
        for parameter, value in zip(ctx.parameters, values, strict=True):
            parameter.grad.numpy().reshape(value.shape)[...] = value
        return (
            torch.from_numpy((g * slope)[:, None]) if ctx.needs_input_grad[0] else None,
            None,
            None,
        )
