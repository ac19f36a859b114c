"""Weather forecasts as frames: from a table, or from Open-Meteo's or MET Norway's reply."""

from verglas.icing.weather.files import read_weather
from verglas.icing.weather.replies import from_met_norway, from_open_meteo

__all__ = ["from_met_norway", "from_open_meteo", "read_weather"]
