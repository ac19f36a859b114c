"""Speed and memory of the table readers, beside Polars alone."""

import gzip
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measure import best_seconds, reference_data, report, run_command
from verglas.readings import Column, ReadOptions, read_batches, read_station_log

_SENSOR = (Column("time", "time", required=True), Column("label", "text"))
_PEAK = """
import sys
from benchmarks.reading import count_batched
count_batched(sys.argv[1])
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""
Job = Callable[[], object]


def _compare(figure: str, ours: Job, peers: dict[str, Job], rounds: int = 5) -> None:
    """By the clock and by processor time. The second holds up on a busy machine."""
    jobs = [ours, *peers.values()]
    spent: list[list[float]] = [[] for _ in jobs]

    def run(at: int) -> None:
        start = time.process_time()
        jobs[at]()
        spent[at].append(time.process_time() - start)

    clock = best_seconds(*(partial(run, at) for at in range(len(jobs))), rounds=rounds)
    cpu = list(map(min, spent))
    for at, peer in enumerate(peers, 1):
        ratios = f"ratio {clock[0] / clock[at]:.2f}, CPU {cpu[0] / cpu[at]:.2f}"
        report(figure, f"{clock[0]:.3f} s, CPU {cpu[0]:.3f} s", f"Polars {peer} {clock[at]:.3f} s; {ratios}")


def logs(scratch: Path) -> None:
    """The 1.6 million Lithuanian rows, as daily files and as one file."""
    folder = reference_data() / "stations/lithuania-eismoinfo/LOGS"
    paths, options = sorted(folder.iterdir()), ReadOptions(timezone="Europe/Vilnius")
    # Stray words in the code columns stop a plain read_csv.
    typed = partial(pl.read_csv, ignore_errors=True)
    peers: dict[str, Job] = {
        "by file, typed": lambda: pl.concat(map(typed, paths), how="vertical_relaxed"),
        "in one call, as text": lambda: pl.read_csv(paths, infer_schema=False),
    }
    _compare("Lithuania, 202 gzip files", lambda: read_station_log(folder, options), peers, rounds=3)

    whole = scratch / "all.csv"
    days = [gzip.decompress(path.read_bytes()) for path in paths]
    whole.write_bytes(days[0] + b"".join(day.partition(b"\n")[2] for day in days[1:]))
    peers = {"typed": lambda: typed(whole)}
    _compare("Lithuania, one plain file", lambda: read_station_log(whole, options), peers, rounds=3)


def small(scratch: Path) -> None:
    """Two small real logs, through the library and the command."""
    folder = reference_data() / "stations"
    stockholm = next(folder.glob("stockholm-nortrip/*meteorology*"))
    ours = partial(read_station_log, stockholm, ReadOptions(timezone="+01:00"))
    _compare("Stockholm, 8,760 rows", ours, {"typed": lambda: pl.read_csv(stockholm, separator="\t")})

    seattle = next(folder.glob("seattle-sdot/*.gz"))
    options = ReadOptions({"surface_temp_f": "RoadSurfaceTemperature"}, "America/Los_Angeles")
    peers: dict[str, Job] = {"with times as text": lambda: pl.read_csv(seattle)}
    _compare("Seattle, 32,074 rows", lambda: read_station_log(seattle, options), peers)

    seconds, megabytes = min(
        run_command("icing", "check", stockholm, "--timezone", "+01:00") for _ in range(3)
    )
    bare = [
        sys.executable,
        "-c",
        "import polars, sys; polars.read_csv(sys.argv[1], separator='\\t')",
        stockholm,
    ]
    (peer,) = best_seconds(lambda: subprocess.run(bare, check=True), rounds=3)
    measured = f"{seconds:.2f} s, {megabytes:.0f} MB"
    report(
        "Stockholm, read and checked by the command", measured, f"a Polars process that reads {peer:.2f} s"
    )


def count_batched(path: str | Path) -> int:
    return sum(batch.frame.height for batch in read_batches(path, _SENSOR, others="infer"))


def stream(scratch: Path) -> None:
    """A simulated sensor log of four channels, whose tenfold length should need no more memory."""
    random, million, path = np.random.default_rng(0), 1_000_000, scratch / "sensor.csv"
    with path.open("wb") as file:
        for part in range(10):
            seconds = 1_700_000_000 + np.arange(part * million, (part + 1) * million)
            channels = {f"ch{at}": random.normal(size=million).round(3) for at in range(4)}
            frame = pl.DataFrame({"time": pl.from_epoch(pl.Series(seconds)), **channels})
            frame.write_csv(file, include_header=part == 0, datetime_format="%Y-%m-%dT%H:%M:%SZ")
            file.flush()
            if part in (0, 9):
                peak = subprocess.check_output(
                    [sys.executable, "-c", _PEAK, path], cwd=Path(__file__).parents[1]
                )
                report(f"Simulated sensor log, {part + 1} million rows: peak memory", f"{int(peak) >> 10} MB")
    peers: dict[str, Job] = {"whole, typed": lambda: pl.read_csv(path, try_parse_dates=True)}
    _compare("The 10 million rows in batches", lambda: count_batched(path), peers, rounds=2)


SECTIONS = (logs, small, stream)
