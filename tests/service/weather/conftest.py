"""Open-Meteo and MET Norway on this machine, on the test's clock. Each enforces its real service's rules."""

import gzip
import json
import threading
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

HOUR = timedelta(hours=1)
LIMITS = {"Minutely": (60, 600), "Hourly": (3600, 5000), "Daily": (86_400, 10_000)}
UNITS = {
    "temperature_2m": "°C",
    "dew_point_2m": "°C",
    "wind_speed_10m": "m/s",
    "precipitation": "mm",
    "snowfall": "cm",
    "cloud_cover": "%",
    "shortwave_radiation": "W/m²",
    "weather_code": "wmo code",
}


class Providers(ThreadingHTTPServer):
    """The simulated weather is mild, until a frost with some rain comes ten hours after the start."""

    daemon_threads = True

    def __init__(self, clock):
        super().__init__(("127.0.0.1", 0), Handler)
        self.clock, self.url = clock, f"http://127.0.0.1:{self.server_address[1]}"
        self.frost_at, self.made_at = clock.now + 10 * HOUR, clock.now - HOUR
        self.key, self.status, self.fresh_for, self.answer = None, 200, HOUR / 2, None
        self.edit = lambda reply: reply
        self.requests, self.broken_rules, self.calls, self.released = [], [], Counter(), threading.Event()

    def air_c(self, time):
        return max(min(6.0, -4 * (time - self.frost_at) / HOUR), -10.0)

    def rain_mm(self, time):
        return 0.5 if -3 * HOUR < time - self.frost_at <= 0 * HOUR else 0.0

    def hours(self, back, ahead):
        start = self.clock.now.replace(minute=0, second=0, microsecond=0)
        return [start + count * HOUR for count in range(-back, ahead)]

    def open_meteo(self, query):
        places = list(zip(query["latitude"].split(","), query["longitude"].split(","), strict=True))
        names, times = (
            query["hourly"].split(","),
            self.hours(int(query["past_hours"]), int(query["forecast_hours"])),
        )
        if query.get("apikey") != self.key:
            return 400, {"error": True, "reason": f"The API key {query.get('apikey')} is invalid."}, {}
        assert set(names) <= set(UNITS)
        assert (query["timeformat"], query["wind_speed_unit"]) == ("unixtime", "ms")
        for word, (seconds, most) in LIMITS.items():
            window = word, self.clock.now.timestamp() // seconds
            self.calls[window] += len(places) * max(
                1, len(names) / 10, len(names) / 10 * len(times) / 24 / 14
            )
            assert self.calls[window] <= most, f"{word} limit"
        air = [self.air_c(time) for time in times]
        hourly = dict.fromkeys(names, [0] * len(times)) | {
            "time": [int(time.timestamp()) for time in times],
            "temperature_2m": air,
            "dew_point_2m": [celsius - 2 for celsius in air],
            "wind_speed_10m": [4.0] * len(times),
            "cloud_cover": [80] * len(times),
            "precipitation": [self.rain_mm(time) for time in times],
        }
        replies = [
            self.edit(
                {"latitude": float(north), "longitude": float(east), "hourly_units": UNITS, "hourly": hourly}
            )
            for north, east in places
        ]
        return 200, replies if len(places) > 1 else replies[0], {}

    def met_norway(self, query, headers):
        assert "@" in headers["User-Agent"], "no contact"
        assert all(len(query[axis].partition(".")[2]) <= 4 for axis in ("lat", "lon")), "over four decimals"
        modified = format_datetime(self.made_at, usegmt=True)
        validity = {
            "Last-Modified": modified,
            "Expires": format_datetime(self.clock.now + self.fresh_for, True),
        }
        if headers["If-Modified-Since"] == modified:
            return 304, b"", validity
        steps = [
            {
                "time": f"{time:%Y-%m-%dT%H:%M:%SZ}",
                "data": {
                    "instant": {"details": {"air_temperature": self.air_c(time), "relative_humidity": 85}},
                    "next_1_hours": {"details": {"precipitation_amount": self.rain_mm(time + HOUR)}},
                },
            }
            for time in self.hours(0, 80)
        ]
        reply = {
            "geometry": {"coordinates": [float(query["lon"]), float(query["lat"]), 20]},
            "properties": {"meta": {"updated_at": self.made_at.isoformat()}, "timeseries": steps},
        }
        return self.status, self.edit(reply), validity


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        server.requests.append((server.clock.now, query, self.headers))
        try:
            assert "gzip" in self.headers["Accept-Encoding"]
            if server.answer == "silence":
                server.released.wait(30)
                return
            if server.answer:
                status, body, headers = server.answer
            elif address.path == "/v1/forecast":
                status, body, headers = server.open_meteo(query)
            else:
                assert address.path == "/weatherapi/locationforecast/2.0/complete"
                status, body, headers = server.met_norway(query, self.headers)
        except AssertionError as error:
            server.broken_rules.append(error)
            status, body, headers = 403, b"", {}
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        with suppress(ConnectionError):
            self.send_response_only(status)
            headers = {"Date": format_datetime(server.clock.now, usegmt=True), **headers}
            for name, value in (headers | ({"Content-Encoding": "gzip"} if body else {})).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body and gzip.compress(body, 1))


@pytest.fixture
def providers(clock):
    with Providers(clock) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()
    assert not server.broken_rules
