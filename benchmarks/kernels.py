"""Whether each `autograd.Function` pays: a fit with it, and one that leaves it to autograd."""

from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from sklearn.base import clone

from benchmarks.harness import compare, planted
from benchmarks.plain import PLAIN, correlation
from commonview import DCCA, DCCAE, IDCCAE
from commonview.methods.deep import network, penalty, ramps, stack


def plain_stack(self: Any, x: torch.Tensor) -> torch.Tensor:
    for depth, (weight, bias) in enumerate(self.layers):
        x = torch.baddbmm(bias, weight, x.relu_() if depth else x)
    return x


def plain_product(self: Any, plus: float = 0.0) -> torch.Tensor:
    counted = self.flat.take(torch.from_numpy(self.counted()))
    return counted.abs().sum(1).log().sum() + plus


def beside(name: str, model: Any, shape: tuple, *replaced: Any) -> None:
    views = [x.astype(np.float32) for x in planted(*shape)]

    def without() -> Any:
        with patch.object(*replaced), patch.object(type(model), "_runs_users_code", lambda _: True):
            return clone(model).fit(views)

    compare(
        f"{name}; without its kernel",
        partial(model.fit, views),
        without,
        lambda *fits: tuple(fit.history_["loss"][-1] for fit in fits),
        0.01,
        repeats=7,
    )


def kernels() -> None:
    tiny, small = (400, (5, 5)), PLAIN | {"hidden": (32, 32), "epochs": 300}
    large = DCCAE(10, **PLAIN | {"hidden": (1024, 1024), "epochs": 1, "batch_size": 1000})
    stacks = stack.Stack, "forward", plain_stack
    beside("stack, DCCAE 32-32", DCCAE(**small), tiny, *stacks)
    beside("stack, DCCAE 1024-1024", large, (3000, (784, 784)), *stacks)
    channels = IDCCAE(epochs=30, **PLAIN)
    beside(
        "ramps, 200 channels",
        channels,
        (400, (100, 100)),
        ramps.Ramps,
        "forward",
        stack.Stack.forward,
    )
    objective = property(lambda batch: correlation(batch.codes, 2))
    beside("objective, DCCA 32-32", DCCA(**small), tiny, network.Batch, "correlation", objective)
    core = DCCA(log_rademacher=0.3, **small)
    beside("penalty, CoreDCCA 32-32", core, tiny, penalty.LogProduct, "__call__", plain_product)


CASES = [kernels]
