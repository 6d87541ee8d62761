"""How well labels can be predicted from an embedding."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler, minmax_scale

from commonview.evaluation.case import Case
from commonview.evaluation.svm import svm_weights


def svm_accuracy(case: Case) -> float:
    """The paper's XRMB score: a linear SVM, cross-validated in three unshuffled folds."""
    z, labels = case.labelled()
    x = np.column_stack([minmax_scale(z, (-1, 1)), np.ones(len(z))])
    scores = []
    for train, test in KFold(3).split(x):
        fitted, scored = _narrowed(x[train], x[test])
        classes = np.unique(labels[train])
        predicted = classes[(scored @ svm_weights(fitted, labels[train], classes)).argmax(axis=1)]
        scores.append(np.mean(predicted == labels[test]))
    return float(np.mean(scores))


def classifier_accuracy(case: Case) -> float:
    """Logistic regression, fitted on the training rows and scored on this split."""
    train = case.training()
    train, known = train.rows(train.labels != ""), case.samples.labels != ""
    (z,) = train.views.values()
    if not (known.any() and len(train)):
        return np.nan
    if len(set(train.labels)) == 1:
        return np.mean(case.samples.labels[known] == train.labels[0])
    scaler = StandardScaler().fit(z)
    z, scored = _narrowed(scaler.transform(z), scaler.transform(case.z[known]))
    return (
        LogisticRegression(max_iter=1000)
        .fit(z, train.labels)
        .score(scored, case.samples.labels[known])
    )


def _narrowed(train: np.ndarray, scored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wide rows within the training rows' span, where a ridged linear model's weights lie."""
    if train.shape[1] <= len(train):
        return train, scored
    values, vectors = np.linalg.eigh(train @ train.T)
    real = values > 1e-10 * values[-1]
    vectors, root = vectors[:, real], np.sqrt(values[real])
    return vectors * root, scored @ train.T @ vectors / root
