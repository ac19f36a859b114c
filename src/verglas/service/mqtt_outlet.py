"""Alerts and retained state that leave over MQTT."""

from verglas.service.outlet import Outlet
from verglas.service.situation import Situation
from verglas.service.watch import Watch


def mqtt_outlets(situation: Situation, watch: Watch, exercise: bool) -> list[Outlet]:
    return []
