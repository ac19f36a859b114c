"""Keeping each site's weather forecast fresh."""

from verglas.service.intake import Intake
from verglas.service.jobs import Job
from verglas.service.situation import Situation


def weather_jobs(situation: Situation, intake: Intake) -> list[Job]:
    return []
