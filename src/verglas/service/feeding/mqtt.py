"""Readings that arrive over MQTT."""

from verglas.service.intake import Intake
from verglas.service.jobs import Job
from verglas.service.situation import Situation


def mqtt_jobs(situation: Situation, intake: Intake) -> list[Job]:
    return []
