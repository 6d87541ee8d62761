"""What a metric is given."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from commonview.datasets.store import Dataset


@dataclass
class Case:
    """One split of one embedding. `samples.views` holds the embedding, or every view's."""

    samples: Dataset
    seed: int
    paired: bool = True  # component j means the same in every view
    training: Any = None  # a function that gives the same embedding of the training rows
    widths: Sequence[int] = ()  # of the views, if the embedding is their concatenation
    memo: dict[str, Any] = field(default_factory=dict)  # for work that metrics share

    @property
    def z(self) -> np.ndarray:
        (embedding,) = self.samples.views.values()
        return embedding

    def labelled(self) -> tuple[np.ndarray, np.ndarray]:
        """The embedding of the samples that have a label, and those labels as numbers."""
        known = self.samples.labels != ""
        labels = np.unique(self.samples.labels[known].astype(str), return_inverse=True)[1]
        return self.z if known.all() else self.z[known], labels
