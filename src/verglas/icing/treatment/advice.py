"""For each site at risk, the matrix's action and the time by which to call the crew out."""

import polars as pl

from verglas.icing.outlook import EPISODE_MIN, Cause
from verglas.icing.treatment.matrix import Matrix

_TREND_MIN, _STEADY_WITHIN_C = 180, 0.5
_TIMES = ("callout_min", "route_min")


def advise(
    sites: pl.DataFrame, curves: pl.DataFrame, matrix: Matrix, stations: pl.DataFrame | None = None
) -> pl.DataFrame:
    """A forecast's ``sites`` with ``action``, ``rule`` (its number in the matrix) and ``treat_by``.

    ``treat_by`` is the early end of the onset's range, less call-out and route time: the station's own, or
    else the rule's. It is before the issue time where that is already too late. Advice ignores saltings.
    """
    rules = matrix.rules.with_row_index("rule", offset=1)
    fits = (
        # With no cause known, the road is taken to be wet, as it is for p_ice.
        (pl.col("event") == pl.col("cause").fill_null(Cause.REFREEZING.value)).fill_null(True)
        & (pl.col("trend") == pl.col("course")).fill_null(True)
        & (pl.col("coldest_c") >= pl.col("min_c")).fill_null(True)
        & (pl.col("coldest_c") < pl.col("max_c")).fill_null(True)
    )
    events = _events(sites, curves)
    chosen = events.join(rules, how="cross").filter(fits).sort("rule").unique("station", keep="first")
    advice = events.join(chosen.select("station", "rule", "action", *_TIMES), on="station", how="left")
    for name in _TIMES:
        if stations is not None and name in stations.columns:
            own = stations.select(pl.col("station").cast(pl.String), own=name).unique("station", keep="first")
            advice = (
                advice.join(own, on="station", how="left")
                .with_columns(pl.coalesce("own", name).alias(name))
                .drop("own")
            )
    no_rule = pl.format(
        "no rule in the matrix for {} at {} °C, {}", pl.col("cause").fill_null("ice"), "coldest_c", "course"
    )
    advice = advice.select(
        "station",
        pl.col("action").fill_null(no_rule),
        "rule",
        treat_in=(pl.col("onset") - pl.sum_horizontal(_TIMES)).floor().cast(pl.Int64),
    )
    unknown = pl.when(pl.col("p_ice").is_null()).then(pl.lit("no forecast: judge this site by other means"))
    return (
        sites.join(advice, on="station", how="left", maintain_order="left")
        .with_columns(
            pl.col("action").fill_null(unknown), treat_by=pl.col("issued") + pl.duration(minutes="treat_in")
        )
        .drop("treat_in")
    )


def _events(sites: pl.DataFrame, curves: pl.DataFrame) -> pl.DataFrame:
    """The sites at risk, with the coldest surface of their first spell, and its course from the onset."""
    is_snowy = pl.col("state") == "snow"
    # Snow that lies now is not kept waiting for ice that comes later.
    snow_first = is_snowy & pl.col("cause").ne_missing(Cause.FREEZING_RAIN.value)
    at_risk = sites.select(
        "station",
        "now_c",
        cause=pl.when(snow_first).then(pl.lit(Cause.SNOW.value)).otherwise("cause"),
        onset=pl.when(is_snowy).then(0).otherwise("minutes_to_ice_low"),
        likeliest=pl.col("minutes_to_ice").fill_null(0),
    ).drop_nulls("onset")
    lead, surface = pl.col("lead_min"), pl.col("surface_temp_c")
    change = surface.filter(lead <= pl.col("likeliest") + _TREND_MIN).last() - surface.first()
    return (
        at_risk.join(curves.select("station", "lead_min", "surface_temp_c"), on="station")
        .filter(lead.is_between(pl.col("onset") - 59, pl.col("likeliest") + EPISODE_MIN))
        .sort("lead_min")
        .group_by("station")
        .agg(
            pl.first("cause", "onset"),
            coldest_c=surface.min().round(1),
            course=pl.when(change < -_STEADY_WITHIN_C)
            .then(pl.lit("falling"))
            .when(change > _STEADY_WITHIN_C)
            .then(pl.lit("rising"))
            .otherwise(pl.lit("steady")),
        )
    )
