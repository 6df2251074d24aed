"""Fit linear models on some executions, and score them on the others.

A table is [execution, ..., column]. Every row of one execution falls in the same fold, so a model
is never scored on a near copy of what it was fitted on. Models are fitted and scored from second
moments alone, so that rival models share one pass over the rows.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from structure import Reals, standardised

# Each execution is held out once, and each model is fitted on three quarters of the sample.
FOLDS = 4
# A light ridge keeps collinear predictors solvable, and costs an exact law about 1% of its score.
RIDGE = 0.1

Columns = Sequence[int]


def fold_moments(table: Reals) -> Iterator[tuple[Reals, Reals]]:
    """Yield each fold's second moments, of the training rows and of the held-out rows.

    Both are taken about the training rows' mean. Columns are standardised, and the held-out moments
    are scaled so that all folds together give a column a variance of 1.
    """
    rows = standardised(table.reshape(-1, table.shape[-1]))
    overall = rows.T @ rows
    for fold in np.array_split(rows.reshape(len(table), -1, rows.shape[1]), FOLDS):
        held_out = fold.reshape(-1, rows.shape[1])
        training_rows = len(rows) - len(held_out)
        centre = -held_out.sum(axis=0) / training_rows
        training = (overall - held_out.T @ held_out) / training_rows - np.outer(centre, centre)
        unseen = held_out - centre
        yield training, unseen.T @ unseen / len(rows)


def explained(errors: list[Reals]) -> float:
    """Return the best model's mean R², from the errors [fold, model, column] of its predictions.

    The attacker gets every benefit: a column that it predicts worse than by the mean counts as 0
    and not against it, and a constant column counts as wholly explained.
    """
    return float(np.clip(1 - np.sum(errors, axis=0), 0, 1).mean(axis=-1).max())


def by_columns(table: Reals, rivals: Sequence[tuple[Columns, Columns]]) -> float:
    """Return the best score among regressions, each of some columns of a table on some others."""
    inputs, outputs = (np.array(side) for side in zip(*rivals, strict=True))
    among, across = (inputs[:, :, None], inputs[:, None]), (inputs[:, :, None], outputs[:, None])
    errors = []
    for training, held_out in fold_moments(table):
        gram = training[among] + RIDGE * np.eye(inputs.shape[1])
        weights = np.linalg.solve(gram, training[across])
        gain = (weights * (2 * held_out[across] - held_out[among] @ weights)).sum(axis=1)
        errors.append(held_out[outputs, outputs] - gain)
    return explained(errors)


def by_regression(rivals: Sequence[Reals], target: Reals) -> float:
    """Return the best score among regressions of one table on each of some equally wide ones."""
    targets, width = target.shape[-1], rivals[0].shape[-1]
    table = np.concatenate([target, *rivals], axis=-1)
    starts = range(targets, table.shape[-1], width)
    return by_columns(table, [(range(start, start + width), range(targets)) for start in starts])


def by_one_axis(table: Reals) -> float:
    """Return the score of the first principal component: each row as one number on one axis."""
    errors = []
    for training, held_out in fold_moments(table):
        axis = np.linalg.eigh(training).eigenvectors[:, -1]
        residue = np.eye(len(axis)) - np.outer(axis, axis)
        errors.append(np.diag(residue @ held_out @ residue))
    return explained(errors)
