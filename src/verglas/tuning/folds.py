"""Cross-validation folds that keep related rows together. Each function gives every row's fold number."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from verglas.errors import VerglasError


def time_folds(times: ArrayLike, count: int = 5) -> NDArray[np.intp]:
    """Cut time into at most ``count`` stretches of about equal rows. Equal times share a fold.

    >>> time_folds([30, 10, 20, 20, 40, 50], 2).tolist()
    [0, 0, 0, 0, 1, 1]
    """
    _, moment, sizes = np.unique(np.asarray(times), return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise VerglasError(f"Cross-validation needs rows from 2 different times, and there are {len(sizes)}.")
    stretch = ((np.cumsum(sizes) - sizes / 2) * count / sizes.sum() - 1e-9).astype(np.intp)
    return np.unique(stretch, return_inverse=True)[1][moment]


def block_folds(rows: int, count: int = 5) -> NDArray[np.intp]:
    """Cut rows that have neither time nor group into contiguous blocks, as neighbours tend to be alike."""
    return time_folds(np.arange(rows), count)


def group_folds(groups: ArrayLike, count: int = 5, *, labels: ArrayLike | None = None) -> NDArray[np.intp]:
    """Deal whole groups into at most ``count`` folds of about equal rows.

    With ``labels``, each class is also spread as evenly as the groups allow.
    """
    names, group = np.unique(np.asarray(groups), return_inverse=True)
    if len(names) < 2:
        raise VerglasError(
            f"Cross-validation needs rows from 2 different groups, and there are {len(names)}."
        )
    label = np.zeros_like(group) if labels is None else np.unique(np.asarray(labels), return_inverse=True)[1]
    shares = np.zeros((len(names), label.max() + 1))
    np.add.at(shares, (group, label), 1)
    shares /= shares.sum(axis=0)

    held = np.zeros((min(count, len(names)), shares.shape[1]))
    fold = np.empty(len(names), dtype=np.intp)
    for index in np.argsort(-shares.sum(axis=1), kind="stable"):
        fold[index] = np.lexsort((held.sum(axis=1), held @ shares[index]))[0]
        held[fold[index]] += shares[index]
    return fold[group]
