"""One sensor's readings, one at a time or many at once, through the same compiled steps."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from verglas.errors import VerglasError
from verglas.radar.compiled import Floats, bound
from verglas.radar.explanation import Detail, per_label
from verglas.radar.history import fresh_history, history_step
from verglas.radar.log import Readings, require_channels
from verglas.radar.screen import Finding, ScreenMemory, screen_readings
from verglas.radar.smoothing import DECLINED, Smoother, Smoothing
from verglas.surface import State

if TYPE_CHECKING:
    from verglas.radar.model import Model

_REASONS = {
    Finding.SOUND: None,
    Finding.MENDED: "dead channel left out",
    Finding.SATURATED: "saturated",
    Finding.UNFAMILIAR: "unlike any training reading",
    Finding.AMBIGUOUS: "a channel that matters is dead",
    Finding.DEAD: "too many channels dead or frozen",
    Finding.UNREADABLE: "unreadable",
    Finding.UNTIMED: "no readable time",
}
_HELD = "last answer held"
_DOUBTFUL = "looks dry, but that is likelier wrong than right"
_DECLINING, _ANSWERING, _DOUBTING = range(3)
_VALUES_AT_ONCE = 500_000


def _wordings(finding: Finding) -> tuple[str | None, str | None, str]:
    """The reason shown when declining, when answering, and when doubting a dry."""
    reason = _REASONS[finding]
    beside = reason if finding <= Finding.MENDED else f"{reason}; {_HELD}"
    return reason, beside, f"{_DOUBTFUL}; {beside}" if beside else _DOUBTFUL


_WORDING = [_wordings(finding) for finding in Finding]


class Decision(NamedTuple):
    """The answer to one reading.

    Where the model declines, ``state`` is unknown, ``confidence`` is 0 and ``reason`` says why. A reason
    beside an answer says that the reading was mended, or filtered out and the last answer held. A dry that
    is likelier wrong than right keeps its label and confidence, but its state is unknown.
    """

    label: str | None
    state: State
    confidence: float
    reason: str | None
    label_probabilities: list[float]
    """In the order of the model's labels. Empty where the model declined."""
    label_states: tuple[State, ...]

    @property
    def held(self) -> bool:
        """Whether this repeats the last answer, and so is no new evidence."""
        return self.reason is not None and self.reason.endswith(_HELD)

    @property
    def probabilities(self) -> dict[State, float]:
        """The probability of each state that the model can tell. What is left over is unknown."""
        if not self.label_probabilities:
            return {State.UNKNOWN: 1.0}
        totals = dict.fromkeys(self.label_states, 0.0)
        for state, probability in zip(self.label_states, self.label_probabilities, strict=True):
            totals[state] += probability
        return totals


class _Pass:
    """Arrays for so many readings, and the steps that work on them in turn."""

    def __init__(self, stream: "Stream", rows: int) -> None:
        model = stream.model
        self.values, self.seconds = np.empty((rows, len(model.channels))), np.empty(rows)
        self.saturated, self.starts = np.zeros(rows, np.bool_), np.zeros(rows, np.bool_)
        self.findings, bridged, self.steps = np.empty(rows, np.int64), np.empty(rows), np.empty(rows)
        self.scores = np.empty((rows, len(model.labels)))

        given = self.values, self.seconds, self.saturated, self.starts
        found = self.findings, bridged, self.steps
        self.stages = [bound(screen_readings, model.screen, stream._screen_memory, *given, *found)]
        inputs = self.values
        if model.similarity.remembers:
            remember, inputs = history_step(stream._history, self.values, self.steps)
            self.stages.append(remember)
        decide, self.probabilities, self.choices = stream._smoother.step(
            model.calibration, self.scores, self.steps, bridged
        )
        self.stages += [model.similarity.scorer(inputs, self.scores), decide]


class Stream:
    """Follows one sensor. Streams may share a model, but one stream serves one thread at a time."""

    def __init__(self, model: "Model", smoothing: Smoothing) -> None:
        self.model = model
        self._screen_memory = ScreenMemory.fresh(len(model.channels))
        self._history = fresh_history(len(model.channels))
        self._smoother = Smoother(smoothing, model.states, model.screen.step_s)
        self._one = _Pass(self, 1)
        self._dry_labels = [label for label, state in enumerate(model.states) if state is State.DRY]
        self._untimed_readings = 0
        self._recording: object = None
        # A label of the user's own that reads "unknown" must not look like declining to answer.
        self._declined = None if "unknown" in map(str.casefold, model.labels) else "unknown"

    def push(
        self,
        values: Sequence[float] | Floats | Mapping[str, float | None],
        time: datetime | float | None = None,
        *,
        saturated: bool = False,
        recording: str | None = None,
    ) -> Decision:
        """Answer one reading: its channels by name, or in the model's order, with NaN for a missing value.

        ``time`` is an aware datetime or seconds. Without it, each reading comes one usual step later.
        """
        one, model = self._one, self.model
        if type(values) is not np.ndarray and isinstance(values, Mapping):
            require_channels(list(values), model.channels)
            values = [values[name] for name in model.channels]  # type: ignore[misc]
        if len(values) != len(model.channels):
            raise VerglasError(
                f"The reading has {len(values)} values; the model takes {len(model.channels)}."
            )
        if time is None:
            time = self._untimed_readings * model.screen.step_s
            self._untimed_readings += 1
        elif isinstance(time, datetime):
            if time.tzinfo is None:
                raise VerglasError(f"The time {time} has no zone. Give an aware datetime.")
            time = time.timestamp()
        try:
            one.values[0], one.seconds[0], one.saturated[0] = values, time, saturated
        except (TypeError, ValueError) as error:
            raise VerglasError(f"A reading takes numbers, and a datetime or seconds: {error}.") from error
        one.starts[0], self._recording = recording != self._recording, recording
        for stage in one.stages:
            stage()

        choice, wording, states = one.choices.item(), _WORDING[one.findings.item()], model.states
        if choice == DECLINED:
            return Decision(self._declined, State.UNKNOWN, 0.0, wording[_DECLINING], [], states)
        shares = one.probabilities.tolist()[0]
        state, reason = states[choice], wording[_ANSWERING]
        if state is State.DRY and sum([shares[label] for label in self._dry_labels]) < 0.5:
            state, reason = State.UNKNOWN, wording[_DOUBTING]
        return Decision(model.labels[choice], state, shares[choice], reason, shares, states)

    def extend(self, log: pl.DataFrame, detail: Detail = "answer") -> pl.DataFrame:
        """Answer the rows of a log in the order given, exactly as ``push`` would. See ``Model.classify``."""
        rows = max(1, _VALUES_AT_ONCE // len(self.model.channels))
        parts = range(0, max(log.height, 1), rows)
        return pl.concat(self._answer(log.slice(begin, rows), detail) for begin in parts)

    def _answer(self, log: pl.DataFrame, detail: Detail) -> pl.DataFrame:
        model, many = self.model, self._run(log)
        answers = pl.DataFrame(
            [
                log.get_column("time", default=pl.Series("time", dtype=pl.Float64).clear(log.height)),
                *([log["recording"]] if "recording" in log.columns else []),
                *self._decisions(many),
            ]
        )
        if detail != "answer":
            answers = answers.hstack(per_label("p", model.labels, many.probabilities))
        if detail == "why":
            many.scores[many.steps == 0] = np.nan
            similarities = per_label("similarity", model.labels, model.similarity.similarities(many.scores))
            answers = answers.hstack(similarities + model.past.match_columns(many.values))
        return answers

    def _run(self, log: pl.DataFrame) -> _Pass:
        readings, many = Readings.of(log, self.model.channels), _Pass(self, log.height)
        many.values[:], many.saturated[:] = readings.values, readings.saturated
        many.starts[:] = readings.starts
        if readings.seconds is None:
            many.seconds[:] = (self._untimed_readings + np.arange(log.height)) * self.model.screen.step_s
            self._untimed_readings += log.height
        else:
            many.seconds[:] = readings.seconds
        if log.height:
            first, last = log["recording"][[0, -1]] if "recording" in log.columns else (None, None)
            many.starts[0], self._recording = first != self._recording, last
        for stage in many.stages:
            stage()
        return many

    def _decisions(self, many: _Pass) -> list[pl.Series]:
        """The columns of `Decision`. Declining is -1, and so picks the last entry of each list."""
        choices, answered = many.choices, many.choices != DECLINED
        dry_share = sum(many.probabilities[:, label] for label in self._dry_labels)
        doubted = np.isin(choices, self._dry_labels) & (dry_share < 0.5)
        manner = np.select([doubted, answered], [_DOUBTING, _ANSWERING], _DECLINING)
        states = pl.Series("state", [state.value for state in (*self.model.states, State.UNKNOWN)])
        reasons = pl.Series("reason", [reason for wordings in _WORDING for reason in wordings])
        confidence = many.probabilities[np.arange(len(choices)), choices]
        return [
            pl.Series("label", [*self.model.labels, self._declined]).gather(choices),
            states.gather(np.where(doubted, DECLINED, choices)),
            pl.Series("confidence", np.where(answered, confidence, 0.0)),
            reasons.gather(len(_WORDING[0]) * many.findings + manner),
        ]
