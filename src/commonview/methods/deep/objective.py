"""The correlation objective and its gradient in closed form, for any number of views.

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

from commonview.errors import DivergenceError
from commonview.methods.singular import leading_singular

# Past this size, computing only the leading eigenvectors is faster.
_SMALL = 40
_SIGN_ITERATIONS = 40
_NOT_FINITE = "the encoders' outputs are no longer finite"


class Correlation:
    """Maps codes, shaped (units of all views, samples), to the objective and its gradient."""

    on_host = True

    def __init__(self, widths: list[int], n_components: int, ridge: float) -> None:
        self.widths, self.k, self.ridge = widths, n_components, ridge
        self.within = linalg.block_diag(*(np.ones((width, width)) for width in widths))
        self.between = 1 - self.within
        self.scale = 1 / (n_components * (len(widths) - 1))

    @np.errstate(all="ignore")
    def solve(
        self, covariance: np.ndarray, ridge: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The k largest μ, in rising order, and their w."""
        a, d = self._split(covariance, ridge)
        try:
            if len(a) > _SMALL:
                return self._leading(a, d)
            values, vectors, failed = linalg.lapack.dsygv(a, d)
            if failed:
                raise linalg.LinAlgError
        except linalg.LinAlgError:
            raise DivergenceError(_NOT_FINITE) from None
        return values[-self.k :], vectors[:, -self.k :]

    def _split(
        self, covariance: np.ndarray, ridge: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray]:
        """A and D."""
        if not np.isfinite(covariance.trace()):
            raise DivergenceError(_NOT_FINITE)
        d = covariance * self.within
        diagonal = d.reshape(-1)[:: len(d) + 1]
        diagonal *= 1 + 1e-12  # keeps D definite when the codes dwarf the ridge
        diagonal += ridge
        return covariance * self.between, d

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

    def __call__(self, codes: Tensor) -> tuple[Any, Tensor]:
        """The objective, and the gradient of its negative with respect to the codes."""
        n = codes.shape[1]
        centred: Any = codes.to(torch.float64, copy=True)
        if self.on_host and codes.is_cpu:
            centred = centred.numpy()  # the same memory, behind cheaper calls
        centred -= centred.sum(1)[:, None] / n
        value, slope = self._of_covariance(centred @ centred.T, n - 1)
        return value, torch.as_tensor(slope @ centred).to(codes.dtype)

    def _of_covariance(self, scatter: Any, dof: int) -> tuple[Any, Any]:
        # The matrix is small, so even from a GPU, LAPACK on the host solves it soonest.
        remote = isinstance(scatter, Tensor)
        total, slope = self._total((scatter.cpu().numpy() if remote else scatter) / dof)
        slope *= 2 * self.scale / dof
        return total * self.scale, torch.from_numpy(slope).to(scatter.device) if remote else slope

    def _total(self, covariance: np.ndarray) -> tuple[float, np.ndarray]:
        """The sum of the μ, and the gradient of its negative with respect to the covariance."""
        values, w = self.solve(covariance, self.ridge)
        return values.sum(), np.where(self.within, (w * values) @ w.T, -w @ w.T)


class MatchedCorrelation(Correlation):
    """Whitens each code of k units by Cholesky, then correlates unit j with unit j.

    A batch's canonical directions follow its chance correlations, so a component that is still
    weaker than those gets no steady gradient and may never be learned. Fixed pairs have no such
    floor. For two views the maximum is the same, since the last layers can turn the codes.
    """

    def __init__(self, widths: list[int], n_components: int, ridge: float) -> None:
        super().__init__(widths, n_components, ridge)
        self.same_unit = np.tile(np.eye(n_components), (len(widths), len(widths)))

    def _total(self, covariance: np.ndarray) -> tuple[float, np.ndarray]:
        a, d = self._split(covariance, self.ridge)
        factor, failed = linalg.lapack.dpotrf(d, lower=1)
        if failed:
            raise DivergenceError(_NOT_FINITE)
        whitener = linalg.lapack.dtrtri(factor, lower=1)[0]
        # Block n is the sum of view n's whitened covariances with the other views.
        sums = (whitener @ a @ whitener.T @ self.same_unit) * self.within
        slope = np.triu(sums) + np.triu(sums, 1).T - self.same_unit * self.between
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

    def _of_covariance(self, scatter: Tensor, dof: int) -> tuple[float | Tensor, Tensor]:
        covariance = scatter / dof
        within = covariance * self.mask
        factor = torch.linalg.cholesky_ex(within + self.ridge * self.eye).L
        whitener = torch.linalg.solve_triangular(factor, self.eye, upper=False)
        sign = whitened = whitener @ (covariance - within) @ whitener.T
        for _ in range(_SIGN_ITERATIONS):
            sign = torch.addmm(sign, sign @ sign, sign, beta=1.5, alpha=-0.5)
        absolute = sign @ whitened
        slope = whitener.T @ (absolute - sign) @ whitener * (self.scale / dof)
        return absolute.trace() * (self.scale / 2), slope
