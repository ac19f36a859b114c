"""A recipient, as the outbox knows it."""

from collections.abc import Sequence
from dataclasses import dataclass

from verglas.outputs.recipients import Recipient
from verglas.service.jobs import Job
from verglas.service.settings.outputs import Wishes


@dataclass(frozen=True)
class Outlet:
    """``jobs`` run while the room does, and in an exercise only if ``wishes`` asks for exercises."""

    name: str
    """Shown to operators, and stored with its deliveries."""
    kind: str
    address: str
    """As it may be shown."""
    recipient: Recipient
    wishes: Wishes
    jobs: Sequence[Job] = ()
