"""Several multilayer perceptrons of one shape, run as one module.

Small networks spend their time in calls, not arithmetic. A stack runs both views, or all of
IDCCAE's channels, in one batched product per layer and one node of autograd's graph.
Activations are shaped (networks, units, samples).
"""

import math
from itertools import pairwise
from typing import Any

import torch
from torch import Generator, Tensor, nn

from commonview.methods.deep.dropout import Dropout
from commonview.methods.deep.products import product

# Each activation, and what turns its output's gradient into its input's. Both work in place.
ACTIVATIONS: dict[str, Any] = {
    "relu": (Tensor.relu_, lambda g, y: g.mul_(y.sign_())),
    "tanh": (Tensor.tanh_, lambda g, y: g.addcmul_(g, y.square_(), value=-1)),
    "sigmoid": (Tensor.sigmoid_, lambda g, y: g.mul_(y.addcmul_(y, y, value=-1))),
}


class Stack(nn.Module):
    """`sizes` has each network's widths, from input to output. The last layer is linear.

    Weights are Glorot-uniform, shaped (networks, neurons, inputs), and padded with zeros to the
    largest. Padding meets only zeros in the data, so it gets no gradient and stays zero.
    """

    def __init__(
        self, sizes: list[list[int]], activation: str, dropout: Dropout, random: Generator
    ) -> None:
        super().__init__()
        widest = [max(each) for each in zip(*sizes, strict=True)]
        weights = [torch.zeros(len(sizes), out, inputs) for inputs, out in pairwise(widest)]
        for network, own in enumerate(sizes):
            for weight, (inputs, out) in zip(weights, pairwise(own), strict=True):
                limit = math.sqrt(6 / (inputs + out))
                weight[network, :out, :inputs].uniform_(-limit, limit, generator=random)
        self.weights = nn.ParameterList(weights)
        self.biases = nn.ParameterList(torch.zeros(*w.shape[:2], 1) for w in weights)
        # Looking a parameter up in its module takes as long as a small product.
        self.layers = list(zip(self.weights, self.biases, strict=True))
        self.mask = dropout.rate and dropout.mask
        self.activate, self.differentiate = ACTIVATIONS[activation]

    def forward(self, x: Tensor) -> Tensor:
        return _Kernel.apply(x, self.layers[0][0], self)


class _Kernel(torch.autograd.Function):
    """Writes over the parameters' `grad` itself, which saves autograd a pass over each."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, _: Tensor, stack: Stack) -> Tensor:
        ctx.stack, ctx.tape, mask = stack, [], None
        for depth, (weight, bias) in enumerate(stack.layers):
            x = activated = stack.activate(x) if depth else x
            if depth and stack.mask and stack.training:
                x = x * (mask := stack.mask(x))
            if x.dtype != weight.dtype:
                weight, bias = weight.to(x.dtype), bias.to(x.dtype)
            ctx.tape.append((weight, x, activated, mask))
            x = product(weight, x).add_(bias)
        return x

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, None, None]:
        for depth in reversed(range(len(ctx.tape))):
            weight, x, activated, mask = ctx.tape.pop()
            own_weight, own_bias = ctx.stack.layers[depth]
            product(gradient, x.mT, own_weight.grad)
            torch.sum(gradient, 2, True, dtype=own_bias.dtype, out=own_bias.grad)
            if not (depth or ctx.needs_input_grad[0]):
                return None, None, None
            gradient = product(weight.mT, gradient)
            if depth:
                ctx.stack.differentiate(
                    gradient if mask is None else gradient.mul_(mask), activated
                )
        return gradient, None, None
