"""Accuracy and speed of the case base. Sections: accuracy, search, build, exports (all by default)."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from measure import best_seconds, reference_data, report, run_command
from threadpoolctl import threadpool_limits

from verglas.cases import CaseBase, evaluation

EXAMPLES = Path(__file__).parent.parent / "examples" / "cases"
NUMBERS = {"post": 430.0, "day": 365.0, "minute": 1440.0}
CATEGORIES = {
    "type": [0.55, 0.25, 0.08, 0.05, 0.03, 0.02, 0.01, 0.01],
    "severity": [0.9, 0.08, 0.02],
    "weather": [0.6, 0.2, 0.1, 0.05, 0.03, 0.02],
}
# Table 1 of the paper.
WEIGHTS = dict(zip([*NUMBERS, *CATEGORIES], [0.209, 0.258, 0.214, 0.154, 0.046, 0.119], strict=True))


def simulated(count, seed):
    random = np.random.default_rng(seed)
    columns = {name: random.random(count) * top for name, top in NUMBERS.items()}
    for name, shares in CATEGORIES.items():
        words = pl.Series([f"{name} {level}" for level in range(len(shares))])
        columns[name] = words.gather(random.choice(len(shares), count, p=shares))
    return pl.DataFrame(columns)


def numpy_scan(frame):
    """The peer: float32 columns, small integer codes and a partial sort. It returns rows, not a frame."""
    numbers = {name: frame[name].to_numpy().astype(np.float32) for name in NUMBERS}
    slopes = {name: np.float32(WEIGHTS[name] / np.ptp(column)) for name, column in numbers.items()}
    words = {name: frame[name].unique().to_list() for name in CATEGORIES}
    code_of = {name: {word: code for code, word in enumerate(words[name])} for name in CATEGORIES}
    codes = {
        name: frame[name].replace_strict(code_of[name]).to_numpy().astype(np.int8) for name in CATEGORIES
    }
    weights = {name: np.float32(WEIGHTS[name]) for name in CATEGORIES}

    def scan(query):
        distance = np.zeros(frame.height, np.float32)
        for name, column in numbers.items():
            distance += slopes[name] * np.abs(column - query[name])
        for name, column in codes.items():
            distance += weights[name] * (column != code_of[name][query[name]])
        best = np.argpartition(distance, 50)[:50]
        best = best[np.argsort(distance[best])]
        return best, 1 - distance[best]

    return scan


def each_of(queries, answer):
    for query in queries:
        answer(query)


def search(_):
    for count, asked, rounds in ((3542, 300, 30), (50_000, 200, 5), (1_000_000, 100, 3)):
        frame, queries = simulated(count, 1), simulated(asked, 2).to_dicts()
        nearest, scan = partial(CaseBase.from_frame(frame, WEIGHTS).nearest, k=50), numpy_scan(frame)
        for query in queries[:20]:
            np.testing.assert_allclose(nearest(query)["similarity"], scan(query)[1], atol=1e-5)
        jobs = (partial(each_of, queries, answer) for answer in (nearest, scan))
        ours, peer = (seconds / asked * 1e6 for seconds in best_seconds(*jobs, rounds=rounds))
        beside = f"NumPy scan {peer:.1f} µs: {peer / ours:.1f} times"
        report(f"Top 50 of {count:,} simulated cases, as a frame", f"{ours:.1f} µs", beside)


def accuracy(folder):
    from sklearn.ensemble import HistGradientBoostingRegressor

    past, later = (
        reference_data() / "incidents/taiwan-freeway" / f"tidy-{year}.csv" for year in (2023, 2024)
    )
    base, answers = folder / "taiwan.verglas", folder / "answers.csv"
    build = ("cases", "build", past, "--outcome", "clearance_min", "-o", base)
    estimate = ("cases", "estimate", base, later, "--format", "csv")
    similar = ("cases", "similar", base, "route=國1", "km=K108+300", "time=08:30", "type=roll")
    for name, command in (
        ("build, 17,705 cases", build),
        ("estimate, 3,700 rows", estimate),
        ("similar", similar),
    ):
        seconds, megabytes = min(
            run_command(*command, output=answers if command is estimate else None) for _ in range(2)
        )
        report(f"Command {name}", f"{seconds:.1f} s, {megabytes:.0f} MB")

    train, test, got = pl.read_csv(past), pl.read_csv(later), pl.read_csv(answers)
    truth = test["clearance_min"]
    time = pl.col("time").str.head(16).str.to_datetime("%Y-%m-%dT%H:%M")
    table = (
        pl.concat([train, test])
        .with_columns(
            pl.col(pl.String).exclude("time").rank("dense"),
            time=time.dt.hour() + time.dt.minute() / 60,
            weekday=time.dt.weekday(),
        )
        .drop("clearance_min")
    )
    words = [train.schema.get(name) == pl.String and name != "time" for name in table.columns]
    with threadpool_limits(1):
        boosting = HistGradientBoostingRegressor(
            loss="absolute_error", categorical_features=words, random_state=0
        )
        boosted = boosting.fit(table[: train.height].to_numpy(), train["clearance_min"]).predict(
            table[train.height :].to_numpy()
        )
    report(
        "Taiwan 2024, MAE of the command",
        f"{(got['estimate'] - truth).abs().mean():.2f} min",
        f"gradient boosting {np.abs(boosted - truth.to_numpy()).mean():.2f} min",
    )
    covered = truth.is_between(got["low"], got["high"]).mean()
    report(
        "Taiwan 2024, coverage of the 80 % interval",
        f"{covered:.1%}",
        f"mean width {(got['high'] - got['low']).mean():.1f} min",
    )

    opened = CaseBase.load(base)
    for row in evaluation.score_estimates(opened, opened.read(later)[0]).to_dicts()[:-1]:
        report(
            f"  {row['method']}",
            f"{row['mae']:.2f} min",
            f"coverage {row['coverage']:.1%}, width {row['mean_width']:.1f}",
        )
    few = opened.estimate(test.select("route", "km", "time", "type")).frame
    report(
        "  from route, km, time and type alone",
        f"{(few['estimate'] - truth).abs().mean():.2f} min",
        f"coverage {truth.is_between(few['low'], few['high']).mean():.1%}",
    )
    paper = opened.refitted("entropy")
    for row in evaluation.experiment_summary(evaluation.paper_experiment(paper)).to_dicts():
        beside = f"max similarity {row['max_similarity']:.3f}, close in {row['close_share']:.1%}"
        report(
            f"Matching degree: {row['method']}, {row['retrieved']} cases",
            f"{row['matching_degree']:.4f}",
            beside,
        )
    query = {"route": "國1", "km": 108.3, "time": "2024-01-05 08:30", "type": "roll"}
    jobs = (partial(opened.advise, query), partial(opened.retain, query | {"clearance_min": 40}))
    for name, seconds in zip(("advise", "retain"), best_seconds(*jobs), strict=True):
        report(f"Library {name}", f"{seconds * 1000:.1f} ms")


def build(folder):
    table, base = folder / "simulated.csv", folder / "simulated.verglas"
    for count in (50_000, 200_000, 800_000):
        frame, random = simulated(count, 3), np.random.default_rng(4)
        frame.select(
            "type",
            "severity",
            "weather",
            time=pl.datetime(2020, 1, 1)
            + pl.duration(days=pl.col("day").cast(int), minutes=pl.col("minute").cast(int)),
            route=pl.Series(random.integers(1, 12, count)),
            km=pl.col("post").round(1),
            clearance_min=(
                pl.col("type").rank("dense") * pl.Series(random.lognormal(2.3, 0.7, count))
            ).round(),
        ).write_csv(table)
        seconds, megabytes = run_command("cases", "build", table, "-o", base)
        opening = best_seconds(partial(CaseBase.load, base), rounds=2)[0]
        report(
            f"Command build, {count:,} simulated cases with an outcome",
            f"{seconds:.1f} s, {megabytes:.0f} MB",
            f"opens in {opening:.2f} s",
        )


def exports(folder):
    for mapping in sorted(EXAMPLES.glob("*.toml")):
        data, base = reference_data() / "incidents" / mapping.stem, folder / f"{mapping.stem}.verglas"
        sources = sorted(data.glob("*.xlsx")) or [data]
        seconds, megabytes = run_command("cases", "build", *sources, "--mapping", mapping, "-o", base)
        report(
            f"Command build, {mapping.stem}",
            f"{seconds:.1f} s, {megabytes:.0f} MB",
            f"{len(CaseBase.load(base)):,} cases",
        )


if __name__ == "__main__":
    sections = {section.__name__: section for section in (accuracy, search, build, exports)}
    with tempfile.TemporaryDirectory() as scratch:
        for chosen in sys.argv[1:] or sections:
            sections[chosen](Path(scratch))
