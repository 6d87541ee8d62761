"""Letting the test see a link among a few features of wide views.

Features that follow one factor also follow each other. So each view's groups of such features are
found on its own, by sparse CCA between two halves of its features. That never looks at another
view, and a sample's scores change sign with it, so the flips stay valid.
"""

from collections.abc import Iterable

import numpy as np

from commonview.evaluation.links import Weighting, principal
from commonview.methods.sparse_search import Search

WIDE = 100  # features, below which the usual weightings see every link
_SPARE = 2  # groups beyond the number of components, since a view has some of its own
_MOST_VIEWS_MIXED = 3


def sparse_weightings(
    views: Iterable[np.ndarray], count: int, usual: list[Weighting]
) -> list[Weighting]:
    """Groups against groups, and each view's groups against all features of the others."""
    groups = {v: _groups(x, count + _SPARE) for v, x in enumerate(views) if x.shape[1] >= WIDE}
    dense = usual[0].views
    choices = [list(groups)] * bool(groups)
    choices += [[v] for v in groups] * (1 < len(groups) <= _MOST_VIEWS_MIXED)
    return [
        Weighting([groups[v] if v in own else x for v, x in enumerate(dense)]) for own in choices
    ]


def _groups(x: np.ndarray, count: int) -> np.ndarray:
    order = np.random.default_rng(0).permutation(x.shape[1])
    halves = [x[:, own].astype(np.float32) for own in np.array_split(order, 2)]
    links = Search(halves, np.ones((2, len(x)), bool), None).links(min(count, len(x) // 5 + 1))
    scores = [link.scores[0][0] + link.scores[1][0] for link in links] or [
        x[:, np.abs(x).sum(axis=0).argmax()]
    ]
    basis = principal(np.array(scores, float).T)[0]
    return basis / basis.shape[1] ** 0.25
