"""The paper's comparison of the four methods, over repeated splits and beside the median."""

from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np
import polars as pl

from verglas.errors import VerglasError
from verglas.icing.duration.baseline import BASELINE, beats_median
from verglas.icing.duration.examples import MIN_ROWS, Examples
from verglas.icing.duration.methods import METHODS
from verglas.icing.duration.training import fit
from verglas.progress import Progress, silent
from verglas.workers import in_pairs

CLOSE = 0.15
"""The paper's plots count an estimate as right within this share of the measured time."""
SCORES = ("r2", "mae", "mape", "mse")


@dataclass(frozen=True)
class Comparison:
    """What each method said in each split."""

    predictions: pl.DataFrame
    """``method, split, part`` (``train`` or ``test``), ``measured, predicted, low, high``."""
    histories: dict[str, list[list[float]]]
    """For each method with a swarm and each split, the best cross-validated R² after each iteration."""

    @property
    def scores(self) -> pl.DataFrame:
        """A row for each method: means over the splits, and standard deviations as ``_sd``.

        ``r2, mae, mape, mse`` are on the test rows, and ``train_r2`` … on the training rows. ``mape`` is a
        fraction, and leaves out durations of zero. ``coverage`` is the share inside the 80 % interval.
        """
        measured = pl.col("measured")
        error = (pl.col("predicted") - measured).abs()
        by_split = self.predictions.group_by("method", "part", "split", maintain_order=True).agg(
            r2=pl.when(measured.n_unique() > 1).then(1 - error.pow(2).mean() / measured.var(ddof=0)),
            mae=error.mean(),
            mape=(error / measured).filter(measured > 0).mean(),
            mse=error.pow(2).mean(),
            within_15_pct=(error <= CLOSE * measured).mean(),
            coverage=measured.is_between("low", "high").mean(),
        )

        def summary(part: str, prefix: str, *more: str) -> list[pl.Expr]:
            scores = pl.col(SCORES).filter(pl.col("part") == part)
            return [
                scores.mean().name.prefix(prefix),
                scores.std().name.map(lambda name: f"{prefix}{name}_sd"),
                *(pl.col(name).filter(pl.col("part") == part).mean() for name in more),
            ]

        test, train = summary("test", "", "within_15_pct", "coverage"), summary("train", "train_")
        return by_split.group_by("method", maintain_order=True).agg(*test, *train)

    @property
    def better_than_median(self) -> list[str]:
        """The methods whose test errors are below the median's by more than luck explains."""
        tested = self.predictions.filter(part="test").with_columns(
            error=(pl.col("predicted") - pl.col("measured")).abs()
        )
        errors = {name: tested.filter(method=name)["error"].to_numpy() for name in (*METHODS, BASELINE)}
        return [name for name in METHODS if beats_median(errors[name], errors[BASELINE])]


@dataclass(frozen=True)
class _Round:
    method: str
    split: int
    train: Examples
    test: Examples
    seed: int

    def play(self) -> tuple[pl.DataFrame, list[float]]:
        """The method's answers on both parts, and its swarm's history."""
        train, test, history = self.train, self.test, []
        values = np.vstack([train.values, test.values])
        if self.method == BASELINE:
            estimates = np.tile(np.quantile(train.minutes, [0.5, 0.1, 0.9]), (len(values), 1))
        else:
            model = fit(train, self.method, seed=self.seed)
            history = model.scores["history"]
            # Every method answers every row, so that all are scored on the same ones.
            filled = np.where(np.isnan(values), train.medians, values)
            estimates = np.column_stack(model.regression.predict(filled))
        answers = pl.DataFrame(estimates, schema=["predicted", "low", "high"], orient="row").select(
            pl.lit(self.method).alias("method"),
            pl.lit(self.split).alias("split"),
            pl.Series("part", ["train"] * len(train.minutes) + ["test"] * len(test.minutes)),
            pl.Series("measured", np.concatenate([train.minutes, test.minutes])),
            pl.all(),
        )
        return answers, history


def compare(
    examples: Examples,
    *,
    splits: int = 5,
    seed: int = 0,
    progress: Progress = silent,
    executor: Executor | None = None,
) -> Comparison:
    """Fit and tune every method anew on each split's training rows, and try it on that split's test rows."""
    if splits < 2:
        raise VerglasError("A comparison needs at least 2 splits.")
    parts = [(train, test) for train, test in examples.splits(splits) if len(train.minutes) >= MIN_ROWS]
    if len(parts) < 2:
        raise VerglasError(
            f"{examples.source}: too few rows to compare: {len(examples.minutes)}, split by "
            f"{examples.split_by}, do not leave {MIN_ROWS} to train on in two splits. Gather more."
        )
    frames = []
    histories: dict[str, list[list[float]]] = {name: [] for name, method in METHODS.items() if method.swarm}
    rounds = [
        _Round(method, split, train, test, seed + split)
        for method in (*METHODS, BASELINE)
        for split, (train, test) in enumerate(parts, 1)
    ]
    progress("Comparing", 0, len(rounds))
    for played, (answers, history) in in_pairs(_Round.play, rounds, executor):
        frames.append(answers)
        histories.get(played.method, []).append(history)
        progress("Comparing", len(frames), len(rounds))
    return Comparison(pl.concat(frames), histories)
