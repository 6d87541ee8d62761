"""Backpropagation and Adam on one flat tensor, and the learning-rate schedules.

torch's wrappers of the two take longer per step than a small network does, and `torch.optim.Adam`
a second to start. So the private functions behind them are called, if a trial shows that they work.
"""

import math
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

WARM_UP = 0.1
_USUAL: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "amsgrad": False,
    "maximize": False,
}


def _backward(terms: tuple[Tensor, ...], weights: tuple[Tensor, ...]) -> None:
    torch.autograd.Variable._execution_engine.run_backward(
        terms, weights, False, False, (), True, True
    )


def _private_calls_work() -> bool:
    x: Any
    x, one = torch.ones(1, requires_grad=True), torch.ones(1)
    try:
        _backward((x,), (one,))
        torch._fused_adam_(
            [one],
            [x.grad],
            [0 * one],
            [0 * one],
            [],
            [torch.ones(())],
            lr=0.25,
            weight_decay=0.0,
            **_USUAL,
        )
    except (AttributeError, RuntimeError, TypeError):
        return False
    return abs(float(one) - 0.75) < 1e-6


class Adam:
    """The first `n_weights` parameters decay, which is the gradient of `l2` · Σw²."""

    def __init__(self, flat: Tensor, n_weights: int, l2: float) -> None:
        self.steps, self.one = flat.new_zeros(()), flat.new_ones(())
        self.state = [torch.zeros_like(flat), torch.zeros_like(flat), self.steps]
        quick = _private_calls_work()
        self.backward: Any = _backward if quick else torch.autograd.backward
        self.update: Any = torch._fused_adam_ if quick else _public_update
        self.gradient: Any = flat.grad
        parts = (
            [(slice(n_weights), 2 * float(l2)), (slice(n_weights, None), 0.0)]
            if l2
            else [(slice(None), 0.0)]
        )
        whole: Any = flat.detach(), self.gradient, *self.state[:2]
        self.groups: Any = [([*([x[part]] for x in whole), []], decay) for part, decay in parts]

    def step(self, terms: tuple[Tensor, ...], weights: tuple[Tensor, ...], rate: Any) -> None:
        """Lower the weighted sum of the terms. The first goes alone, as it overwrites gradients."""
        self.backward(terms[:1], weights[:1])
        if terms[1:]:
            self.backward(terms[1:], weights[1:])
        self.steps += self.one
        for lists, decay in self.groups:
            self.update(*lists, [self.steps], lr=rate, weight_decay=decay, **_USUAL)


def _public_update(*lists: Any, **options: Any) -> None:
    *tensors, (steps,) = lists
    adam(*tensors, [steps - 1], capturable=steps.is_cuda, **options)  # type: ignore


def schedule_factor(schedule: str, progress: float) -> float:
    """The share of the learning rate at this fraction of the run: constant, or up and then down."""
    if schedule == "constant":
        return 1.0
    if progress < WARM_UP:
        return 0.04 + 0.96 * progress / WARM_UP
    return (1 + math.cos(math.pi * (progress - WARM_UP) / (1 - WARM_UP))) / 2
