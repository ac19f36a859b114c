"""What routes are given: the room, the caller's name, and checked parameters."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import Depends, Query, Request
from pydantic import AfterValidator, AwareDatetime, BeforeValidator, Field

from verglas.server.callers import Role, caller_of
from verglas.service.room import ControlRoom

PREFIX = "/api/v1"


# These are coroutines because FastAPI would give each plain function a thread of its own.
async def _room(request: Request) -> ControlRoom:
    return request.app.room


async def _operator(request: Request) -> str:
    return caller_of(request).require(Role.OPERATOR)


async def require_admin(request: Request) -> str:
    """The caller's name, if they are an admin."""
    return caller_of(request).require(Role.ADMIN)


def _with_plus(time: object) -> object:
    """A ``+`` that was not escaped arrives as a space."""
    is_offset = isinstance(time, str) and len(time) > 19 and time[-6] == " "
    return f"{time[:-6]}+{time[-5:]}" if isinstance(time, str) and is_offset else time


def _in_utc(time: datetime) -> datetime:
    if not 1970 <= time.year <= 2200:
        raise ValueError("the year must be from 1970 to 2200")
    return time.astimezone(UTC)


Room = Annotated[ControlRoom, Depends(_room)]
Operator = Annotated[str, Depends(_operator)]
Admin = Annotated[str, Depends(require_admin)]
Time = Annotated[
    AwareDatetime,
    BeforeValidator(_with_plus),
    AfterValidator(_in_utc),
]
Text = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Since = Annotated[Time | None, Query(description="Leave out what is earlier.")]
Until = Annotated[Time | None, Query(description="Leave out what is later.")]
OfSite = Annotated[Text | None, Query(description="Of this site only.")]
