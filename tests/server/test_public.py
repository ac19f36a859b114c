"""CAP, its index, DATEX II and GeoJSON: the official schemas, what they cannot check, and who may read."""

import re
from datetime import datetime, timedelta

import pytest
from lxml import etree

from verglas.service.settings import Settings

BRIDGE = {
    "id": "a",
    "name": "Šilas <&> \ufffe]]>",
    "latitude": 54.5,
    "longitude": 1e-5,
    "route": "A1",
    "km": 7.25,
}
SITES = [BRIDGE, {"id": "b"}, {"id": "c"}]
FEEDS = ("/api/v1/alerts.atom", "/api/v1/datex2/situations.xml", "/api/v1/sites.geojson")
OPEN = {"public": {"open": ["cap", "datex2"], "country": "LT", "sender": "roads.example.org"}}
ICY = -1.5, "wet"


@pytest.fixture(scope="module")
def schemas(reference):
    def load(path):
        return etree.XMLSchema(etree.parse(reference / "formats" / path))

    datex = [load(f"datex2/xsd-{version}/DATEXII_3_D2Payload.xsd") for version in ("3.5-documented", "3.7")]
    return {"alert": [load("cap/cap12.xsd")], "payload": datex, "feed": []}


@pytest.fixture
def fetch(schemas):
    """A document that has passed its schemas."""

    def get(client, path):
        root = etree.fromstring(client.get(path).raise_for_status().content)
        for schema in schemas[etree.QName(root).localname]:
            schema.assertValid(root)
        return root

    return get


def texts(root, *names):
    return [root.findtext(f".//{{*}}{name}") for name in names]


def report(served, after_min=0, **sites):
    room = served.room
    served.clock.now += timedelta(minutes=after_min)
    rows = [f"{site},{room.now().isoformat()},{celsius},{state}" for site, (celsius, state) in sites.items()]
    if rows:
        room.intake.readings(
            "\n".join(["station,time,surface_temp_c,surface_state", *rows]).encode(), "logger"
        )
    return {alert.site_id: alert.id for alert in room.refresh().alerts if alert.kind == "ice"}


def cap(alert_id):
    return f"/api/v1/alerts/{alert_id}/cap.xml"


def test_each_message_references_the_earlier_ones_which_never_change(serve, fetch):
    served = serve(sites=SITES, outputs={"public": OPEN["public"] | {"approval": False}})
    stranger, seen = served.stranger(), {}
    for celsius, state in [
        *((c, "wet") for c in (2.4, 1.8, 1.2, 0.6, -0.4)),
        *((c, "dry") for c in range(4, 13)),
    ]:
        alerts = report(served, 20, a=(celsius, state))
        if alerts or seen:
            alert_id = alerts.get("a") or texts(next(iter(seen.values())), "incidents")[0]
            root = fetch(stranger, cap(alert_id))
            seen.setdefault(texts(root, "identifier")[0], root)
    first, *updates, last = chain = list(seen.values())
    assert [texts(each, "msgType")[0] for each in chain] == ["Alert", *["Update"] * len(updates), "Cancel"]
    assert ["Severe", "Observed"] in [texts(each, "severity", "certainty") for each in updates]
    assert texts(first, "status", "scope", "severity", "circle") == [
        "Actual",
        "Public",
        "Moderate",
        "54.5,0.00001 1",
    ]
    assert texts(first, "areaDesc") == ["Šilas <&> \ufffd]]>, A1 km 7.25"]
    assert texts(last, "responseType", "urgency") == ["AllClear", "Past"]
    for place, (identifier, root) in enumerate(seen.items()):
        earlier = [",".join(texts(each, "sender", "identifier", "sent")) for each in chain[:place]]
        assert (texts(root, "references")[0] or "").split() == earlier
        assert re.fullmatch(r"[^\s,<&]+", identifier) and texts(root, "sent")[0].endswith("-00:00")
        again = fetch(stranger, f"/api/v1/alerts/{alert_id}/cap/{identifier}.xml")
        assert etree.tostring(again) == etree.tostring(root)
    (entry,) = fetch(stranger, FEEDS[0]).iterfind("{*}entry")
    assert all(texts(entry, "id", "title", "updated"))
    assert etree.tostring(fetch(stranger, entry.find("{*}link").get("href"))) == etree.tostring(last)
    assert fetch(stranger, FEEDS[1]).find("{*}situation") is None


def test_by_default_nothing_is_published_and_nothing_is_open(serve, fetch):
    served = serve(sites=SITES)
    alert_id, viewer = report(served, a=ICY)["a"], served.token("viewer")
    assert {served.stranger().get(path).status_code for path in (*FEEDS, cap(alert_id))} == {401}
    assert texts(fetch(viewer, cap(alert_id)), "status", "scope") == ["Draft", "Restricted"]
    assert fetch(viewer, FEEDS[0]).find("{*}entry") is fetch(viewer, FEEDS[1]).find("{*}situation") is None


def test_approval_and_withdrawal(serve, fetch):
    served = serve(sites=SITES, outputs=OPEN)
    stranger, operator = served.stranger(), served.token("operator", "ona")
    alerts = report(served, a=ICY, b=ICY, c=ICY)
    assert stranger.get(cap(alerts["a"])).status_code == 404
    assert stranger.get(FEEDS[2]).status_code == stranger.get("/api/v1/alerts").status_code == 401
    assert stranger.post(f"/api/v1/alerts/{alerts['a']}/publish").status_code == 401
    for site in "aab":
        assert operator.post(f"/api/v1/alerts/{alerts[site]}/publish").status_code == 204
    placed, unplaced = fetch(stranger, FEEDS[1]).iterfind("{*}situation")
    assert (placed.get("id"), placed.find("{*}situationRecord").get("version")) == (alerts["a"], "1")
    facts = (
        "informationStatus",
        "probabilityOfOccurrence",
        "latitude",
        "longitude",
        "roadNumber",
        "distanceAlong",
    )
    assert texts(placed, *facts) == ["real", "certain", "54.5", "0.00001", "A1", "7250"]
    assert texts(unplaced, "latitude", "locationDescription//{*}value") == [None, "b"]

    operator.post(f"/api/v1/alerts/{alerts['b']}/withdraw").raise_for_status()
    report(served, 1, b=ICY)
    assert texts(fetch(stranger, cap(alerts["b"])), "msgType", "responseType") == ["Cancel", None]
    assert len(fetch(stranger, FEEDS[1]).findall("{*}situation")) == 1
    standings = {each["id"]: each["status"] for each in operator.get("/api/v1/publications").json()}
    assert [standings[alerts[site]] for site in "abc"] == ["published", "withdrawn", "waiting"]
    actions = [each.action for each in served.room.store.accounts.audit() if each.by == "token:ona"]
    assert sorted(actions) == ["publish", "publish", "withdraw"]
    operator.post(f"/api/v1/alerts/{alerts['b']}/publish").raise_for_status()
    assert texts(fetch(stranger, cap(alerts["b"])), "msgType", "references") == ["Alert", None]


def test_an_end_needs_no_approval_and_quotes_no_operator(serve, fetch):
    served = serve(sites=SITES, outputs=OPEN)
    alert_id = report(served, a=ICY)["a"]
    served.room.publications.publish([alert_id], "Ona")
    report(served, 170)
    assert texts(fetch(served.stranger(), cap(alert_id)), "msgType", "certainty") == ["Update", "Likely"]
    served.room.alerts.close(alert_id, "Ona", "Jonas hit the mast")
    root = fetch(served.stranger(), cap(alert_id))
    assert texts(root, "msgType", "responseType") == ["Cancel", None]
    assert not re.search(b"Ona|Jonas", etree.tostring(root))
    assert served.token("operator").post(f"/api/v1/alerts/{alert_id}/publish").status_code == 409


def test_an_open_alert_is_renewed_but_lapses_over_a_long_stop(serve, fetch):
    served = serve(sites=SITES, outputs={"public": OPEN["public"] | {"approval": False}})
    alert_id, stranger = report(served, a=ICY)["a"], served.stranger()
    for step in range(14):
        report(served, 30, a=(-1.5 - step / 10, "wet"))
        (expires,) = texts(fetch(stranger, cap(alert_id)), "expires")
        assert datetime.fromisoformat(expires) - served.room.now() > timedelta(hours=2.9)
    assert report(served, 7 * 60) == {"a": alert_id}
    assert fetch(stranger, FEEDS[1]).find("{*}situation") is None
    report(served, a=ICY)
    assert fetch(stranger, FEEDS[1]).find("{*}situation").get("id") == alert_id


def test_snow_on_an_icy_road_is_published_within_half_an_hour(serve, fetch):
    served = serve(sites=SITES, outputs={"public": OPEN["public"] | {"approval": False}})
    kinds = []
    for minutes, reading in ((0, ICY), (10, (-1.6, "snow")), (20, (-1.7, "snow"))):
        report(served, minutes, a=reading)
        kinds += texts(fetch(served.stranger(), FEEDS[1]), "weatherRelatedRoadConditionType")
    assert kinds == ["freezingOfWetRoads", "freezingOfWetRoads", "snowOnTheRoad"]


def test_silence_has_valid_cap_which_is_never_public(serve, fetch):
    served = serve(sites=SITES, outputs={"public": OPEN["public"] | {"approval": False}})
    report(served, a=(9, "dry"), b=(9, "dry"))
    report(served, 180)
    alerts, operator = served.room.board().alerts, served.token("operator")
    assert {alert.kind for alert in alerts} == {"site_silent", "feed_silent"}
    for alert in alerts:
        assert texts(fetch(operator, cap(alert.id)), "status", "scope") == ["System", "Restricted"]
        assert served.stranger().get(cap(alert.id)).status_code == 404
        assert operator.post(f"/api/v1/alerts/{alert.id}/publish").status_code == 409
    assert fetch(operator, FEEDS[0]).find("{*}entry") is None
    report(served, 1, a=(9.1, "dry"), b=(9.1, "dry"))
    page = operator.get("/alerts").text
    assert "Ended at" in page and "All-clear at" not in page


def test_a_failing_service_shows_strangers_neither_an_empty_list_nor_its_database(serve):
    served = serve(sites=SITES, outputs=OPEN)
    stranger, file = served.stranger(), served.room.store.database.file
    assert stranger.head(FEEDS[1]).status_code == 200
    file.rename(file.with_name("away"))
    for path in (cap("any"), *FEEDS[:2]):
        reply = stranger.get(path)
        assert reply.status_code == 503 and file.name not in reply.text


def test_another_site_s_page_reads_only_what_a_stranger_may(serve):
    served = serve(sites=SITES, outputs={"public": {"open": ["geojson", "cap"]}})
    alert_id, browser = report(served, a=ICY)["a"], served.browser("ona")
    elsewhere = {"Origin": "https://maps.example.org"}
    assert browser.get(cap(alert_id), headers=elsewhere).status_code == 404
    assert "access-control-allow-origin" not in browser.get(cap(alert_id)).raise_for_status().headers
    assert browser.get(FEEDS[1], headers=elsewhere).status_code == 403
    reply = browser.get(FEEDS[2], headers=elsewhere)
    assert (reply.headers["access-control-allow-origin"], reply.headers["content-type"]) == (
        "*",
        "application/geo+json",
    )
    features = {each["id"]: each for each in reply.json()["features"]}
    assert features["a"]["geometry"] == {"type": "Point", "coordinates": [1e-5, 54.5]}
    assert (features["b"]["geometry"], features["b"]["properties"]["state"]) == (None, "unknown")
    assert not {"advice", "alert_ids", "treat_by"} & features["a"]["properties"].keys()


def test_an_exercise_and_the_credit_show_wherever_data_goes(serve, fetch, monkeypatch):
    credit = "Source: Tiešä, CC BY 4.0"
    monkeypatch.setattr(Settings, "credits", [credit])
    served = serve(
        sites=SITES, exercise="simulated", open_to_all=True, outputs={"public": {"approval": False}}
    )
    alert_id, visitor = report(served, a=ICY)["a"], served.stranger()
    assert texts(fetch(visitor, cap(alert_id)), "status") == ["Exercise"]
    assert texts(fetch(visitor, FEEDS[0]), "entry/{*}title")[0].startswith("EXERCISE: ")
    assert texts(fetch(visitor, FEEDS[1]), "informationStatus") == ["technicalExercise"]
    assert visitor.get(FEEDS[2]).json()["features"][0]["properties"]["exercise"] is True
    for path in (*FEEDS, cap(alert_id), "/api/v1/credits", "/api/v1/sites.csv", "/", "/outputs", "/handover"):
        assert credit in visitor.get(path).text, path
    assert visitor.get("/api/v1/sites").headers["verglas-credits"] == "Source: Tie%C5%A1%C3%A4, CC BY 4.0"
