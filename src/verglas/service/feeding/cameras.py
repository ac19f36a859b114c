"""Polling the sites' cameras."""

from functools import partial

from verglas.feeds.cameras import fetch_picture
from verglas.service.intake import Intake
from verglas.service.jobs import Job
from verglas.service.situation import Situation

_POLLS_SPREAD_OVER_S = 30.0


def camera_jobs(situation: Situation, intake: Intake) -> list[Job]:
    """A job for each camera that has an address."""

    def poll(site: str, address: str, feed: str) -> None:
        intake.picture(site, fetch_picture(address), feed, situation.clock())
        situation.report_trouble(feed, None)

    polled = [
        (site.id, site.camera.url.get_secret_value(), site.camera.every_s)
        for site in situation.sites.values()
        if site.camera and site.camera.url
    ]
    jobs = []
    for number, (site, address, every_s) in enumerate(polled):
        feed, delay_s = (
            f"camera {site}",
            min(every_s, _POLLS_SPREAD_OVER_S, len(polled)) * number / len(polled),
        )
        jobs.append(Job(feed, partial(poll, site, address, feed), every_s, is_feed=True, delay_s=delay_s))
    return jobs
