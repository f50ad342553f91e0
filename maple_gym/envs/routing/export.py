"""A route in the formats that other map software reads."""

from typing import Any
from xml.etree import ElementTree

from maple_gym.envs.routing.route import Route

CREDIT = "© OpenStreetMap contributors, ODbL 1.0"


def geojson(route: Route) -> dict[str, Any]:
    """Return the route as one GeoJSON Feature (RFC 7946)."""
    return {
        "type": "Feature",
        "geometry": {"type": "LineString", "coordinates": route.lonlat.tolist()},
        "properties": {
            "length_m": round(route.length_m, 1),
            "duration_s": round(route.duration_s, 1),
            "osm_ways": route.osm_ways,
            "description": route.in_words(),
            "costs": {name: round(amount, 4) for name, amount in route.amounts.items()},
            "attribution": CREDIT,
        },
    }


def gpx(route: Route) -> str:
    """Return the route as one track in GPX 1.1."""
    add = ElementTree.SubElement
    root = ElementTree.Element(
        "gpx", version="1.1", creator="maple-gym", xmlns="http://www.topografix.com/GPX/1/1"
    )
    track = add(root, "trk")
    add(track, "desc").text = route.in_words()
    add(track, "src").text = CREDIT
    segment = add(track, "trkseg")
    for longitude, latitude in route.lonlat.tolist():
        add(segment, "trkpt", lat=f"{latitude:.7f}", lon=f"{longitude:.7f}")
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True).decode() + "\n"
