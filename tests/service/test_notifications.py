"""People are told through Apprise: a real SMTP server, and a JSON receiver in place of a chat."""

import email
import email.policy
import io
import logging
import socket
import subprocess
import sys
from datetime import timedelta
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller

from verglas.errors import VerglasError

ICY = -1.5, "wet"


@pytest.fixture
def mailbox():
    mails = []

    async def keep(server, session, envelope):
        mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = Controller(SimpleNamespace(handle_DATA=keep), "127.0.0.1", port, ready_timeout=60)
    server.start()
    yield f"mailto://127.0.0.1:{port}?smtp=127.0.0.1&from=verglas@example.org&to=duty@example.org", mails
    server.stop()


@pytest.fixture
def service_log():
    """What reaches the root logger, as in the service. ``caplog`` also gets what does not propagate."""
    handler = logging.StreamHandler(io.StringIO())
    logging.root.addHandler(handler)
    yield handler.stream.getvalue
    logging.root.removeHandler(handler)


def chat(receiver):
    return {"apprise": [{"name": "chat", "url": receiver.url.replace("http://", "json://bot:s3cret-word@")}]}


def test_a_mail_keeps_users_text_as_text(open_room, mailbox, report, later):
    url, mails = mailbox
    room = open_room(
        {"id": "a", "name": "<b>Šilas</b> & Co", "route": "<i>A1</i>"},
        outputs={"apprise": [{"name": "duty", "url": url}]},
        server={"public_url": "https://roads.example.org"},
    )
    (alert,) = report(room, a=ICY).alerts
    later(room)
    (mail,) = mails
    assert (mail["To"], mail["Subject"]) == ("duty@example.org", "Ice risk now at <b>Šilas</b> & Co")
    text = mail.get_body(["plain"]).get_content()
    assert text.startswith("Treat now.") and "<i>A1</i>" in text
    assert f"https://roads.example.org/alert?id={alert.id}" in text
    assert not any(
        "<i>" in part.get_content() for part in mail.walk() if part.get_content_subtype() == "html"
    )


def test_a_failed_mail_says_why(open_room, mailbox):
    url = mailbox[0].replace("mailto://", "mailtos://ona:s3cret-word@")
    room = open_room("a", outputs={"apprise": [{"name": "duty", "url": url}]})
    assert "STARTTLS" in room.outputs.send_test("duty", "Ona").trouble


def test_a_storm_is_summed_up_and_answers_wake_nobody(open_room, receiver, report, later):
    sites = [f"s{number}" for number in range(300)]
    room = open_room(*sites, outputs=chat(receiver))
    first = report(room, s0=ICY).alerts[0]
    later(room)
    room.alerts.acknowledge(first.id, "Ona")
    report(room, **dict.fromkeys(sites[1:], ICY))
    later(room, 119)
    assert [each["title"] for each in receiver.accepted] == ["Ice risk now at s0"]
    later(room, 1)
    assert [each["title"] for each in receiver.accepted[1:]] == ["299 alerts: 299 slippery now"]
    assert len(receiver.accepted[1]["message"].splitlines()) == 299
    assert room.outputs.recipients()[0].waiting == 0


def test_people_hear_of_a_lost_database_and_of_its_return(open_room, receiver, clock):
    def titles_after(minutes):
        room.store.probe()
        check()
        clock.now += timedelta(minutes=minutes)
        check()
        return [each["title"] for each in receiver.accepted]

    room = open_room("a", name="Roads", outputs=chat(receiver))
    (check,) = (job.run for job in room.outputs.jobs(lambda: room.health().ok) if "breakdown" in job.name)
    file = room.store.database.file
    away = file.rename(file.with_name("away"))
    assert titles_after(1) == []
    assert titles_after(1) == titles_after(60) == ["Roads cannot send alerts"]
    away.rename(file)
    assert titles_after(2) == ["Roads cannot send alerts", "Roads sends alerts again"]


def test_a_name_rings_nobody(open_room, receiver, report, later):
    room = open_room({"id": "a", "name": "@everyone <!channel>"}, outputs=chat(receiver))
    report(room, a=ICY)
    later(room)
    title = receiver.accepted[0]["title"]
    assert "@everyone" not in title and "<!channel>" not in title
    assert title.replace("\u200b", "").endswith("@everyone <!channel>")


def test_a_failure_is_retried_and_shows_no_secret(open_room, receiver, report, later, service_log):
    room = open_room("a", outputs=chat(receiver))
    receiver.fail(503)
    report(room, a=ICY)
    later(room)
    (standing,) = room.outputs.recipients()
    assert "503" in standing.trouble
    assert "s3cret" not in f"{standing}{room.outputs.deliveries()}{service_log()}"
    receiver.mend()
    later(room, 1)
    assert len(receiver.accepted) == 1


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("pigeon://s3cret@127.0.0.1", "does not understand"),
        (
            "mailto://u:s3cret@127.0.0.1:1?from=v@example.org&to=a@example.org,b@example.org",
            "several targets",
        ),
    ],
)
def test_an_unsound_address_is_refused_at_the_start(open_room, url, words, capsys, service_log):
    with pytest.raises(VerglasError, match=f"name 'duty'.*{words}") as refusal:
        open_room("a", outputs={"apprise": [{"name": "duty", "url": url}]})
    assert "s3cret" not in f"{refusal.value}{capsys.readouterr()}{service_log()}"


def test_apprise_is_loaded_only_where_it_is_used():
    check = "import sys, verglas.service.room; sys.exit('apprise' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
