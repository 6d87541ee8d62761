"""The correlation objective, for any number of views, as a kernel with a closed-form gradient.

Split the covariance C of the stacked codes into its blocks within views, D (plus a ridge), and
between views, A. The objective is the mean of the k largest μ in A w = μ D w, over views − 1.
For two views these μ are the canonical correlations (Andrew et al. 2013); for more, this is
MAXVAR. Since dμ = wᵀ (dA − μ dD) w, nothing is divided by a gap between eigenvalues, and ties
or dead units leave the gradient finite.
"""

from typing import Any

import numpy as np
import torch
from scipy import linalg
from torch import Tensor

from commonview.errors import DivergenceError, InputError
from commonview.methods.singular import leading_singular

# Past this size, computing only the leading eigenvectors is faster.
_SMALL = 40
_SIGN_ITERATIONS = 40
_NOT_FINITE = "the encoders' outputs are no longer finite"


class Correlation:
    """Maps the branches' codes to the objective."""

    on_host = True

    def __init__(self, widths: list[int], n_components: int, ridge: float) -> None:
        self.widths, self.k, self.ridge = widths, n_components, ridge
        self.within = linalg.block_diag(*(np.ones((width, width)) for width in widths))
        self.between, self.identity = 1 - self.within, np.eye(len(self.within))
        self.definite = self.within + 1e-12 * self.identity  # even if the codes dwarf the ridge
        self.scale = 1 / (n_components * (len(widths) - 1))

    def __call__(self, codes: list[Tensor]) -> Tensor:
        return _Kernel.apply(codes[0] if len(codes) == 1 else torch.cat(codes, dim=1), self)

    def solve(self, covariance: np.ndarray, ridge: Any) -> tuple[np.ndarray, np.ndarray]:
        """The k largest μ, in rising order, and their w."""
        a, d = covariance * self.between, covariance * self.definite + ridge * self.identity
        try:
            if len(a) > _SMALL:
                return self._leading(np.asarray_chkfinite(a), d)
            values, vectors, failed = linalg.lapack.dsygv(a, d)
            if failed or values[-1] != values[-1]:
                raise linalg.LinAlgError
        except ValueError:
            raise DivergenceError(_NOT_FINITE) from None
        return values[-self.k :], vectors[:, -self.k :]

    def _leading(self, a: np.ndarray, d: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if len(self.widths) > 2:
            return linalg.eigh(a, d, subset_by_index=(len(a) - self.k, len(a) - 1))
        # For two views the problem is an SVD of half the size.
        x, y = slice(self.widths[0]), slice(self.widths[0], None)
        first, second = (
            linalg.lapack.dtrtri(np.linalg.cholesky(d[i, i]), lower=1)[0] for i in (x, y)
        )
        left, values, right = leading_singular(first @ a[x, y] @ second.T, self.k)
        return values[::-1], np.vstack([first.T @ left, second.T @ right])[:, ::-1] / np.sqrt(2)

    def total(self, covariance: Any) -> tuple[Any, Any]:
        """The sum of the μ, and its gradient with respect to the covariance."""
        values, w = self.solve(covariance, self.ridge)
        return values.sum(), w @ w.T * self.between - w * values @ w.T * self.within


class _Kernel(torch.autograd.Function):
    """Works in float64, and on the CPU in numpy, whose calls cost far less."""

    @staticmethod
    def forward(ctx: Any, codes: Tensor, objective: Correlation) -> Tensor:
        ctx.codes, n = codes, codes.shape[-1]
        ctx.in_numpy = objective.on_host and codes.is_cpu and codes.dtype != torch.bfloat16
        z = (codes.numpy().astype(float) if ctx.in_numpy else codes.double()).reshape(-1, n)
        ctx.centred = z = z - z.sum(1)[:, None] / n
        covariance = z @ z.T / (n - 1)
        # The matrix is small, so even from a GPU, LAPACK on the host solves it soonest.
        fetch = objective.on_host and not ctx.in_numpy
        total, ctx.slope = objective.total(covariance.cpu().numpy() if fetch else covariance)
        ctx.scale, value = 2 * objective.scale / (n - 1), total * objective.scale
        if ctx.in_numpy:
            return torch.from_numpy(np.asarray(value, codes.numpy().dtype))
        return torch.as_tensor(value).to(codes.device, torch.float32)

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor, None]:
        if ctx.in_numpy:
            gradient, like = ctx.slope * (ctx.scale * outer.item()) @ ctx.centred, ctx.codes.numpy()
            return torch.from_numpy(gradient.astype(like.dtype).reshape(like.shape)), None
        slope = torch.as_tensor(ctx.slope, device=outer.device) * outer * ctx.scale
        return (slope @ ctx.centred).view(ctx.codes.shape), None


class MatchedCorrelation(Correlation):
    """Whitens each code of k units by Cholesky, then correlates unit j with unit j.

    A batch's canonical directions follow its chance correlations, so a component that is still
    weaker than those gets no steady gradient and may never be learned. Fixed pairs have no such
    floor. For two views the maximum is the same, since the last layers can turn the codes.
    """

    def __init__(self, widths: list[int], n_components: int, ridge: float) -> None:
        super().__init__(widths, n_components, ridge)
        self.same_unit = np.tile(np.eye(n_components), (len(widths), len(widths)))
        self.upper = np.triu(self.within) > 0

    def total(self, covariance: Any) -> tuple[Any, Any]:
        a, d = covariance * self.between, covariance * self.definite + self.ridge * self.identity
        factor, failed = linalg.lapack.dpotrf(d, lower=1)
        if failed:
            raise DivergenceError(_NOT_FINITE)
        whitener = linalg.lapack.dtrtri(factor, lower=1)[0]
        # Block n is the sum of view n's whitened covariances with the other views.
        sums = (whitener @ a @ whitener.T @ self.same_unit) * self.within
        slope = self.same_unit * self.between - np.where(self.upper, sums, sums.T)
        return sums.trace() / len(self.widths), whitener.T @ slope @ whitener / len(self.widths)


class DeviceCorrelation(Correlation):
    """The same for two codes of k units each, never leaving the device, so a graph can hold it.

    The μ then come in pairs ±σ, and the positive ones are picked by the matrix sign function,
    which the Newton–Schulz iteration computes with products alone.
    """

    on_host = False

    def __init__(self, n_components: int, ridge: float, device: torch.device) -> None:
        super().__init__([n_components] * 2, n_components, ridge)
        self.mask = torch.from_numpy(self.within).to(device)
        self.eye = torch.eye(2 * n_components, dtype=torch.float64, device=device)

    def total(self, covariance: Any) -> tuple[Any, Any]:
        within = covariance * self.mask
        factor = torch.linalg.cholesky_ex(within + self.ridge * self.eye).L
        whitener = torch.linalg.solve_triangular(factor, self.eye, upper=False)
        sign = whitened = whitener @ (covariance - within) @ whitener.T
        for _ in range(_SIGN_ITERATIONS):
            sign = torch.addmm(sign, sign @ sign, sign, beta=1.5, alpha=-0.5)
        absolute = sign @ whitened
        return absolute.trace() / 2, whitener.T @ (sign - absolute) @ whitener / 2


def choose_objective(settings: Any, units: list[int], device: torch.device) -> Correlation:
    k, ridge = settings.n_components, settings.covariance_ridge
    if settings.objective == "matched":
        if settings.cuda_graph or set(units) != {k}:
            raise InputError(
                "The matched objective needs n_components outputs per view, and no cuda_graph."
            )
        return MatchedCorrelation(units, k, ridge)
    if settings.cuda_graph and units != [k, k]:
        raise InputError("cuda_graph needs two views with n_components outputs each.")
    return (
        DeviceCorrelation(k, ridge, device) if settings.cuda_graph else Correlation(units, k, ridge)
    )
