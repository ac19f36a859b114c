"""What a card tells a person, in the same form for every kind of model."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import polars as pl

_DEEPEST = 4


class Entry(NamedTuple):
    """One thing that a card says, under a name such as ``training.readings.dry``."""

    name: str
    value: Any

    @property
    def is_table(self) -> bool:
        """Whether the value is a list of records, such as the scores at each lead."""
        rows = self.value
        return isinstance(rows, list) and bool(rows) and all(isinstance(row, dict) for row in rows)


def entries(card: dict[str, Any]) -> Iterator[Entry]:
    """The kind, version, inputs, training data and scores. What is empty is left out."""
    for name in ("kind", "version", "inputs", "training", "scores"):
        yield from _flat(name, card.get(name))


def _flat(name: str, value: Any, depth: int = 0) -> Iterator[Entry]:
    if isinstance(value, dict) and depth < _DEEPEST:
        for key, part in value.items():
            yield from _flat(f"{name}.{key}", part, depth + 1)
    elif value not in (None, [], ""):
        yield Entry(name, value)


def period_of(table: "pl.DataFrame") -> dict[str, str]:
    """The ``from`` and ``until`` of a card's training data. Empty where the ``time`` column has no dates."""
    import polars as pl

    if table.schema.get("time") not in (pl.Datetime, pl.Date) or not table["time"].count():
        return {}
    first, last = table.select(first=pl.col("time").min(), last=pl.col("time").max()).row(0)
    return {"from": first.isoformat(), "until": last.isoformat()}
