"""All of a fit's networks, with their parameters in one flat tensor, and the loss on a batch."""

from typing import Any

import torch
from torch import Tensor

from commonview.errors import InputError
from commonview.methods.deep.branches import Branch
from commonview.methods.deep.objective import Correlation, DeviceCorrelation, MatchedCorrelation
from commonview.methods.deep.penalty import Penalty, log_constant
from commonview.methods.deep.stack import drop


class Network:
    """`settings` is the estimator. `views` are the scaled training views, for eq. 9's constant."""

    def __init__(
        self, branches: list[Branch], settings: Any, views: list[Tensor], device: torch.device
    ) -> None:
        self.branches, self.settings, self.device = branches, settings, device
        self.units = [units for branch in branches for units in branch.units]
        self._flatten()
        self.correlation = self._objective()
        depths = [len(branch.encoder.weights) for branch in branches for _ in branch.features]
        self.penalty = Penalty(
            self.flat,
            self.gradient,
            [layer for branch in branches for layer in branch.layers(self.flat)],
            sum(map(log_constant, depths, views)),
            settings.top_k,
            settings.rademacher,
            settings.log_rademacher,
        )
        self.penalised = settings.rademacher > 0 or settings.log_rademacher > 0

    def _objective(self) -> Correlation:
        s = self.settings
        k, ridge = s.n_components, s.covariance_ridge
        if s.objective == "matched":
            if s.cuda_graph or set(self.units) != {k}:
                raise InputError(
                    "The matched objective needs n_components outputs per view, and no cuda_graph."
                )
            return MatchedCorrelation(self.units, k, ridge)
        if s.cuda_graph:
            return DeviceCorrelation(k, ridge, self.device)
        return Correlation(self.units, k, ridge)

    def _flatten(self) -> None:
        """Move the parameters into `flat`, weights first, so that one operation updates all."""
        parts = [branch.encoder for branch in self.branches]
        parts += [branch.decoder for branch in self.branches if branch.decoder]
        weights = [weight for part in parts for weight in part.weights]
        parameters = weights + [bias for part in parts for bias in part.biases]
        self.flat = torch.zeros(sum(p.numel() for p in parameters) + 1, device=self.device)
        self.gradient = torch.zeros_like(self.flat)
        start = 0
        for p in parameters:
            p.data = self.flat.as_strided(p.shape, p.stride(), start).copy_(p)
            p.grad = self.gradient.as_strided(p.shape, p.stride(), start)
            start += p.numel()
        count = sum(weight.numel() for weight in weights)
        self.weights, self.weight_gradient = self.flat[:count], self.gradient[:count]
        self.tensors = [self.flat, *(buffer for part in parts for buffer in part.buffers)]

    def pack(self, views: list[Tensor]) -> list[Tensor]:
        """Lay scaled views out for the branches, on the device."""
        each = iter(views)
        return [b.pack([next(each) for _ in b.features]).to(self.device) for b in self.branches]

    def batch(self, data: list[Tensor], rows: Tensor) -> list[Tensor]:
        return [x.index_select(1, rows).mT for x in data]

    def training_batch(self, data: list[Tensor], rows: Tensor) -> list[Tensor]:
        """A batch in the networks' precision and, if it is to be reconstructed, their layout."""
        pairs = zip(self.branches, self.batch(data, rows), strict=True)
        batch = [(b.decoder, x.to(b.encoder.dtype)) for b, x in pairs]
        # torch transposes a matrix in blocks, but a stack of them cell by cell.
        return [x[0].contiguous()[None] if decoder and len(x) == 1 else x for decoder, x in batch]

    def encode(self, data: list[Tensor], rows: Tensor) -> Tensor:
        """The codes of these rows, shaped (units of all views, samples)."""
        widest = max(w.shape[:-1].numel() for b in self.branches for w in b.encoder.weights)
        return torch.cat(
            [
                _join(
                    [
                        b.encoder.forward(x)
                        for b, x in zip(self.branches, self.batch(data, part), strict=True)
                    ]
                )
                for part in rows.split(max(64, min(1024, 2**22 // widest)))
            ],
            dim=1,
        )

    def backpropagate(self, batch: list[Tensor]) -> tuple[Any, Any, Any, Any, Any]:
        """Fill `gradient`, and return the loss's terms, which `losses` weighs."""
        s = self.settings
        codes = [
            branch.encoder.forward(x * drop(x, s.input_dropout) if s.input_dropout else x, True)
            for branch, x in zip(self.branches, batch, strict=True)
        ]
        correlation, slopes = self.correlation(_join(codes))
        error: Any = 0.0
        start = 0
        for branch, x, code in zip(self.branches, batch, codes, strict=True):
            networks, units, n = code.shape
            slope = slopes[start : start + networks * units].view(networks, units, n)
            start += networks * units
            if branch.decoder:
                residual = branch.decoder.forward(code, True).sub_(x)
                error += _sum_of_squares(residual) / n
                slope += branch.decoder.backward(residual.mul_(2 * s.reconstruction / n), True)
            branch.encoder.backward(slope)
        l1: Any = 0.0
        l2: Any = 0.0
        if s.l1:
            signs = self.weights.sign()
            l1 = signs.dot(self.weights)
            self.weight_gradient.add_(signs, alpha=s.l1)
        if s.l2:
            l2 = self.weights.dot(self.weights)
            self.weight_gradient.add_(self.weights, alpha=2 * s.l2)
        log_product = self.penalty.add_gradient() if self.penalised else 0.0
        return correlation, error, l1, l2, log_product

    def losses(self, terms: Tensor) -> dict[str, Tensor]:
        """Name and weigh the terms of many steps, one step to a row."""
        s = self.settings
        correlation, error, l1, l2, log_product = terms.T
        penalty = s.l1 * l1 + s.l2 * l2 + self.penalty.loss(log_product)
        loss = penalty - correlation + getattr(s, "reconstruction", 0) * error
        return {
            "loss": loss,
            "correlation": correlation,
            "reconstruction": error,
            "penalty": penalty,
        }

    def complexity(self) -> dict[str, float]:
        """The three measures of the encoders that the paper's Fig. 1 compares."""
        weights = torch.as_tensor(self.penalty.encoders)
        return {
            "l1_norm": float(weights.abs().sum()),
            "l2_norm": float(weights.norm()),
            "log_bound": self.penalty.log_bound(),
        }


def _join(codes: list[Tensor]) -> Tensor:
    rows = [code.flatten(0, 1) for code in codes]
    return rows[0] if len(rows) == 1 else torch.cat(rows)


def _sum_of_squares(x: Tensor) -> Tensor:
    x = x.reshape(-1).float()
    return x.dot(x)
