"""The correlation between the views' embeddings."""

import numpy as np

from commonview.evaluation.case import Case
from commonview.methods.covariates import Covariates, without
from commonview.methods.embeddings import correlations
from commonview.methods.mcca import MCCA

_FEWEST_OF_A_CLASS = 5


def _per_component(case: Case) -> np.ndarray:
    if "correlations" not in case.memo:
        case.memo["correlations"] = _correlations(case)
    return case.memo["correlations"]


def _correlations(case: Case) -> np.ndarray:
    each = list(case.samples.views.values())
    if not case.paired and case.training:
        # PCA doesn't pair components across views, so pair them on the training rows.
        train = list(case.training().views.values())
        each = (
            MCCA(min(max(len(train[0]) // 2, 1), *(z.shape[1] for z in train)), ridge=0)
            .fit(train)
            .transform_views(each)
        )
    if case.samples.covariates:  # a network can tell a batch by more than its mean
        classes = Covariates(case.samples.covariates).classes(_FEWEST_OF_A_CLASS)
        each = [without(classes, z) for z in each]
    return correlations(each)


def mean(case: Case) -> float:
    """Pearson's r, averaged over components and pairs of views."""
    return _per_component(case).mean()


def first(case: Case) -> float:
    """Pearson's r of the first component."""
    return _per_component(case)[0]
