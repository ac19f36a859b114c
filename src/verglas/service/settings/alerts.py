"""The settings of alerts, and of how long records are kept."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from verglas.service.settings.kinds import Days, Minutes, Probability, Section


class AlertSettings(Section):
    """When alerts are raised, escalated and cleared."""

    raise_at: Probability = 0.3
    clear_below: Probability = 0.1
    within_min: Annotated[int, Field(ge=15, le=360, multiple_of=15)] = 180
    clear_after_min: Minutes = 120
    escalate_after_min: Annotated[float, Field(gt=0, le=1440)] = 15

    @model_validator(mode="after")
    def _leaves_a_gap(self) -> Self:
        if self.clear_below > self.raise_at:
            raise ValueError("clear_below must not be above raise_at")
        return self


class RetentionSettings(Section):
    """How long things are kept. Decisions, incidents, cases and training labels are kept for ever."""

    readings_days: Annotated[int, Field(ge=14, le=36_500)] = 60
    alerts_days: Days = 400
    audit_days: Days = 400
