"""The baseline that learns nothing."""

from typing import Any, ClassVar

import numpy as np

from commonview.methods.base import Estimator
from commonview.methods.declaring import estimator
from commonview.methods.embeddings import Embedding


@estimator
class Raw(Estimator):
    """The scaled features themselves; the shared embedding is their concatenation.

    Examples
    --------
    >>> Raw().fit_transform([np.eye(4), np.eye(4)[:, :2]]).shape
    (4, 6)
    """

    paired: ClassVar[bool] = False
    fewest_views: ClassVar[int | None] = 1
    reduces: ClassVar[bool] = False

    def _fit(self, arrays: list[np.ndarray]) -> None:
        self._fit_scalers(arrays)

    def _project(self, arrays: list[Any]) -> Embedding:
        each = self._scaled(arrays)
        n_rows = next(len(x) for x in each if x is not None)
        filled = [
            np.tile(scaler.scaled_mean, (n_rows, 1)) if x is None else x
            for x, scaler in zip(each, self.scalers_, strict=True)
        ]
        return np.hstack(filled), each
