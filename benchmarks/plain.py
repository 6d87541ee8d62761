"""The deep methods as anyone would write them in torch."""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

PLAIN: dict[str, Any] = {"early_stopping": False, "l2": 0, "scaling": "none", "batch_size": None}


def mlp(*sizes: int) -> nn.Module:
    layers = [nn.Linear(a, b) for a, b in pairwise(sizes)]
    for layer in layers:
        nn.init.xavier_uniform_(layer.weight)
        nn.init.zeros_(layer.bias)
    return nn.Sequential(*[part for layer in layers for part in (layer, nn.ReLU())][:-1])


def correlation(codes: list[Tensor], k: int) -> Tensor:
    white = []
    for z in (code.double() for code in codes):
        z = (z - z.mean(0)) / (len(z) - 1) ** 0.5
        root = torch.linalg.cholesky(z.T @ z + 1e-4 * torch.eye(z.shape[1], device=z.device))
        white.append(torch.linalg.solve_triangular(root, z.T, upper=False))
    return torch.linalg.svdvals(white[0] @ white[1].T)[:k].mean()


def fit_like(model: Any, views: list[np.ndarray]) -> float:
    """Train a DCCA or DCCAE at full batch, and return its last correlation."""
    torch.manual_seed(0)
    k, tensors = model.n_components, [torch.from_numpy(x).to(model.device) for x in views]
    encoders = [mlp(x.shape[1], *model.hidden, k) for x in views]
    decoders = [mlp(k, *model.hidden[::-1], x.shape[1]) for x in views] if model.decodes else []
    parameters = nn.ModuleList(encoders + decoders).to(model.device).parameters()
    optimiser = torch.optim.Adam(parameters, fused=True)
    for _ in range(model.epochs):
        codes = [f(x) for f, x in zip(encoders, tensors, strict=True)]
        loss = -(found := correlation(codes, k))
        for g, z, x in zip(decoders, codes, tensors, strict=False):
            loss = loss + model.reconstruction * ((g(z) - x) ** 2).sum(1).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return found.item()
