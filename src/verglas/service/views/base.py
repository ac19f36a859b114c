"""What all views share. Times are aware, in UTC, and temperatures are in °C."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict


def _in_utc(time: datetime) -> datetime:
    if not 1970 < time.year < 2200:
        raise ValueError("give a time between 1971 and 2199")
    return time.astimezone(UTC)


Moment = Annotated[AwareDatetime, AfterValidator(_in_utc)]
"""A time given with any offset."""


class View(BaseModel):
    """Something shown. Its fields' docstrings are its description in the API."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Form(BaseModel):
    """Something an operator fills in. A misspelt field is refused."""

    model_config = ConfigDict(
        frozen=True,
        use_attribute_docstrings=True,
        extra="forbid",
        str_strip_whitespace=True,
        allow_inf_nan=False,
    )
