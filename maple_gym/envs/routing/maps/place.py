"""Fetch a place by name: its outline from Nominatim, then its roads and more from Overpass."""

from typing import Any

import numpy as np
import requests
from shapely.geometry import shape

from maple_gym.core.errors import InputError, UnavailableError, import_extra, root_cause
from maple_gym.envs.routing.maps import rules
from maple_gym.envs.routing.maps.geometry import METRES_PER_DEGREE, metres_per_degree
from maple_gym.envs.routing.maps.named import NAMES

MAX_KM2 = 2500  # OSMnx's own limit for one request
MARGIN_M = 300.0


def fetch_place(place: str) -> bytes:
    """Return the place as OSM XML. The servers and time limit are those of `osmnx.settings`."""
    try:
        osmnx = import_extra("osmnx", "osmnx")
    except UnavailableError as error:
        message = f"{_not_a_map(place)}, so it is taken as a place. {error}"
        raise UnavailableError(message) from error
    settings = osmnx.settings
    try:
        query = _query(_outline(settings, place), int(settings.requests_timeout))
        reply = requests.post(
            settings.overpass_url.rstrip("/") + "/interpreter",
            data={"data": query},
            **_request_options(settings, settings.requests_timeout + 30),
        )
        reply.raise_for_status()
    except requests.RequestException as error:
        cause = root_cause(error).partition("?")[0]  # the query may hold a key
        raise UnavailableError(
            f"{_not_a_map(place)}, and fetching it as a place failed ({cause}). "
            "Try again later, or pass a .osm.pbf file."
        ) from error
    # Overpass reports running out of time or memory with status 200, after part of the data.
    remark = reply.content.partition(b"<remark>")[2].partition(b"</remark>")[0]
    if remark or not reply.content.rstrip().endswith(b"</osm>"):
        reason = remark.decode(errors="replace").strip() or "the reply is not whole"
        raise UnavailableError(
            f"Overpass could not send all of {place!r} ({reason}). Try again later, or cut the "
            "place from a .osm.pbf extract with bbox=."
        )
    return reply.content


def _not_a_map(place: str) -> str:
    return f"{place!r} is neither a file nor a named map ({', '.join(NAMES)})"


def _request_options(settings: Any, timeout: float) -> dict[str, Any]:
    """Return a request's arguments. Both services refuse a client that does not name itself."""
    headers = {"User-Agent": "maple-gym", "Accept-Language": settings.http_accept_language}
    return {"timeout": timeout, "headers": headers} | settings.requests_kwargs


def _outline(settings: Any, place: str) -> Any:
    """Ask Nominatim directly: OSMnx takes a refusal for no result, and retries some for ever."""
    reply = requests.get(
        settings.nominatim_url.rstrip("/") + "/search",
        params={"q": place, "format": "json", "polygon_geojson": "1", "limit": "50"}
        | {"dedupe": "0", "key": settings.nominatim_key},
        **_request_options(settings, settings.requests_timeout),
    )
    reply.raise_for_status()
    try:
        ranked = sorted(reply.json(), key=lambda result: -result["importance"])
        shapes = [shape(result["geojson"]) for result in ranked if "geojson" in result]
    except (LookupError, TypeError, ValueError):
        raise requests.RequestException("the reply is not Nominatim's list of places") from None
    if (hull := next((one.convex_hull for one in shapes if one.area), None)) is None:
        lack = "the place of that name has no outline" if shapes else "no such place was found"
        raise InputError(f"{_not_a_map(place)}, and {lack}.")
    km2 = hull.area * metres_per_degree(hull.centroid.y).prod() / 1e6
    if km2 > MAX_KM2:
        raise InputError(
            f"{place!r} spans {km2:,.0f} km², over the {MAX_KM2:,} km² that is fetched by "
            "name. Download a .osm.pbf extract and cut it with bbox=."
        )
    margin = MARGIN_M / METRES_PER_DEGREE
    return hull.buffer(margin).simplify(margin / 3)


def _query(outline: Any, timeout_s: int) -> str:
    corners = " ".join(f"{lat:.5f} {lon:.5f}" for lon, lat in np.array(outline.exterior.coords))
    inside = f'(poly:"{corners}")'
    features = "".join(
        f'nwr["{key}"~"^({"|".join(values)})$"]{inside};'
        for kind in (rules.GREEN, rules.WATER, rules.STATIONS)
        for key, values in kind.items()
    )
    return (
        f"[out:xml][timeout:{timeout_s}];"
        f'way["highway"~"^({"|".join(rules.ROAD_CLASSES)})$"]{inside}->.roads;'
        f'(.roads;rel(bw.roads)["type"~"^restriction"];{features});'
        "(._;>;);out body;"
    )
