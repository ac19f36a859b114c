"""What a reader tells its user, gathered so that many files give few lines."""

import re
from collections.abc import Iterable
from threading import Lock


class Notes:
    """Remarks and tallies, each said once."""

    def __init__(self) -> None:
        self._remarks: list[str] = []
        self._lists: dict[str, list[str]] = {}
        self._tallies: dict[str, tuple[int, str]] = {}
        self._said: set[str] = set()
        self._lock = Lock()

    def add(self, remark: str) -> None:
        """Say a whole sentence."""
        if remark not in self._remarks:
            self._remarks.append(remark)

    def name(self, what: str, *names: str) -> None:
        """Add to the line that lists ``what``."""
        if names:
            self._lists.setdefault(what, []).extend(names)

    def count(self, what: str, number: int, example: str = "") -> None:
        """Add to the tally of ``what``. The earliest example is kept, whichever thread brings it."""
        if number:
            with self._lock:
                before, first = self._tallies.get(what, (0, example))
                self._tallies[what] = (before + number, min(first, example, key=_natural))

    def take(self) -> list[str]:
        """The lines not yet handed out. A stream thus reports each kind of thing once."""
        lines = {remark: remark for remark in self._remarks}
        lines |= {what: f"{what}: {listed(names, 16)}." for what, names in self._lists.items()}
        for what, (number, example) in sorted(self._tallies.items()):
            lines[what] = f"{what}: {number:,}" + (f" (first: {example})." if example else ".")
        new = [line for key, line in lines.items() if key not in self._said]
        self._said.update(lines)
        return new


def _natural(text: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), text)


def listed(names: Iterable[str], most: int = 12) -> str:
    """Distinct names with commas between, cut short when there are many."""
    distinct = [shortened(name, 200) for name in dict.fromkeys(names)]
    rest = f" and {len(distinct) - most} more" if len(distinct) > most else ""
    return ", ".join(distinct[:most]) + rest


def shortened(cell: object, most: int = 60) -> str:
    """A user's cell, fit to quote in one line."""
    text = " ".join(str(cell).split())
    return text if len(text) <= most else text[: most - 1] + "…"
