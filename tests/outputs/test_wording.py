"""How notes read on a phone."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from hypothesis import given
from hypothesis import strategies as st

from verglas.outputs.messages import AlertState, Location, Message
from verglas.outputs.wording import Wording

NOW = datetime(2026, 1, 10, 0, tzinfo=UTC)
HELSINKI = Wording(ZoneInfo("Europe/Helsinki"), NOW)


def message(name="Raven Summit", type="new", treat_in=40, alert=None, **more):
    facts = {
        "id": name,
        "kind": "ice",
        "site_id": name,
        "title": f"Ice may form at {name}",
        "detail": "Hoar frost; the chance of ice is 62%.",
        "level": "warning",
        "status": "raised",
        "cause": "hoar frost",
        "p_ice": 0.62,
        "ice_at": NOW + timedelta(minutes=treat_in + 90),
        "treat_by": NOW + timedelta(minutes=treat_in),
    }
    after = AlertState(raised_at=NOW, updated_at=NOW, revision=1, **facts | (alert or {}))
    usual = {"timestamp": NOW, "exercise": False, "text": f"{after.title}. {after.detail}"}
    site = Location(id="a", name=name, route="E4", km=108)
    return Message(id="m", type=type, sender="Roads", after=after, site=site, **usual | more)


def test_a_warning_says_by_when_to_treat_in_local_time():
    assert HELSINKI.note([message()], 160) == (
        "Ice may form at Raven Summit",
        "Treat by 02:40. Hoar frost from about 04:10 (62%). E4 km 108.",
    )


def test_a_late_note_says_how_old_it_is():
    late = Wording(HELSINKI.zone, NOW + timedelta(hours=1))
    assert late.note([message()], 160)[1].startswith("Treat now. As of 02:00. ")


def test_only_readings_give_an_all_clear():
    ended = message(type="end", all_clear=True, text="Fresh readings show no ice.")
    closed = message(type="end", text="An operator ended it:\nthe mast is down.")
    assert HELSINKI.note([message(), ended], 160)[0] == "All clear at Raven Summit"
    assert HELSINKI.note([ended, message(alert={"id": "next"})], 160)[0] == "Ice may form at Raven Summit"
    assert HELSINKI.note([closed], 160) == (
        "No all-clear, but the alert has ended at Raven Summit",
        "An operator ended it: the mast is down. E4 km 108.",
    )


def test_a_list_calls_no_road_closed_and_none_seen_that_is_not():
    told = [
        message("A", "end", all_clear=True),
        message("B", "end"),
        message("C", "end", alert={"kind": "site_silent"}),
        message("D", "update", alert={"level": "danger", "blind": True}),
    ]
    assert HELSINKI.note(told, 2000)[1].splitlines() == [
        "D: slippery when last seen",
        "B: ended with no all-clear",
        "A: all clear",
        "C: silence alert ended",
    ]


def test_a_storm_fits_one_sms_with_the_most_pressing_first():
    storm = [message(f"Site {number}", treat_in=300 - number) for number in range(299)]
    storm.append(message("Otter Bridge", alert={"level": "danger", "status": "escalated"}))
    assert HELSINKI.note(storm, 160) == (
        "300 alerts (1 unanswered): 1 slippery now, 299 may ice",
        "Otter Bridge: slippery now\nSite 298: treat by 02:02\nSite 297: treat by 02:03\n+297 more",
    )


def test_the_link_and_the_credit_come_where_there_is_room():
    told = message(url="https://roads.example.org/alert?id=1", credits=["Source: somebody, " + "x" * 50])
    assert HELSINKI.note([told], 2000)[1].splitlines()[1:] == [told.url, *told.credits]
    assert HELSINKI.note([told], 160)[1].splitlines()[1:] == [told.url]


@given(st.lists(st.text(min_size=1, max_size=100), min_size=1, max_size=5), st.integers(70, 300))
def test_an_exercise_is_marked_and_any_note_fits(names, room):
    title, body = HELSINKI.note([message(name, exercise=True) for name in names], room)
    assert title.startswith("EXERCISE: ")
    assert len(f"{title}\r\n{body}") <= room
