"""How well labels or an outcome can be predicted from an embedding."""

from collections.abc import Callable

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from sklearn.preprocessing import minmax_scale

from commonview.evaluation.case import Case
from commonview.evaluation.heads import Block, fit_head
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


def _balanced_accuracy(y: np.ndarray, predicted: np.ndarray, _: np.ndarray) -> float:
    return float(np.mean([(predicted[y == c].argmax(axis=1) == c).mean() for c in np.unique(y)]))


def _auc(y: np.ndarray, predicted: np.ndarray, _: np.ndarray) -> float:
    if len(classes := np.unique(y).astype(int)) < 2:
        return np.nan
    return float(np.mean([roc_auc_score(y == c, predicted[:, c]) for c in classes]))


def _rmse(y: np.ndarray, predicted: np.ndarray, _: np.ndarray) -> float:
    return float(np.sqrt(np.mean((y - predicted[:, 0]) ** 2)))


def _r2(y: np.ndarray, predicted: np.ndarray, training: np.ndarray) -> float:
    """Against guessing the training mean, since a small fold's own mean is no fair guess."""
    guess = np.mean((y - np.nanmean(training)) ** 2)
    return float(1 - _rmse(y, predicted, training) ** 2 / guess) if guess else np.nan


# Each takes the truth, the predictions and the training rows' truth.
CLASS_SCORES = {"balanced_accuracy": _balanced_accuracy, "auc": _auc}
NUMBER_SCORES = {"r2": _r2, "rmse": _rmse}


def classifier_accuracy(case: Case) -> float:
    """Of a head that is tuned and fitted on the training rows, as are the four below."""
    return _scored(case, lambda y, found, _: np.mean(found.argmax(axis=1) == y), "as they come")


def balanced_accuracy(case: Case) -> float:
    return _scored(case, _balanced_accuracy, "balanced")


def auc(case: Case) -> float:
    return _scored(case, _auc, "balanced")


def r2(case: Case) -> float:
    return _scored(case, _r2, "number")


def rmse(case: Case) -> float:
    return _scored(case, _rmse, "number")


def _scored(case: Case, score: Callable, kind: str) -> float:
    if kind not in case.memo:
        train, n_classes = case.training(), 0
        if kind == "number":
            fitted, truth = train.outcome, case.samples.outcome
        else:
            both = np.concatenate([train.labels, case.samples.labels]).astype(str)
            classes = np.unique(both[both != ""])
            codes = np.where(both == "", np.nan, classes.searchsorted(both))
            (fitted, truth), n_classes = np.split(codes, [len(train)]), len(classes)
        rows, known = np.flatnonzero(~np.isnan(fitted)), ~np.isnan(truth)
        if len(rows) < 2 or not known.any():
            return np.nan
        (z,) = train.views.values()
        cuts = np.cumsum(case.widths)[:-1].tolist()
        blocks = [Block(part) for part in np.split(z.astype(float), cuts, axis=1)]
        head = fit_head(blocks, fitted, rows, n_classes, train.groups, kind == "balanced")[0]
        case.memo[kind] = truth[known], head(np.split(case.z[known], cuts, axis=1)), fitted
    return float(score(*case.memo[kind]))


def _narrowed(train: np.ndarray, scored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wide rows within the training rows' span, where a ridged linear model's weights lie."""
    if train.shape[1] <= len(train):
        return train, scored
    values, vectors = np.linalg.eigh(train @ train.T)
    real = values > 1e-10 * values[-1]
    vectors, root = vectors[:, real], np.sqrt(values[real])
    return vectors * root, scored @ train.T @ vectors / root
