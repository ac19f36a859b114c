"""What all views share. Times are aware, in UTC, and temperatures are in °C."""

from pydantic import BaseModel, ConfigDict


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
