"""Polling road agencies' station feeds."""

from verglas.service.intake import Intake
from verglas.service.jobs import Job
from verglas.service.situation import Situation


def station_jobs(situation: Situation, intake: Intake) -> list[Job]:
    return []
