"""The icing forecast and the backtest as people read them. Import this inside a command: it loads Polars."""

from collections import Counter
from zoneinfo import ZoneInfo

import polars as pl

from verglas.cli import icing_night_report
from verglas.cli.options import Format
from verglas.cli.results import show
from verglas.icing import Backtest, Forecast, Status
from verglas.icing.outlook import WARNING_PROBABILITY
from verglas.icing.scoring import RELIABILITY_LEAD_MIN

_SITE_COLUMNS = r"^(name|status|minutes_to_.*|cause|now_c|freezing_point_c|state|age_min|reason|drivers)$"
_FILM_NOTE = r"^film_note$"
_NIGHT_COLUMNS = r"^(basis|weather_note|action|rule|treat_by|salted_at|salt_fails_at)$"


def show_forecast(forecast: Forecast, style: Format, zone: str) -> None:
    """A table has a line for each site. CSV and JSON have a row for each site and lead."""
    if style is not Format.TABLE:
        sites = forecast.sites.select("station", _SITE_COLUMNS, _NIGHT_COLUMNS, _FILM_NOTE)
        show(forecast.curves.join(sites, on="station", maintain_order="left"), style, zone=zone)
        return
    counts = Counter(forecast.sites["status"])
    issued = forecast.issued.astimezone(ZoneInfo(zone)).isoformat(timespec="seconds")
    hours = forecast.curves.select(pl.max("lead_min")).item() // 60
    summary = ", ".join(f"{counts[status]} {status}" for status in Status if counts[status])
    strips = icing_night_report.strips(forecast, zone)
    title = f"Issued {issued}, for {hours} h: {summary}\n"
    show(_ranked_table(forecast.sites, strips, zone), style, title=title)
    icing_night_report.show_rest(forecast, zone)


def _ranked_table(sites: pl.DataFrame, strips: pl.Series, zone: str) -> pl.DataFrame:
    minutes = pl.col("minutes_to_ice")
    is_long = bool(strips.count())
    onset = (pl.col("issued") + pl.duration(minutes=minutes)).dt.convert_time_zone(zone)
    clock = onset.dt.to_string(icing_night_report.DAY_AND_CLOCK if is_long else "%H:%M")
    ranged = pl.format("{} min ({}–{})", minutes, "minutes_to_ice_low", "minutes_to_ice_high")
    in_hours = (pl.col(f"minutes_to_ice{end}") / 60 for end in ("", "_low", "_high"))
    far = pl.format("{} h ({}–{})", *(hours.round().cast(pl.Int64) for hours in in_hours))
    ranged = pl.when(is_long & (minutes >= 180)).then(far).otherwise(ranged)
    frozen = pl.col("status") == Status.FROZEN.value

    def percent(column: str) -> pl.Expr:
        return (100 * pl.col(column)).round().cast(pl.Int64)

    table = sites.select(
        "station",
        "name",
        "status",
        pl.when(frozen).then(pl.lit("now")).otherwise(ranged).alias("ice in"),
        pl.when(~frozen).then(clock).alias("at"),
        "cause",
        *_film(sites),
        strips,
        percent("p_freeze").alias("freeze %"),
        percent("p_ice").alias("ice %"),
        pl.col("now_c").round(1).alias("now °C"),
        pl.col("lowest_c").round(1).alias("min °C"),
        pl.when(pl.col("freezing_point_c") != 0)
        .then(pl.col("freezing_point_c").round(1))
        .alias("freezes at °C"),
        pl.col("age_min").alias("age min"),
        pl.coalesce("reason", "drivers").alias("why"),
    )
    return table.select(column for column in table if column.count())


def _film(sites: pl.DataFrame) -> list[pl.Expr]:
    if "minutes_to_film_frozen" not in sites.columns:
        return []
    minutes = (pl.col(f"minutes_to_film_frozen{end}").round().cast(pl.Int64) for end in ("", "_low", "_high"))
    ranged = pl.format("{} min ({}–{})", *minutes)
    words = pl.concat_str(ranged, "film_note", separator="; ", ignore_nulls=True)
    return [pl.when(pl.col("minutes_to_ice").is_not_null()).then(words).alias("film frozen in")]


def show_backtest(result: Backtest, style: Format) -> None:
    """A table is a report in three parts. CSV and JSON have a row of scores for each lead."""
    if style is not Format.TABLE:
        show(result.scores, style)
        return
    scores = result.scores
    temperature = scores.select(scores.columns[: scores.get_column_index("freezings")])
    show(temperature, style, title="Surface temperature, beside no change and the same change as yesterday\n")
    title = (
        f"\nFreezing by the lead on a road not yet frozen, warned of at p_freeze ≥ {WARNING_PROBABILITY}\n"
    )
    show(scores.drop(temperature.columns[1:]), style, title=title)
    bar = pl.lit("█").repeat_by((20 * pl.col("froze")).round().cast(pl.Int64)).list.join("")
    title = (
        f"\nReliability within {RELIABILITY_LEAD_MIN // 60} h: the share that froze should match p_freeze\n"
    )
    show(result.reliability.with_columns(bar.alias("")), style, title=title)
