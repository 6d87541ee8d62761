"""How well labels can be predicted from an embedding."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import StandardScaler, minmax_scale
from sklearn.svm import LinearSVC

from commonview.evaluation.case import Case


def svm_accuracy(case: Case) -> float:
    """The paper's XRMB score: a linear SVM, cross-validated in three unshuffled folds."""
    z, labels = case.labelled()
    svm = LinearSVC(dual=False)
    return cross_val_score(
        svm, minmax_scale(z, (-1, 1)), labels, cv=KFold(3), error_score="raise"
    ).mean()


def classifier_accuracy(case: Case) -> float:
    """Logistic regression, fitted on the training rows and scored on this split."""
    assert case.training
    train = case.training()
    train, known = train.rows(train.labels != ""), case.samples.labels != ""
    (z,) = train.views.values()
    if not (known.any() and len(train)):
        return np.nan
    if len(set(train.labels)) == 1:
        return np.mean(case.samples.labels[known] == train.labels[0])
    scaler = StandardScaler().fit(z)
    z, scored = scaler.transform(z), scaler.transform(case.z[known])
    if z.shape[1] > len(z):  # the weights lie in the training rows' span, so only that matters
        values, vectors = np.linalg.eigh(z @ z.T)
        real = values > 1e-10 * values[-1]
        to_span = vectors[:, real] / np.sqrt(values[real])
        z, scored = vectors[:, real] * np.sqrt(values[real]), scored @ z.T @ to_span
    return (
        LogisticRegression(max_iter=1000)
        .fit(z, train.labels)
        .score(scored, case.samples.labels[known])
    )
