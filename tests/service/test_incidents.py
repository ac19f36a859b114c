from datetime import timedelta

import pytest

from verglas.cases import CaseBase
from verglas.errors import VerglasError
from verglas.service.refusals import Conflict
from verglas.service.views import IncidentClosing, NewIncident

SITES = [{"id": name, "route": "E6", "km": km} for name, km in (("near", 10), ("mute", 13), ("far", 40))]
HEADER = "id,time,route,km,type,Road Surface,Weather,response,clearance_min\n"
KINDS = [
    ("Rollover", "Snow/Slush", "Snowing", "crane; police", 90),
    ("Rear end", "Dry", "Clear", "police", 20),
]


@pytest.fixture
def accidents():
    rows = [
        "A{},2025-01-{:02} 05:00,E6,{},{},{},{},{},{}\n".format(
            n, n + 1, 10 + n % 5, *KINDS[n % 2][:4], KINDS[n % 2][4] + n
        )
        for n in range(24)
    ]
    return "".join([HEADER, *rows]).encode()


@pytest.fixture
def room(open_room, accidents):
    room = open_room(*SITES)
    header = "station,time,surface_temp_c,air_temp_c,surface_state,precipitation_mm_h\n"
    rows = "near,2026-01-10T02:00Z,-1,-2,dry,0\nnear,2026-01-10T03:00Z,-2,-3,snow,1\n"
    room.intake.readings(f"{header}{rows}far,2026-01-10T03:00Z,5,6,dry,0\n".encode(), "logger")
    room.refresh()
    room.incidents.import_cases(accidents, "accidents.csv", "Ona")
    return room


def test_conditions_come_from_the_nearest_station_that_works_in_the_base_s_own_words(room):
    detail = room.incidents.log(NewIncident(route="e6", km=12), "Ona")
    assert (detail.incident.station_site_id, detail.incident.station_distance_km) == ("near", 2)
    assert detail.incident.conditions == {
        "surface": "snow",
        "weather": "snow",
        "surface_temp_c": -2,
        "air_temp_c": -3,
    }
    assert {case.values["Road Surface"] for case in detail.similar} == {"Snow/Slush"}
    assert sum(detail.similar[0].why.values()) == pytest.approx(detail.similar[0].similarity, abs=1e-3)
    assert 90 <= detail.expected.value <= 114
    assert "crane" in [each.response for each in detail.responses]


def test_an_incident_logged_late_gets_the_conditions_of_its_own_time(room, clock):
    new = NewIncident(site_id="near", time=clock.now - timedelta(minutes=50))
    assert room.incidents.log(new, "Ona").incident.conditions["surface"] == "dry"


def test_a_station_too_far_away_fills_in_nothing(room):
    assert room.incidents.log(NewIncident(route="E6", km=200), "Ona").incident.conditions == {}


def test_closing_retains_the_case_once(room, clock, tmp_path):
    new = NewIncident(site_id="near", facts={"type": "Jackknife"}, id="k")
    incident = room.incidents.log(new, "Ona").incident
    assert room.incidents.log(new, "Ona").incident == incident
    clock.now += timedelta(minutes=200)
    assert (
        room.incidents.close("k", IncidentClosing(response="heavy tow"), "Ona").incident.duration_min == 200
    )
    with pytest.raises(Conflict):
        room.incidents.close("k", IncidentClosing(), "Ona")
    saved = CaseBase.load(tmp_path / "data" / "cases.verglas")
    best = saved.nearest({"type": "Jackknife"}, 1).row(0, named=True)
    assert (len(saved), best["id"], best["clearance_min"], best["response"]) == (
        25,
        "incident-k",
        200,
        "heavy tow",
    )


def test_a_base_that_missed_a_closing_catches_up(room, open_room, tmp_path):
    path = tmp_path / "data" / "cases.verglas"
    before = path.read_bytes()
    path.write_bytes(b"damaged")
    detail = room.incidents.log(NewIncident(site_id="near"), "Ona")
    assert "cases.verglas" in detail.notes[0]
    room.incidents.close(detail.incident.id, IncidentClosing(), "Ona")
    path.write_bytes(before)
    assert open_room(*SITES).incidents.case_base().cases == 25


def test_a_file_imported_twice_counts_once(room, accidents):
    info = room.incidents.import_cases(accidents, "again.csv", "Ona")
    assert (info.cases, info.outcome) == (24, "clearance_min")
    assert {field.name: sorted(field.choices) for field in info.fields}["type"] == ["Rear end", "Rollover"]
    with pytest.raises(VerglasError, match=r"^other\.csv"):
        room.incidents.import_cases(b"x,y\n1,2\n", "other.csv", "Ona")


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ({"km": 3}, "Say where"),
        ({"site_id": "nowhere"}, "no site"),
        ({"site_id": "near", "time": "2030-01-01T00:00Z"}, "future"),
        ({"site_id": "near", "facts": {"colour": "red"}}, "no column 'colour'"),
        ({"site_id": "near", "facts": {"clearance_min": "long"}}, "not a number"),
    ],
)
def test_refusals(room, form, words):
    with pytest.raises(VerglasError, match=words):
        room.incidents.log(NewIncident(**form), "Ona")
    assert room.incidents.find() == []


def test_without_a_file_the_room_learns_from_its_own_incidents(open_room, clock):
    room = open_room(*SITES)
    first = room.incidents.log(NewIncident(site_id="near"), "Ona")
    assert (first.similar, first.expected) == ([], None)
    clock.now += timedelta(minutes=35)
    room.incidents.close(first.incident.id, IncidentClosing(response="tow"), "Ona")
    (similar,) = room.incidents.log(NewIncident(site_id="near"), "Ona").similar
    assert (similar.outcome, similar.response) == (35, "tow")
