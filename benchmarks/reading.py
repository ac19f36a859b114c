"""Speed and memory of the table readers, beside Polars alone.

Run ``python benchmarks/reading.py [logs] [small] [stream]``. With no argument, it runs every section.
"""

import gzip
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from measure import best_seconds, reference_data, report

from verglas.readings import Column, ReadOptions, read_batches, read_station_log

SENSOR = (Column("time", "time", required=True), Column("label", "text"))
_PEAK = """
import sys
from reading import count_batched
count_batched(sys.argv[1])
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def timed(*jobs: Callable[[], object], rounds: int = 5) -> list[tuple[float, float]]:
    """Each job's best seconds on the clock and on the processor. The second holds up on a busy machine."""
    spent: list[list[float]] = [[] for _ in jobs]

    def run(at: int) -> None:
        start = time.process_time()
        jobs[at]()
        spent[at].append(time.process_time() - start)

    clock = best_seconds(*(partial(run, at) for at in range(len(jobs))), rounds=rounds)
    return list(zip(clock, map(min, spent), strict=True))


def compare(figure: str, ours: tuple[float, float], bare: tuple[float, float]) -> None:
    ratios = f"ratio {ours[0] / bare[0]:.2f}, CPU {ours[1] / bare[1]:.2f}"
    report(
        figure,
        f"{ours[0]:.3f} s, CPU {ours[1]:.3f} s",
        f"Polars {bare[0]:.3f} s, CPU {bare[1]:.3f} s; {ratios}",
    )


def logs() -> None:
    """The 1.6 million Lithuanian rows. Stray words in code columns stop a plain ``read_csv``."""
    folder = reference_data() / "stations/lithuania-eismoinfo/LOGS"
    paths, options = sorted(folder.iterdir()), ReadOptions(timezone="Europe/Vilnius")
    ours, typed, texts, at_once = timed(
        lambda: read_station_log(folder, options),
        lambda: pl.concat([pl.read_csv(path, ignore_errors=True) for path in paths], how="vertical_relaxed"),
        lambda: pl.concat([pl.read_csv(path, infer_schema=False) for path in paths]),
        lambda: pl.read_csv(paths, infer_schema=False),
    )
    compare("Lithuanian logs; Polars by file, typed", ours, typed)
    compare("Lithuanian logs; Polars by file, as text", ours, texts)
    compare("Lithuanian logs; Polars in one call, as text", ours, at_once)

    with TemporaryDirectory() as scratch:
        whole = Path(scratch, "all.csv")
        days = [gzip.decompress(path.read_bytes()) for path in paths]
        whole.write_bytes(days[0] + b"".join(day.partition(b"\n")[2] for day in days[1:]))
        times = timed(
            lambda: read_station_log(whole, options), lambda: pl.read_csv(whole, ignore_errors=True), rounds=3
        )
    compare("The same rows in one plain file; Polars typed", *times)


def small() -> None:
    folder = reference_data() / "stations"
    stockholm = next(folder.glob("stockholm-nortrip/*meteorology*"))
    times = timed(
        lambda: read_station_log(stockholm, ReadOptions(timezone="+01:00")),
        lambda: pl.read_csv(stockholm, separator="\t"),
    )
    compare("Stockholm, 8,760 rows", *times)
    seattle = next(folder.glob("seattle-sdot/*.gz"))
    options = ReadOptions({"surface_temp_f": "RoadSurfaceTemperature"}, "America/Los_Angeles")
    times = timed(lambda: read_station_log(seattle, options), lambda: pl.read_csv(seattle))
    compare("Seattle, 32,074 rows", *times)


def count_batched(path: str | Path) -> int:
    return sum(batch.frame.height for batch in read_batches(path, SENSOR, others="infer"))


def stream() -> None:
    """A simulated sensor log of four channels, whose tenfold length should need no more memory."""
    random, million = np.random.default_rng(0), 1_000_000
    with TemporaryDirectory() as scratch, Path(scratch, "sensor.csv").open("wb") as file:
        for part in range(10):
            seconds = 1_700_000_000 + np.arange(part * million, (part + 1) * million)
            channels = {f"ch{at}": random.normal(size=million).round(3) for at in range(4)}
            frame = pl.DataFrame({"time": pl.from_epoch(pl.Series(seconds)), **channels})
            frame.write_csv(file, include_header=part == 0, datetime_format="%Y-%m-%dT%H:%M:%SZ")
            file.flush()
            if part in (0, 9):
                command = [sys.executable, "-c", _PEAK, file.name]
                peak = int(subprocess.check_output(command, cwd=Path(__file__).parent)) / 1024
                report(f"Simulated sensor log, {part + 1} million rows: peak memory", f"{peak:.0f} MB")
        times = timed(
            lambda: count_batched(file.name), lambda: pl.read_csv(file.name, try_parse_dates=True), rounds=2
        )
    compare("The 10 million rows in batches; Polars whole, typed", *times)


if __name__ == "__main__":
    for section in (logs, small, stream):
        if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            section()
