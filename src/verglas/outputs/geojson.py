"""Sites as GeoJSON (RFC 7946)."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from pydantic_core import to_json

from verglas.outputs.bulletins import Issuer

MEDIA_TYPE = "application/geo+json"


def feature_collection(sites: Iterable[Mapping[str, Any]], issuer: Issuer, time: datetime) -> bytes:
    """A point for each site. One without coordinates is listed too, with no geometry."""
    collection = {
        "type": "FeatureCollection",
        "name": issuer.name,
        "time": time,
        "credits": issuer.credits,
        "features": [_feature(dict(site), issuer.exercise) for site in sites],
    }
    return to_json(collection, inf_nan_mode="null")


def _feature(site: dict[str, Any], exercise: bool) -> dict[str, Any]:
    position = [site.pop("longitude"), site.pop("latitude")]
    geometry = None if None in position else {"type": "Point", "coordinates": position}
    # A map keeps a feature's properties, and drops the rest of the file.
    return {
        "type": "Feature",
        "id": site["id"],
        "geometry": geometry,
        "properties": site | {"exercise": exercise},
    }
