"""The recipients: how they stand, what was sent to them, and tests."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from verglas.errors import VerglasError
from verglas.network.terms import DeliveryStatus
from verglas.outputs.messages import Message, trial_message
from verglas.outputs.notifications import Notifier
from verglas.readings.notes import shortened
from verglas.service.breakdown import Breakdown
from verglas.service.courier import Courier
from verglas.service.jobs import Job
from verglas.service.mqtt_outlet import mqtt_outlets
from verglas.service.outbox import Outbox
from verglas.service.outlet import Outlet, listed_outlets
from verglas.service.refusals import NotFound
from verglas.service.situation import Situation
from verglas.service.views import Delivery, RecipientStatus
from verglas.service.watch import Watch

_AFTER_A_FAULT_S, _BREAKDOWN_EVERY_S, _EXPIRE_EVERY_S = 2.0, 20.0, 3600.0


class OutputDesk:
    """In an exercise it knows only the recipients that have asked for exercises."""

    def __init__(self, situation: Situation, watch: Watch, exercise: bool) -> None:
        self._situation, self._watch, self._exercise = situation, watch, exercise
        listed = (
            *listed_outlets(situation.settings, situation.clock),
            *mqtt_outlets(situation, watch, exercise),
        )
        outlets = [outlet for outlet in listed if outlet.wishes.exercises or not exercise]
        for outlet in () if exercise else outlets:
            _check_wishes(outlet, situation)
        self.outbox = Outbox(situation, outlets, exercise, lambda name: self._couriers[name].wake())
        self._couriers: dict[str, Courier] = {outlet.name: Courier(situation, outlet) for outlet in outlets}

    def jobs(self, is_well: Callable[[], bool]) -> list[Job]:
        """Each recipient has a thread of its own, so that a slow one holds up no other."""
        jobs = [Job("outbox retention", self.expire, _EXPIRE_EVERY_S)]
        for name, courier in self._couriers.items():
            jobs += (
                Job(f"deliveries to {name}", courier.run, _AFTER_A_FAULT_S, close=courier.close),
                *courier.outlet.jobs,
            )
            if isinstance(person := courier.outlet.recipient, Notifier) and not self._exercise:
                breakdown = Breakdown(person, self._situation.settings.name, is_well, self._situation.clock)
                jobs.append(Job(f"breakdown notes to {name}", breakdown.check, _BREAKDOWN_EVERY_S))
        return jobs

    def deliver(self) -> None:
        """Send all that is due, in this thread. A started room does so by itself."""
        for courier in self._couriers.values():
            while not courier.deliver():
                pass

    def recipients(self) -> list[RecipientStatus]:
        """In the order of the settings."""
        if not self._couriers:
            return []
        with self._situation.store.reading() as ledger:
            return [_status(each, *ledger.deliveries.tally(name)) for name, each in self._couriers.items()]

    def troubled(self) -> dict[str, bool]:
        """Whether each recipient is failing or gone. This does not need the store."""
        return {name: each.is_gone or bool(each.trouble) for name, each in self._couriers.items()}

    def deliveries(
        self,
        recipient: str | None = None,
        alert_id: str | None = None,
        status: DeliveryStatus | None = None,
        limit: int = 100,
        offset: int = 0,
    ) -> list[Delivery]:
        """Newest first."""
        with self._situation.store.reading() as ledger:
            rows = ledger.deliveries.newest(
                limit, offset, recipient=recipient, alert_id=alert_id, status=status
            )
        return [_delivery(row) for row in rows]

    def send_test(self, name: str, by: str) -> Delivery:
        """Send a test now, and say how it went."""
        if name not in self._couriers:
            raise NotFound(
                f"There is no recipient '{shortened(name)}'. Recipients are listed in the settings."
            )
        message = trial_message(self._situation.settings.name, self._situation.clock())
        self._couriers[name].test(message, by)
        self._watch.touch()
        return self.deliveries(name, message.after.id)[0]

    def expire(self) -> None:
        """Remove the records that ``outputs.keep_days`` does not keep."""
        kept = timedelta(days=self._situation.settings.outputs.keep_days)
        with self._situation.store.writing() as ledger:
            ledger.deliveries.expire(self._situation.clock() - kept)

    def close(self) -> None:
        """Let go of every recipient."""
        for courier in self._couriers.values():
            courier.close()


def _check_wishes(outlet: Outlet, situation: Situation) -> None:
    """A misspelt site or route would silently keep alerts from somebody."""
    routes = {site.route for site in situation.sites.values()}
    for key, wished, known in (
        ("id", outlet.wishes.sites, situation.sites),
        ("route", outlet.wishes.routes, routes),
    ):
        if unknown := [each for each in wished if each not in known]:
            raise VerglasError(
                f"Recipient '{outlet.name}': no site has the {key} '{unknown[0]}'. Mend it, or take it out."
            )


def _status(courier: Courier, waiting: int, sent_at: datetime | None) -> RecipientStatus:
    outlet, trouble = courier.outlet, courier.trouble
    return RecipientStatus(
        id=outlet.name,
        kind=outlet.kind,
        address=outlet.address,
        status="gone" if courier.is_gone else "failing" if trouble else "working" if sent_at else "untried",
        trouble=trouble,
        waiting=waiting,
        sent_at=sent_at,
    )


def _delivery(row: dict[str, Any]) -> Delivery:
    message = Message.model_validate_json(row["message"])
    alert_id = None if message.type == "test" else row["alert_id"]
    facts = {"id": message.id, "type": message.type, "title": message.after.title, "alert_id": alert_id}
    return Delivery.model_validate(row | facts)
