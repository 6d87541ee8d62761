"""The linear CCA that turns the encoders' codes into embeddings: the paper's A_x and A_y."""

import numpy as np
from torch import Tensor

from commonview.methods.deep.objective import Correlation
from commonview.methods.embeddings import signs
from commonview.methods.linear import SAMPLES_PER_DIMENSION
from commonview.methods.views import row_blocks


class Head:
    """Fitted on codes shaped (units of all views, samples)."""

    def __init__(self, codes: Tensor, objective: Correlation) -> None:
        z = codes.cpu().numpy()
        n, k, units = z.shape[1], objective.k, objective.widths
        self.cuts = np.cumsum(units)[:-1]
        self.mean = z.mean(axis=1, dtype=float)
        centred = (z[:, rows] - self.mean[:, None] for rows in row_blocks(n, len(z)))
        self.covariance = covariance = sum((part @ part.T for part in centred), np.zeros(1)) / n
        # The training ridge stays only where the codes are too wide for plain CCA.
        ridge = objective.ridge
        if n > SAMPLES_PER_DIMENSION * max(units):
            scales = [part.mean() for part in np.split(np.diag(covariance), self.cuts)]
            ridge = np.repeat(scales, units) * 1e-9 + 1e-30
        values, w = objective.solve(covariance, ridge)
        self.correlations = np.clip(values[::-1] / (len(units) - 1), 0, 1)
        w = w[:, ::-1] * signs(covariance @ w[:, ::-1])
        own = np.split(w * ((covariance * objective.within) @ w), self.cuts)
        deviations = np.sqrt(np.maximum([part.sum(axis=0) for part in own], 1e-30))
        self.weights = [
            part / d for part, d in zip(np.split(w, self.cuts), deviations, strict=True)
        ]
        total = np.sqrt(np.maximum((w * (covariance @ w)).sum(axis=0), 1e-30))
        self.mixing = (deviations / total)[:, None, :] * np.eye(k)
        self.objective = objective

    def embed(self, codes: Tensor) -> list[np.ndarray]:
        parts = np.split(codes.cpu().numpy() - self.mean[:, None], self.cuts)
        return [part.T @ weights for part, weights in zip(parts, self.weights, strict=True)]

    def collapse(self) -> str | None:
        """Why the embedding means nothing, if it does."""
        rows = np.split(np.arange(len(self.mean)), self.cuts)
        for view, own in enumerate(rows):
            variances = np.linalg.eigvalsh(self.covariance[np.ix_(own, own)])[::-1]
            if variances[0] < self.objective.ridge:
                return f"view {view}'s code has shrunk below the covariance ridge"
            rank = int((variances > 1e-10 * variances[0]).sum())
            if rank < self.objective.k:
                return f"view {view}'s code varies in {rank} of {self.objective.k} dimensions"
        return None
