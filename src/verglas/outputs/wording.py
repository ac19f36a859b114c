"""Messages in words, for somebody woken by their phone. What to do comes first, and times are local."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from verglas.network.terms import AlertKind, AlertStatus, Level
from verglas.outputs.messages import Message

_LATE, _SAME_DAY = timedelta(minutes=10), timedelta(hours=12)
# Never "closed": beside a road's name, that would say that the road is.
_SLIPPERY, _LAST_SLIPPERY, _EXPECTED, _UNKNOWN, _SILENT, _CLEAR, _SILENCE_ENDED = _GROUPS = (
    "slippery now",
    "slippery when last seen",
    "may ice",
    "ended with no all-clear",
    "silent",
    "all clear",
    "silence alert ended",
)


@dataclass(frozen=True)
class Wording:
    """How messages read in one zone, at the moment of sending."""

    zone: tzinfo
    now: datetime

    def note(self, messages: Sequence[Message], room: int) -> tuple[str, str]:
        """One title and one body for them all, within ``room`` characters and a line break between them."""
        # Only the last word on each site counts: an old all-clear must not stand beside a new warning.
        last = {(each.after.kind, each.after.site_id or each.after.feed_id): each for each in messages}
        latest = sorted(last.values(), key=self._rank)
        first = latest[0]
        mark = "EXERCISE: " if first.exercise and first.type != "test" else ""
        title = _cut(mark + (self._title(first) if len(latest) == 1 else self._tally(latest)), room * 3 // 4)
        room -= len(title) + 2
        body = _fitted(self._sentences(first), " ", room) if len(latest) == 1 else self._listing(latest, room)
        link = first.url if len(latest) == 1 else first.url and f"{first.url.rpartition('/')[0]}/alerts"
        return title, _fitted([body, *filter(None, [link]), *first.credits], "\n", room)

    def _title(self, message: Message) -> str:
        alert = message.after
        if message.type != "end":
            return f"{'Unanswered: ' if alert.status is AlertStatus.ESCALATED else ''}{alert.title}"
        if message.all_clear:
            return f"All clear at {_name(message)}"
        if alert.kind is AlertKind.ICE:
            return f"No all-clear, but the alert has ended at {_name(message)}"
        return f"Alert ended: {alert.title}"

    def _sentences(self, message: Message) -> list[str]:
        alert, sentences = message.after, []
        group, is_open = _group(message), message.type in ("new", "update")
        if group in (_SLIPPERY, _LAST_SLIPPERY, _EXPECTED) and (treat := self._treat(message)):
            sentences.append(f"{treat[0].upper()}{treat[1:]}.")
        if self.now - message.timestamp > _LATE:
            sentences.append(f"As of {self._clock(message.timestamp)}.")
        if group == _EXPECTED and alert.ice_at and not alert.blind:
            odds = "" if alert.p_ice is None else f" ({min(alert.p_ice, 0.99):.0%})"
            sentences.append(
                f"{(alert.cause or 'ice').capitalize()} from about {self._clock(alert.ice_at)}{odds}."
            )
        elif is_open:
            sentences.append(alert.detail)
        news = message.text.removeprefix(f"{alert.title}.").strip()
        if not is_open or news != alert.detail:
            sentences.append(news)
        if message.site and message.site.post:
            sentences.append(f"{message.site.post}.")
        return [" ".join(each.split()) for each in sentences if each]

    def _tally(self, messages: Sequence[Message]) -> str:
        counts = Counter(map(_group, messages))
        tally = ", ".join(f"{counts[name]} {name}" for name in _GROUPS if counts[name])
        unanswered = sum(each.after.status is AlertStatus.ESCALATED for each in messages)
        return f"{len(messages)} alerts{f' ({unanswered} unanswered)' if unanswered else ''}: {tally}"

    def _listing(self, messages: Sequence[Message], room: int) -> str:
        lines: list[str] = []
        room -= len(f"\n+{len(messages)} more")
        for message in messages:
            group = _group(message)
            line = f"{_name(message)}: {self._treat(message) or group if group == _EXPECTED else group}"
            if (room := room - len(line) - 1) < 0:
                return "\n".join([*lines, f"+{len(messages) - len(lines)} more"])
            lines.append(line)
        return "\n".join(lines)

    def _treat(self, message: Message) -> str:
        alert = message.after
        if alert.level is Level.DANGER or (alert.treat_by and alert.treat_by <= self.now):
            return "treat now"
        return f"treat by {self._clock(alert.treat_by)}" if alert.treat_by else ""

    def _clock(self, time: datetime) -> str:
        local = time.astimezone(self.zone)
        return f"{local:%H:%M}" if abs(time - self.now) < _SAME_DAY else f"{local:%a %H:%M}"

    def _rank(self, message: Message) -> tuple[int, datetime, str]:
        alert = message.after
        return _GROUPS.index(_group(message)), alert.treat_by or alert.raised_at, _name(message)


def _group(message: Message) -> str:
    alert, is_over = message.after, message.type in ("end", "test")
    if alert.kind is not AlertKind.ICE:
        return _SILENCE_ENDED if is_over else _SILENT
    if is_over:
        return _CLEAR if message.all_clear else _UNKNOWN
    if alert.level is Level.WARNING:
        return _EXPECTED
    return _LAST_SLIPPERY if alert.blind else _SLIPPERY


def _name(message: Message) -> str:
    return message.site.name if message.site else message.after.site_id or message.after.feed_id or ""


def _cut(text: str, room: int) -> str:
    return text if len(text) <= room else f"{text[: room - 3]}..."


def _fitted(parts: Sequence[str], between: str, room: int) -> str:
    """The first part, and each further one for which there is room."""
    text = _cut(parts[0], room) if parts else ""
    for part in parts[1:]:
        if len(text) + len(between) + len(part) <= room:
            text += between + part
    return text
